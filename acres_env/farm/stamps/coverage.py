"""The running count of the work left in one field, page by page."""

import math

from acres_env.compiled.jit import entry, inline, kernel
from acres_env.compiled.numba_internals.by_reference import by_reference
from acres_env.compiled.simd import (
    LANES,
    Lanes,
    count_bits,
    floats,
    floor,
    lane,
    least,
    load,
    load_halves,
    lowest_bit,
    minimum,
    ramp,
    raw,
    root,
    store,
    where,
    without,
    words,
)
from acres_env.farm.memory.page_table import forget, has_layer, own_page
from acres_env.farm.memory.records import (
    COVERAGE,
    CROP,
    CUTTER,
    DIGGER,
    HEIGHTS,
    JOB_DONE,
    SAMPLES_WORKED,
    Farm,
    Pool,
)
from acres_env.farm.stamps.local_cache import job_bits, job_start, part_of, slot_bits, work_of
from acres_env.farm.stamps.rasterise import Rectangle, alone, row_bits
from acres_env.world.arrays import WorldArrays
from acres_env.world.lattice import PAGE, PAGE_X_M, PAGE_Y_M, SAMPLE_X_M, SAMPLE_Y_M

OF_FIELD = 1 << 15  # Set in the tally of each page that holds some of the field.
LEFT = OF_FIELD - 1
_FIRST_RADIUS_M = 20.0
_SMALL_PATCH_M = 60.0  # A page with n samples left counts as this much farther away, over sqrt(n).


@inline
def strike_off(
    world: WorldArrays, pool: Pool, farm: Farm, column: int, row: int, at: int, bits: Lanes
) -> int:
    """Take samples out of the work left, in the block at `at` of the view; count those that were in it."""
    left = load(farm.view_left, at)
    store(farm.view_left, at, without(left, bits))
    count = count_bits(left & bits) if farm.job_field else 0
    if count:
        field = world.fields[farm.job_field]
        pool.tallies[
            farm.index, (row - field.page_row) * field.page_columns + column - field.page_column
        ] -= count
        farm.job_left -= count
    return count


@inline
def _count_page(world: WorldArrays, pool: Pool, farm: Farm, place: int) -> tuple[int, int]:
    """The tally of a page in the box of the job's field, and the samples done there."""
    field = world.fields[farm.job_field]
    column, row = field.page_column + place % field.page_columns, field.page_row + place // field.page_columns
    part = part_of(world, farm.job_field, column, row)
    if part < 0:
        return 0, 0
    start, tally, done_count = job_start(world, pool, farm, column, row), OF_FIELD, 0
    for first in range(0, PAGE, LANES):
        left, done = job_bits(pool, farm, slot_bits(world.parts[part].patches, first), start, first)
        tally, done_count = tally + count_bits(left), done_count + count_bits(done)
    return tally, done_count


@kernel
def recount(world: WorldArrays, pool: Pool, farm: Farm) -> None:
    """Rebuild the tally from the marks."""
    field = world.fields[farm.job_field]
    farm.tally_stale, farm.job_left, farm.counts[JOB_DONE] = False, 0, 0
    farm.has_earthworks = has_layer(pool, farm, HEIGHTS)
    for place in range(field.page_rows * field.page_columns if farm.job_field else 0):
        tally, done = _count_page(world, pool, farm, place)
        pool.tallies[farm.index, place] = tally
        farm.job_left += tally & LEFT
        farm.counts[JOB_DONE] += done


@entry
def samples_to_harvest(world: WorldArrays, pool: Pool, index: int, field: int, tool: int) -> int:
    """What a new job of the cutter or the digger would find in a field."""
    world, pool = by_reference(world), by_reference(pool)
    farm, count = pool.farms[index], 0
    running = farm.job_field, farm.job_tool
    farm.job_field, farm.job_tool = field, tool
    for place in range(world.fields[field].page_rows * world.fields[field].page_columns):
        count += _count_page(world, pool, farm, place)[0] & LEFT
    farm.job_field, farm.job_tool = running
    return count


