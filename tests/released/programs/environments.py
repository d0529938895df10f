import gymnasium as gym

import acres_env

env = gym.make("Acres/Harvest-v0", world="county", split="train")
envs = gym.make_vec("Acres/Scout-v0", num_envs=256, num_threads=2)
venv = acres_env.envs.make_sb3("Acres/Scout-v0", num_envs=256)

observations, info = envs.reset(seed=0)
observations, rewards, terminated, truncated, info = envs.step(envs.action_space.sample())

config = {"preset": "hard", "tool": "disc", "season.date": ["04-10", "05-20"], "reward": {"rut_m2": -0.05}}
envs = gym.make_vec("Acres/Till-v0", num_envs=8, config=config)

# For a curriculum, these two change while training goes on.
envs.set_field_pool([field for field in envs.field_pool if envs.world.field(field).area_ha < 1])
envs.set_reward_weights({"overlap_m2": -0.02})
