"""What each of many stamps changed, found by comparing the pages near it before and after."""

import math

import numpy as np

from acres_env.compiled.jit import device_function, inline, unchecked_kernel
from acres_env.compiled.numba_internals.by_reference import by_reference
from acres_env.compiled.records import I32, I64, U8, Record
from acres_env.farm.core import FarmCore
from acres_env.farm.memory.page_table import find_page
from acres_env.farm.memory.records import (
    CELLS_WORKED,
    CROP,
    PAGE_WORDS,
    PRINT,
    RUTS,
    TOOL,
    WHEEL,
    Farm,
    Pool,
    Soils,
    Stamp,
)
from acres_env.farm.queries.window import RUT_PAGE
from acres_env.farm.stamping import spare_pages
from acres_env.farm.stamps.dispatch import apply
from acres_env.typing import Array, Table
from acres_env.vehicle.tools import harvests, work_of
from acres_env.world.arrays import WorldArrays
from acres_env.world.lattice import CELL_M, PAGE, PAGE_X_M, PAGE_Y_M

RUT_STEP_MM = 5  # A rut counts as changed when it passes a multiple of this.
_NEAR_M = 0.01


class Change(Record):
    """Of one patch of CROP, or one cell of another layer."""

    line: I64  # The stamp that made it.
    column: I32
    row: I32
    value: I32  # The patch's changed samples, the cell's new work bits, or its rut in mm.
    layer: U8


def apply_and_compare(farm: FarmCore, lines: Table) -> Table:
    """Apply checked stamps, and return their changes in order."""
    spare = spare_pages(lines)
    places, before = np.empty((spare, 3), np.int64), np.empty((spare, PAGE_WORDS), np.uint32)
    changes, (line, watched, count) = Change.table(2 * len(lines) + 256), (0, 0, 0)
    while line < len(lines):
        farm.pool.reserve(spare)
        line, watched, count = _run(
            farm.world.arrays,
            farm.soils,
            farm.pool.arrays,
            farm.index,
            lines,
            places,
            before,
            changes,
            line,
            watched,
            count,
        )
        if watched:
            changes, earlier = Change.table(2 * len(changes)), changes
            changes[:count] = earlier[:count]
    return changes[:count]


@unchecked_kernel
def _run(
    world: WorldArrays,
    soils: Soils,
    pool: Pool,
    index: int,
    lines: Table,
    places: Array,
    before: Array,
    changes: Table,
    line: int,
    watched: int,
    count: int,
) -> tuple[int, int, int]:
    """Stops where pages or `changes` run short. With `watched` pages, `line` has only to be compared."""
    world, soils, pool = by_reference(world), by_reference(soils), by_reference(pool)
    farm = pool.farms[index]
    while line < len(lines) and pool.cursor[0].free >= len(places):
        if not watched:
            watched = _watch(pool, farm, lines[line], places, before)
            apply(world, soils, pool, farm, lines[line])
        end = count
        for item in range(watched):
            layer, column, row = places[item, 0], places[item, 1], places[item, 2]
            page = find_page(pool, farm, layer, column, row)
            if page:
                end = _compare(before[item], pool.words[page], changes, end, line, layer, column, row)
        if end > len(changes):
            break
        line, watched, count = line + 1, 0, end
    return line, watched, count


@device_function
def _watch(pool: Pool, farm: Farm, line: Stamp, places: Array, before: Array) -> int:
    """Copy the pages that a stamp can change; count them."""
    reach_x = (abs(line.along_x) * line.length_m + abs(line.along_y) * line.width_m) / 2 + _NEAR_M
    reach_y = (abs(line.along_y) * line.length_m + abs(line.along_x) * line.width_m) / 2 + _NEAR_M
    soil = RUTS if line.kind == WHEEL else -1
    if line.kind == TOOL and not harvests(line.tool):
        soil = CELLS_WORKED + (work_of(line.tool) >> 1)
    count, soil_m = 0, (RUT_PAGE if soil == RUTS else PAGE) * CELL_M
    for part in range(0 if line.kind >= PRINT else 1 if soil < 0 else 2):
        layer, page_x_m, page_y_m = (soil, soil_m, soil_m) if part else (CROP, PAGE_X_M, PAGE_Y_M)
        west, east = math.floor((line.x_m - reach_x) / page_x_m), math.floor((line.x_m + reach_x) / page_x_m)
        south, north = (
            math.floor((line.y_m - reach_y) / page_y_m),
            math.floor((line.y_m + reach_y) / page_y_m),
        )
        for row in range(south, north + 1):
            for column in range(west, east + 1):
                page = find_page(pool, farm, layer, column, row)
                places[count, 0], places[count, 1], places[count, 2] = layer, column, row
                for word in range(PAGE_WORDS):
                    before[count, word] = pool.words[page, word]
                count += 1
    return count


@inline
def _add(changes: Table, count: int, line: int, layer: int, column: int, row: int, value: int) -> int:
    if count < len(changes):
        change: Change = changes[count]
        change.line, change.layer, change.column, change.row, change.value = line, layer, column, row, value
    return count + 1


@device_function
def _compare(
    old: Array, new: Array, changes: Table, count: int, line: int, layer: int, column: int, row: int
) -> int:
    differing = 0
    for word in range(PAGE_WORDS):
        differing |= old[word] ^ new[word]
    if not differing:
        return count
    if layer == CROP:
        for patch in range(64):
            bits = _changed_samples(old, new, patch & 7, patch >> 3)
            if bits:
                count = _add(
                    changes, count, line, CROP, column * 8 + (patch & 7), row * 8 + (patch >> 3), bits
                )
        return count
    for word in range(PAGE_WORDS):
        was, now = int(old[word]), int(new[word])
        if was != now and layer == RUTS:
            for cell in range(4):
                depth_mm = now >> 8 * cell & 255
                if depth_mm // RUT_STEP_MM > (was >> 8 * cell & 255) // RUT_STEP_MM:
                    at = column * RUT_PAGE + (word & 3) * 4 + cell, row * RUT_PAGE + (word >> 2)
                    count = _add(changes, count, line, RUTS, at[0], at[1], depth_mm)
        elif was != now:
            work = 1 << 2 * (layer - CELLS_WORKED) + word // PAGE
            for cell in range(PAGE):
                if (now & ~was) >> cell & 1:
                    at = column * PAGE + cell, row * PAGE + word % PAGE
                    count = _add(changes, count, line, CELLS_WORKED, at[0], at[1], work)
    return count


@inline
def _changed_samples(old: Array, new: Array, column: int, row: int) -> int:
    """Of a page's patch, in either plane: a crushed potato that is lifted was gone already."""
    bits = 0
    for line in range(4):
        at = 4 * row + line
        bits |= (int((old[at] ^ new[at]) | (old[PAGE + at] ^ new[PAGE + at])) >> 4 * column & 15) << 4 * line
    return bits
