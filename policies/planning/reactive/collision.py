"""What lies in a rectangle, and at points. Only this module knows the layout of the local cache."""

import math

from acres_env.compiled.jit import device_function, inline
from acres_env.compiled.simd import (
    LANES,
    Lanes,
    andnot,
    any_bit,
    floor,
    gather,
    iota,
    load,
    maximum,
    minimum,
    popcount,
    words,
)
from acres_env.farm.memory.records import CACHE_COLUMNS, CACHE_ROWS
from acres_env.farm.stamps.local_cache import cache_offset, load_cache
from acres_env.policies.planning.reactive.records import PlannerContext
from acres_env.vehicle.geometry import Rectangle
from acres_env.world.lattice import PAGE, SAMPLE_M2, SAMPLE_X_M, SAMPLE_Y_M


@inline
def block_at(context: PlannerContext, page_column: int, row: int) -> tuple[Lanes, Lanes, Lanes]:
    """Plants, work left and obstacles in eight sample rows, from a `row` that is a multiple of eight."""
    farm = context.farm
    at = cache_offset(context.world, context.pool, farm, page_column, row >> 5) + (row & PAGE - 1)
    return load(farm.cache.plants, at), load(farm.cache.remaining, at), load(farm.cache.obstacles, at)


@inline
def look_at(context: PlannerContext, x_m: float, y_m: float, radius_m: float) -> None:
    load_cache(context.world, context.pool, context.farm, x_m, y_m, radius_m)


@inline
def found_at(
    context: PlannerContext, obstacles: bool, x_m: Lanes, y_m: Lanes, origin_m: tuple[float, float]
) -> Lanes:
    """1 where there is work left (or an obstacle), at eight offsets that the last `look_at` holds."""
    across, up = origin_m[0] * (1 / SAMPLE_X_M), origin_m[1] * (1 / SAMPLE_Y_M)
    columns = words(floor(x_m * (1 / SAMPLE_X_M) + (across - math.floor(across)))) + math.floor(across)
    rows = words(floor(y_m * (1 / SAMPLE_Y_M) + (up - math.floor(up)))) + math.floor(up)
    places = (columns >> 5 & CACHE_COLUMNS - 1) * (CACHE_ROWS * PAGE) + (rows & CACHE_ROWS * PAGE - 1)
    found = (
        gather(context.farm.cache.obstacles, places)
        if obstacles
        else gather(context.farm.cache.remaining, places)
    )
    return found >> (columns & PAGE - 1) & 1


@inline
def _blocks(area: Rectangle) -> tuple[int, int, int, int]:
    """The ranges of page columns and of sample rows that hold a rectangle."""
    reach_x_m = (abs(area.along_x) * area.length_m + abs(area.along_y) * area.width_m) / 2
    reach_y_m = (abs(area.along_y) * area.length_m + abs(area.along_x) * area.width_m) / 2
    return (
        math.floor((area.x_m - reach_x_m) * (1 / SAMPLE_X_M)) >> 5,
        (math.floor((area.x_m + reach_x_m) * (1 / SAMPLE_X_M)) >> 5) + 1,
        math.floor((area.y_m - reach_y_m) * (1 / SAMPLE_Y_M)) & -LANES,
        math.floor((area.y_m + reach_y_m) * (1 / SAMPLE_Y_M)) + 1,
    )


@inline
def _inside(area: Rectangle, page_column: int, row: int) -> Lanes:
    """The samples of a block that lie in a rectangle."""
    north_m = (iota() + 0.5) * SAMPLE_Y_M + (row * SAMPLE_Y_M - area.y_m)
    centre = area.x_m * (1 / SAMPLE_X_M) - page_column * PAGE + 0.5
    ends = _between(north_m, centre, area.along_x, area.along_y, area.length_m)
    return ends & _between(north_m, centre, -area.along_y, area.along_x, area.width_m)


@inline
def _between(north_m: Lanes, centre: float, normal_x: float, normal_y: float, apart_m: float) -> Lanes:
    """The samples between two parallel lines, which pass on either side of the column `centre`."""
    columns_per_m = 1 / (SAMPLE_X_M * math.copysign(max(abs(normal_x), 1e-4), normal_x))
    middle, half = north_m * (-normal_y * columns_per_m) + centre, abs(columns_per_m) * apart_m / 2
    return _east_of(middle - half) ^ _east_of(middle + half)


@inline
def _east_of(column: Lanes) -> Lanes:
    return words(0xFFFFFFFF) << words(floor(minimum(maximum(column, 0.0), PAGE)))


@inline
def widened(area: Rectangle, margin_m: float) -> Rectangle:
    x_m, y_m, along_x, along_y, length_m, width_m = area
    return Rectangle(x_m, y_m, along_x, along_y, length_m + 2 * margin_m, width_m + 2 * margin_m)


@device_function
def under_body(
    context: PlannerContext, body: Rectangle, before: Rectangle, margin_m: float
) -> tuple[float, float, int]:
    """The plants that a body newly covers: those still to be worked, and others, in square metres.

    Last comes 2 if it meets an obstacle, 1 if one is within the margin, or else 0.
    """
    own = other = danger = 0
    around = widened(body, margin_m)
    west, east, south, north = _blocks(around)
    for column in range(west, east):
        for row in range(south, north, LANES):
            plants, left, blocked = block_at(context, column, row)
            if any_bit(plants | blocked):
                covered = _inside(body, column, row)
                if any_bit(covered & plants):
                    crushed = andnot(covered & plants, _inside(before, column, row))
                    own += popcount(crushed & left)
                    other += popcount(andnot(crushed, left))
                if any_bit(blocked) and any_bit(blocked & _inside(around, column, row)):
                    danger = max(danger, 1 + any_bit(blocked & covered))
    return own * SAMPLE_M2, other * SAMPLE_M2, danger


@device_function
def under_tool(context: PlannerContext, swept: Rectangle, before: Rectangle) -> tuple[float, float]:
    """The work left and the other plants, in square metres, in one rectangle but not in the other."""
    work = stray = 0
    west, east, south, north = _blocks(swept)
    for column in range(west, east):
        for row in range(south, north, LANES):
            plants, left, _ = block_at(context, column, row)
            if any_bit(plants | left):
                fresh = andnot(_inside(swept, column, row), _inside(before, column, row))
                work += popcount(fresh & left)
                stray += popcount(andnot(fresh & plants, left))
    return work * SAMPLE_M2, stray * SAMPLE_M2
