"""One action of one vehicle: five physics steps of moving and marking the farm."""

import math
from typing import NamedTuple

from acres_env.compiled.jit import device_function, inline
from acres_env.compiled.prefetch import drain
from acres_env.driving.contacts import TILLED_KEY, update_contact
from acres_env.driving.footprints import mark_path, tool_works
from acres_env.driving.uneven_ground import earthwork_slope, meets_bank
from acres_env.farm.memory.records import PATH, STEERED, Farm, Pool, Soils
from acres_env.farm.stamps import dispatch
from acres_env.farm.stamps.crop import occupied, open_bunker, taken_kg
from acres_env.farm.stamps.ground import ground_at, rut_mm_at, tilled_at
from acres_env.farm.stamps.local_cache import entries_near
from acres_env.typing import Table
from acres_env.vehicle.dynamics import accelerate, cosine_sine, forces_on, integrate_pose, run_engine, toward
from acres_env.vehicle.geometry import Rectangle, body_rectangle, overlaps_neighbour, to_world_frame
from acres_env.vehicle.records import (
    ACTION_S,
    CREEP_MPS,
    DT_S,
    IDLE_RPM,
    PHYSICS_STEPS,
    VehicleParams,
    VehicleState,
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


class FleetSlice(NamedTuple):
    """The rows of `vehicles` that share a farm, and the one that drives now."""

    vehicles: Table
    first: int
    last: int
    own: int


@device_function
def reset_vehicle(
    world: WorldArrays, soils: Soils, pool: Pool, farm: Farm, machine: VehicleParams, vehicle: VehicleState
) -> None:
    """Leave a vehicle standing empty where it is."""
    vehicle.speed_mps = vehicle.steer_rad = vehicle.bunker_kg = 0.0
    vehicle.moved_m = vehicle.taken_kg = vehicle.unloaded_kg = vehicle.swept_m2 = 0.0
    vehicle.full_at_kg, vehicle.engine_rpm, vehicle.tool_on, vehicle.blocked = (
        math.inf,
        IDLE_RPM,
        False,
        False,
    )
    vehicle.contact_key[1] = vehicle.contact_key[3] = -1  # The last episode's are not to be copied.
    for wheel in range(4):
        x_m, y_m = to_world_frame(vehicle, machine.wheel_x_m[wheel], machine.wheel_y_m[wheel])
        key = ground_at(world, x_m, y_m) | TILLED_KEY * tilled_at(pool, farm, x_m, y_m)
        update_contact(world, soils, pool, farm, machine, vehicle, wheel, key)
    _sample_terrain(world, pool, farm, machine, vehicle)


@inline
def drive(
    world: WorldArrays,
    soils: Soils,
    pool: Pool,
    farm: Farm,
    machine: VehicleParams,
    fleet: FleetSlice,
    controls: Controls,
) -> None:
    """The view must hold the ground that the vehicle can reach in this action."""
    vehicle: VehicleState = fleet.vehicles[fleet.own]
    start_x_m, start_y_m = to_world_frame(vehicle, -machine.wheelbase_m / 2, 0.0)
    stood_s = _move(world, pool, farm, machine, fleet, controls)
    open_bunker(pool, machine.bunker_kg - vehicle.bunker_kg)
    mark_path(world, soils, pool, farm, machine, vehicle, controls.leaves_marks)
    _fill_and_unload(machine, vehicle, taken_kg(world, pool), stood_s if controls.may_unload else 0.0)
    if vehicle.rutted:
        _leave_print(pool, farm, machine, vehicle, start_x_m, start_y_m)
    _sample_terrain(world, pool, farm, machine, vehicle)


@inline
def _move(
    world: WorldArrays, pool: Pool, farm: Farm, machine: VehicleParams, fleet: FleetSlice, controls: Controls
) -> float:
    """Take the physics steps and note each in the path. Returns the time spent standing."""
    vehicle: VehicleState = fleet.vehicles[fleet.own]
    may_collide = fleet.last - fleet.first > 1 or _near_obstacle(world, pool, farm, machine, vehicle)
    path, steered, wishes = pool.rects[PATH], pool.rects[STEERED], pool.wishes[0]
    vehicle.tool_on, vehicle.blocked, vehicle.moved_m = controls.tool_on, False, 0.0
    forces, stood = forces_on(machine, vehicle, vehicle.slope), 0
    uneven = world.terrain[0].steep or farm.cache.has_earthworks
    steer_step_rad = machine.steer_rate_rad_s * vehicle.steer_scale * DT_S
    for step in range(PHYSICS_STEPS):
        drain(wishes)
        vehicle.steer_rad = toward(vehicle.steer_rad, controls.steer_rad, steer_step_rad)
        cosine, sine = cosine_sine(vehicle.steer_rad)
        run_engine(vehicle)
        if farm.cache.has_earthworks:  # They are smaller than an action's travel.
            forces = forces_on(
                machine, vehicle, vehicle.slope + earthwork_slope(pool, farm, machine, vehicle)
            )
        accelerate(machine, vehicle, forces, controls.speed_mps)
        before = vehicle.x_m, vehicle.y_m, vehicle.along_x, vehicle.along_y
        integrate_pose(machine, vehicle, sine / cosine)
        if (uneven and meets_bank(world, pool, farm, machine, vehicle)) or (
            may_collide
            and _collides(world, pool, farm, machine, fleet.vehicles, fleet.first, fleet.last, fleet.own)
        ):
            vehicle.x_m, vehicle.y_m, vehicle.along_x, vehicle.along_y = before
            vehicle.speed_mps, vehicle.blocked = 0.0, True
        vehicle.moved_m += abs(vehicle.speed_mps) * DT_S
        stood += abs(vehicle.speed_mps) <= CREEP_MPS
        path.x_m[step], path.y_m[step], path.speed_mps[step] = vehicle.x_m, vehicle.y_m, vehicle.speed_mps
        path.along_x[step], path.along_y[step] = vehicle.along_x, vehicle.along_y
        path.width_m[step] = machine.tool_width_m if tool_works(machine, vehicle) else -1.0
        steered.along_x[step], steered.along_y[step] = cosine, sine
    unit = 1.5 - (vehicle.along_x**2 + vehicle.along_y**2) / 2  # Keeps rounding from adding up.
    vehicle.along_x, vehicle.along_y = vehicle.along_x * unit, vehicle.along_y * unit
    return stood * DT_S


@inline
def _near_obstacle(
    world: WorldArrays, pool: Pool, farm: Farm, machine: VehicleParams, vehicle: VehicleState
) -> bool:
    """Whether an obstacle lies anywhere that the body can get to in one action."""
    if not farm.cache.has_obstacles & entries_near(vehicle.x_m, vehicle.y_m, machine.reach_m):
        return False
    travel_m = machine.fastest_mps * ACTION_S  # On a slope, it may gather speed faster than by its engine.
    turn_rad = travel_m * machine.steer_rad * (4 / math.pi) / machine.wheelbase_m  # At least the tangent.
    ahead_m = travel_m + turn_rad * machine.body_width_m / 2
    aside_m = turn_rad * (machine.wheelbase_m + machine.overhang_m + travel_m)
    return occupied(world, pool, farm, body_rectangle(machine, vehicle, 2 * ahead_m, 2 * aside_m), False)


@device_function
def _collides(
    world: WorldArrays,
    pool: Pool,
    farm: Farm,
    machine: VehicleParams,
    vehicles: Table,
    first: int,
    last: int,
    own: int,
) -> bool:
    area = body_rectangle(machine, vehicles[own])
    if last - first > 1 and overlaps_neighbour(machine, area, vehicles, first, last, own):
        return True
    return occupied(world, pool, farm, area, False)


@inline
def _fill_and_unload(machine: VehicleParams, vehicle: VehicleState, mass_kg: float, stood_s: float) -> None:
    load_kg = vehicle.bunker_kg + mass_kg
    rest_kg = load_kg - machine.unload_kg_s * stood_s
    vehicle.bunker_kg = rest_kg if rest_kg > 1e-6 else 0.0
    vehicle.taken_kg, vehicle.unloaded_kg = mass_kg, load_kg - vehicle.bunker_kg
    if vehicle.unloaded_kg:
        vehicle.full_at_kg = math.inf


@inline
def _leave_print(
    pool: Pool, farm: Farm, machine: VehicleParams, vehicle: VehicleState, from_x_m: float, from_y_m: float
) -> None:
    """The rear tyres' print, from where their axle was at the start of the action."""
    x_m, y_m = to_world_frame(vehicle, -machine.wheelbase_m / 2, 0.0)
    length_m = math.sqrt((x_m - from_x_m) ** 2 + (y_m - from_y_m) ** 2)
    along_x, along_y = vehicle.along_x, vehicle.along_y
    if length_m > CREEP_MPS * DT_S:
        scale = math.copysign(1 / length_m, (x_m - from_x_m) * along_x + (y_m - from_y_m) * along_y)
        along_x, along_y = (x_m - from_x_m) * scale, (y_m - from_y_m) * scale
    middle_x_m, middle_y_m = (x_m + from_x_m) / 2, (y_m + from_y_m) / 2
    area = Rectangle(middle_x_m, middle_y_m, along_x, along_y, length_m, machine.tyre_width_m[2])
    dispatch.tyre_print(pool, farm, area, machine.track_m, machine.tyre_diameter_m[2])


@inline
def _sample_terrain(
    world: WorldArrays, pool: Pool, farm: Farm, machine: VehicleParams, vehicle: VehicleState
) -> None:
    """The slope, and the ruts that the wheels will meet in the next action."""
    front_x_m, front_y_m = to_world_frame(vehicle, machine.wheelbase_m / 2, 0.0)
    rear_x_m, rear_y_m = to_world_frame(vehicle, -machine.wheelbase_m / 2, 0.0)
    rise_m = height_m(world, front_x_m, front_y_m) - height_m(world, rear_x_m, rear_y_m)
    vehicle.slope = vehicle.pitch = rise_m / machine.wheelbase_m
    if farm.cache.has_earthworks:
        vehicle.pitch += earthwork_slope(pool, farm, machine, vehicle)
    ahead_m = math.copysign(_RUT_AHEAD_M, vehicle.speed_mps) + vehicle.speed_mps * (ACTION_S / 4)
    for wheel in range(4):
        vehicle.fresh_share[wheel] = 1.0
        if vehicle.rut_m[wheel] > 0:
            x_m, y_m = to_world_frame(vehicle, machine.wheel_x_m[wheel] + ahead_m, machine.wheel_y_m[wheel])
            old_m = rut_mm_at(pool, farm, x_m, y_m) * 0.001
            vehicle.fresh_share[wheel] = max(1 - old_m / vehicle.rut_m[wheel], 0.0)
