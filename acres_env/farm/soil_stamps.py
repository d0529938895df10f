"""The stamps that change the soil: ruts, tyre prints, tillage, drilling and spraying."""

import math
from typing import Any

from acres_env.compiled.jit import inline, kernel
from acres_env.compiled.lanes import Lanes, any_bit, byte_flags, count_bits, load, store, where, without
from acres_env.farm.fields import water_and_warmth
from acres_env.farm.ground import ground_at
from acres_env.farm.job import strike_off
from acres_env.farm.pages import find_page, own_page
from acres_env.farm.records import (
    BOOM,
    CELLS_WORKED,
    DIGGER,
    DRILL,
    FRESHLY_WORKED,
    JOB_DONE,
    PAGE_BYTES,
    PAGE_WORDS,
    PASSES,
    PASSES_PER_PAGE,
    PRINTS,
    PRINTS_PER_PAGE,
    RUT_AREA_MM,
    RUT_CELLS,
    RUTS,
    SAMPLES_WORKED,
    SEEDED,
    SPRAYED,
    TILLED,
    Farm,
    Pass,
    Pool,
    Print,
)
from acres_env.farm.rectangle import Rectangle, sweep
from acres_env.farm.stamps import crush
from acres_env.farm.view import slot_of, view_start, work_of, work_start
from acres_env.world.arrays import WorldArrays
from acres_env.world.lattice import CELL_M, PAGE, SAMPLE_X_M

_LONGEST_PASS_M = 12.0
_PASS_TOLERANCE_M, _PASS_TOLERANCE_MPS = 0.05, 0.3  # A stamp this like the last pass extends it.


@inline
def rut_mm(depth_m: float) -> int:
    return min(int(depth_m * 1000 + 0.5), 255)


@inline
def press_rut(pool: Pool, farm: Farm, area: Rectangle, depth_mm: int) -> int:
    """Make the cells in `area` at least `depth_mm` deep; positive if any got deeper."""
    return sweep(_press_block, area, CELL_M, 4, (pool, farm, depth_mm))


@inline
def _press_block(context: Any, column: int, row: int, first: int, bits: Lanes) -> int:
    pool, farm, depth_mm = context
    at = own_page(pool, farm, RUTS, column, row) * PAGE_BYTES + first * 16
    before = load(pool.octets, at)
    after = where(byte_flags(bits) & (before < depth_mm), depth_mm, before)
    store(pool.octets, at, after)
    if depth_mm > RUT_AREA_MM:
        farm.counts[RUT_CELLS] += count_bits((before < RUT_AREA_MM + 1) & (after > RUT_AREA_MM))
    return int(any_bit(before ^ after))


@inline
def _level_block(context: Any, column: int, row: int, first: int, bits: Lanes) -> int:
    pool, farm = context
    page = find_page(pool, farm, RUTS, column, row)
    if page:
        depths, inside = load(pool.octets, page * PAGE_BYTES + first * 16), byte_flags(bits)
        store(pool.octets, page * PAGE_BYTES + first * 16, where(inside, 0, depths))
        farm.counts[RUT_CELLS] -= count_bits(inside & (depths > RUT_AREA_MM))
    return 0


@kernel
def note_print(pool: Pool, farm: Farm, area: Rectangle, track_m: float, diameter_m: float) -> None:
    """Remember which way tyres rolled, for the tread in their ruts; `area` is as wide as one tyre."""
    number, place = divmod(farm.prints, PRINTS_PER_PAGE)
    mark: Print = pool.prints[own_page(pool, farm, PRINTS, number & 7, number >> 3), place]
    mark.x_m, mark.y_m, mark.along_x, mark.along_y, mark.length_m, mark.tyre_width_m = area
    mark.track_m, mark.tyre_diameter_m = track_m, diameter_m
    farm.prints += 1


@kernel
def work(
    world: WorldArrays, pool: Pool, farm: Farm, area: Rectangle, tool: int, speed_mps: float, depth_m: float
) -> int:
    """Till, drill or spray `area`; count the cells that had not had that work."""
    if tool != BOOM:
        crush(world, pool, farm, area, 0.0, math.nan)
    if work_of(tool) == TILLED:
        farm.tilled = True
        sweep(_level_block, area, CELL_M, 4, (pool, farm))
    farm.counts[FRESHLY_WORKED] += sweep(_work_samples, area, SAMPLE_X_M, 5, (world, pool, farm, tool))
    _note_pass(world, pool, farm, area, tool, speed_mps, depth_m)
    return sweep(_work_cells, area, CELL_M, 5, (pool, farm, tool))


