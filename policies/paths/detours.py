"""Easing past what a path only grazes. A vehicle cannot slide along a hedge: any touch stops it."""

import numpy as np

from acres_env.envs.simulation import Simulation
from acres_env.policies.planning.coverage.geometry import geometry_of
from acres_env.policies.planning.coverage.scene import Scene
from acres_env.policies.planning.coverage.transit import Goal, plan_transit
from acres_env.policies.planning.path_follower import TOOL_OFF
from acres_env.typing import Array

_ASIDE_M = (0.3, -0.3, 0.9, -0.9)  # To the left, for each try at one place.
_NEAR_POSES, _BACK_POSES = 6, 16  # They are half a metre apart.
_SKIPPED_POSES, _LONGEST_WAY_POSES = 30, 120


class Detours:
    """A path as one vehicle drives it: `poses` is what is left of it, after any backing off."""

    def __init__(self, poses: Array) -> None:
        self._given = self.poses = poses
        self._origins = np.arange(len(poses))  # The given pose that each of `poses` comes from.
        self._blocked_at, self._tries, self._backing_poses = -_BACK_POSES, 0, 0

    def get_past(self, passed: int) -> bool:
        """Change `poses` for a vehicle that is blocked at one of them; False if nothing is left to try."""
        gears = np.append(self.poses[passed + 1 :, 3], 0)
        to_change = int(np.argmax(gears != gears[0]))
        if to_change <= _NEAR_POSES or passed < self._backing_poses:  # It changes gear, or ends, early.
            rest = slice(passed + to_change, None)
            self.poses, self._origins, self._backing_poses = self.poses[rest], self._origins[rest], 0
            return True
        at = int(self._origins[passed])
        if at >= self._blocked_at + _BACK_POSES:
            self._blocked_at, self._tries = at, 0
        if self._tries == len(_ASIDE_M):
            return False
        self._back_off(self._with_run_up(at), _ASIDE_M[self._tries])
        self._tries += 1
        return True

    def go_round(self, simulation: Simulation, row: int, passed: int) -> bool:
        """The last resort: let the planner find a way to the path a few metres on."""
        maps, vehicle = (
            Scene(simulation, row, geometry_of(simulation.machine[0])).maps,
            simulation.vehicles[row],
        )
        pivot_m = simulation.machine[0].pivot_x_m
        x_m, y_m = vehicle.x_m + pivot_m * vehicle.along_x, vehicle.y_m + pivot_m * vehicle.along_y
        start = np.array([x_m, y_m, np.arctan2(vehicle.along_y, vehicle.along_x)])
        at = max(int(self._origins[passed]), self._blocked_at)
        for index in range(at + _NEAR_POSES, min(at + _SKIPPED_POSES, len(self._given)), _NEAR_POSES):
            transit = plan_transit(maps, start, 0, Goal(*self._given[index, :3]))
            if transit and len(transit.poses) <= _LONGEST_WAY_POSES:
                way = np.vstack([[*start, 1], transit.poses])
                self.poses = np.vstack(
                    [np.column_stack([way, np.full(len(way), TOOL_OFF)]), self._given[index + 1 :]]
                )
                self._origins = np.append(np.full(len(way), index), np.arange(index + 1, len(self._given)))
                self._blocked_at, self._backing_poses = index, 0
                return True
        return False

    def _with_run_up(self, at: int) -> int:
        """Just after a change of gear there is no way back, so this is the pose where it last came by."""
        given = self._given
        earlier = [
            index
            for index in range(max(at - 2 * _BACK_POSES, _NEAR_POSES), at + 1)
            if (given[index - _NEAR_POSES + 1 : index + 2, 3] == given[at + 1, 3]).all()
        ]
        return min(earlier, key=lambda index: np.hypot(*(given[index, :2] - given[at, :2])), default=at)

    def _back_off(self, at: int, aside_m: float) -> None:
        """Return along the path, and then pass the place a little to one side."""
        given, first = self._given, at
        while first > max(at - _BACK_POSES, 0) and given[first, 3] == given[at + 1, 3]:
            first -= 1
        back = at - first
        self._origins = np.concatenate([np.arange(at, first, -1), np.arange(first, len(given))])
        self.poses, self._backing_poses = given[self._origins], back
        self.poses[: back + 1, 3] = -given[at + 1, 3]
        self.poses[: 2 * back + 1, 4] = TOOL_OFF
        ramp = back + np.array([0, _NEAR_POSES, 2 * _BACK_POSES, 3 * _BACK_POSES])
        shifts_m = np.interp(np.arange(len(self.poses)), ramp, [0, aside_m, aside_m, 0])
        self.poses[:, 0] -= shifts_m * np.sin(self.poses[:, 2])
        self.poses[:, 1] += shifts_m * np.cos(self.poses[:, 2])
