"""Stamping the farm along the path of one action.

Each lane holds one physics step. A part's five footprints are stamped together, which gives the
same marks as stamping step by step as long as the tool trails the wheels.
"""

import math

from acres_env.compiled.jit import device_function, inline
from acres_env.compiled.simd import (
    LANES,
    Lanes,
    absolute,
    any_bit,
    floats,
    iota,
    lane,
    load,
    store,
    where,
    words,
)
from acres_env.driving.contacts import TILLED_KEY, load_key, update_contact
from acres_env.farm.memory.records import FOOTPRINTS, PATH, STEERED, Farm, Pool, RectBatch, Soils
from acres_env.farm.stamps import dispatch
from acres_env.farm.stamps.crop import taken_kg
from acres_env.farm.stamps.ground import grounds_at, tilled_at
from acres_env.farm.stamps.rasterise import compute_bounds
from acres_env.vehicle.geometry import tool_travel_m
from acres_env.vehicle.records import (
    CREEP_MPS,
    CUTTING_RPM,
    DT_S,
    FASTEST_CUT_MPS,
    PHYSICS_STEPS,
    VehicleParams,
    VehicleState,
)
from acres_env.vehicle.tools import DIGGER, NO_TOOL
from acres_env.world.arrays import WorldArrays
from acres_env.world.lattice import CORN, POTATO, SOYBEAN
from acres_env.world.terrain import height_m


@inline
def tool_works(machine: VehicleParams, vehicle: VehicleState) -> bool:
    running = (machine.tool != NO_TOOL) & vehicle.tool_on & (vehicle.engine_rpm >= CUTTING_RPM)
    slow_enough = (machine.tool > DIGGER) | (vehicle.speed_mps <= FASTEST_CUT_MPS)
    return running & slow_enough & (vehicle.speed_mps >= CREEP_MPS)


@inline
def mark_path(
    world: WorldArrays,
    soils: Soils,
    pool: Pool,
    farm: Farm,
    machine: VehicleParams,
    vehicle: VehicleState,
    marks: bool,
) -> None:
    """Bring the tyres' contacts along the path and, if `marks`, stamp. The farm's clock runs meanwhile.

    The body goes first, which leaves the wheels little to find; the masks come out the same.
    """
    uneven = world.terrain[0].steep or farm.cache.has_earthworks
    together = 1 if farm.logging or uneven or not machine.tool_trails else PHYSICS_STEPS
    vehicle.rutted, vehicle.swept_m2, first = False, 0.0, 0
    for wheel in range(4):  # All at once, so that the look-ups overlap.
        x_m, y_m = _places(pool, machine.wheel_x_m[wheel], machine.wheel_y_m[wheel])
        store(pool.grounds, wheel * LANES, grounds_at(world, x_m, y_m))
    pool.cursor[0].bare = not farm.cache.has_plants & farm.cache.wanted
    while first < PHYSICS_STEPS:
        last = first + together
        for step in range(first, last):
            farm.clock_s += DT_S
            pool.rects[FOOTPRINTS].clock_s[step] = farm.clock_s
        farm.physics_step += together
        if marks:
            _stamp_body(world, pool, farm, machine, first, last)
        for wheel in range(4):
            _roll_wheel(world, soils, pool, farm, machine, vehicle, wheel, first, last, marks)
        if marks and machine.tool != NO_TOOL:
            _stamp_tool(world, soils, pool, farm, machine, vehicle, first, last)
        first = last
    pool.cursor[0].bare = False


@inline
def _places(pool: Pool, ahead_m: float, left_m: float) -> tuple[Lanes, Lanes]:
    """Where a point of the vehicle is along the path."""
    path = pool.rects[PATH]
    along_x, along_y = load(path.along_x, 0), load(path.along_y, 0)
    return (
        load(path.x_m, 0) + (along_x * ahead_m - along_y * left_m),
        load(path.y_m, 0) + (along_y * ahead_m + along_x * left_m),
    )


@inline
def _footprints(pool: Pool, ahead_m: float, left_m: float) -> RectBatch:
    """Rectangles at `_places`, with the vehicle's headings; the caller sets their sizes."""
    rects: RectBatch = pool.rects[FOOTPRINTS]
    x_m, y_m = _places(pool, ahead_m, left_m)
    store(rects.x_m, 0, x_m)
    store(rects.y_m, 0, y_m)
    store(rects.along_x, 0, load(pool.rects[PATH].along_x, 0))
    store(rects.along_y, 0, load(pool.rects[PATH].along_y, 0))
    return rects


@inline
def _during(flags: Lanes, first: int, last: int) -> bool:
    """Whether a flag is set in one of the steps."""
    return any_bit(flags & (iota() > floats(first - 1)) & (iota() < floats(last)))


@inline
def _speeds_mps(pool: Pool) -> Lanes:
    return absolute(load(pool.rects[PATH].speed_mps, 0))


@inline
def _contact_height_m(world: WorldArrays, rects: RectBatch) -> float:
    if world.terrain[0].steep:
        return _height_m(world, rects.x_m[rects.first], rects.y_m[rects.first])
    return math.nan


@device_function
def _height_m(world: WorldArrays, x_m: float, y_m: float) -> float:
    return height_m(world, x_m, y_m)


