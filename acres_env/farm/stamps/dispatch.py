"""One function for each kind of stamp, with its conditions and its log line.

Vehicles call them as they drive; `FarmState` and replay call them through `repeat`.
While a farm is logging, each call has one rectangle.
"""

import math

from acres_env.compiled.jit import device_function, inline, unchecked_kernel
from acres_env.compiled.numba_internals.by_reference import by_reference
from acres_env.farm.memory.records import BODY, PRINT, TOOL, WHEEL, Farm, Pool, RectBatch, Soils, Stamp
from acres_env.farm.stamps.crop import crush, harvest, occupied, open_bunker, taken_kg
from acres_env.farm.stamps.ground import contact_on, ground_at, tilled_at
from acres_env.farm.stamps.rasterise import rect_at, single_rect
from acres_env.farm.stamps.soil import note_print, press_rut, rut_mm, work
from acres_env.typing import Array
from acres_env.vehicle.geometry import Rectangle
from acres_env.vehicle.tools import DIGGER, NO_TOOL
from acres_env.vehicle.tyres import rut_depth_m
from acres_env.world.arrays import WorldArrays
from acres_env.world.crops import CRUSH_PRESSURE_PA
from acres_env.world.lattice import CELL_M2, SAMPLE_M2


@device_function
def _log(
    pool: Pool, farm: Farm, kind: int, tool: int, area: Rectangle, z_m: float, amount: float, depth_m: float
) -> None:
    line: Stamp = pool.log[pool.cursor[0].logged]
    pool.cursor[0].logged += 1
    line.kind, line.tool, line.z_m, line.amount, line.depth_m = kind, tool, z_m, amount, depth_m
    line.agent, line.physics_step, line.clock_s = farm.agent, farm.physics_step, farm.clock_s
    line.x_m, line.y_m, line.along_x, line.along_y, line.length_m, line.width_m = area


@inline
def wheel(
    world: WorldArrays,
    soils: Soils,
    pool: Pool,
    farm: Farm,
    rects: RectBatch,
    z_m: float,
    pressure_pa: float,
    rut_m: float,
) -> tuple[int, int]:
    """A tyre's footprints. Returns the samples crushed, and whether the rut got deeper."""
    if farm.logging:
        _log(pool, farm, WHEEL, NO_TOOL, rect_at(rects, rects.first), z_m, pressure_pa, rut_m)
    crushes = pressure_pa > CRUSH_PRESSURE_PA and not pool.cursor[0].bare
    crushed = crush(world, pool, farm, rects, 0.0, z_m) if crushes else 0
    return crushed, press_rut(world, soils, pool, farm, rects, rut_mm(rut_m)) if rut_mm(rut_m) else 0


@inline
def body(world: WorldArrays, pool: Pool, farm: Farm, rects: RectBatch, z_m: float, clearance_m: float) -> int:
    """The body's footprints. Returns the samples crushed."""
    if farm.logging:
        _log(pool, farm, BODY, NO_TOOL, rect_at(rects, rects.first), z_m, clearance_m, 0.0)
    return 0 if pool.cursor[0].bare else crush(world, pool, farm, rects, clearance_m, z_m)


@inline
def use_tool(
    world: WorldArrays,
    soils: Soils,
    pool: Pool,
    farm: Farm,
    tool: int,
    rects: RectBatch,
    z_m: float,
    depth_m: float,
) -> float:
    """A tool's footprints. Returns the kg in the open bunker or, for an implement, the m2 newly worked."""
    if farm.logging:
        room_kg = pool.cursor[0].room_kg - taken_kg(world, pool)
        amount = max(room_kg, 0.0) if tool <= DIGGER else rects.speed_mps[rects.first]
        _log(pool, farm, TOOL, tool, rect_at(rects, rects.first), z_m, amount, depth_m)
    if tool > DIGGER:
        return work(world, soils, pool, farm, rects, tool, depth_m) * CELL_M2
    harvest(world, pool, farm, rects, tool, z_m)
    return taken_kg(world, pool)


@inline
def tyre_print(pool: Pool, farm: Farm, area: Rectangle, track_m: float, diameter_m: float) -> None:
    if farm.logging:
        _log(pool, farm, PRINT, NO_TOOL, area, math.nan, track_m, diameter_m)
    note_print(pool, farm, area, track_m, diameter_m)


@device_function
def apply(world: WorldArrays, soils: Soils, pool: Pool, farm: Farm, line: Stamp) -> tuple[float, bool]:
    """Do what a log line says. Returns m2 or kg, and whether a rut got deeper."""
    area = Rectangle(line.x_m, line.y_m, line.along_x, line.along_y, line.length_m, line.width_m)
    farm.agent, farm.physics_step, farm.clock_s = line.agent, line.physics_step, line.clock_s
    if line.kind == WHEEL:
        crushed, deeper = wheel(
            world, soils, pool, farm, single_rect(pool, area), line.z_m, line.amount, line.depth_m
        )
        return crushed * SAMPLE_M2, deeper > 0
    if line.kind == BODY:
        return body(world, pool, farm, single_rect(pool, area), line.z_m, line.amount) * SAMPLE_M2, False
    if line.kind == TOOL:
        rects = single_rect(pool, area)
        rects.speed_mps[0], rects.clock_s[0] = line.amount, line.clock_s
        open_bunker(pool, line.amount)
        return use_tool(world, soils, pool, farm, int(line.tool), rects, line.z_m, line.depth_m), False
    if line.kind == PRINT:
        tyre_print(pool, farm, area, line.amount, line.depth_m)
        return 0.0, False
    return 1.0 if occupied(world, pool, farm, area, False) else 0.0, False


@unchecked_kernel
def repeat(
    world: WorldArrays, soils: Soils, pool: Pool, index: int, lines: Array, first: int, spare: int
) -> tuple[int, float, bool]:
    """Apply `lines` from `first` while `spare` pages are free. Returns the next line and the last result."""
    world, soils, pool = by_reference(world), by_reference(soils), by_reference(pool)
    result, deeper = 0.0, False
    while first < len(lines) and pool.cursor[0].free >= spare:
        result, deeper = apply(world, soils, pool, pool.farms[index], lines[first])
        first += 1
    return first, result, deeper


@unchecked_kernel
def rut_under(
    world: WorldArrays,
    soils: Soils,
    pool: Pool,
    index: int,
    x_m: float,
    y_m: float,
    tyre: tuple[float, float, float],
) -> float:
    """The rut that a tyre of (load in N, width, diameter) leaves at a point."""
    world, soils, pool = by_reference(world), by_reference(soils), by_reference(pool)
    farm = pool.farms[index]
    ground, tilled = ground_at(world, x_m, y_m), tilled_at(pool, farm, x_m, y_m)
    return float(
        rut_depth_m(contact_on(world, soils, pool, farm, ground, tilled, tyre[0], tyre[1], tyre[2])[2])
    )
