"""The ground round the vehicle, kept as ready bit planes.

The view caches 4 x 8 pages, each in the slot that its place selects. It has the world, the fields'
state and the marks already combined, so most stamps and all near readings touch nothing else.
"""

import math

import numpy as np

from acres_env.compiled.jit import inline, kernel
from acres_env.compiled.records import U64
from acres_env.compiled.simd import LANES, Lanes, any_bit, floor, load, ramp, store, without, words
from acres_env.farm.memory.page_table import find_page
from acres_env.farm.memory.records import (
    BOOM,
    COVERAGE,
    CROP,
    CUTTER,
    DIGGER,
    DRILL,
    NO_TOOL,
    PAGE_WORDS,
    SAMPLES_WORKED,
    SEEDED,
    SEEDED_LATE,
    SPRAYED,
    TILLED,
    VIEW_COLUMNS,
    VIEW_ROWS,
    VIEW_SLOTS,
    Farm,
    Pool,
)
from acres_env.farm.stamps.field_state import know_field
from acres_env.world.arrays import WorldArrays
from acres_env.world.crops import CRUSH_GROWTH
from acres_env.world.lattice import NO_CROP, PAGE, PAGE_X_M, PAGE_Y_M

VIEW_RADIUS_M = (VIEW_COLUMNS - 1) * PAGE_X_M / 2 - 0.24  # The most that `look_around` can hold.
_OBSTACLES = 3
_FULL_PLANE = 1
JobPlanes = tuple[int, int, int]


@inline
def slot_of(column: int, row: int) -> int:
    return (column & VIEW_COLUMNS - 1) * VIEW_ROWS + (row & VIEW_ROWS - 1)


@inline
def _tag(column: int, row: int) -> int:
    return (column >> 2 & 0xFFFF) << 16 | row >> 3 & 0xFFFF


@inline
def page_number(world: WorldArrays, column: int, row: int) -> int:
    """The place of a page in the world's tables, or -1 beyond them."""
    rows, columns = world.page_planes.shape[:2]
    return row * columns + column if 0 <= column < columns and 0 <= row < rows else -1


@inline
def part_of(world: WorldArrays, field: int, column: int, row: int) -> int:
    """A field's part of a page, or -1."""
    number = page_number(world, column, row)
    while number >= 0 and world.parts[number].field != field:
        number = world.parts[number].more if world.parts[number].more else -1
    return number


@inline
def in_view(farm: Farm, column: int, row: int) -> bool:
    return bool(farm.view_tags[slot_of(column, row)] == _tag(column, row))


@inline
def view_start(world: WorldArrays, pool: Pool, farm: Farm, column: int, row: int) -> int:
    """Where a page's rows begin in the view's planes, after loading it if need be."""
    if not in_view(farm, column, row):
        _load_page(world, pool, farm, column, row)
    return slot_of(column, row) * PAGE


@inline
def slots_near(x_m: float, y_m: float, radius_m: float) -> int:
    """A bit for the slot of each page within `radius_m` of a point."""
    west, east, south, north = pages_within(x_m, y_m, radius_m)
    strip = ((2 << north - south) - 1) << (south & VIEW_ROWS - 1)
    strip = (strip | strip >> VIEW_ROWS) & (1 << VIEW_ROWS) - 1
    slots = (strip * 0x01010101 >> VIEW_ROWS * (VIEW_COLUMNS - 1 - east + west)) << slot_of(west, 0)
    return (slots | slots >> VIEW_SLOTS) & (1 << VIEW_SLOTS) - 1


@inline
def pages_within(x_m: float, y_m: float, radius_m: float) -> tuple[int, int, int, int]:
    """The west, east, south and north limits of the pages near a point."""
    return (
        math.floor((x_m - radius_m) * (1 / PAGE_X_M)),
        math.floor((x_m + radius_m) * (1 / PAGE_X_M)),
        math.floor((y_m - radius_m) * (1 / PAGE_Y_M)),
        math.floor((y_m + radius_m) * (1 / PAGE_Y_M)),
    )


@inline
def look_around(world: WorldArrays, pool: Pool, farm: Farm, x_m: float, y_m: float, radius_m: float) -> None:
    """Bring every page within `radius_m` of a point into the view."""
    west, east, south, north = pages_within(x_m, y_m, radius_m)
    box = (west & 0xFFFFFF) << 32 | (south & 0xFFFFFF) << 8 | (east - west) << 4 | north - south
    if farm.view_box != box:
        _load_box(world, pool, farm, west, east, south, north)
        farm.view_box = box


@kernel
def _load_box(
    world: WorldArrays, pool: Pool, farm: Farm, west: int, east: int, south: int, north: int
) -> None:
    wanted = 0
    for row in range(south, north + 1):
        for column in range(west, east + 1):
            wanted |= 1 << view_start(world, pool, farm, column, row) // PAGE
    farm.view_wanted = wanted


@inline
def slot_bits(patches: U64, first: int) -> Lanes:
    """Eight rows of samples from the patch bits of a page."""
    below = first >> 2
    rows = words(patches >> np.uint64(below * 8)) >> words(floor((ramp() + (first & 3)) * 0.25) << 3) & 0xFF
    rows = (rows | rows << 12) & 0x000F000F
    rows = (rows | rows << 6) & 0x03030303
    rows = (rows | rows << 3) & 0x11111111
    return (rows << 4) - rows


@inline
def work_of(tool: int) -> int:
    return SPRAYED if tool == BOOM else SEEDED if tool == DRILL else TILLED


