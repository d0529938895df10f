"""Wheels on pits, spoil and steep terrain."""

import math

from acres_env.compiled.jit import device_function, inline
from acres_env.farm.memory.records import Farm, Pool
from acres_env.farm.stamps.ground import earthwork_m_at
from acres_env.vehicle.geometry import to_world_frame
from acres_env.vehicle.records import DT_S, VehicleParams, VehicleState
from acres_env.world.arrays import WorldArrays
from acres_env.world.lattice import CELL_M
from acres_env.world.terrain import height_m


@inline
def _lift_m(
    pool: Pool, farm: Farm, machine: VehicleParams, vehicle: VehicleState, wheel: int, ahead_m: float
) -> float:
    """How far earthworks raise a wheel that is `ahead_m` from its place. Being round, it bridges a slot."""
    radius_m, lift_m = machine.tyre_diameter_m[wheel] / 2, -math.inf
    reach = int(radius_m / CELL_M)
    for cell in range(-reach, reach + 1):
        along_m = cell * CELL_M
        x_m, y_m = to_world_frame(
            vehicle, machine.wheel_x_m[wheel] + ahead_m + along_m, machine.wheel_y_m[wheel]
        )
        rim_m = radius_m - math.sqrt(max(radius_m**2 - along_m**2, 0.0))
        lift_m = max(lift_m, earthwork_m_at(pool, farm, x_m, y_m) - rim_m)
    return lift_m


@device_function
def earthwork_slope(pool: Pool, farm: Farm, machine: VehicleParams, vehicle: VehicleState) -> float:
    """What pits and spoil under the wheels add to the slope between the axles."""
    rise_m = 0.0
    for wheel in range(4):
        rise_m += math.copysign(0.5, machine.wheel_x_m[wheel]) * _lift_m(
            pool, farm, machine, vehicle, wheel, 0.0
        )
    return rise_m / machine.wheelbase_m


@device_function
def meets_bank(
    world: WorldArrays, pool: Pool, farm: Farm, machine: VehicleParams, vehicle: VehicleState
) -> bool:
    """Whether the last physics step ran a tyre into ground that is higher than its hub."""
    step_m = vehicle.speed_mps * DT_S
    for wheel in range(4 if step_m else 0):
        radius_m, left_m = machine.tyre_diameter_m[wheel] / 2, machine.wheel_y_m[wheel]
        from_x_m, from_y_m = to_world_frame(vehicle, machine.wheel_x_m[wheel] - step_m, left_m)
        x_m, y_m = to_world_frame(vehicle, machine.wheel_x_m[wheel] + math.copysign(radius_m, step_m), left_m)
        rise_m = height_m(world, x_m, y_m) - height_m(world, from_x_m, from_y_m)
        if farm.cache.has_earthworks:
            rise_m += earthwork_m_at(pool, farm, x_m, y_m) - _lift_m(
                pool, farm, machine, vehicle, wheel, -step_m
            )
        if rise_m > radius_m + abs(step_m):
            return True
    return False
