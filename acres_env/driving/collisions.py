"""Whether a vehicle's body or solid tool meets an obstacle or another vehicle."""

import math

from acres_env.compiled.jit import device_function, inline
from acres_env.driving.records import Rig
from acres_env.farm.stamps.crop import occupied
from acres_env.farm.stamps.local_cache import CACHE_RADIUS_M, entries_near
from acres_env.vehicle.geometry import (
    Rectangle,
    body_rectangle,
    overlaps_neighbour,
    tool_rectangle,
    tool_travel_m,
)


@inline
def near_obstacle(rig: Rig) -> bool:
    """Whether an obstacle lies anywhere that the vehicle can get to in one action."""
    machine, vehicle = rig.machine, rig.vehicle
    cached = machine.reach_m <= CACHE_RADIUS_M
    if cached and not rig.farm.cache.has_obstacles & entries_near(vehicle.x_m, vehicle.y_m, machine.reach_m):
        return False
    body = body_rectangle(machine, vehicle, 2 * machine.swept_ahead_m, 2 * machine.swept_aside_m)
    if occupied(rig.world, rig.pool, rig.farm, body, False):
        return True
    tool = tool_rectangle(machine, vehicle, 2 * machine.tool_swept_m, 2 * machine.tool_swept_m)
    return machine.tool_solid and occupied(rig.world, rig.pool, rig.farm, tool, False)


@device_function
def is_blocked(rig: Rig, area: Rectangle) -> bool:
    """Whether `area` holds an obstacle, or a part of another vehicle."""
    if len(rig.fleet) > 1 and overlaps_neighbour(rig.machine, area, rig.fleet, rig.number):
        return True
    return occupied(rig.world, rig.pool, rig.farm, area, False)


@device_function
def collides(rig: Rig) -> bool:
    """Whether the last physics step ran the vehicle into something."""
    machine, vehicle = rig.machine, rig.vehicle
    if is_blocked(rig, body_rectangle(machine, vehicle)):
        return True
    if not machine.tool_solid:
        return False
    # A tool that moves farther than its length in a step must not jump a pole.
    curvature_per_m = abs(math.tan(vehicle.steer_rad)) / machine.wheelbase_m
    travel_m = tool_travel_m(machine, abs(vehicle.speed_mps), curvature_per_m)
    added_m = max(travel_m - machine.tool_length_m, 0.0)
    x_m, y_m, along_x, along_y, length_m, width_m = tool_rectangle(machine, vehicle, added_m)
    back_m = math.copysign(added_m / 2, vehicle.speed_mps)
    x_m, y_m = x_m - back_m * along_x, y_m - back_m * along_y
    return is_blocked(rig, Rectangle(x_m, y_m, along_x, along_y, length_m, width_m))


@device_function
def has_room(rig: Rig, longer_m: float, wider_m: float, plants_too: bool) -> bool:
    """Whether the body and a solid tool, enlarged, are clear of obstacles and of earlier vehicles."""
    machine, vehicle, placed = rig.machine, rig.vehicle, rig.fleet[: rig.number]
    body = body_rectangle(machine, vehicle, longer_m, wider_m)
    for part in range(1 + machine.tool_solid):
        area = tool_rectangle(machine, vehicle, longer_m, wider_m) if part else body
        if occupied(rig.world, rig.pool, rig.farm, area, plants_too):
            return False
        if overlaps_neighbour(machine, area, placed, rig.number):
            return False
    return True
