"""The stamps that change the crop: wheel, body, cutter and digger."""

import math
from typing import Any

from acres_env.compiled.jit import inline, kernel
from acres_env.compiled.simd import (
    LANES,
    Lanes,
    any_bit,
    count_bits,
    floats,
    lane,
    load,
    lowest_bit,
    ramp,
    store,
    where,
    without,
    words,
)
from acres_env.farm.memory.page_table import find_page, own_page
from acres_env.farm.memory.records import (
    CROP,
    CUTTER,
    DIGGER,
    JOB_DONE,
    NO_TOOL,
    PAGE_WORDS,
    Farm,
    Pool,
    Strokes,
)
from acres_env.farm.stamps.coverage import strike_off
from acres_env.farm.stamps.field_state import know_field
from acres_env.farm.stamps.local_cache import page_number, slot_bits, slot_of, view_start
from acres_env.farm.stamps.rasterise import Rectangle, alone, among, sweep
from acres_env.world.arrays import WorldArrays
from acres_env.world.crops import plant_height_m
from acres_env.world.lattice import (
    CORN,
    PAGE,
    PATCH_X_M,
    PATCH_Y_M,
    POTATO,
    SAMPLE_M2,
    SAMPLE_X_M,
    SOYBEAN,
    ZONE_CROP,
    ZONES,
)
from acres_env.world.terrain import height_m

CUT_LENGTH_M = 0.8
REACH_M = 1.0  # A stamp misses patches that lie farther above or below it.
_SHORTEST_CONTACT_M = 0.15
_ZONES = len(ZONES)


@inline
def footprint_length_m(contact_m2: float, width_m: float, speed_mps: float, dt_s: float) -> float:
    return max(_SHORTEST_CONTACT_M, contact_m2 / width_m) + abs(speed_mps) * dt_s


@kernel
def crush(
    world: WorldArrays, pool: Pool, farm: Farm, strokes: Strokes, clearance_m: float, z_m: float
) -> int:
    """Crush the plants under `strokes` that are taller than `clearance_m`; count their samples.

    `z_m` is the height of the contact, or NaN where no patch can be out of reach.
    """
    return sweep(_crush_block, pool, strokes, SAMPLE_X_M, 5, (world, farm, clearance_m, z_m))


@inline
def _crush_block(pool: Pool, strokes: Strokes, context: Any, column: int, row: int, first: int) -> int:
    world, farm, clearance_m, z_m = context
    plants = load(farm.view_crop, view_start(world, pool, farm, column, row) + first)
    hit = among(pool, strokes, column, row, first, plants)
    return _crush_plants(world, pool, farm, column, row, first, hit, clearance_m, z_m) if any_bit(hit) else 0


@inline
def _crush_plants(
    world: WorldArrays,
    pool: Pool,
    farm: Farm,
    column: int,
    row: int,
    first: int,
    hit: Lanes,
    clearance_m: float,
    z_m: float,
) -> int:
    field = farm.view_fields[slot_of(column, row)]
    if clearance_m > 0 and field and not _is_tall(world, pool, farm, int(field), clearance_m):
        return 0
    if clearance_m > 0 and not field:
        hit = _tall_ones(world, pool, farm, page_number(world, column, row), first, hit, clearance_m)
    if not math.isnan(z_m):
        hit = _within_reach(world, column, row, first, hit, z_m)
    if not any_bit(hit):
        return 0
    marks, at = (
        own_page(pool, farm, CROP, column, row) * PAGE_WORDS + first,
        slot_of(column, row) * PAGE + first,
    )
    store(pool.words, marks, load(pool.words, marks) | hit)
    store(pool.words, marks + PAGE, load(pool.words, marks + PAGE) | hit)
    store(farm.view_crop, at, without(load(farm.view_crop, at), hit))
    if farm.job_tool in (NO_TOOL, CUTTER):
        strike_off(world, pool, farm, column, row, at, hit)
    if farm.view_zoned >> slot_of(column, row) & 1:
        return count_zones(world, farm, column, row, first, hit, 1)
    farm.counts[ZONE_CROP] += count_bits(hit)
    return count_bits(hit)


