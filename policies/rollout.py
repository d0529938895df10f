"""The loop in which a policy runs episodes to their ends, for scores, data sets and pictures."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from acres_env.envs.records import STEP_UNENDED
from acres_env.envs.simulation import Simulation
from acres_env.policies.actors import Policy
from acres_env.typing import Array

_MAX_TRACK_POINTS = 100_000


class EpisodeSpec(NamedTuple):
    """What `env.reset(seed=seed, options={"field": field})` begins."""

    field: int
    seed: int


class Rollout:
    """A policy that drives a simulation. A slot whose episode has ended waits until `begin` names it."""

    def __init__(self, simulation: Simulation, policy: Policy) -> None:
        self.simulation, self._actor, self.steps = simulation, policy.actor(simulation), 0
        self.over, self._path = simulation.episodes["over"], policy.path

    def begin(self, starts: Mapping[int, tuple[int | None, int]]) -> None:
        """Begin an episode in each of these slots, from its field and seed. None draws a field."""
        slots = range(self.simulation.slots)
        fields, seeds = map(list, zip(*(starts.get(slot, (None, None)) for slot in slots), strict=True))
        options: dict[str, object] = {"field": fields}
        if self._path:
            for field in {field for field, _ in starts.values()}:
                options["field"], options["pose"] = self._path.start(self.simulation, field)
        self.outputs = self.simulation.begin(seeds, options, np.isin(slots, list(starts)))

    def actions(self, dtype: DTypeLike = np.float64) -> Iterator[Array]:
        """Step until every episode has ended, and yield the actions of each step, as `dtype`, after it."""
        simulation = self.simulation
        while not self.over.all():
            active = (~self.over).repeat(simulation.vehicles_per_slot)
            actions = np.asarray(self._actor(simulation.observations(self.outputs), active), dtype)
            simulation.run(STEP_UNENDED, actions, self.outputs)
            self.steps += 1
            yield actions


class Playback(Rollout):
    """An episode in each slot, with the track of every vehicle."""

    def __init__(
        self, simulation: Simulation, policy: Policy, seeds: Sequence[int], fields: Sequence[int | None]
    ) -> None:
        super().__init__(simulation, policy)
        self.begin(dict(enumerate(zip(fields, seeds, strict=True))))
        self._stride, self._points = 1, [self._positions()]

    def _positions(self) -> Array:
        return np.asarray(self.simulation.vehicles["x_m"] + 1j * self.simulation.vehicles["y_m"])

    def run(self, max_steps: float) -> Iterator[int]:
        """Step until every episode has ended, or `max_steps` in all; yields the count after each step."""
        stepping = self.actions()
        while self.steps < max_steps and next(stepping, None) is not None:
            if len(self._points) == _MAX_TRACK_POINTS:  # Thin the track, so that memory stays bounded.
                self._points, self._stride = self._points[::2], 2 * self._stride
            if self.steps % self._stride == 0:
                self._points.append(self._positions())
            yield self.steps

    def tracks(self, slot: int = 0) -> list[Array]:
        """The path of each of a slot's vehicles, as points x + iy."""
        return list(np.reshape(self._points, (len(self._points), self.simulation.slots, -1))[:, slot].T)
