"""Long transits through a standing crop keep to the tracks that are already there."""

import math

import numpy as np

from acres_env.policies.planning.coverage.geometry import STEP_M, Geometry
from acres_env.policies.planning.coverage.lines import Line, stretches_of
from acres_env.policies.planning.coverage.maps import Maps
from acres_env.policies.planning.coverage.transit import Goal, Transit, plan_transit, turn_costs_s
from acres_env.typing import Array

_SPACING, _TRIED = 6, 10  # Of the poses at which a track is joined or left.
_LEAST_S = 25.0  # A cheaper transit is kept as it is.


def by_tramline(
    maps: Maps, start: Array, gear: int, goal: Goal, direct: Transit, lines: list[Line]
) -> Transit:
    """The cheapest of `direct` and the ways along one of the driven `lines`."""
    own: Geometry = maps.geometry[0]
    best = direct
    for line in lines if direct.cost_s > _LEAST_S else ():
        apart_m = sum(abs(line.points - complex(*end[:2])).min() for end in (start, goal))
        if apart_m > STEP_M * len(direct.poses):
            continue
        for track in stretches_of(line, maps, -1.0, 0.0):
            poses, count = track.poses, len(track.poses)
            entries, exits = _nearest(poses, start), _nearest(poses, np.array(goal))
            in_s = turn_costs_s(maps, start, gear, poses[entries])
            if goal.radius_m:
                out_s = (
                    np.hypot(*(poses[exits, :2] - goal[:2]).T) * direct.cost_s / len(direct.poses) / STEP_M
                )
            else:
                out_s = np.array([turn_costs_s(maps, poses[at], 1, np.array([goal[:3]]))[0] for at in exits])
            steps = exits - entries[:, np.newaxis]
            steps = steps % count if track.circular else np.where(steps < 0, math.inf, steps)
            costs_s = in_s[:, np.newaxis] + steps * STEP_M / own.speed_mps + out_s
            entry, leave = np.unravel_index(costs_s.argmin(), costs_s.shape)
            if costs_s[entry, leave] < best.cost_s:
                along = poses[(entries[entry] + np.arange(int(steps[entry, leave]) + 1)) % count]
                there, on = (
                    plan_transit(maps, start, gear, Goal(*along[0])),
                    plan_transit(maps, along[-1], 1, goal),
                )
                if (
                    there
                    and on
                    and (cost_s := there.cost_s + len(along) * STEP_M / own.speed_mps + on.cost_s)
                    < best.cost_s
                ):
                    ahead = np.column_stack([along[1:], np.ones(len(along) - 1)])
                    best = Transit(np.concatenate([there.poses, ahead, on.poses]), cost_s)
    return best


def _nearest(poses: Array, place: Array) -> Array:
    return _SPACING * np.argsort(np.hypot(*(poses[::_SPACING, :2] - place[:2]).T), kind="stable")[:_TRIED]