@inline
def _is_tall(world: WorldArrays, pool: Pool, farm: Farm, field: int, clearance_m: float) -> bool:
    know_field(world, pool, farm, field)
    return bool(plant_height_m(world.crops[farm.known_crop].height_m, farm.known_growth) > clearance_m)


@kernel
def _tall_ones(
    world: WorldArrays, pool: Pool, farm: Farm, number: int, first: int, hit: Lanes, clearance_m: float
) -> Lanes:
    """In a page that fields share, the plants of those that are tall enough."""
    while True:
        part = world.parts[number]
        if not _is_tall(world, pool, farm, int(part.field), clearance_m):
            hit = without(hit, slot_bits(part.patches, first))
        number = part.more
        if not number:
            return hit


@kernel
def count_zones(
    world: WorldArrays, farm: Farm, column: int, row: int, first: int, hit: Lanes, sign: int
) -> int:
    """Add samples to the crushed area of their zones, or take them from it; count them."""
    ones = load(world.planes, world.page_planes[row, column, 0] * PAGE + first)
    twos = load(world.planes, world.page_planes[row, column, 1] * PAGE + first)
    fours = load(world.planes, world.page_planes[row, column, 2] * PAGE + first)
    count, rest = count_bits(hit), hit & (ones | twos | fours)
    farm.counts[ZONE_CROP] += sign * count
    if any_bit(rest):
        for zone in range(1, _ZONES):
            members = without(
                rest,
                (ones ^ words(-(zone & 1)))
                | (twos ^ words(-(zone >> 1 & 1)))
                | (fours ^ words(-(zone >> 2))),
            )
            if any_bit(members):
                farm.counts[zone] += sign * count_bits(members)
                farm.counts[ZONE_CROP] -= sign * count_bits(members)
    return count


@inline
def _with_lane(lanes: Lanes, line: int, word: int) -> Lanes:
    return where(ramp() == floats(line), word, lanes)


