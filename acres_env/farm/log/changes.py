"""What each of many stamps changed, found by comparing the pages near it before and after."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from acres_env.compiled.jit import device_function, inline, unchecked_kernel
from acres_env.compiled.numba_internals.by_reference import by_reference
from acres_env.compiled.records import I32, I64, U8, Record
from acres_env.farm.layers import CELLS_WORKED, CROP, LAYERS, RUTS, locate_plane
from acres_env.farm.memory.page_table import find_page
from acres_env.farm.memory.pool import spare_pages
from acres_env.farm.memory.records import PAGE_WORDS, PRINT, TOOL, WHEEL, Farm, Pool, Soils, Stamp
from acres_env.farm.stamps.dispatch import apply
from acres_env.typing import Array, Table
from acres_env.vehicle.geometry import half_extents
from acres_env.vehicle.tools import harvests, work_of
from acres_env.world.arrays import WorldArrays
from acres_env.world.lattice import CELL_M, PAGE

if TYPE_CHECKING:
    from acres_env.farm.state import FarmState

RUT_STEP_MM = 5  # A rut counts as changed when it passes a multiple of this.
_NEAR_M = 0.01
_PAGE_M = tuple((layer.side * layer.pitch_x_m, layer.side * CELL_M) for layer in LAYERS)
_RUT_SIDE = LAYERS[RUTS].side


class Change(Record):
    """Of one patch of CROP, or one cell of another layer."""

    stamp: I64  # The stamp that made it.
    column: I32
    row: I32
    value: I32  # The patch's changed samples, the cell's new work bits, or its rut in mm.
    layer: U8


def apply_and_compare(farm: "FarmState", stamps: Table) -> Table:
    """Apply checked stamps, and return their changes in order."""
    spare = spare_pages(stamps)
    places, before = np.empty((spare, 3), np.int64), np.empty((spare, PAGE_WORDS), np.uint32)
    changes, (number, watched, count) = Change.table(2 * len(stamps) + 256), (0, 0, 0)
    while number < len(stamps):
        farm.pool.reserve(spare)
        work = places, before, changes
        number, watched, count = _run(*farm.kernel_args, stamps, work, (number, watched, count))
        if watched:
            changes, earlier = Change.table(2 * len(changes)), changes
            changes[:count] = earlier[:count]
    return changes[:count]


@unchecked_kernel
def _run(
    world: WorldArrays, soils: Soils, pool: Pool, index: int, stamps: Table, work: Any, start: Any
) -> tuple[int, int, int]:
    """Stops where pages or `changes` run short. With `watched` pages, `number` has only to be compared."""
    world, soils, pool = by_reference(world), by_reference(soils), by_reference(pool)
    farm, (places, before, changes), (number, watched, count) = pool.farms[index], work, start
    while number < len(stamps) and pool.cursor[0].free >= len(places):
        if not watched:
            watched = _watch(pool, farm, stamps[number], places, before)
            apply(world, soils, pool, farm, stamps[number])
        end = count
        for item in range(watched):
            layer, column, row = places[item, 0], places[item, 1], places[item, 2]
            page = find_page(pool, farm, layer, column, row)
            if page:
                end = _compare(before[item], pool.words[page], changes, end, number, layer, column, row)
        if end > len(changes):
            break
        number, watched, count = number + 1, 0, end
    return number, watched, count


@device_function
def _watch(pool: Pool, farm: Farm, stamp: Stamp, places: Array, before: Array) -> int:
    """Copy the pages that a stamp can change; count them."""
    reach_x, reach_y = half_extents(stamp.along_x, stamp.along_y, stamp.length_m, stamp.width_m)
    reach_x, reach_y = reach_x + _NEAR_M, reach_y + _NEAR_M
    soil = RUTS if stamp.kind == WHEEL else -1
    if stamp.kind == TOOL and not harvests(stamp.tool):
        soil = locate_plane(CELLS_WORKED, work_of(stamp.tool))[0]
    count = 0
    for part in range(0 if stamp.kind >= PRINT else 1 if soil < 0 else 2):
        layer = soil if part else CROP
        page_x_m, page_y_m = _PAGE_M[layer]
        west = math.floor((stamp.x_m - reach_x) / page_x_m)
        east = math.floor((stamp.x_m + reach_x) / page_x_m)
        south = math.floor((stamp.y_m - reach_y) / page_y_m)
        north = math.floor((stamp.y_m + reach_y) / page_y_m)
        for row in range(south, north + 1):
            for column in range(west, east + 1):
                page = find_page(pool, farm, layer, column, row)
                places[count, 0], places[count, 1], places[count, 2] = layer, column, row
                for word in range(PAGE_WORDS):
                    before[count, word] = pool.words[page, word]
                count += 1
    return count


@inline
def _add(changes: Table, count: int, number: int, layer: int, column: int, row: int, value: int) -> int:
    if count < len(changes):
        change: Change = changes[count]
        change.stamp, change.layer, change.value = number, layer, value
        change.column, change.row = column, row
    return count + 1


@device_function
def _compare(
    old: Array, new: Array, changes: Table, count: int, number: int, layer: int, column: int, row: int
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
                at = column * 8 + (patch & 7), row * 8 + (patch >> 3)
                count = _add(changes, count, number, CROP, at[0], at[1], bits)
        return count
    for word in range(PAGE_WORDS):
        was, now = int(old[word]), int(new[word])
        if was != now and layer == RUTS:
            for cell in range(4):  # A word holds four cells, a byte each.
                depth_mm = now >> 8 * cell & 255
                if depth_mm // RUT_STEP_MM > (was >> 8 * cell & 255) // RUT_STEP_MM:
                    at = column * _RUT_SIDE + (word & 3) * 4 + cell, row * _RUT_SIDE + (word >> 2)
                    count = _add(changes, count, number, RUTS, at[0], at[1], depth_mm)
        elif was != now:
            # The inverse of `locate_plane`, as a bit.
            work = 1 << 2 * (layer - CELLS_WORKED) + word // PAGE
            for cell in range(PAGE):
                if (now & ~was) >> cell & 1:
                    at = column * PAGE + cell, row * PAGE + word % PAGE
                    count = _add(changes, count, number, CELLS_WORKED, at[0], at[1], work)
    return count


@inline
def _changed_samples(old: Array, new: Array, column: int, row: int) -> int:
    """Of a page's patch, in either plane: a crushed potato that is lifted was gone already."""
    bits = 0
    for j in range(4):  # The four bits of the patch in its row j go to bits 4j to 4j + 3.
        at = 4 * row + j
        bits |= (int((old[at] ^ new[at]) | (old[PAGE + at] ^ new[PAGE + at])) >> 4 * column & 15) << 4 * j
    return bits
