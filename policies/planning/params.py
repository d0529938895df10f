"""From a machine to the way in which it is driven. The constants were tuned on `val` fields."""

import math

import numpy as np

from acres_env.farm.stamps.local_cache import CACHE_RADIUS_M
from acres_env.policies.planning.records import ARC_POINTS, ARCS, PlannerParams
from acres_env.typing import Table
from acres_env.vehicle.records import ACTION_S, FASTEST_CUT_MPS, VehicleParams
from acres_env.vehicle.tools import TOOLS

# By tool: `PlannerParams.own_m_per_m2`, `other_m_per_m2` and `stray_weight`.
_PRICES = {
    "none": (9.6, 2.4, 0.0),
    "cutter": (4.0, 4.0, 1.0),
    "header": (4.0, 4.0, 1.0),
    "digger": (0.0, 2.0, 1.0),
    "boom": (0.03, 0.15, 0.0),
}
_SOIL_TOOL_PRICES = (0.0, 4.0, 2.0)
_LOCK_SHARE = 0.95
_OVERLAP_SHARE = 0.025  # Of the tool's width.
_FAN_RADII, _SIDE_FAN_RADII = 1.45, 1.8  # The fan's length, in turning radii.
_LONGEST_FAN_M = 14.0
_TAPER_M = 0.25  # The near end of an arc tolerates this much, or the steering would chatter.
_CLEARANCE_M = 0.6  # Between the body and an obstacle that it follows.
_SWING_SHARE = 0.4  # How much of the front's swing in a turn to allow for; all of it would narrow the swath.


def planner_params(machine: VehicleParams) -> Table:
    """One `PlannerParams` row."""
    table = PlannerParams.table(1)
    params: PlannerParams = table[0]
    tool = TOOLS[machine.tool]
    too_fast = tool.harvests and machine.top_speed_mps > FASTEST_CUT_MPS
    params.speed_mps = 0.999 * FASTEST_CUT_MPS if too_fast else machine.top_speed_mps  # Actions get rounded.
    params.step_m = min(max(params.speed_mps * ACTION_S, 1.5), 3.0)
    params.lock_rad = _LOCK_SHARE * machine.steer_rad
    prices = _PRICES.get(tool.name, _SOIL_TOOL_PRICES)
    params.own_m_per_m2, params.other_m_per_m2, params.stray_weight = prices
    left_m, right_m = (machine.tool_y_m + side * machine.tool_width_m / 2 for side in (1, -1))
    # A cutter on the right works beside the body, which has to stay out of the crop.
    beside = params.opens = (
        tool.harvests and not tool.lifts_crushed and right_m < -machine.body_width_m / 2 - 1
    )
    if beside:
        left_m = min(left_m, -machine.body_width_m / 2)
    left_m -= _OVERLAP_SHARE * machine.tool_width_m
    params.swath_m = max(left_m - right_m, 0.1)
    params.flank_m = 0.0 if beside else machine.tool_width_m / 4
    _lay_fan(params, machine, left_m, beside)
    return table


def _lay_fan(params: PlannerParams, machine: VehicleParams, edge_m: float, beside: bool) -> None:
    """For each steering angle, points along the swath's left edge, and along the body's right side."""
    shares, along = np.linspace(-1, 1, ARCS), np.linspace(0, 1, ARC_POINTS)
    params.arc_steer_rad[:] = params.lock_rad * shares * np.abs(shares) ** 0.8  # Finest near straight ahead.
    curvature = np.tan(params.arc_steer_rad)[:, None] / machine.wheelbase_m + 1e-9
    turning_m = machine.wheelbase_m / math.tan(machine.steer_rad)
    length_m = min(turning_m * (_SIDE_FAN_RADII if beside else _FAN_RADII), _LONGEST_FAN_M)
    lines_m = np.array([edge_m, -machine.body_width_m / 2 - _CLEARANCE_M])[:, None, None]
    turn_rad = curvature * along * length_m / np.maximum(1 - curvature * lines_m, 1)
    # In a left turn, the body's front swings out to the right.
    swing_m = np.maximum(curvature, 0) * np.minimum(along * length_m, machine.body_length_m) ** 2 / 2
    swing_m = _SWING_SHARE * swing_m * np.array([beside, True])[:, None, None]
    radius_m = 1 / curvature - (lines_m + _TAPER_M * (1 - along) - swing_m)
    ahead_m, left_m = radius_m * np.sin(turn_rad), 1 / curvature - radius_m * np.cos(turn_rad)
    params.arc_ahead_m[:], params.arc_left_m[:] = ahead_m.ravel(), left_m.ravel()
    params.fan_ahead_m, params.fan_left_m = ((side.min() + side.max()) / 2 for side in (ahead_m, left_m))
    reach_m = np.hypot(ahead_m - params.fan_ahead_m, left_m - params.fan_left_m).max()
    params.fan_radius_m = min(reach_m + 0.1, CACHE_RADIUS_M)
