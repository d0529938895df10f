"""One episode's field job: what each of its vehicles drives next."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from acres_env.envs.simulation import Simulation
from acres_env.policies.planning.coverage.gate_trips import GateTrips
from acres_env.policies.planning.coverage.geometry import STEP_M, Geometry
from acres_env.policies.planning.coverage.joining import Start, join
from acres_env.policies.planning.coverage.layout import Layout
from acres_env.policies.planning.coverage.lines import Stretch, stretches_of
from acres_env.policies.planning.coverage.paths import NO_PATH, Paths
from acres_env.policies.planning.coverage.scene import Scene
from acres_env.policies.planning.coverage.touch_up import TouchUp
from acres_env.policies.planning.path_follower import TOOL_AS_NEEDED, TOOL_OFF, TOOL_ON
from acres_env.typing import Array, Table


class _Standard(NamedTuple):
    """How thoroughly a field is worked."""

    least_share: float  # Of a swath: with less work, a line is not driven,
    least_m: float  # nor is a stretch with less than this length of a full swath.
    good_share: (
        float  # Of the job. Beyond it, a vehicle that can end the job touches up only where that pays.
    )


_USUAL = _Standard(0.08, 2.0, 0.972)
_SPARING = _Standard(0.28, 12.0, 0.953)  # Each pass of a sprayer leaves tracks in the crop.
_PAYING, _NEEDED = 0.08, 0.003  # The least rates of touching up, as shares of that on a swath.
_SKIPPED_M = 2.0
_MOST_FAILURES, _MOST_OPENING_FAILURES, _MOST_WAITS = 8, 3, 20


@dataclass
class Errand:
    """What a vehicle was last sent to do."""

    stretch: Stretch | None = None
    unloads: bool = False
    waiting: bool = False  # For another vehicle to make way.
    handed_over: bool = False  # To the reactive planner.
    finished: bool = False  # It has no more work to do.
    tries_again: bool = False  # After it had given up.
    failures: int = 0  # Transits in a row that were not found.
    waits: int = 0
    rests: int = 0  # Times in a row that it got no work.


class Job:
    def __init__(self, simulation: Simulation, slot: int, geometry: Table) -> None:
        self._own: Geometry = geometry[0]
        self.scene = scene = Scene(simulation, slot, geometry)
        self.trips = trips = GateTrips(simulation, slot, scene)
        self.errands = [Errand() for _ in range(simulation.vehicles_per_slot)]
        # A tool that runs in the soil does the headland last, to work out the tracks of its turns.
        field, last = simulation.episodes[slot].field, trips.gate if trips.parks else None
        self._layout = Layout(simulation.world, field, scene.maps, not scene.tool.crushes, last)
        self._paths, self._touch_up = Paths(scene, self._layout), TouchUp()
        self._standard = _SPARING if self._own.sprays and trips.parks else _USUAL
        self._good_share = max(self._standard.good_share, simulation.config.episode.success_share)

    @property
    def may_end(self) -> bool:
        return self.trips.parks and self.scene.done_share >= self._good_share

    def give_up(self, number: int, undriven: int, failed: bool) -> None:
        """Take back the last poses of a path, to be planned again; but not the first few, if it failed."""
        stretch, self.errands[number].stretch = self.errands[number].stretch, None
        if stretch:
            first = max(len(stretch.poses) - undriven, 0) + failed * round(_SKIPPED_M / STEP_M)
            stretch.line.pending[stretch.places[first:]] |= stretch.work_m2[first:] > 0
            self._layout.reopen(stretch.line, number)

    def next_path(self, number: int, start: Start, paths: list[Array]) -> Array:
        """Rows for `PathFollower` that go on from `start`. `paths` is what each vehicle has yet to drive."""
        errand, trips = self.errands[number], self.trips
        self.scene.refresh(number, start.place, paths)
        errand.stretch, errand.unloads, errand.waiting = None, False, False
        while not errand.finished and errand.failures < _MOST_FAILURES and not trips.is_late(start.place):
            if trips.room_m2 < _USUAL.least_m * self._own.swath_m and self.scene.load_m2:
                return self._to_unload(errand, start)
            path = self._along_line(number, start)
            if self._own.beside and (path is None or errand.failures >= _MOST_OPENING_FAILURES):
                errand.handed_over = True
                return NO_PATH
            path = self._over_spot(errand, start) if path is None else path
            if len(path):
                errand.failures = errand.rests = errand.waits = 0
            if len(path) or errand.waiting:
                return path
        if errand.failures < _MOST_FAILURES or errand.tries_again:
            errand.finished = True
        else:  # What could not be reached from here may be from the gate.
            errand.failures, errand.tries_again = 0, True
        if trips.unloading_m and self.scene.load_m2:
            return self._to_unload(errand, start)
        places = trips.parking_places(number, start.place) if trips.parks else ()
        return next(filter(len, (self._paths.to_place(start, *place) for place in places)), NO_PATH)

    def _along_line(self, number: int, start: Start) -> Array | None:
        """The way to the next stretch and along it; no rows if that failed, and None if no line is left."""
        errand, stretches = self.errands[number], self._next_stretches(number, start)
        if not stretches:
            return None
        later = (
            []
            if stretches[0].line.closed
            else self._layout.queues(start.place, len(self.errands))[number][1:40]
        )
        if self.trips.is_best_now(start.place, stretches, later) and len(
            path := self._to_unload(errand, start)
        ):
            return path
        stretch, transit = join(self.scene.maps, start, stretches)
        if not transit:
            if not self._may_wait(errand):
                stretch.line.pending[stretch.places], errand.failures = False, errand.failures + 1
            return NO_PATH
        fits = int(np.searchsorted(np.cumsum(stretch.work_m2), self.trips.room_m2))
        errand.stretch = stretch = stretch.part(0, max(fits, 2))
        stretch.line.pending[stretch.places] = False
        wanted = (np.convolve(stretch.work_m2, np.ones(3))[1:-1] > 0) | self.scene.tool.harvests
        return self._paths.to_work(start, stretch.poses, np.where(wanted, TOOL_AS_NEEDED, TOOL_OFF), transit)

    def _next_stretches(self, number: int, start: Start) -> list[Stretch]:
        least, stretches = (
            (self._standard.least_share, self._standard.least_m * self._own.swath_m),
            list[Stretch](),
        )
        while not stretches and (lines := self._layout.next_lines(number, start.place, len(self.errands))):
            for line in list(lines):
                found = list(stretches_of(line, self.scene.maps, *least)) if line.pending.any() else []
                stretches += found
                if not found:
                    self._layout.finish(line)
        return stretches

    def _over_spot(self, errand: Errand, start: Start) -> Array:
        least_m2_s = (_PAYING if self.may_end else _NEEDED) * self._own.swath_m * self._own.speed_mps
        poses = self._touch_up.best_pass(self.scene.maps, start, least_m2_s)
        # An open field's job ends only when next to nothing is left, so the smallest scraps count.
        if poses is None and not self.trips.parks and self._touch_up.look_closer():
            return NO_PATH
        if poses is None:
            errand.finished = True
            return NO_PATH
        tool = TOOL_ON if self._touch_up.closely and not self.scene.tool.harvests else TOOL_AS_NEEDED
        path = self._paths.to_work(start, poses, tool)
        errand.failures += not len(path)
        return path

    def _to_unload(self, errand: Errand, start: Start) -> Array:
        path = self._paths.to_place(start, self.trips.gate, self.trips.unloading_m)
        errand.unloads = len(path) > 0
        if not errand.unloads:
            self._may_wait(errand)
        return path

    def _may_wait(self, errand: Errand) -> bool:
        """Where no way was found, whether it may only be that another vehicle is in it."""
        errand.waits += 1
        errand.waiting = len(self.scene.maps.neighbours) > 0 and errand.waits < _MOST_WAITS
        errand.rests *= not errand.waiting
        return errand.waiting
