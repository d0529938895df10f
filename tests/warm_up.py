"""Fills the kernel and world caches, in two halves that share no kernel and can run side by side."""

import sys

import gymnasium as gym

import acres_env
from acres_env.policies.actors import make_actor


def drive():
    env = gym.make_vec("Acres/Harvest-v0", 2, world="tile", render_mode="rgb_array")
    observations, _ = env.reset(seed=0)
    for policy in ("planner", "pretrained", "random"):
        env.step(make_actor(policy, env.simulation)(observations))
    env.render([0])


def farm():
    state = acres_env.FarmState("county")
    x, y = state.world.fields[0].polygon.representative_point().coords[0]
    state.wheel(x, y, 0)
    state.till(x, y, 0)
    state.advance(days=1)
    state.query(x, y), state.statistics(), state.relief(x - 1, y - 1, x + 1, y + 1)


if __name__ == "__main__":
    {"drive": drive, "farm": farm}[sys.argv[1]]()
