"""A path as a policy: where its episode begins, how it is driven, and when it ends."""

import math
import warnings
from pathlib import Path

import numpy as np

from acres_env.envs.reset_options import parse_reset_options
from acres_env.envs.simulation import Simulation
from acres_env.policies.paths.detours import Detours
from acres_env.policies.paths.placing import PlacedPath, place
from acres_env.policies.paths.reading import read_lines
from acres_env.policies.planning.path_follower import PathFollower
from acres_env.policies.predictors import active_rows
from acres_env.typing import Array
from acres_env.vehicle.records import ACTION_S, CREEP_MPS

STUCK_S = 20.0  # Without getting any farther along the path.
_BRAKING_STEPS = 2  # After it has hit something, a vehicle may still roll into it.
_LAST_M = 30.0  # Before this much of the path is left, standing at the gate does not end the job.
_WORTH_UNLOADING = 0.1  # Of the bunker.


class GivenPath:
    """A file's path. It lies on Earth, and is placed anew in each simulation."""

    def __init__(self, file: Path) -> None:
        self.file, self._lines = file, read_lines(file)

    def placed(self, simulation: Simulation) -> PlacedPath:
        if simulation.config.tool.kind == "none":
            raise ValueError(
                f"a path cannot drive {simulation.name}, which has no tool to work a field with; "
                "score it on a field job, such as drill or harvest"
            )
        if simulation.vehicles_per_slot > 1:
            raise ValueError("a path is for one vehicle, and cannot drive a fleet")
        try:
            return place(self._lines, simulation.world)
        except ValueError as error:
            raise ValueError(f"{self.file}: {error}") from None

    def start(self, simulation: Simulation, field: int | None = None) -> tuple[int, tuple[float, ...]]:
        """The `field` and `pose` options of its reset. A `field` that is given must be the path's own."""
        path, world, machine = self.placed(simulation), simulation.world, simulation.machine[0]
        name = world.field(path.field).name
        if field not in (None, path.field):
            raise ValueError(f"{self.file} covers field {path.field}, {name!r}, and not field {field}")
        x_m, y_m, heading_rad = path.poses[0, :3].tolist()
        x_m -= machine.pivot_x_m * math.cos(heading_rad)
        y_m -= machine.pivot_x_m * math.sin(heading_rad)
        try:
            parse_reset_options(world, machine, {"pose": (x_m, y_m, heading_rad)}, np.ones(1, bool))
        except ValueError as error:
            raise ValueError(f"{self.file}: the vehicle has no room at the path's start: {error}") from None
        return path.field, (x_m, y_m, heading_rad)

    def actor(self, simulation: Simulation) -> "PathActor":
        return PathActor(simulation, self.placed(simulation).poses, str(self.file))


class PathActor:
    """Follows one path in every slot, and truncates an episode at the path's end or where it is stuck."""

    def __init__(self, simulation: Simulation, poses: Array, name: str) -> None:
        self._simulation, self._poses, self._name = simulation, poses, name
        self._follower = PathFollower(simulation)
        self._detours: dict[int, Detours] = {}
        self._passed, self._advanced_step, self._set_step = np.zeros((3, simulation.rows), int)

    def __call__(self, observations: object, active: Array | None = None) -> Array:
        simulation, follower = self._simulation, self._follower
        rows = active_rows(simulation, active).tolist()
        active = np.ones(simulation.rows, bool) if active is None else active
        for row in rows:
            self._prepare(row)
        actions = np.zeros((simulation.rows, *simulation.action_space.shape), np.float32)
        follower.update(active)
        follower.act(active, actions)
        for row in rows:
            self._end_if_over(row)
        return actions.astype(np.float64)

    def _prepare(self, row: int) -> None:
        simulation = self._simulation
        episode, vehicle = simulation.episodes[row], simulation.vehicles[row]
        progress = self._follower.progress[row]
        if episode.steps == 0:
            self._detours[row] = Detours(self._poses)
            self._set_path(row)
        elif episode.steps + 1 == episode.max_steps and progress.left_m:
            self._give_up(row, "the task's time is up")
        elif vehicle.blocked and progress.left_m and episode.steps > self._set_step[row] + _BRAKING_STEPS:
            detours = self._detours[row]
            if detours.get_past(progress.passed) or detours.go_round(simulation, row, progress.passed):
                self._set_path(row)
            else:
                self._give_up(row, "the vehicle is stuck")
        enough = simulation.stats[row].done_share >= simulation.config.episode.success_share
        progress.goes_on = (
            enough
            and progress.left_m > _LAST_M
            and bool(
                simulation.world.arrays.gates[episode.field]["present"] or simulation.config.episode.deliver
            )
        )
        if simulation.config.episode.gate_m:
            # A trip to the gate is for unloading, full or not. The follower knows whether it is there.
            progress.unloading |= vehicle.bunker_kg > _WORTH_UNLOADING * simulation.machine[0].bunker_kg

    def _set_path(self, row: int) -> None:
        self._follower.set_path(row, self._detours[row].poses)
        self._passed[row] = 0
        self._advanced_step[row] = self._set_step[row] = self._simulation.episodes[row].steps

    def _give_up(self, row: int, cause: str) -> None:
        left = f"{self._follower.progress[row].left_m:,.0f} m before the path's end"
        warnings.warn(f"{self._name}: {cause} {left}, so the episode ends there", stacklevel=1)
        self._simulation.episodes[row].max_steps = self._simulation.episodes[row].steps + 1

    def _end_if_over(self, row: int) -> None:
        simulation, progress = self._simulation, self._follower.progress[row]
        episode, vehicle = simulation.episodes[row], simulation.vehicles[row]
        if progress.passed > self._passed[row] or vehicle.unloaded_kg:
            self._passed[row], self._advanced_step[row] = progress.passed, episode.steps
        waited_s = (episode.steps - self._advanced_step[row]) * ACTION_S
        if progress.left_m == 0:
            delivering = simulation.config.episode.deliver and waited_s < 2 * ACTION_S
            if (abs(vehicle.speed_mps) <= CREEP_MPS and not delivering) or waited_s >= STUCK_S:
                episode.max_steps = episode.steps + 1
        elif waited_s >= STUCK_S:
            self._give_up(row, "the vehicle is stuck")
