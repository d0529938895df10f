"""Coverage planning: headland rounds, straight swaths, and the turns and trips between them."""

import functools
import math

import numpy as np

from acres_env.envs.simulation import Simulation
from acres_env.policies.planning.coverage.geometry import STEP_M, geometry_of
from acres_env.policies.planning.coverage.headlands import outline_of
from acres_env.policies.planning.coverage.job import Errand, Job
from acres_env.policies.planning.coverage.joining import Start
from acres_env.policies.planning.coverage.paths import NO_PATH
from acres_env.policies.planning.coverage.scene import left_m2
from acres_env.policies.planning.path_follower import TOOL_OFF, PathFollower
from acres_env.typing import Array
from acres_env.vehicle.records import ACTION_S

_OFF_PATH_M, _STALLED_S = 1.5, 6.0  # Beyond either, a vehicle needs a new path.
_BACK_OFF_M = 1.5  # After a collision.
# A wedged vehicle tries these shares of its lock in turn, each for a few steps, and then gives up.
_WEDGED_STEERS = (0.0, 0.0, *(1.0, 1.0, -1.0, -1.0, 0.3, 0.3, -0.3, -0.3, 0.0, 0.0) * 2)
_PUSHING_STEPS = 3
_RETRY_STEPS, _MOST_DOUBLINGS = 10, 6  # A vehicle that gets no work asks again, ever more seldom.
_CHECK_STEPS, _FRUITLESS_S = 20, 150.0  # Of the reactive planner's progress.


