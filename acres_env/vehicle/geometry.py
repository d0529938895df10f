"""Where a vehicle's body and tool are, and whether they meet another's."""

from typing import Any, NamedTuple

from acres_env.compiled.jit import device_function, inline
from acres_env.typing import Table
from acres_env.vehicle.records import DT_S, VehicleParams, VehicleState

_STAMP_OVERLAP_M = 0.01  # Rounding must not open a gap between successive footprints.


class Rectangle(NamedTuple):
    x_m: float  # Its centre.
    y_m: float
    along_x: float  # Unit vector along its length.
    along_y: float
    length_m: float
    width_m: float


@inline
def half_extents(along_x: float, along_y: float, length: float, width: float) -> tuple[float, float]:
    """Half the sides, along x and y, of the bounding box of a turned rectangle."""
    cosine, sine = abs(along_x), abs(along_y)
    return (cosine * length + sine * width) / 2, (sine * length + cosine * width) / 2


@inline
def to_world_frame(vehicle: VehicleState, ahead_m: float, left_m: float) -> tuple[float, float]:
    return (
        vehicle.x_m + ahead_m * vehicle.along_x - left_m * vehicle.along_y,
        vehicle.y_m + ahead_m * vehicle.along_y + left_m * vehicle.along_x,
    )


@inline
def to_body_frame(vehicle: VehicleState, x_m: float, y_m: float) -> tuple[float, float]:
    """How far a point lies ahead of the vehicle, and to its left."""
    east_m, north_m = x_m - vehicle.x_m, y_m - vehicle.y_m
    return (
        east_m * vehicle.along_x + north_m * vehicle.along_y,
        north_m * vehicle.along_x - east_m * vehicle.along_y,
    )


@inline
def tool_travel_m(machine: VehicleParams, speed_mps: Any, curvature_per_m: Any) -> Any:
    """How far the tool's faster end can move in one physics step; neither argument is negative."""
    tip_m = abs(machine.tool_y_m) + machine.tool_width_m / 2
    return speed_mps * (curvature_per_m * tip_m + 1.0) * DT_S + _STAMP_OVERLAP_M


@inline
def body_rectangle(
    machine: VehicleParams, vehicle: VehicleState, longer_m: float = 0.0, wider_m: float = 0.0
) -> Rectangle:
    x_m, y_m = to_world_frame(vehicle, machine.body_x_m, 0.0)
    length_m, width_m = machine.body_length_m + longer_m, machine.body_width_m + wider_m
    return Rectangle(x_m, y_m, vehicle.along_x, vehicle.along_y, length_m, width_m)


@inline
def tool_rectangle(
    machine: VehicleParams, vehicle: VehicleState, longer_m: float = 0.0, wider_m: float = 0.0
) -> Rectangle:
    x_m, y_m = to_world_frame(vehicle, machine.tool_x_m, machine.tool_y_m)
    length_m, width_m = machine.tool_length_m + longer_m, machine.tool_width_m + wider_m
    return Rectangle(x_m, y_m, vehicle.along_x, vehicle.along_y, length_m, width_m)


@inline
def _apart(one: Rectangle, other: Rectangle) -> bool:
    """Whether a side of `one` separates the two."""
    east_m, north_m = other.x_m - one.x_m, other.y_m - one.y_m
    cosine = abs(one.along_x * other.along_x + one.along_y * other.along_y)
    sine = abs(one.along_x * other.along_y - one.along_y * other.along_x)
    ahead_m, aside_m = (
        east_m * one.along_x + north_m * one.along_y,
        north_m * one.along_x - east_m * one.along_y,
    )
    return (
        2 * abs(ahead_m) > one.length_m + other.length_m * cosine + other.width_m * sine
        or 2 * abs(aside_m) > one.width_m + other.length_m * sine + other.width_m * cosine
    )


@inline
def _overlap(one: Rectangle, other: Rectangle) -> bool:
    return not (_apart(one, other) or _apart(other, one))


@device_function
def overlaps_neighbour(machine: VehicleParams, area: Rectangle, fleet: Table, own: int) -> bool:
    """Whether `area` overlaps the body or the solid tool of any of `fleet` but `own`."""
    for other in range(len(fleet)):
        if other != own and (
            _overlap(area, body_rectangle(machine, fleet[other]))
            or (machine.tool_solid and _overlap(area, tool_rectangle(machine, fleet[other])))
        ):
            return True
    return False
