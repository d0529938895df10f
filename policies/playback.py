"""Running a few episodes of a policy in order to look at them."""

from collections.abc import Iterator, Sequence

import numpy as np

from acres_env.envs.records import STEP_UNENDED
from acres_env.envs.simulation import Simulation
from acres_env.policies.actors import Policy
from acres_env.typing import Array

_MAX_TRACK_POINTS = 100_000


class Playback:
    """An episode in each slot, with the path of every vehicle. A field of None is drawn from the split."""

    def __init__(
        self, simulation: Simulation, policy: Policy, seeds: Sequence[int], fields: Sequence[int | None]
    ) -> None:
        self.simulation, self._actor = simulation, policy.actor(simulation)
        self._outputs = simulation.begin(list(seeds), {"field": list(fields)})
        self._places = np.empty((_MAX_TRACK_POINTS, 2, simulation.rows))
        self._kept, self._stride, self.steps = 0, 1, 0
        self._note_places()

    def run(self, max_steps: float) -> Iterator[int]:
        """Step until every episode has ended, or `max_steps` in all; yields the count after each step."""
        simulation, over = self.simulation, self.simulation.episodes["over"]
        while self.steps < max_steps and not over.all():
            active = (~over).repeat(simulation.vehicles_per_slot)
            actions = self._actor(simulation.observations(self._outputs), active)
            simulation.run(STEP_UNENDED, simulation.as_actions(actions, actions.shape), self._outputs)
            self.steps += 1
            self._note_places()
            yield self.steps

    def _note_places(self) -> None:
        if self._kept == _MAX_TRACK_POINTS:  # Thin the track, so that memory stays bounded.
            self._kept, self._stride = self._kept // 2, 2 * self._stride
            self._places[: self._kept] = self._places[::2]
        if self.steps % self._stride == 0:
            self._places[self._kept] = self.simulation.vehicles["x_m"], self.simulation.vehicles["y_m"]
            self._kept += 1

    def tracks(self, slot: int = 0) -> list[Array]:
        """The path of each of a slot's vehicles, as points x + iy."""
        count, places = self.simulation.vehicles_per_slot, self._places[: self._kept]
        return [places[:, 0, row] + 1j * places[:, 1, row] for row in range(slot * count, (slot + 1) * count)]