@kernel
def finish_outside(world: WorldArrays, pool: Pool, farm: Farm, kept: Rectangle) -> None:
    """Count all of the job outside a rectangle as done already, for practice at ending it."""
    field = world.fields[farm.job_field]
    work, strokes = work_of(farm.job_tool), alone(pool, kept)
    layer = CROP if farm.job_tool in (CUTTER, DIGGER) else SAMPLES_WORKED + (work >> 1)
    covers = farm.job_repeats and layer != CROP
    for row in range(field.page_row, field.page_row + field.page_rows):
        for column in range(field.page_column, field.page_column + field.page_columns):
            part = part_of(world, farm.job_field, column, row)
            if part >= 0:
                own_page(pool, farm, layer, column, row)
                if covers:
                    own_page(pool, farm, COVERAGE, column, row)
                start, coverage, _ = job_start(world, pool, farm, column, row)
                for first in range(0, PAGE, LANES):
                    inside = row_bits(pool, strokes, SAMPLE_X_M, column * PAGE, row * PAGE + first)
                    outside = without(slot_bits(world.parts[part].patches, first), inside)
                    store(pool.words, start + first, load(pool.words, start + first) | outside)
                    if covers:
                        store(pool.words, coverage + first, outside)
    forget(farm)


@kernel
def nearest_work(world: WorldArrays, pool: Pool, farm: Farm, x_m: float, y_m: float) -> tuple[float, float]:
    """A sample left in the nearest page that has any, preferring fuller pages; else the point itself."""
    field, tally = world.fields[farm.job_field], pool.tallies[farm.index]
    east_m, north_m = x_m - (field.page_column + 0.5) * PAGE_X_M, y_m - (field.page_row + 0.5) * PAGE_Y_M
    radius_m = _FIRST_RADIUS_M
    while farm.job_left:
        west = max(math.ceil((east_m - radius_m) * (1 / PAGE_X_M)), 0)
        east = min(math.floor((east_m + radius_m) * (1 / PAGE_X_M)), field.page_columns - 1)
        south = max(math.ceil((north_m - radius_m) * (1 / PAGE_Y_M)), 0)
        north = min(math.floor((north_m + radius_m) * (1 / PAGE_Y_M)), field.page_rows - 1)
        best_m, places = floats(math.inf), floor(floats(0))
        for column in range(west, east + 1, LANES):
            columns = ramp() + column
            to_east_m = where(columns > floats(east), math.inf, columns * PAGE_X_M - east_m)
            for row in range(south, north + 1):
                first = row * field.page_columns + column
                left = floats(load_halves(tally, first) & LEFT)
                away_m = root(to_east_m * to_east_m + (row * PAGE_Y_M - north_m) ** 2)
                scores_m = away_m + floats(_SMALL_PATCH_M) / root(left + 1e-20)
                places = where(scores_m < best_m, floor(ramp()) + first, places)
                best_m = minimum(best_m, scores_m)
        lowest = least(raw(best_m))
        if lowest <= least(raw(floats(radius_m))):
            place = least(where(raw(best_m) > lowest, 1 << 30, places))
            row, column = divmod(place, field.page_columns)
            return _middle_sample(
                world, pool, farm, field.page_column + column, field.page_row + row, tally[place] & LEFT
            )
        radius_m *= 2
    return x_m, y_m


@inline
def _middle_sample(
    world: WorldArrays, pool: Pool, farm: Farm, column: int, row: int, count: int
) -> tuple[float, float]:
    """The middle sample of the middle row of the `count` that are left in a page."""
    patches, start = (
        world.parts[part_of(world, farm.job_field, column, row)].patches,
        job_start(world, pool, farm, column, row),
    )
    passed, first, left = 0, 0, words(0)
    for first in range(0, PAGE, LANES):
        left, _ = job_bits(pool, farm, slot_bits(patches, first), start, first)
        if 2 * (passed + count_bits(left)) >= count:
            break
        passed += count_bits(left)
    word, line = 0, 0
    for line in range(LANES):
        word = lane(left, line)
        passed += count_bits(word)
        if 2 * passed >= count:
            break
    for _ in range(count_bits(word) // 2):
        word &= word - 1
    return (column * PAGE + lowest_bit(word) + 0.5) * SAMPLE_X_M, (
        row * PAGE + first + line + 0.5
    ) * SAMPLE_Y_M
