"""Tasks, sensors and the batched step, with their Gymnasium, Stable-Baselines3 and PettingZoo faces."""

from typing import TYPE_CHECKING, Any

from acres_env.checks import require_extra

if TYPE_CHECKING:
    from acres_env.envs.sb3 import AcresVecEnv


def make_sb3(task: str, num_envs: int = 1, **settings: Any) -> "AcresVecEnv":
    """A native Stable-Baselines3 `VecEnv`. It takes the keywords of `gymnasium.make_vec`."""
    require_extra("train", "stable_baselines3")
    from acres_env.envs.sb3 import AcresVecEnv

    return AcresVecEnv(task, num_envs, **settings)
