"""Readings of the ground at points fixed to the vehicle, eight at a time."""

import math

from acres_env.compiled.jit import device_function, inline
from acres_env.compiled.prefetch import PrefetchQueue, drain
from acres_env.compiled.simd import (
    LANES,
    Lanes,
    floats,
    floor,
    gather,
    load,
    maximum,
    minimum,
    store,
    where,
    words,
)
from acres_env.envs.records import AgentStats, Batch, Task
from acres_env.farm.memory.records import CACHE_COLUMNS, CACHE_ROWS, Farm, Pool
from acres_env.farm.stamps.coverage import LEFT, OF_FIELD
from acres_env.typing import Array
from acres_env.vehicle.geometry import body_rectangle, to_body_frame
from acres_env.vehicle.records import VehicleState
from acres_env.world.arrays import WorldArrays
from acres_env.world.lattice import PAGE, PAGE_X_M, PAGE_Y_M, SAMPLE_X_M, SAMPLE_Y_M

_VIEW_X, _VIEW_Y = CACHE_COLUMNS * PAGE, CACHE_ROWS * PAGE
_FAINTEST = 0.3  # What a far page reads with one sample left, so that a small missed patch shows.
_FAR_GAP_M = 15.0  # No place within the far rings is farther from one of their points, or from the vehicle.
_MATE_MARGIN_M = 0.5


@inline
def _on_grid(
    vehicle: VehicleState,
    points: Array,
    first: int,
    column: float,
    row: float,
    pitch_x_m: float,
    pitch_y_m: float,
) -> tuple[Lanes, Lanes]:
    """The columns and rows of eight points, on a grid where the vehicle is at (`column`, `row`)."""
    ahead_m, left_m = load(points, first), load(points, points.shape[1] + first)
    per_x, per_y = 1 / pitch_x_m, 1 / pitch_y_m
    return (
        floor(ahead_m * (vehicle.along_x * per_x) - left_m * (vehicle.along_y * per_x) + column),
        floor(ahead_m * (vehicle.along_y * per_y) + left_m * (vehicle.along_x * per_y) + row),
    )


@inline
def _in_view(vehicle: VehicleState) -> tuple[float, float]:
    """The vehicle's sample column and row, less whole views, so that float32 holds them well."""
    column, row = vehicle.x_m * (1 / SAMPLE_X_M), vehicle.y_m * (1 / SAMPLE_Y_M)
    return column - (math.floor(column) & -_VIEW_X), row - (math.floor(row) & -_VIEW_Y)


@inline
def _view_places(
    vehicle: VehicleState, points: Array, first: int, at: tuple[float, float]
) -> tuple[Lanes, Lanes]:
    """For eight points, the word of a view plane and the bit in it."""
    columns, rows = _on_grid(vehicle, points, first, at[0], at[1], SAMPLE_X_M, SAMPLE_Y_M)
    return (columns & _VIEW_X - PAGE) * CACHE_ROWS | rows & _VIEW_Y - 1, words(1) << words(columns & PAGE - 1)


@inline
def read_near(
    task: Task,
    wishes: PrefetchQueue,
    farm: Farm,
    vehicle: VehicleState,
    points: Array,
    vectors: Array,
    start: int,
) -> None:
    """One sample at each point: work left, other crop, an obstacle (-1) or free ground (0)."""
    at, wanted = _in_view(vehicle), farm.cache.wanted
    plants, apart, obstacles = (
        farm.cache.has_plants & wanted,
        farm.cache.differs & wanted,
        farm.cache.has_obstacles & wanted,
    )
    for first in range(0, points.shape[1], LANES):
        drain(wishes)
        places, bits = _view_places(vehicle, points, first, at)
        crop = gather(farm.cache.plants, places) if plants else words(0)
        # Usually each page's work is all its plants or none, and one plane tells both.
        left = (
            gather(farm.cache.remaining, places)
            if apart
            else crop & words(0) - (words(farm.cache.has_remaining) >> words(places >> 5) & 1)
        )
        values = where(crop & bits == bits, task.crop_value, floats(0))
        values = where(left & bits == bits, task.left_value, values)
        if obstacles:
            values = where(gather(farm.cache.obstacles, places) & bits == bits, -1.0, values)
        store(vectors, start + first, values)


