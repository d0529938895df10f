from acres_env.policies import cluster
from acres_env.policies.evaluation import evaluate

with cluster.connect("local"):
    spread = evaluate("scout", "pretrained", world="tile", runner=cluster.run_episodes)
assert spread.rows == evaluate("scout", "pretrained", world="tile").rows

import gymnasium as gym
from ray.rllib.algorithms.ppo import PPOConfig
from ray.tune import register_env

with cluster.connect("local"):
    register_env("scout", lambda settings: gym.make("acres_env:Acres/Scout-v0", **settings))
    algorithm = (
        PPOConfig()
        .environment("scout", env_config={"world": "tile", "config": {"episode.longest_s": 30}})
        .env_runners(num_env_runners=1, num_envs_per_env_runner=4)
        .training(train_batch_size_per_learner=512, num_epochs=2)
        .build_algo()
    )
    result = algorithm.train()
    algorithm.stop()
print(result["env_runners"]["episode_return_mean"])
