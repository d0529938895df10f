"""One action of one vehicle: five physics steps of moving and marking the farm."""

import math
from typing import NamedTuple

from acres_env.compiled.jit import inline, kernel
from acres_env.compiled.records import Table
from acres_env.farm import calls
from acres_env.farm.ground import ground_at, rut_mm_at, tilled_at
from acres_env.farm.records import DIGGER, NO_TOOL, Farm, Pool, Soils
from acres_env.farm.rectangle import Rectangle
from acres_env.farm.stamps import footprint_length_m, occupied
from acres_env.vehicle.body import hull, meets_others, point_on
from acres_env.vehicle.motion import (
    accelerate,
    contact_key,
    cosine_sine,
    roll,
    run_engine,
    touch_ground,
    toward,
)
from acres_env.vehicle.records import (
    ACTION_S,
    CREEP_MPS,
    CUTTING_RPM,
    DT_S,
    FASTEST_CUT_MPS,
    IDLE_RPM,
    PHYSICS_STEPS,
    Machine,
    Vehicle,
)
from acres_env.world.arrays import WorldArrays
from acres_env.world.terrain import height_m

_RUT_AHEAD_M = 0.75  # A wheel feels for an old rut beyond its own footprint.


class Controls(NamedTuple):
    steer_rad: float
    speed_mps: float
    tool_on: bool
    may_unload: bool
    leaves_marks: bool


class Convoy(NamedTuple):
    """The rows of `vehicles` that share a farm, and the one that drives now."""

    vehicles: Table
    first: int
    last: int
    own: int


@kernel
def park(
    world: WorldArrays, soils: Soils, pool: Pool, farm: Farm, machine: Machine, vehicle: Vehicle
) -> None:
    """Leave a vehicle standing empty where it is."""
    vehicle.speed_mps = vehicle.steer_rad = vehicle.bunker_kg = 0.0
    vehicle.moved_m = vehicle.taken_kg = vehicle.unloaded_kg = vehicle.swept_m2 = 0.0
    vehicle.engine_rpm, vehicle.tool_on, vehicle.blocked = IDLE_RPM, False, False
    for step in range(PHYSICS_STEPS):
        vehicle.path_m[step, 0], vehicle.path_m[step, 1] = vehicle.x_m, vehicle.y_m
    for wheel in range(4):
        vehicle.contact_key[wheel] = -1
        _place_wheel(world, soils, pool, farm, machine, vehicle, wheel)
    _feel_ahead(world, pool, farm, machine, vehicle)


@inline
def drive(
    world: WorldArrays,
    soils: Soils,
    pool: Pool,
    farm: Farm,
    machine: Machine,
    convoy: Convoy,
    controls: Controls,
) -> None:
    """The view must hold the ground that the vehicle can reach in this action."""
    vehicle: Vehicle = convoy.vehicles[convoy.own]
    vehicle.tool_on, vehicle.blocked = controls.tool_on, False
    vehicle.moved_m = vehicle.taken_kg = vehicle.unloaded_kg = vehicle.swept_m2 = 0.0
    may_collide = farm.view_obstacles & farm.view_wanted != 0 or convoy.last - convoy.first > 1
    start_x_m, start_y_m = point_on(vehicle, -machine.wheelbase_m / 2, 0.0)
    steer_step_rad, rutted = machine.steer_rate_rad_s * vehicle.steer_scale * DT_S, 0
    for step in range(PHYSICS_STEPS):
        farm.physics_step += 1
        farm.clock_s += DT_S
        vehicle.steer_rad = toward(vehicle.steer_rad, controls.steer_rad, steer_step_rad)
        cosine, sine = cosine_sine(vehicle.steer_rad)
        run_engine(vehicle)
        accelerate(machine, vehicle, controls.speed_mps)
        before = vehicle.x_m, vehicle.y_m, vehicle.along_x, vehicle.along_y
        roll(machine, vehicle, sine / cosine)
        if may_collide and _collides(world, pool, farm, machine, convoy):
            vehicle.x_m, vehicle.y_m, vehicle.along_x, vehicle.along_y = before
            vehicle.speed_mps, vehicle.blocked = 0.0, True
        vehicle.path_m[step, 0], vehicle.path_m[step, 1] = vehicle.x_m, vehicle.y_m
        vehicle.moved_m += abs(vehicle.speed_mps) * DT_S
        rutted += _press_wheels(
            world, soils, pool, farm, machine, vehicle, cosine, sine, controls.leaves_marks
        )
        if controls.leaves_marks:
            _sweep_body_and_tool(world, pool, farm, machine, vehicle)
        if abs(vehicle.speed_mps) <= CREEP_MPS and controls.may_unload:
            _unload(machine, vehicle)
    unit = 1.5 - (vehicle.along_x**2 + vehicle.along_y**2) / 2  # Keeps rounding from adding up.
    vehicle.along_x, vehicle.along_y = vehicle.along_x * unit, vehicle.along_y * unit
    if rutted:
        _leave_print(pool, farm, machine, vehicle, start_x_m, start_y_m)
    _feel_ahead(world, pool, farm, machine, vehicle)


