import gymnasium as gym
import numpy as np

import acres_env

env = gym.make("Acres/Harvest-v0", world="tile", config={"episode.log": True})
env.reset(seed=1)
for step in range(100):
    env.step(np.array([0.4 * np.sin(step / 9), 1.0, 1.0], np.float32))

log = env.unwrapped.log
assert log.matches(log.replay())
print(log.rewards.sum(), log.rescore({"harvested_kg": 1.0}).sum())
env.unwrapped.save_log("drive")

from acres_env.envs.log import EpisodeLog  # acres_env.farm.log.FarmLog reads any log, without its steps.

log = EpisodeLog.load("drive")
events = log.events()
print(events["quantity"][events["kind"] == 2].sum(), "kg harvested")
