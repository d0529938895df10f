import numpy as np
from acres_env.policies.evaluation import evaluate
from acres_env.policies.results import paired_difference


def to_nearest_point(observations):
    left = observations[:, 7]  # "point_0_left" in env.unwrapped.observation_names
    return np.column_stack([np.clip(3 * left, -1, 1), np.ones_like(left)])


mine = evaluate("scout", to_nearest_point, world="tile", episodes_per_field=2)
shipped = evaluate("scout", "pretrained", world="tile", episodes_per_field=2)
print(mine.metrics()["success"])  # mean, low, high
print(paired_difference(shipped, mine)["crushed_m2"])
mine.write_csv("episodes.csv")

import gymnasium as gym
from acres_env.policies.actors import load_network

policy = load_network("pretrained", "harvest")
env = gym.make("Acres/Harvest-v0", world="tile")
observation, info = env.reset(seed=0)
for _ in range(200):
    observation, reward, terminated, truncated, info = env.step(policy(observation))
print(info["harvested_kg"])
