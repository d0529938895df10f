"""One environment, for `gymnasium.make`."""

import os
from typing import Any

import gymnasium
import numpy as np

from acres_env.envs import snapshots
from acres_env.envs.base import METADATA, OneFarmEnv, take_rows
from acres_env.envs.custom.task import TaskLike
from acres_env.envs.gymnasium_base import GymnasiumBaseEnv
from acres_env.envs.records import STEP, StepOutput
from acres_env.envs.seeding import checked_seed
from acres_env.typing import Array


class AcresEnv(GymnasiumBaseEnv, OneFarmEnv, gymnasium.Env[Any, Array]):
    """A farm vehicle at one task. It takes the keywords `world`, `split`, `config` and `observation`."""

    metadata = METADATA.copy()

    def __init__(self, task: TaskLike, render_mode: str | None = None, **settings: Any) -> None:
        self._make(task, 1, render_mode, settings)

    def _take_spaces(self) -> None:
        self.observation_space = self.simulation.observation_space
        self.action_space = self.simulation.action_space

    @property
    def pose(self) -> tuple[float, float, float]:
        """(x, y, heading) of the middle of the wheelbase."""
        return self.simulation.pose()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        seed = None if seed is None else checked_seed(seed)
        outputs = self._begin(seed, options)
        super().reset(seed=seed)
        observation, _, _, _, info = self._result(outputs)
        return observation, info

    def step(self, action: Array) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        actions = self.simulation.as_actions(action, self.simulation.action_space.shape)
        return self._result(self.simulation.run(STEP, actions[np.newaxis]))

    def _result(self, outputs: StepOutput) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        report = outputs.reports.item(0)
        if self.render_mode == "human":
            self.render()
        observation = take_rows(self.simulation.observations(outputs), 0)
        return observation, report[0], report[1], report[2], self._info(report, 0)

    def unload(self) -> float:
        """Empty the bunker of the standing vehicle at once, for no reward; returns the kg."""
        return self.simulation.unload()

    def replant(self) -> int:
        """Replant the field under the vehicle, and return its id."""
        return self.simulation.replant()

    def save_log(self, folder: str | os.PathLike[str]) -> None:
        """Write this episode's log to a new or empty folder, for `acres replay`."""
        self.log.save(folder)

    def restore(self, snapshot: snapshots.Snapshot, seed: int | None = None) -> Any:
        """Go back to a snapshot, and return its observation. Without a seed, the episode repeats exactly."""
        snapshots.restore(self.simulation, [snapshot], [0], seed)
        return self._result(self.simulation.observe())[0]
