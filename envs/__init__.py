"""Tasks, sensors and the batched step, with their Gymnasium, Stable-Baselines3 and PettingZoo faces."""

from typing import TYPE_CHECKING, Any

from acres_env.checks import require_extra
from acres_env.envs.custom.task import TaskLike

if TYPE_CHECKING:
    from acres_env.envs.fleet import AcresFleetEnv
    from acres_env.envs.sb3 import AcresVecEnv


def make_sb3(task: TaskLike, num_envs: int = 1, **settings: Any) -> "AcresVecEnv":
    """A native Stable-Baselines3 `VecEnv`. It takes the keywords of `gymnasium.make_vec`.

    With `vehicles` and `rewards`, as in `make_fleet`, it has `num_envs` fleets and a row for each vehicle.
    """
    require_extra("train", "stable_baselines3")
    from acres_env.envs.registration import resolve
    from acres_env.envs.sb3 import AcresVecEnv

    task, settings = resolve(task, settings)
    return AcresVecEnv(task, num_envs, **settings)


def make_fleet(task: TaskLike, vehicles: int = 3, **settings: Any) -> "AcresFleetEnv":
    """A PettingZoo `ParallelEnv` of 2 to 8 vehicles on one farm. It takes the keywords of `gymnasium.make`.

    `rewards="individual"` pays each vehicle for its own work and damage, and `"shared"` pays each the mean.
    """
    require_extra("fleet", "pettingzoo")
    from acres_env.envs.fleet import AcresFleetEnv
    from acres_env.envs.registration import resolve

    task, settings = resolve(task, settings)
    return AcresFleetEnv(task, vehicles, **settings)