class CoveragePlanner:
    """Gives each vehicle of a field job its next path when it needs one, and follows it."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation, self._follower = simulation, PathFollower(simulation)
        self._geometry, self._fleet = geometry_of(simulation.machine[0]), simulation.vehicles_per_slot
        speed_mps, braking_mps2 = self._geometry[0].speed_mps, simulation.machine[0].braking_mps2
        # The next path is planned before the vehicle would begin to brake for the end of this one.
        self._notice_m = 2.5 * speed_mps * ACTION_S + speed_mps**2 / (2 * braking_mps2) + 1
        # Of two vehicles that wait for each other, the first gives way.
        self._patience_s = _STALLED_S + 2 * (np.arange(simulation.rows) % self._fleet)
        self._needs_opening = functools.cache(self._is_hemmed_in)
        self.hands_over = bool(self._geometry[0].beside)

        self._jobs: list[Job | None] = [None] * simulation.slots
        self._seeds, self._steps = np.zeros(simulation.slots, np.uint64), np.zeros(simulation.slots, np.int64)
        self._left_m2 = np.zeros(simulation.slots)  # At the last plan.
        self._checked_m2, self._fruitless_s = np.zeros((2, simulation.rows))  # Of the reactive planner.
        self._handed_over, self._working = np.zeros((2, simulation.rows), bool)
        self._resting_until = np.zeros(simulation.rows, np.int64)  # In steps of the episode.
        self._tries, self._pushing_until = np.zeros((2, simulation.rows), np.int64)  # To get free.
        self._wedged_at = np.zeros(simulation.rows, complex)

    def act(self, active: Array, actions: Array) -> Array:
        """Write the actions of the `active` rows, but for those that are returned: the reactive planner's."""
        simulation, progress = self._simulation, self._follower.progress
        seeds, steps = simulation.episodes["noise_seed"], simulation.episodes["steps"]
        for slot in np.flatnonzero((seeds != self._seeds) | (steps < self._steps) | (steps == 0)):
            self._forget(int(slot))
        self._seeds[:], self._steps[:], steps = seeds, steps, steps.repeat(self._fleet)
        for row in np.flatnonzero(active & self._handed_over & (steps % _CHECK_STEPS == 0)):
            self._take_back(int(row))
        following = active & ~self._handed_over
        if following.any():
            self._follower.update(following)
            blocked = (
                simulation.vehicles["blocked"] & (progress["count"] > 0) & (steps >= self._pushing_until)
            )
            lost = blocked | (progress["waited_s"] > self._patience_s) | (progress["off_m"] > _OFF_PATH_M)
            due = (progress["left_m"] < self._notice_m) & (steps >= self._resting_until)
            for row in np.flatnonzero(following & (lost | due | progress["filled"])):
                self._plan(int(row), bool(lost[row] or progress[row].filled), bool(lost[row]))
            enough = simulation.stats["done_share"] >= simulation.config.episode.success_share
            progress["goes_on"] = enough & self._working
            self._follower.act(active & ~self._handed_over, actions)
        return np.asarray(active & self._handed_over)

    def _forget(self, slot: int) -> None:
        self._jobs[slot] = None
        for row in range(slot * self._fleet, (slot + 1) * self._fleet):
            self._clear(row)

    def _clear(self, row: int) -> None:
        self._follower.set_path(row, NO_PATH)
        self._tries[row] = self._pushing_until[row] = 0
        self._resting_until[row], self._handed_over[row], self._fruitless_s[row] = 0, False, 0.0

    def _is_hemmed_in(self, field: int) -> bool:
        return not outline_of(self._simulation.world, field, self._geometry[0]).cramped.is_empty

    def _job(self, row: int) -> Job:
        slot, vehicle = row // self._fleet, self._simulation.vehicles[row]
        job = self._jobs[slot]
        # Another driver may have left the maps, and a call such as `replant` may have added work.
        if not (
            job and job.scene.holds(vehicle.x_m, vehicle.y_m) and job.scene.left_m2 <= self._left_m2[slot]
        ):
            self._forget(slot)
            job = Job(self._simulation, slot, self._geometry)
        self._jobs[slot], self._left_m2[slot] = job, job.scene.left_m2
        return job

    def _take_back(self, row: int) -> None:
        """End the reactive planner's part where it has done enough, or has long driven for nothing."""
        simulation, (slot, number) = self._simulation, divmod(row, self._fleet)
        vehicle, job, now_m2 = simulation.vehicles[row], self._jobs[slot], left_m2(simulation, slot)
        drives = vehicle.moved_m > 0 or vehicle.blocked
        self._fruitless_s[row] += _CHECK_STEPS * ACTION_S * drives
        if now_m2 != self._checked_m2[row]:
            self._fruitless_s[row], self._checked_m2[row] = 0.0, now_m2
        fruitless = self._fruitless_s[row] > _FRUITLESS_S
        if fruitless:  # Crossing a large field, to the gate and back, takes its time.
            crossing_m = simulation.world.field(simulation.episodes[slot].field).polygon.envelope.length
            fruitless = self._fruitless_s[row] > _FRUITLESS_S + crossing_m / self._geometry[0].speed_mps
        if fruitless or (job and (job.may_end or job.trips.is_late(complex(vehicle.x_m, vehicle.y_m)))):
            self._job(row).errands[number] = Errand(finished=True)
            self._clear(row)

    def _arc(self, row: int, length_m: float, curvature: float = 0.0) -> Array:
        """A short path from a vehicle's pose, in reverse if the length is negative."""
        vehicle, count = self._simulation.vehicles[row], math.ceil(abs(length_m) / STEP_M) + 1
        along, along_m = complex(vehicle.along_x, vehicle.along_y), np.linspace(0, length_m, count)
        chords = self._simulation.machine[0].pivot_x_m + along_m * np.exp(0.5j * curvature * along_m)
        places, headings = (
            complex(vehicle.x_m, vehicle.y_m) + chords * along,
            np.angle(along) + curvature * along_m,
        )
        return np.column_stack(
            [places.real, places.imag, headings, [[-1 if length_m < 0 else 1, TOOL_OFF]] * count]
        )

    def _back_off(self, row: int, undriven: Array) -> Array:
        """A way out of what a vehicle has run into; no rows once it has tried them all."""
        vehicle = self._simulation.vehicles[row]
        if abs((place := complex(vehicle.x_m, vehicle.y_m)) - self._wedged_at[row]) > STEP_M:
            self._wedged_at[row], self._tries[row] = place, 0
        if (tries := self._tries[row]) == len(_WEDGED_STEERS):
            return NO_PATH
        self._tries[row] += 1
        self._pushing_until[row] = self._steps[row // self._fleet] + _PUSHING_STEPS * (tries >= 2)
        away_m = _BACK_OFF_M if (undriven[1:2, 3] < 0).any() else -_BACK_OFF_M
        return self._arc(row, away_m, _WEDGED_STEERS[tries] / self._geometry[0].radius_m)

    def _plan(self, row: int, afresh: bool, failed: bool) -> None:
        simulation, follower = self._simulation, self._follower
        (slot, number), vehicle = divmod(row, self._fleet), simulation.vehicles[row]
        job, field = self._jobs[slot], int(simulation.episodes[slot].field)
        if job and job.errands[number].finished and follower.progress[row].off_m > _OFF_PATH_M:
            self._jobs[slot] = job = None  # Another driver has taken it on from there.
        if self.hands_over and not job and not self._needs_opening(field):
            self._handed_over[row] = True
            return
        if not afresh and job and job.errands[number].unloads and vehicle.bunker_kg > 0:
            return
        job, kept = self._job(row), follower.rest_of_path(row)
        errand = job.errands[number]
        if afresh:
            job.give_up(number, len(kept), failed)
            kept = self._back_off(row, kept) if vehicle.blocked else NO_PATH
            if vehicle.blocked and not len(kept):
                self._clear(row)
                self._handed_over[row], self._resting_until[row] = (
                    self.hands_over,
                    self._steps[slot] + (_RETRY_STEPS << _MOST_DOUBLINGS),
                )
                return
        if len(kept) < 2:  # The plan begins where the vehicle would come to a stop.
            speed_mps = round(vehicle.speed_mps, 1)
            kept = self._arc(row, speed_mps * abs(speed_mps) / (2 * simulation.machine[0].braking_mps2))
        start = Start(kept[-1, 0], kept[-1, 1], kept[-1, 2], int(kept[-1, 3]) * (len(kept) > 1))
        fleet = range(row - number, row - number + self._fleet)
        path = job.next_path(
            number, start, [kept if other == row else follower.rest_of_path(other) for other in fleet]
        )
        follower.set_path(row, np.concatenate([kept, path]))
        self._handed_over[row], self._working[row] = (
            errand.handed_over,
            job.trips.parks and not errand.finished,
        )
        if errand.finished or not len(path):
            errand.rests += 1
            self._resting_until[row] = self._steps[slot] + (
                _RETRY_STEPS << min(errand.rests, _MOST_DOUBLINGS)
            )
        follower.update(np.arange(simulation.rows) == row)