@inline
def read_far(
    world: WorldArrays,
    pool: Pool,
    batch: Batch,
    farm: Farm,
    vehicle: VehicleState,
    vectors: Array,
    start: int,
) -> None:
    """The whole page at each point: its work left or, failing that, its shares of crop and obstacles."""
    rows, columns = batch.page_cover.shape  # A rim of blocked pages lies round the world's.
    column, row = vehicle.x_m * (1 / PAGE_X_M) + 1, vehicle.y_m * (1 / PAGE_Y_M) + 1
    field, crop_value = world.fields[farm.coverage.field], batch.task[0].crop_value
    for first in range(0, batch.far_points.shape[1], LANES):
        at_x, at_y = _on_grid(vehicle, batch.far_points, first, column, row, PAGE_X_M, PAGE_Y_M)
        pages = minimum(maximum(at_y, 0), rows - 1) * columns + minimum(maximum(at_x, 0), columns - 1)
        cover = gather(batch.page_cover, pages)
        planted, blocked = floats(cover & 15) * (crop_value / 15), floats(cover >> 4) * (1 / 15)
        values = planted - blocked
        if farm.coverage.field:
            box_x, box_y = words(at_x - (field.page_column + 1)), words(at_y - (field.page_row + 1))
            inside = (box_x < field.page_columns) & (box_y < field.page_rows)
            places = where(inside, box_y * field.page_columns + box_x, words(0))
            tallies = where(inside, gather(pool.remaining_per_page[farm.index], places), words(0))
            left = floats(tallies & LEFT) * ((1 - _FAINTEST) / PAGE**2) + _FAINTEST
            values = where(tallies > OF_FIELD, left, where(tallies == OF_FIELD, blocked * -1.0, values))
        store(vectors, start + first, minimum(maximum(values, -1.0), 1.0))


@inline
def show_goal(points: Array, vehicle: VehicleState, score: AgentStats, vector: Array, start: int) -> None:
    """Work that lies between the far points shows at the nearest of them, so that no missed patch hides."""
    ahead_m, left_m = to_body_frame(vehicle, score.goal_x_m, score.goal_y_m)
    if ahead_m**2 + left_m**2 > _FAR_GAP_M**2:
        nearest, nearest_m2 = -1, _FAR_GAP_M**2
        for point in range(points.shape[1]):
            away_m2 = (points[0, point] - ahead_m) ** 2 + (points[1, point] - left_m) ** 2
            nearest, nearest_m2 = point if away_m2 < nearest_m2 else nearest, min(away_m2, nearest_m2)
        if nearest >= 0:
            vector[start + nearest] = max(vector[start + nearest], _FAINTEST)


@device_function
def read_image(farm: Farm, vehicle: VehicleState, points: Array, images: Array, start: int) -> None:
    """Three channels of 0 or 255: work left, crop, obstacles. Each lane packs four neighbouring pixels."""
    at, channel = _in_view(vehicle), points.shape[1] // 4
    for first in range(0, channel, LANES):
        left = crop = blocked = words(0)
        for pixel in range(4):
            places, bits = _view_places(vehicle, points, 4 * first + LANES * pixel, at)
            lit = 255 << 8 * pixel
            left = where(gather(farm.cache.remaining, places) & bits == bits, left | lit, left)
            crop = where(gather(farm.cache.plants, places) & bits == bits, crop | lit, crop)
            blocked = where(gather(farm.cache.obstacles, places) & bits == bits, blocked | lit, blocked)
        store(images, start + first, left)
        store(images, start + channel + first, crop)
        store(images, start + 2 * channel + first, blocked)


@device_function
def mask_mate(batch: Batch, vehicle: VehicleState, mate: VehicleState, vectors: Array, start: int) -> None:
    """Make the near readings that fall on another vehicle those of an obstacle."""
    body, points = (
        body_rectangle(batch.machine[0], mate, 2 * _MATE_MARGIN_M, 2 * _MATE_MARGIN_M),
        batch.near_points,
    )
    ahead_m, left_m = to_body_frame(vehicle, body.x_m, body.y_m)
    cosine, sine = to_body_frame(vehicle, vehicle.x_m + mate.along_x, vehicle.y_m + mate.along_y)
    for first in range(0, points.shape[1], LANES):
        to_ahead_m, to_left_m = load(points, first) - ahead_m, load(points, points.shape[1] + first) - left_m
        along_m, across_m = to_ahead_m * cosine + to_left_m * sine, to_left_m * cosine - to_ahead_m * sine
        inside = (along_m * along_m < body.length_m**2 / 4) & (across_m * across_m < body.width_m**2 / 4)
        store(vectors, start + first, where(inside, -1.0, load(vectors, start + first)))
