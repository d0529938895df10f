"""Putting a transit and the work after it together, as a path for the follower."""

import math

import numpy as np

from acres_env.policies.planning.coverage.geometry import STEP_M
from acres_env.policies.planning.coverage.joining import Start
from acres_env.policies.planning.coverage.layout import Layout
from acres_env.policies.planning.coverage.maps import survey
from acres_env.policies.planning.coverage.scene import Scene
from acres_env.policies.planning.coverage.tramlines import by_tramline
from acres_env.policies.planning.coverage.transit import Goal, Transit, plan_transit
from acres_env.policies.planning.path_follower import TOOL_AS_NEEDED, TOOL_OFF
from acres_env.typing import Array

NO_PATH = np.zeros((0, 5))
_SPARE_M = 2.0  # A place is aimed at this much more closely than it has to be.


class Paths:
    """Each method returns rows for `PathFollower`, or none if there is no way."""

    def __init__(self, scene: Scene, layout: Layout) -> None:
        self._scene, self._layout = scene, layout

    def to_work(self, start: Start, poses: Array, tool: Array | int, transit: Transit | None = None) -> Array:
        """To the first of `poses`, and along them."""
        if not (count := self._without_dead_end(poses)):
            return NO_PATH
        there = self._transit(start, Goal(*poses[0]), transit)
        along = np.column_stack([poses, np.ones(len(poses)), np.broadcast_to(tool, len(poses))])
        return np.concatenate([there, along[1:count]]) if len(there) else NO_PATH

    def to_place(self, start: Start, place: complex, within_m: float) -> Array:
        return self._transit(
            start, Goal(place.real, place.imag, 0.0, max(within_m - _SPARE_M, 0.7 * within_m))
        )

    def _without_dead_end(self, poses: Array) -> int:
        """How many poses may be driven. A vehicle that cannot reverse needs room to turn after the last."""
        maps = self._scene.maps
        if maps.geometry[0].reverse_mps:
            return len(poses)
        room = math.ceil(2.5 * maps.geometry[0].radius_m / STEP_M)
        step = STEP_M * np.array([math.cos(poses[-1, 2]), math.sin(poses[-1, 2]), 0.0])
        free = np.empty(room, bool)
        survey(maps, poses[-1] + np.outer(np.arange(room), step), free, np.empty(room))
        return max(len(poses) - room + int(np.cumprod(free).sum()), 0)

    def _transit(self, start: Start, goal: Goal, transit: Transit | None = None) -> Array:
        maps, pose, tool = self._scene.maps, np.array(start), self._scene.tool
        if not (transit := transit or plan_transit(maps, pose, start.gear, goal)):
            return NO_PATH
        if maps.geometry[0].sprays:
            transit = by_tramline(maps, pose, start.gear, goal, transit, self._layout.driven())
        poses = transit.poses if len(transit.poses) else np.array([[*start[:3], start.gear or 1]])
        return np.column_stack([poses, np.full(len(poses), TOOL_AS_NEEDED if tool.harvests else TOOL_OFF)])
