import os

import minari

from acres_env.policies.recording import record, rescore

os.environ["MINARI_DATASETS_PATH"] = "datasets"
record("scout", "pretrained", "scouting-v0", world="tile", episodes=4)

dataset = minari.load_dataset("scouting-v0")
episode = dataset[0]
print(episode.observations.shape, episode.actions.shape, episode.rewards.sum())

env = dataset.recover_environment()
(start,) = dataset.storage.get_episode_metadata([episode.id])
env.reset(seed=start["seed"], options=start["options"])
assert [env.step(action)[1] for action in episode.actions] == episode.rewards.tolist()

careful = rescore(dataset, episode, {"crushed_crop_m2": -2.0})
print(episode.rewards.sum(), careful.sum())
