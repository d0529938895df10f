import gymnasium as gym
import numpy as np

import acres_env


class GentleReward(gym.vector.VectorWrapper):
    """Pays for work only in the steps that crush nothing."""

    def step(self, actions):
        observations, _, terminated, truncated, info = self.env.step(actions)
        rewards = np.where(info["cost"] > 0, -1.0, info["reward_terms"]["done_m2"])
        return observations, rewards, terminated, truncated, info


envs = GentleReward(gym.make_vec("Acres/Harvest-v0", num_envs=16, config={"report_terms": True}))
envs.reset(seed=0)
print(envs.step(envs.action_space.sample())[1])

import gymnasium as gym

import acres_env

gym.register(
    "MyLab/WetDiscing-v0",
    entry_point="acres_env.envs.single:AcresEnv",
    vector_entry_point="acres_env.envs.vector:AcresVectorEnv",
    kwargs={
        "task": "till",
        "config": {
            "tool": {"kind": "disc", "width_m": 4.5},
            "season": {"wetness": [0.5, 0.8]},
            "reward": {"rut_m2": -0.05},
        },
    },
)
envs = gym.make_vec("MyLab/WetDiscing-v0", num_envs=16)
print(envs.reset(seed=0)[0].shape)
