"""A machine as the coverage planner sees it, measured from the middle of the axle that does not steer."""

import math

from acres_env.compiled.records import F64, Flag, Record
from acres_env.typing import Table
from acres_env.vehicle.records import FASTEST_CUT_MPS, VehicleParams
from acres_env.vehicle.tools import SPRAYED, TOOLS

STEP_M = 0.5  # Between the poses of a line or a path.
_LOCK_SHARE = 0.93  # Turns are planned short of full lock, which leaves room to correct errors.
_OVERLAP_M = 0.04  # Between neighbouring swaths.


class Geometry(Record):
    body_back_m: F64
    body_front_m: F64
    body_half_m: F64
    tool_back_m: F64
    tool_front_m: F64
    tool_left_m: F64
    tool_half_m: F64
    solid: Flag  # Obstacles block the tool.
    reach_m: F64  # No solid part is farther away.
    middle_m: F64  # Of the wheelbase.
    track_half_m: F64
    tyres_m: F64  # The width that the tyres crush, both sides together.

    swath_m: F64  # The width that a pass adds.
    swath_left_m: F64  # Its middle.
    cuts_ahead: Flag  # The tool clears the way for the body.
    sprays: Flag
    beside: Flag  # It harvests beside the body, which has to run on cut ground.

    radius_m: F64
    speed_mps: F64
    reverse_mps: F64
    cusp_s: F64  # The time lost in changing gear.


def geometry_of(machine: VehicleParams) -> Table:
    """One `Geometry` row."""
    table, tool, pivot_m = Geometry.table(1), TOOLS[machine.tool], machine.pivot_x_m
    own: Geometry = table[0]
    own.body_back_m, own.body_front_m = machine.body_rear_m - pivot_m, machine.body_front_m - pivot_m
    own.tool_back_m = machine.tool_x_m - machine.tool_length_m / 2 - pivot_m
    own.tool_front_m = own.tool_back_m + machine.tool_length_m
    own.body_half_m, own.tool_half_m = machine.body_width_m / 2, machine.tool_width_m / 2
    own.tool_left_m, own.solid, own.middle_m = machine.tool_y_m, machine.tool_solid, -pivot_m
    own.track_half_m, own.tyres_m = machine.track_m / 2, 2 * machine.tyre_width_m.max()
    own.reach_m = max(math.hypot(*corner) for corner in solid_corners(own))

    inner_m, outer_m = (abs(own.tool_left_m) + side * own.tool_half_m for side in (-1, 1))
    spares_crop = tool.harvests and not tool.lifts_crushed
    own.sprays = tool.work == SPRAYED
    own.cuts_ahead = tool.harvests and own.tool_front_m > own.body_front_m and inner_m < -own.body_half_m
    own.beside = spares_crop and not own.cuts_ahead and outer_m > own.body_half_m + 1
    inner_m = max(inner_m, own.body_half_m) if own.beside else inner_m
    own.swath_m = (outer_m - inner_m) * 0.995 - _OVERLAP_M
    own.swath_left_m = math.copysign((outer_m + inner_m) / 2, own.tool_left_m)

    own.radius_m = machine.wheelbase_m / math.tan(_LOCK_SHARE * machine.steer_rad)
    too_fast = tool.harvests and machine.top_speed_mps > FASTEST_CUT_MPS
    own.speed_mps = 0.999 * FASTEST_CUT_MPS if too_fast else machine.top_speed_mps  # Actions get rounded.
    own.reverse_mps = machine.reverse_speed_mps
    own.cusp_s = (
        1.5 + own.speed_mps / machine.acceleration_mps2 / 2 + machine.steer_rad / machine.steer_rate_rad_s
    )
    return table


def solid_corners(own: Geometry) -> list[tuple[float, float]]:
    """How far ahead and aside each outer corner of the body and of a solid tool lies."""
    corners = [(ahead_m, own.body_half_m) for ahead_m in (own.body_back_m, own.body_front_m)]
    aside_m = abs(own.tool_left_m) + own.tool_half_m
    return corners + [(ahead_m, aside_m) for ahead_m in (own.tool_back_m, own.tool_front_m) if own.solid]


def turning_room_m(own: Geometry) -> float:
    """How far beyond the end of a swath a U-turn reaches."""
    swing_m = max(math.hypot(ahead_m, own.radius_m + aside_m) for ahead_m, aside_m in solid_corners(own))
    return abs(own.tool_front_m) + swing_m