@inline
def _collides(world: WorldArrays, pool: Pool, farm: Farm, machine: Machine, convoy: Convoy) -> bool:
    area = hull(machine, convoy.vehicles[convoy.own])
    if convoy.last - convoy.first > 1 and meets_others(
        machine, area, convoy.vehicles, convoy.first, convoy.last, convoy.own
    ):
        return True
    return occupied(world, pool, farm, area, False)


@inline
def _contact_height_m(world: WorldArrays, x_m: float, y_m: float) -> float:
    return _height_m(world, x_m, y_m) if world.terrain[0].steep else math.nan


@kernel
def _height_m(world: WorldArrays, x_m: float, y_m: float) -> float:
    return height_m(world, x_m, y_m)


@inline
def _place_wheel(
    world: WorldArrays, soils: Soils, pool: Pool, farm: Farm, machine: Machine, vehicle: Vehicle, wheel: int
) -> tuple[float, float]:
    """Bring a tyre's contact up to date, and return where it is."""
    x_m, y_m = point_on(vehicle, machine.wheel_x_m[wheel], machine.wheel_y_m[wheel])
    key = contact_key(vehicle, ground_at(world, x_m, y_m), tilled_at(pool, farm, x_m, y_m))
    if key != vehicle.contact_key[wheel]:
        touch_ground(world, soils, pool, farm, machine, vehicle, wheel, key)
    return x_m, y_m


@inline
def _press_wheels(
    world: WorldArrays,
    soils: Soils,
    pool: Pool,
    farm: Farm,
    machine: Machine,
    vehicle: Vehicle,
    steer_cosine: float,
    steer_sine: float,
    leaves_marks: bool,
) -> int:
    """Positive if a rut got deeper."""
    rutted = 0
    along_x = vehicle.along_x * steer_cosine - vehicle.along_y * steer_sine
    along_y = vehicle.along_y * steer_cosine + vehicle.along_x * steer_sine
    for wheel in range(4):
        if wheel == 2:
            along_x, along_y = vehicle.along_x, vehicle.along_y
        x_m, y_m = _place_wheel(world, soils, pool, farm, machine, vehicle, wheel)
        if leaves_marks:
            width_m = machine.tyre_width_m[wheel]
            length_m = footprint_length_m(vehicle.contact_m2[wheel], width_m, vehicle.speed_mps, DT_S)
            area, z_m = (
                Rectangle(x_m, y_m, along_x, along_y, length_m, width_m),
                _contact_height_m(world, x_m, y_m),
            )
            rutted += calls.wheel(
                world, pool, farm, area, z_m, vehicle.pressure_pa[wheel], vehicle.rut_m[wheel]
            )[1]
    return rutted