@inline
def work_start(pool: Pool, farm: Farm, layer: int, work: int, column: int, row: int) -> int:
    """Where the plane of one kind of work begins in the pool's words."""
    return find_page(pool, farm, layer + (work >> 1), column, row) * PAGE_WORDS + (work & 1) * PAGE


@inline
def sown(pool: Pool, farm: Farm, slots: Lanes, column: int, row: int, first: int) -> Lanes:
    """Those of the known field's slots that got seed."""
    if farm.known_drilled:
        return slots & load(pool.words, work_start(pool, farm, SAMPLES_WORKED, SEEDED, column, row) + first)
    return slots


@inline
def job_start(world: WorldArrays, pool: Pool, farm: Farm, column: int, row: int) -> JobPlanes:
    """Where planes of a page begin in the pool's words: the job's marks, their limit or -1, and late seed.

    A harvest is limited to the samples that hold a crop, and a repeated job to its own coverage.
    """
    if farm.job_tool in (CUTTER, DIGGER):
        know_field(world, pool, farm, farm.job_field)
        limit = 0 if farm.known_crop == NO_CROP else -1
        if farm.known_drilled:
            limit = work_start(pool, farm, SAMPLES_WORKED, SEEDED, column, row)
        return find_page(pool, farm, CROP, column, row) * PAGE_WORDS, limit, 0
    limit = find_page(pool, farm, COVERAGE, column, row) * PAGE_WORDS if farm.job_repeats else -1
    seeds_late = farm.job_tool == DRILL and farm.aged
    late = work_start(pool, farm, SAMPLES_WORKED, SEEDED_LATE, column, row) if seeds_late else 0
    return work_start(pool, farm, SAMPLES_WORKED, work_of(farm.job_tool), column, row), limit, late


@inline
def job_bits(pool: Pool, farm: Farm, slots: Lanes, start: JobPlanes, first: int) -> tuple[Lanes, Lanes]:
    """Of the job field's `slots` in eight rows, those left and those done; `start` is from `job_start`."""
    marked = load(pool.words, start[0] + first)
    limit = load(pool.words, start[1] + first) if start[1] >= 0 else slots
    if farm.job_tool not in (CUTTER, DIGGER):
        marked = (marked | load(pool.words, start[2] + first)) & limit
        return without(slots, marked), slots & marked
    done = without(marked, load(pool.words, start[0] + PAGE + first))
    return without(slots & limit, done if farm.job_tool == DIGGER else marked), slots & done


@inline
def _with_bit(bits: int, slot: int, on: bool) -> int:
    return int(bits) & ~(1 << slot) | int(on) << slot


@kernel
def _load_page(world: WorldArrays, pool: Pool, farm: Farm, column: int, row: int) -> None:
    slot, number = slot_of(column, row), page_number(world, column, row)
    start, planes = slot * PAGE, world.page_planes[row, column] if number >= 0 else world.page_planes[0, 0]
    farm.view_tags[slot], farm.view_box = _tag(column, row), -1
    obstacles = int(planes[_OBSTACLES]) if number >= 0 else _FULL_PLANE
    for first in range(0, PAGE if obstacles or farm.view_obstacles >> slot & 1 else 0, LANES):
        store(farm.view_blocked, start + first, load(world.planes, obstacles * PAGE + first))
    for first in range(0, PAGE if (farm.view_plants | farm.view_work) >> slot & 1 else 0, LANES):
        store(farm.view_crop, start + first, words(0))
        store(farm.view_left, start + first, words(0))
    plants = work = apart = words(0)
    if number >= 0 and world.parts[number].field:
        farm.view_fields[slot] = 0 if world.parts[number].more else world.parts[number].field
        _load_parts(world, pool, farm, column, row, number)
        for first in range(0, PAGE, LANES):
            crop = load(farm.view_crop, start + first)
            if farm.job_tool == NO_TOOL:  # Of the crop's two zones, the edge band has the odd code.
                store(
                    farm.view_left, start + first, without(crop, load(world.planes, planes[0] * PAGE + first))
                )
            left = load(farm.view_left, start + first)
            plants, work, apart = plants | crop, work | left, apart | crop ^ left
    # Only the cutter, and driving without a tool, always take a sample from both planes at once.
    differs = any_bit(work) and (any_bit(apart) or farm.job_tool > CUTTER)
    farm.view_obstacles = _with_bit(farm.view_obstacles, slot, obstacles != 0)
    farm.view_plants = _with_bit(farm.view_plants, slot, any_bit(plants))
    farm.view_work = _with_bit(farm.view_work, slot, any_bit(work))
    farm.view_apart = _with_bit(farm.view_apart, slot, differs)
    farm.view_zoned = _with_bit(farm.view_zoned, slot, planes[0] | planes[1] | planes[2] != 0)


@inline
def _load_parts(world: WorldArrays, pool: Pool, farm: Farm, column: int, row: int, number: int) -> None:
    start = slot_of(column, row) * PAGE
    while True:
        part = world.parts[number]
        know_field(world, pool, farm, part.field)
        if farm.known_growth > CRUSH_GROWTH:
            marks = find_page(pool, farm, CROP, column, row) * PAGE_WORDS
            for first in range(0, PAGE, LANES):
                plants = sown(pool, farm, slot_bits(part.patches, first), column, row, first)
                standing = without(plants, load(pool.words, marks + first))
                store(farm.view_crop, start + first, load(farm.view_crop, start + first) | standing)
        if part.field == farm.job_field:
            planes = job_start(world, pool, farm, column, row)
            for first in range(0, PAGE, LANES):
                left, _ = job_bits(pool, farm, slot_bits(part.patches, first), planes, first)
                store(farm.view_left, start + first, left)
        number = part.more
        if not number:
            return