@inline
def _stamp_body(
    world: WorldArrays, pool: Pool, farm: Farm, machine: VehicleParams, first: int, last: int
) -> None:
    moving = _speeds_mps(pool) > CREEP_MPS
    if _during(moving, first, last):
        rects = _footprints(pool, machine.overhang_m / 2, 0.0)
        store(
            rects.length_m, 0, floats(_speeds_mps(pool)) * DT_S + (machine.wheelbase_m + machine.overhang_m)
        )
        store(rects.width_m, 0, where(moving, machine.body_width_m, floats(-1)))
        compute_bounds(rects, first, last)
        dispatch.body(world, pool, farm, rects, _contact_height_m(world, rects), machine.clearance_m)


@device_function
def _roll_wheel(
    world: WorldArrays,
    soils: Soils,
    pool: Pool,
    farm: Farm,
    machine: VehicleParams,
    vehicle: VehicleState,
    wheel: int,
    first: int,
    last: int,
    marks: bool,
) -> None:
    """Read the ground under a wheel in each step, and stamp each run of steps with the same contact."""
    wheel &= 3
    rects = _footprints(pool, machine.wheel_x_m[wheel], machine.wheel_y_m[wheel])
    if wheel < 2:
        cosine, sine = load(pool.rects[STEERED].along_x, 0), load(pool.rects[STEERED].along_y, 0)
        along_x, along_y = load(rects.along_x, 0), load(rects.along_y, 0)
        store(rects.along_x, 0, along_x * cosine - along_y * sine)
        store(rects.along_y, 0, along_y * cosine + along_x * sine)
    store(rects.width_m, 0, floats(machine.tyre_width_m[wheel]))
    keys = load(pool.grounds, wheel * LANES) | load_key(vehicle)
    for step in range(first, last if farm.tilled else 0):
        tilled = TILLED_KEY * tilled_at(pool, farm, rects.x_m[step], rects.y_m[step])
        keys = where(iota() == floats(step), keys | tilled, keys)
    while first < last:
        end = last
        if _during(keys != words(vehicle.contact_key[wheel]), first, last):
            key, end = lane(keys, first), first + 1
            if key != vehicle.contact_key[wheel]:
                update_contact(world, soils, pool, farm, machine, vehicle, wheel, key)
            while end < last and lane(keys, end) == key:
                end += 1
        if marks:
            store(rects.length_m, 0, floats(_speeds_mps(pool)) * DT_S + vehicle.contact_m[wheel])
            compute_bounds(rects, first, end)
            z_m, pressure_pa = _contact_height_m(world, rects), vehicle.pressure_pa[wheel] * 1.0
            vehicle.rutted |= (
                dispatch.wheel(world, soils, pool, farm, rects, z_m, pressure_pa, vehicle.rut_m[wheel] * 1.0)[
                    1
                ]
                > 0
            )
        first = end


@inline
def _stamp_tool(
    world: WorldArrays,
    soils: Soils,
    pool: Pool,
    farm: Farm,
    machine: VehicleParams,
    vehicle: VehicleState,
    first: int,
    last: int,
) -> None:
    widths_m = load(pool.rects[PATH].width_m, 0)
    rects = _footprints(pool, machine.tool_x_m, machine.tool_y_m)
    store(rects.length_m, 0, floats(machine.tool_length_m))
    if machine.tool_stamp_m > machine.tool_length_m:
        _stretch_tool(pool, machine, rects)
    store(rects.width_m, 0, widths_m)
    store(rects.speed_mps, 0, _speeds_mps(pool))
    for step in range(first, last if machine.tool > DIGGER else 0):
        vehicle.swept_m2 += max(rects.width_m[step], 0.0) * rects.speed_mps[step] * DT_S
    while first < last and vehicle.bunker_kg < vehicle.full_at_kg:
        # Where the bunker may fill, the order in which samples are taken matters.
        end = first + 1 if machine.tool <= DIGGER and _may_fill(world, pool, machine) else last
        if _during(widths_m > 0.0, first, end):
            compute_bounds(rects, first, end)
            z_m = _contact_height_m(world, rects)
            dispatch.use_tool(world, soils, pool, farm, machine.tool, rects, z_m, machine.tool_depth_m)
            if pool.cursor[0].refused:
                vehicle.full_at_kg = vehicle.bunker_kg
        first = end


@device_function
def _stretch_tool(pool: Pool, machine: VehicleParams, rects: RectBatch) -> None:
    """Lengthen the footprints backwards where the tool moves farther than its length in a step."""
    steered = pool.rects[STEERED]
    for step in range(PHYSICS_STEPS):
        curvature_per_m = abs(steered.along_y[step] / steered.along_x[step]) / machine.wheelbase_m
        travel_m = tool_travel_m(machine, abs(pool.rects[PATH].speed_mps[step]), curvature_per_m)
        added_m = max(travel_m - machine.tool_length_m, 0.0)
        rects.length_m[step] += added_m
        rects.x_m[step] -= rects.along_x[step] * added_m / 2
        rects.y_m[step] -= rects.along_y[step] * added_m / 2


@inline
def _may_fill(world: WorldArrays, pool: Pool, machine: VehicleParams) -> bool:
    crops = world.crops
    grain_kg_m2 = max(crops[CORN].yield_kg_m2, crops[SOYBEAN].yield_kg_m2)
    most_m2 = PHYSICS_STEPS * (machine.tool_width_m + 0.5) * (machine.tool_stamp_m + 0.5)
    most_kg = most_m2 * (crops[POTATO].yield_kg_m2 if machine.tool == DIGGER else grain_kg_m2)
    return bool(pool.cursor[0].room_kg - taken_kg(world, pool) < most_kg)