@inline
def _sweep_body_and_tool(
    world: WorldArrays, pool: Pool, farm: Farm, machine: Machine, vehicle: Vehicle
) -> None:
    speed_mps = vehicle.speed_mps
    if abs(speed_mps) > CREEP_MPS:
        area = hull(machine, vehicle, abs(speed_mps) * DT_S)
        calls.body(world, pool, farm, area, _contact_height_m(world, area.x_m, area.y_m), machine.clearance_m)
    if not (machine.tool != NO_TOOL and vehicle.tool_on and vehicle.engine_rpm >= CUTTING_RPM):
        return
    harvests, room_kg = machine.tool <= DIGGER, machine.bunker_kg - vehicle.bunker_kg
    if speed_mps < CREEP_MPS or (harvests and (speed_mps > FASTEST_CUT_MPS or room_kg <= 0)):
        return
    x_m, y_m = point_on(vehicle, machine.tool_x_m, machine.tool_y_m)
    area = Rectangle(x_m, y_m, vehicle.along_x, vehicle.along_y, machine.tool_length_m, machine.tool_width_m)
    z_m, amount = _contact_height_m(world, x_m, y_m), room_kg if harvests else speed_mps
    result = calls.use_tool(world, pool, farm, machine.tool, area, z_m, amount, machine.tool_depth_m)
    if harvests:
        vehicle.taken_kg += result
        vehicle.bunker_kg += result
    else:
        vehicle.swept_m2 += machine.tool_width_m * speed_mps * DT_S


@inline
def _unload(machine: Machine, vehicle: Vehicle) -> None:
    rest_kg = vehicle.bunker_kg - machine.unload_kg_s * DT_S
    rest_kg = rest_kg if rest_kg > 1e-6 else 0.0
    vehicle.unloaded_kg += vehicle.bunker_kg - rest_kg
    vehicle.bunker_kg = rest_kg


@inline
def _leave_print(
    pool: Pool, farm: Farm, machine: Machine, vehicle: Vehicle, from_x_m: float, from_y_m: float
) -> None:
    """The rear tyres' print, from where their axle was at the start of the action."""
    x_m, y_m = point_on(vehicle, -machine.wheelbase_m / 2, 0.0)
    length_m = math.sqrt((x_m - from_x_m) ** 2 + (y_m - from_y_m) ** 2)
    along_x, along_y = vehicle.along_x, vehicle.along_y
    if length_m > CREEP_MPS * DT_S:
        scale = math.copysign(1 / length_m, (x_m - from_x_m) * along_x + (y_m - from_y_m) * along_y)
        along_x, along_y = (x_m - from_x_m) * scale, (y_m - from_y_m) * scale
    middle_x_m, middle_y_m = (x_m + from_x_m) / 2, (y_m + from_y_m) / 2
    area = Rectangle(middle_x_m, middle_y_m, along_x, along_y, length_m, machine.tyre_width_m[2])
    calls.tyre_print(pool, farm, area, machine.track_m, machine.tyre_diameter_m[2])


@inline
def _feel_ahead(world: WorldArrays, pool: Pool, farm: Farm, machine: Machine, vehicle: Vehicle) -> None:
    """The slope, and the ruts that the wheels will meet in the next action."""
    front_x_m, front_y_m = point_on(vehicle, machine.wheelbase_m / 2, 0.0)
    rear_x_m, rear_y_m = point_on(vehicle, -machine.wheelbase_m / 2, 0.0)
    rise_m = height_m(world, front_x_m, front_y_m) - height_m(world, rear_x_m, rear_y_m)
    vehicle.slope = rise_m / machine.wheelbase_m
    ahead_m = math.copysign(_RUT_AHEAD_M, vehicle.speed_mps) + vehicle.speed_mps * (ACTION_S / 4)
    for wheel in range(4):
        vehicle.fresh_share[wheel] = 1.0
        if vehicle.rut_m[wheel] > 0:
            x_m, y_m = point_on(vehicle, machine.wheel_x_m[wheel] + ahead_m, machine.wheel_y_m[wheel])
            old_m = rut_mm_at(pool, farm, x_m, y_m) * 0.001
            vehicle.fresh_share[wheel] = max(1 - old_m / vehicle.rut_m[wheel], 0.0)
