"""Keeping a log of each slot's episode while a simulation runs."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from acres_env.envs.records import StepOutput
from acres_env.farm.log.buffer import StampBuffer
from acres_env.typing import Array, Table
from acres_env.vehicle.records import PHYSICS_STEPS

if TYPE_CHECKING:
    from acres_env.envs.log import EpisodeLog
    from acres_env.envs.simulation import Shard, Simulation

STAMPS_PER_STEP = 6 * PHYSICS_STEPS + 1  # Of a vehicle: four wheels, the body and the tool; and a print.
MAX_LOGGED_ENVS = 1024


def poses_of(vehicles: Table) -> Array:
    """(n, 3): the x, y and heading of each `VehicleState`."""
    headings = np.arctan2(vehicles["along_y"], vehicles["along_x"])
    return np.column_stack([vehicles["x_m"], vehicles["y_m"], headings])


class EpisodeBuffer(NamedTuple):
    """One episode's log while it grows."""

    recording: StampBuffer
    steps: list[bytes]  # float64 (vehicles, columns) each: the action, the pose, the terms and the reward.
    earlier_weights: dict[int, dict[str, float]]  # By the number of steps after which they were changed.

    def copy(self) -> "EpisodeBuffer":
        return EpisodeBuffer(self.recording.copy(), list(self.steps), dict(self.earlier_weights))


class EpisodeRecorder:
    """Each slot is a shard of its own."""

    def __init__(self, simulation: "Simulation") -> None:
        self._simulation = simulation
        self._buffers: dict[int, EpisodeBuffer] = {}
        self._previous: dict[int, EpisodeLog] = {}

    def copy(self, slot: int) -> EpisodeBuffer:
        buffer = self._buffers[slot].copy()
        self._note_weights(buffer)  # It may go on under others.
        return buffer

    def note_weights(self) -> None:
        """Call this before the reward weights change."""
        for buffer in self._buffers.values():
            self._note_weights(buffer)

    def _note_weights(self, buffer: EpisodeBuffer) -> None:
        buffer.earlier_weights.setdefault(len(buffer.steps), self._simulation.reward_weights)

    def resume(self, slot: int, buffer: EpisodeBuffer | None) -> None:
        """Go on from a copy of `buffer`; without one, begin at the slot's present state."""
        farm = self._simulation.farm(slot)
        self._buffers[slot] = buffer.copy() if buffer else EpisodeBuffer(StampBuffer(farm.marks()), [], {})
        farm.recording = self._buffers[slot].recording

    def read(self, slot: int, previous: bool = False) -> "EpisodeLog":
        from acres_env.envs.log import EpisodeLog

        if not previous:
            return EpisodeLog.of_slot(self._simulation, slot, self._buffers[slot])
        if slot not in self._previous:
            raise ValueError(f"environment {slot} is in its first episode, so it has no previous log")
        return self._previous[slot]

    def close(self, ending: Array) -> None:
        """Keep the logs of the slots that are about to begin anew."""
        for slot in np.flatnonzero(ending).tolist():
            if slot in self._buffers:
                self._previous[slot] = self.read(slot)

    def run(self, run_shard: Callable[["Shard"], None]) -> None:
        """Run each shard with its stamps written to its pool's log."""
        for shard in self._simulation.shards:
            pool = shard.pool.arrays
            pool.log.view(np.uint8)[:] = pool.cursor["logged"] = 0
            pool.farms["logging"] = True
            try:
                run_shard(shard)
            finally:
                pool.farms["logging"] = False  # Calls from Python record their own stamps.

    def record(self, begun: Array, stepped: Array, actions: Array, outputs: StepOutput) -> None:
        """Take down what `run` did in each slot."""
        for slot in np.flatnonzero(begun).tolist():
            self.resume(slot, None)
        for slot in np.flatnonzero(stepped).tolist():
            buffer, shard = self._buffers[slot], self._simulation.shards[slot]
            pool, vehicles = shard.pool.arrays, shard.batch.vehicles
            buffer.recording.add_stamps(pool.log[: pool.cursor["logged"][0]])
            rows = slice(slot * len(vehicles), (slot + 1) * len(vehicles))
            terms, rewards = self._simulation.terms(rows), outputs.reports["reward"][rows]
            columns = np.column_stack([actions[rows], poses_of(vehicles), terms, rewards])
            buffer.steps.append(columns.tobytes())
