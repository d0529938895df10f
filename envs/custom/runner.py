"""Running a custom task's functions round the compiled step."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from acres_env.envs.custom.episodes import Episodes
from acres_env.envs.custom.task import Term as Function
from acres_env.envs.kernel.rewards import charge_lost_crop
from acres_env.envs.records import StepOutput, Term
from acres_env.envs.tasks.driving import Marker
from acres_env.typing import Array

if TYPE_CHECKING:
    from acres_env.envs.simulation import Simulation

_MARKER_M = 1.5


class TaskRunner:
    """Holds a custom task's state for each slot, and its last reward terms for each vehicle."""

    def __init__(self, simulation: "Simulation", columns: slice) -> None:
        self._simulation, self._task, self._columns = simulation, simulation.task, columns
        self.state = np.zeros(simulation.slots, list(self._task.state.items()))
        self.terms = np.zeros((simulation.slots, simulation.vehicles_per_slot, len(self._task.rewards)))
        self.done_share = np.zeros(simulation.slots)
        self.weights = np.zeros(len(self._task.rewards))
        self._waiting_column = simulation.observation_names.index("fruitless")

    @contextlib.contextmanager
    def _episodes(self, slots: Array, changes: bool = True) -> Iterator[Episodes]:
        state = self.state[slots]
        state.flags.writeable = changes
        yield Episodes(self._simulation, slots, state)
        if changes:
            self.state[slots] = state

    def _call(self, episodes: Episodes, name: str, function: Function, size: int, each: bool = True) -> Array:
        """(n, vehicles, size) with `each`, where one value for a whole fleet goes to all; else (n,)."""
        episodes.begin_stream(name)
        values, count = np.asarray(function(episodes), np.float64), len(episodes)
        vehicles = self._simulation.vehicles_per_slot if each else 1
        if values.shape[:1] != (count,) or values.size not in (count * size, count * vehicles * size):
            wanted = f"{size} for each of its {count} episodes" + ", or for each of their vehicles" * each
            raise ValueError(f"{self._task.name}: {name} must give {wanted}; got the shape {values.shape}")
        if not np.isfinite(values).all():
            raise ValueError(f"{self._task.name}: {name} gave a NaN or an infinity")
        return values.reshape(count, -1, size) if each else values.reshape(count)

    def finish(
        self, output: StepOutput, begun: Array, stepped: Array, written: Array, was_over: Array
    ) -> None:
        """Add the task's part to what the kernel wrote. Each mask has a value for each slot."""
        infos = output.reports.reshape(self._simulation.slots, -1)
        if len(slots := np.flatnonzero(begun)):
            self.state[slots], self.terms[slots] = np.zeros((), self.state.dtype), 0.0
            self._run_event("reset", slots)
        if len(slots := np.flatnonzero(stepped)):
            self._run_event("update", slots)
            self._reward(slots, infos)
        if len(slots := np.flatnonzero(written)):
            with self._episodes(slots, changes=False) as episodes:
                self._judge(episodes, slots, stepped[slots], was_over[slots], output)
                self._observe(episodes, slots, output.vectors)

    def _run_event(self, name: str, slots: Array) -> None:
        if function := getattr(self._task, name):
            with self._episodes(slots) as episodes:
                episodes.begin_stream(name)
                function(episodes)

    def _reward(self, slots: Array, infos: Any) -> None:
        with self._episodes(slots, changes=False) as episodes:
            for column, (name, (_, function)) in enumerate(self._task.rewards.items()):
                values = self._call(episodes, f"rewards[{name!r}]", function, 1)[..., 0]
                self.terms[slots, :, column] = values
                self._pay(slots, infos, self.weights[column] * values)

    def _pay(self, slots: Array, infos: Any, rewards: Array) -> None:
        infos["reward"][slots] += rewards
        self._simulation.stats.reshape(infos.shape)["total"][slots] += rewards

    def _judge(
        self, episodes: Episodes, slots: Array, stepped: Array, was_over: Array, output: StepOutput
    ) -> None:
        task, simulation = self._task, self._simulation
        infos, stats = (table.reshape(simulation.slots, -1) for table in (output.reports, simulation.stats))

        def ask(name: str) -> Array:
            return self._call(episodes, name, getattr(task, name), 1, each=False)

        success = ask("success") != 0 if task.success else infos["is_success"][slots, 0]
        ends = stepped & (ask("terminated") != 0 if task.terminated else success & bool(task.success))
        if task.success or task.done_share:
            share = ask("done_share") if task.done_share else success * 1.0
            infos["is_success"][slots] = success[:, np.newaxis]
            infos["done_share"][slots] = share[:, np.newaxis]
            progressed, self.done_share[slots] = slots[stepped & (share > self.done_share[slots])], share
            stats["time_since_progress_s"][progressed] = 0.0
            output.vectors.reshape(*infos.shape, -1)[progressed, :, self._waiting_column] = 0.0
        if ends.any():
            newly = ends & ~was_over & ~infos["terminated"][slots, 0]
            stats["terms"][slots[newly & success], :, Term.SUCCESS] = 1.0
            self._pay(slots[newly & success], infos, simulation.params[0].weights[Term.SUCCESS])
            infos["terminated"][slots[ends]] = simulation.episodes["over"][slots[ends]] = True
            for slot in slots[newly] if simulation.config.tool.row.lifts_crushed else ():
                charge_lost_crop(stats[slot], True)
                infos["cost"][slot] = stats["cost_m2"][slot]

    def _observe(self, episodes: Episodes, slots: Array, vectors: Array) -> None:
        vectors, first = vectors.reshape(*self.terms.shape[:2], -1), self._columns.start
        for name, (size, function) in self._task.observations.items():
            values = self._call(episodes, f"observations[{name!r}]", function, size)
            vectors[slots, :, first : first + size], first = values.clip(-1, 1), first + size

    def markers(self, slot: int) -> list[Marker]:
        if not self._task.markers:
            return []
        with self._episodes(np.array([slot]), changes=False) as episodes:
            places_m, done = (np.asarray(values)[0] for values in self._task.markers(episodes))
        return [Marker(x_m, y_m, _MARKER_M, own) for (x_m, y_m), own in zip(places_m, done, strict=True)]

    @property
    def tables(self) -> tuple[Array, ...]:
        """All that a snapshot has to hold; each has a row for each slot."""
        return self.state, self.terms, self.done_share