@kernel
def _within_reach(world: WorldArrays, column: int, row: int, first: int, hit: Lanes, z_m: float) -> Lanes:
    for line in range(LANES):
        word = kept = lane(hit, line)
        while word:
            patch = lowest_bit(word) >> 2
            word &= ~(15 << 4 * patch)
            x_m, y_m = (
                (column * 8 + patch + 0.5) * PATCH_X_M,
                (row * 8 + (first + line) // 4 + 0.5) * PATCH_Y_M,
            )
            if abs(height_m(world, x_m, y_m) - z_m) > REACH_M:
                kept &= ~(15 << 4 * patch)
        hit = _with_lane(hit, line, kept)
    return hit


@inline
def open_bunker(pool: Pool, room_kg: float) -> None:
    """Start counting what `harvest` takes."""
    bunker = pool.cursor[0]
    bunker.room_kg, bunker.refused = room_kg, False
    bunker.taken[CORN] = bunker.taken[SOYBEAN] = bunker.taken[POTATO] = 0


@inline
def taken_kg(world: WorldArrays, pool: Pool) -> float:
    """From whole samples, so that it does not depend on the order in which they were taken."""
    mass_kg = 0.0
    for crop in range(3):
        mass_kg += pool.cursor[0].taken[crop] * SAMPLE_M2 * world.crops[crop].yield_kg_m2
    return mass_kg


@kernel
def harvest(world: WorldArrays, pool: Pool, farm: Farm, strokes: Strokes, tool: int, z_m: float) -> None:
    """Take the ripe crop under `strokes` with the cutter or the digger, while it fits in the open bunker."""
    sweep(_harvest_block, pool, strokes, SAMPLE_X_M, 5, (world, farm, tool, z_m))


@inline
def _harvest_block(pool: Pool, strokes: Strokes, context: Any, column: int, row: int, first: int) -> int:
    world, farm, tool, z_m = context
    plants = load(farm.view_crop, view_start(world, pool, farm, column, row) + first)
    if tool == DIGGER:
        plants = plants | load(
            pool.words, find_page(pool, farm, CROP, column, row) * PAGE_WORDS + PAGE + first
        )
    hit = among(pool, strokes, column, row, first, plants)
    if any_bit(hit):
        _harvest_plants(world, pool, farm, column, row, first, hit, tool, z_m)
    return 0


@inline
def _harvest_plants(
    world: WorldArrays,
    pool: Pool,
    farm: Farm,
    column: int,
    row: int,
    first: int,
    hit: Lanes,
    tool: int,
    z_m: float,
) -> None:
    if not math.isnan(z_m):
        hit = _within_reach(world, column, row, first, hit, z_m)
    only, number = int(farm.view_fields[slot_of(column, row)]), page_number(world, column, row)
    while True:
        know_field(world, pool, farm, only if only else world.parts[number].field)
        if farm.known_growth >= 1 and (farm.known_crop == POTATO) == (tool == DIGGER):
            taken = hit if only else hit & slot_bits(world.parts[number].patches, first)
            sample_kg = SAMPLE_M2 * world.crops[farm.known_crop].yield_kg_m2
            bunker, count = pool.cursor[0], count_bits(taken)
            room_kg = bunker.room_kg - taken_kg(world, pool) + 1e-9
            if count * sample_kg > room_kg:
                count, bunker.refused = max(int(room_kg / sample_kg), 0), True
                taken = _first_bits(taken, count)
            if count:
                bunker.taken[farm.known_crop] += count
                _mark_harvested(world, pool, farm, column, row, first, taken)
        number = 0 if only else world.parts[number].more
        if not number:
            return


@kernel
def _first_bits(bits: Lanes, count: int) -> Lanes:
    """The first `count` set bits, row by row; within each patch that is the order of its bits."""
    kept = words(0)
    for line in range(LANES):
        rest = lane(bits, line)
        while rest and count:
            rest, count = rest & rest - 1, count - 1
        kept = _with_lane(kept, line, lane(bits, line) ^ rest)
    return kept


@inline
def _mark_harvested(
    world: WorldArrays, pool: Pool, farm: Farm, column: int, row: int, first: int, taken: Lanes
) -> None:
    marks, at = (
        own_page(pool, farm, CROP, column, row) * PAGE_WORDS + first,
        slot_of(column, row) * PAGE + first,
    )
    crushed = load(pool.words, marks + PAGE)
    if any_bit(crushed & taken):
        store(pool.words, marks + PAGE, without(crushed, taken))
        count_zones(world, farm, column, row, first, crushed & taken, -1)
    store(pool.words, marks, load(pool.words, marks) | taken)
    store(farm.view_crop, at, without(load(farm.view_crop, at), taken))
    if farm.job_tool in (NO_TOOL, CUTTER, DIGGER):
        farm.counts[JOB_DONE] += strike_off(world, pool, farm, column, row, at, taken)


@kernel
def occupied(world: WorldArrays, pool: Pool, farm: Farm, area: Rectangle, plants_too: bool) -> bool:
    """Whether `area` holds an obstacle or, if asked, a plant."""
    return sweep(_occupied_block, pool, alone(pool, area), SAMPLE_X_M, 5, (world, farm, plants_too)) > 0


@inline
def _occupied_block(pool: Pool, strokes: Strokes, context: Any, column: int, row: int, first: int) -> int:
    world, farm, plants_too = context
    at = view_start(world, pool, farm, column, row) + first
    taken = load(farm.view_crop, at) if plants_too else words(0)
    if farm.view_obstacles >> at // PAGE & 1:
        taken = taken | load(farm.view_blocked, at)
    return int(any_bit(among(pool, strokes, column, row, first, taken)))
