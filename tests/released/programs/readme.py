import gymnasium as gym

import acres_env  # Registers the ids.

envs = gym.make_vec("Acres/Harvest-v0", num_envs=1024)
observations, info = envs.reset(seed=0)
for _ in range(200):
    observations, rewards, terminated, truncated, info = envs.step(envs.action_space.sample())
print(f"{info['harvested_kg'].mean():.0f} kg harvested, {info['crushed_m2'].mean():.0f} m2 crushed")