@inline
def _set_work(
    pool: Pool, farm: Farm, layer: int, kind: int, column: int, row: int, first: int, bits: Lanes
) -> int:
    at = own_page(pool, farm, layer + (kind >> 1), column, row) * PAGE_WORDS + (kind & 1) * PAGE + first
    before = load(pool.words, at)
    store(pool.words, at, before | bits)
    if kind == TILLED:  # Turning the soil buries seed and spray.
        for other in (SEEDED, SPRAYED):
            at = work_start(pool, farm, layer, other, column, row) + first
            if at >= PAGE_WORDS:
                store(pool.words, at, without(load(pool.words, at), bits))
    return count_bits(without(bits, before))


@inline
def _work_cells(context: Any, column: int, row: int, first: int, bits: Lanes) -> int:
    pool, farm, tool = context
    return (
        _set_work(pool, farm, CELLS_WORKED, work_of(tool), column, row, first, bits) if any_bit(bits) else 0
    )


@inline
def _work_samples(context: Any, column: int, row: int, first: int, bits: Lanes) -> int:
    world, pool, farm, tool = context
    if not any_bit(bits):
        return 0
    if work_of(tool) == work_of(farm.job_tool) and farm.job_tool > DIGGER:
        at = view_start(world, pool, farm, column, row) + first
        farm.counts[JOB_DONE] += strike_off(world, pool, farm, column, row, at, bits)
    if tool == DRILL and farm.aged:  # Seed in a field that has grown is a plant at once.
        farm.view_tags[slot_of(column, row)] = farm.view_box = -1
    return _set_work(pool, farm, SAMPLES_WORKED, work_of(tool), column, row, first, bits)


@inline
def _pass_at(pool: Pool, farm: Farm, index: int) -> Pass:
    number, place = divmod(index, PASSES_PER_PAGE)
    record: Pass = pool.passes[own_page(pool, farm, PASSES, number & 7, number >> 3), place]
    return record


@inline
def _note_pass(
    world: WorldArrays, pool: Pool, farm: Farm, area: Rectangle, tool: int, speed_mps: float, depth_m: float
) -> None:
    depth_mm = int(depth_m * 1000 + 0.5)
    if farm.passes:
        last = _pass_at(pool, farm, farm.passes - 1)
        east_m, north_m = area.x_m - last.x_m, area.y_m - last.y_m
        ahead_m = east_m * last.along_x + north_m * last.along_y
        aside_m = abs(north_m * last.along_x - east_m * last.along_y)
        swing_m = (abs(area.along_x - last.along_x) + abs(area.along_y - last.along_y)) * area.width_m / 4
        if (
            (last.tool, last.depth_mm) == (tool, depth_mm)
            and aside_m + swing_m + abs(area.width_m - last.width_m) < _PASS_TOLERANCE_M
            and abs(speed_mps - last.speed_mps) < _PASS_TOLERANCE_MPS
            and farm.clock_s - last.clock_s < 10.0
            and 0 <= ahead_m <= min(last.length_m + area.length_m / 2, _LONGEST_PASS_M)
        ):
            last.length_m = max(last.length_m * 1.0, ahead_m + area.length_m / 2)
            return
    new = _pass_at(pool, farm, farm.passes)
    farm.passes += 1
    new.x_m, new.y_m = (
        area.x_m - area.along_x * area.length_m / 2,
        area.y_m - area.along_y * area.length_m / 2,
    )
    new.along_x, new.along_y, new.length_m, new.width_m = (
        area.along_x,
        area.along_y,
        area.length_m,
        area.width_m,
    )
    new.tool, new.depth_mm, new.speed_mps, new.clock_s = tool, depth_mm, speed_mps, farm.clock_s
    field = int(world.grounds[ground_at(world, area.x_m, area.y_m)].field)
    new.theta, _, new.thermal_c = water_and_warmth(world, pool, farm, field)
