"""Driving one environment by hand."""

import gymnasium as gym
import numpy as np

from acres_env import TASK_IDS

STAND, FULL, BACK = -0.55, 1.0, -1.0


def start(world, task, pose, field=1, **config):
    env = gym.make(TASK_IDS[task], world=world, config=config).unwrapped
    env.reset(seed=0, options={"field": field, "pose": pose})
    return env


def drive(env, steps, steer=0.0, speed=FULL, tool=-1.0):
    return [env.step(np.array([steer, speed, tool][: env.action_space.shape[0]])) for _ in range(steps)]
