"""Plays the golden episodes. Run as a script, it chooses their actions and stores what they give.

The stored files pin the six `-v0` tasks. Write them anew only for a fix that the changelog describes.
"""

import sys
from pathlib import Path

import gymnasium as gym
import numpy as np

from acres_env import TASK_IDS
from acres_env.policies.actors import make_actor

FOLDER = Path(__file__).parent
# The shipped policy does a whole job; random driving meets crops, lanes and obstacles.
KINDS = ("job", "wander")
LAYERS = ("crushed", "harvested", "standing", "rut_mm", "tilled", "seeded", "sprayed")
_WANDER_STEPS, _MARGIN_M = 400, 15


def _begin(task, seed, field):
    env = gym.make(TASK_IDS[task]).unwrapped
    return env, env.reset(seed=int(seed), options={"field": int(field)} if field else None)[0]


def play(task, seed, field, actions):
    """All that an episode gives under its task's default config. Field 0 lets the seed choose."""
    env, first = _begin(task, seed, field)
    steps, poses = [], [env.pose]
    for action in actions:
        steps.append(env.step(action))
        poses.append(env.pose)
    observations, rewards, terminated, truncated, infos = zip(*steps, strict=True)
    places_m = np.array(poses)[:, :2]
    corners_m = np.floor(places_m.min(axis=0)) - _MARGIN_M, np.ceil(places_m.max(axis=0)) + _MARGIN_M
    window = env.farm.window(*np.concatenate(corners_m))
    return {
        "observations": np.array([first, *observations]),
        "rewards": np.array(rewards),
        "terminated": np.array(terminated),
        "truncated": np.array(truncated),
        "is_success": np.array(infos[-1]["is_success"]),
        "done_share": np.array(infos[-1]["done_share"]),
        "harvested_kg": np.array(infos[-1]["harvested_kg"]),
        "crushed_m2_by_zone": env.farm.crushed_m2_by_zone,
        **{layer: getattr(window, layer) for layer in LAYERS},
    }


def _choose(task, kind):
    seed = list(TASK_IDS).index(task) + 10 * KINDS.index(kind)
    env, _ = _begin(task, seed, 0)
    if kind == "wander":
        shape = _WANDER_STEPS // 8, *env.action_space.shape
        actions = np.random.default_rng(seed).uniform(-1, 1, shape).repeat(8, axis=0)
        actions[:, 0] **= 3
        actions[:, 1:] = 1 - (1 - actions[:, 1:]) ** 2 / 1.8
        return {"seed": seed, "field": 0, "actions": actions.astype(np.float32)}
    field = min(env.field_pool, key=lambda field: env.world.field(field).area_ha)
    (env, observation), actions, over = _begin(task, seed, field), [], False
    actor = make_actor("pretrained", env.simulation)
    while not over:
        actions.append(actor(observation[np.newaxis])[0].astype(np.float32))
        observation, _, terminated, truncated, _ = env.step(actions[-1])
        over = terminated or truncated
    return {"seed": seed, "field": field, "actions": np.array(actions)}


if __name__ == "__main__":
    for name in sys.argv[1:] or [f"{task}-{kind}" for task in list(TASK_IDS)[:6] for kind in KINDS]:
        (task, kind), path = name.split("-"), FOLDER / f"{name}.npz"
        kept = np.load(path) if path.exists() else _choose(task, kind)
        inputs = {key: kept[key] for key in ("seed", "field", "actions")}
        np.savez_compressed(path, **inputs, **play(task, **inputs))
