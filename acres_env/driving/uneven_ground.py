"""Wheels on pits, spoil and steep terrain."""

import math

from acres_env.compiled.jit import device_function, inline
from acres_env.driving.records import Rig
from acres_env.farm.stamps.ground import earthwork_m_at
from acres_env.vehicle.geometry import to_world_frame
from acres_env.vehicle.records import DT_S
from acres_env.world.lattice import CELL_M
from acres_env.world.terrain import height_m


@inline
def _lift_m(rig: Rig, wheel: int, ahead_m: float) -> float:
    """How far earthworks raise a wheel that is `ahead_m` from its place. Being round, it bridges a slot."""
    radius_m, lift_m = rig.machine.tyre_diameter_m[wheel] / 2, -math.inf
    reach = int(radius_m / CELL_M)
    for cell in range(-reach, reach + 1):
        along_m = cell * CELL_M
        x_m, y_m = to_world_frame(
            rig.vehicle, rig.machine.wheel_x_m[wheel] + ahead_m + along_m, rig.machine.wheel_y_m[wheel]
        )
        rim_m = radius_m - math.sqrt(max(radius_m**2 - along_m**2, 0.0))
        lift_m = max(lift_m, earthwork_m_at(rig.pool, rig.farm, x_m, y_m) - rim_m)
    return lift_m


@device_function
def earthwork_slope(rig: Rig) -> float:
    """What pits and spoil under the wheels add to the slope between the axles."""
    rise_m = 0.0
    for wheel in range(4):
        rise_m += math.copysign(0.5, rig.machine.wheel_x_m[wheel]) * _lift_m(rig, wheel, 0.0)
    return rise_m / rig.machine.wheelbase_m


@device_function
def meets_bank(rig: Rig) -> bool:
    """Whether the last physics step ran a tyre into ground that is higher than its hub."""
    step_m = rig.vehicle.speed_mps * DT_S
    for wheel in range(4 if step_m else 0):
        radius_m, left_m = rig.machine.tyre_diameter_m[wheel] / 2, rig.machine.wheel_y_m[wheel]
        from_x_m, from_y_m = to_world_frame(rig.vehicle, rig.machine.wheel_x_m[wheel] - step_m, left_m)
        x_m, y_m = to_world_frame(
            rig.vehicle, rig.machine.wheel_x_m[wheel] + math.copysign(radius_m, step_m), left_m
        )
        rise_m = height_m(rig.world, x_m, y_m) - height_m(rig.world, from_x_m, from_y_m)
        if rig.farm.cache.has_earthworks:
            rise_m += earthwork_m_at(rig.pool, rig.farm, x_m, y_m) - _lift_m(rig, wheel, -step_m)
        if rise_m > radius_m + abs(step_m):
            return True
    return False
