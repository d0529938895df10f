"""Asking for the memory of the episodes that are stepped next.

A large batch does not fit in the processor's caches, and a step reads about a hundred scattered
lines. Each stage here reads only what the stage before it asked for. No result depends on them.
"""

import math

from acres_env.compiled.jit import device_function, inline
from acres_env.compiled.prefetch import PrefetchQueue, enqueue
from acres_env.compiled.simd import (
    Lanes,
    address,
    floats,
    floor,
    gather,
    iota,
    maximum,
    minimum,
    prefetch,
    words,
)
from acres_env.envs import tasks
from acres_env.envs.records import AgentStats, Batch
from acres_env.farm.layers import CELLS_WORKED, CROP, PRINTS, RUTS, SAMPLES_WORKED
from acres_env.farm.memory.page_table import recent_place
from acres_env.farm.memory.records import (
    CACHE_COLUMNS,
    CACHE_ROWS,
    PAGE_WORDS,
    PRINTS_PER_PAGE,
    Farm,
    LocalCache,
    Pool,
)
from acres_env.farm.stamps.local_cache import entry_of, is_cached, page_number, pages_within
from acres_env.vehicle.records import ACTION_S, VehicleState
from acres_env.vehicle.tools import NO_WORK, work_of
from acres_env.world.arrays import WorldArrays
from acres_env.world.lattice import CELL_M, GROUND_M, PAGE, PAGE_X_M, PAGE_Y_M

_FEWEST_EPISODES = 48  # A smaller batch stays in the caches.
_FARM_BYTES = Farm.dtype.itemsize - 3 * LocalCache.dtype["plants"].itemsize  # All but the cached planes.
_STATE_BYTES = tasks.State.dtype.itemsize
_VEHICLE_BYTES, _STATS_BYTES = VehicleState.dtype.itemsize, AgentStats.dtype.itemsize


@inline
def prefetch_next(world: WorldArrays, pool: Pool, batch: Batch, index: int, stride: int) -> None:
    """Before stepping `index`; three more episodes follow it, `stride` apart."""
    if len(batch.episodes) >= _FEWEST_EPISODES and batch.params[0].vehicles == 1:
        _prefetch_next(world, pool, batch, index, stride)


@device_function
def _prefetch_next(world: WorldArrays, pool: Pool, batch: Batch, index: int, stride: int) -> None:
    queue = pool.scratch[0].prefetch
    queue.first = queue.last = 0
    _ask_for_records(pool, batch, index + 3 * stride, queue)
    _ask_for_pages(world, pool, batch, index + stride, queue)
    _ask_for_marks(world, pool, batch, index + stride, queue)
    _ask_for_tables(world, pool, batch, index + 2 * stride, queue)
    _ask_for_cache(pool, batch, index + stride, queue)


@inline
def _ask_for_span(queue: PrefetchQueue, start: int, size_bytes: int) -> None:
    for first in range(0, size_bytes + 63, 512):
        enqueue(queue, start, minimum(floor(iota()) * 8 + first // 8, size_bytes // 8 - 1))


@inline
def _ask_for_records(pool: Pool, batch: Batch, index: int, queue: PrefetchQueue) -> None:
    _ask_for_span(queue, address(pool.farms, index), _FARM_BYTES)
    _ask_for_span(queue, address(batch.vehicles, index), _VEHICLE_BYTES)
    _ask_for_span(queue, address(batch.stats, index), _STATS_BYTES)
    # The first lines of the episode, and then of its task's state, which has arrays of 128 bytes.
    enqueue(queue, address(batch.episodes, index), minimum(floor(iota()), 1) * 8)
    states = minimum(floor(iota()) * 16 + 2, _STATE_BYTES // 8 - 1)
    enqueue(queue, address(batch.task_states, index), states)


@inline
def _next_place(vehicle: VehicleState) -> tuple[float, float]:
    ahead_m = vehicle.speed_mps * ACTION_S
    return vehicle.x_m + ahead_m * vehicle.along_x, vehicle.y_m + ahead_m * vehicle.along_y


@inline
def _on_ground(vehicle: VehicleState, ahead_m: Lanes, left_m: Lanes) -> tuple[Lanes, Lanes]:
    return (
        ahead_m * vehicle.along_x - left_m * vehicle.along_y + vehicle.x_m,
        ahead_m * vehicle.along_y + left_m * vehicle.along_x + vehicle.y_m,
    )


@inline
def _fetch_directory(pool: Pool, farm: Farm, layer: int, column: int, row: int) -> None:
    at = int(farm.pages.recent[recent_place(layer, column, row)]) * PAGE_WORDS + (row & 7) * 8
    prefetch(address(pool.words, at - 8))
    prefetch(address(pool.words, at + 8))


@inline
def _ask_for_tables(world: WorldArrays, pool: Pool, batch: Batch, index: int, queue: PrefetchQueue) -> None:
    """The rows of the tables round the vehicle, and the directories of its pages."""
    farm, lines = pool.farms[index], floor(iota())
    x_m, y_m = _next_place(batch.vehicles[index])
    column, row = math.floor(x_m * (1 / PAGE_X_M)), math.floor(y_m * (1 / PAGE_Y_M))
    width = batch.page_cover.shape[1]
    enqueue(queue, address(batch.page_cover, (row - 3) * width + column + 1), lines * width >> 3)
    if farm.coverage.field:
        field = world.fields[farm.coverage.field]
        place = (row - 4 - field.page_row) * field.page_columns + column - field.page_column
        enqueue(
            queue,
            address(pool.remaining_per_page, index * pool.remaining_per_page.shape[1] + place),
            lines * field.page_columns >> 2,
        )
    prefetch(address(world.page_planes, 4 * (row * (width - 2) + column)))
    _ask_for_coming(world, farm, pages_within(x_m, y_m, batch.params[0].cache_radius_m), queue)
    for north_m in (y_m - 3.5, y_m + 3.5):
        prefetch(address(world.ground_index, int(north_m / 8) * world.ground_index.shape[1] + int(x_m / 8)))
    per_m, nodes = 1 / world.terrain[0].step_m, world.heights_m.shape[1]
    for north in range(2):
        prefetch(address(world.heights_m, (int(y_m * per_m) + north) * nodes + int(x_m * per_m)))
    _fetch_directory(pool, farm, RUTS, int(x_m / 4), int(y_m / 4))
    _fetch_directory(pool, farm, CROP, column, row)
    _fetch_directory(pool, farm, PRINTS, 0, farm.prints // PRINTS_PER_PAGE >> 3)
    if work_of(farm.coverage.tool) != NO_WORK:
        layer = work_of(farm.coverage.tool) >> 1
        _fetch_directory(pool, farm, SAMPLES_WORKED + layer, column, row)
        _fetch_directory(pool, farm, CELLS_WORKED + layer, int(x_m / 8), row)


@inline
def _ask_for_coming(
    world: WorldArrays, farm: Farm, box: tuple[int, int, int, int], queue: PrefetchQueue
) -> None:
    """The world's rows for pages that are about to enter the cache."""
    west, east, south, north = box
    if not (
        is_cached(farm, west, south)
        & is_cached(farm, east, north)
        & is_cached(farm, west, north)
        & is_cached(farm, east, south)
    ):
        lanes, columns = floor(iota()), world.page_planes.shape[1]
        offsets = (minimum(lanes >> 1, north - south) * columns + (lanes & 1) * (east - west)) * 2
        enqueue(queue, address(world.parts, south * columns + west), offsets)
        enqueue(queue, address(world.page_planes, 4 * (south * columns + west)), offsets)


@inline
def _ask_for_cache(pool: Pool, batch: Batch, index: int, queue: PrefetchQueue) -> None:
    farm, radius_m = pool.farms[index], batch.params[0].cache_radius_m - 2
    x_m, y_m = _next_place(batch.vehicles[index])
    south, north = int((y_m - radius_m) * (1 / CELL_M)), int((y_m + radius_m) * (1 / CELL_M))
    rows = (minimum(floor(iota()) * 16 + south, north) & CACHE_ROWS * PAGE - 1) >> 1
    for column in range(int((x_m - radius_m) * (1 / PAGE_X_M)), int((x_m + radius_m) * (1 / PAGE_X_M)) + 1):
        strip = (column & CACHE_COLUMNS - 1) * CACHE_ROWS * PAGE
        slots = farm.cache.wanted & (1 << CACHE_ROWS) - 1 << strip // PAGE
        if farm.cache.has_plants & slots:
            enqueue(queue, address(farm.cache.plants, strip), rows)
        if farm.cache.differs & farm.cache.wanted:
            enqueue(queue, address(farm.cache.remaining, strip), rows)
        if farm.cache.has_obstacles & farm.cache.wanted:
            enqueue(queue, address(farm.cache.obstacles, strip), rows)


@inline
def _ask_for_blocks(
    pool: Pool, farm: Farm, layer: int, columns: Lanes, rows: Lanes, lines: Lanes, queue: PrefetchQueue
) -> None:
    """Two lines of the pages at eight places, if their directories are the ones used last."""
    directories = gather(farm.pages.recent, recent_place(layer, columns, rows))
    pages = gather(pool.words, directories * PAGE_WORDS + words((rows & 7) * 8 + (columns & 7)))
    enqueue(queue, address(pool.words, 0), pages * 32 + words(lines) * 8)
    enqueue(queue, address(pool.words, 0), pages * 32 + words(lines + (1 if layer == RUTS else 2)) * 8)


@inline
def _ask_for_pages(world: WorldArrays, pool: Pool, batch: Batch, index: int, queue: PrefetchQueue) -> None:
    """The pages under the wheels, where they are and where they will be."""
    farm, vehicle, machine = pool.farms[index], batch.vehicles[index], batch.machine[0]
    pairs = floor(iota() * 0.5)
    ahead_m = (
        floats(pairs & 1) * (vehicle.speed_mps * ACTION_S) + (floats(pairs >> 1) - 0.5) * machine.wheelbase_m
    )
    left_m = (floats(floor(iota()) & 1) - 0.5) * machine.track_m
    x_m, y_m = _on_ground(vehicle, ahead_m, left_m)

    columns, rows = floor(x_m * (1 / GROUND_M)), floor(y_m * (1 / GROUND_M))
    blocks = maximum((rows >> 4) * world.ground_index.shape[1] + (columns >> 4), 0)
    grounds = gather(world.ground_index, minimum(blocks, world.ground_index.size - 1))
    enqueue(queue, address(world.ground_pages, 0), grounds * 64 + words(rows & 15) * 4)

    columns, rows = floor(x_m * (1 / CELL_M)), floor(y_m * (1 / CELL_M))
    if vehicle.rut_m[2] > 0:
        enqueue(queue, address(pool.words, farm.pages.next_page * PAGE_WORDS), floor(iota() * 0.5) * 8)
        _ask_for_blocks(pool, farm, RUTS, columns >> 4, rows >> 4, minimum(rows >> 2 & 3, 2), queue)
        number = farm.prints // PRINTS_PER_PAGE
        page = pool.words[farm.pages.recent[recent_place(PRINTS, 0, number >> 3)], number & 63]
        prefetch(address(pool.words, int(page) * PAGE_WORDS) + farm.prints % PRINTS_PER_PAGE * 32)


@inline
def _ask_for_marks(world: WorldArrays, pool: Pool, batch: Batch, index: int, queue: PrefetchQueue) -> None:
    """The pages under the tool, or under the front of a vehicle that has none."""
    farm, vehicle, machine = pool.farms[index], batch.vehicles[index], batch.machine[0]
    ahead_m = floats(floor(iota()) & 1) * (vehicle.speed_mps * ACTION_S) + machine.tool_x_m
    left_m = (floats(floor(iota() * 0.5)) * (1 / 3) - 0.5) * machine.tool_width_m + machine.tool_y_m
    x_m, y_m = _on_ground(vehicle, ahead_m, left_m)
    samples, rows = floor(x_m * (1 / PAGE_X_M)), floor(y_m * (1 / CELL_M))
    _ask_for_blocks(pool, farm, CROP, samples, rows >> 5, rows >> 4 & 1, queue)
    if work_of(farm.coverage.tool) != NO_WORK:
        layer = work_of(farm.coverage.tool) >> 1
        _ask_for_blocks(pool, farm, SAMPLES_WORKED + layer, samples, rows >> 5, rows >> 4 & 1, queue)
        _ask_for_blocks(pool, farm, CELLS_WORKED + layer, floor(x_m / 8), rows >> 5, rows >> 4 & 1, queue)
    places = (samples & CACHE_COLUMNS - 1) * (CACHE_ROWS * PAGE) + (rows & CACHE_ROWS * PAGE - 1)
    if not farm.cache.differs & farm.cache.wanted:
        enqueue(queue, address(farm.cache.remaining, 0), places >> 1)
    column, row = int(vehicle.x_m * (1 / PAGE_X_M)), int(vehicle.y_m * (1 / PAGE_Y_M))
    if (farm.cache.has_zones & farm.cache.has_plants) >> entry_of(column, row) & 1 and page_number(
        world, column, row
    ) >= 0:
        planes = gather(
            world.page_planes, minimum(floor(iota() * 0.5), 2) + 4 * page_number(world, column, row)
        )
        enqueue(queue, address(world.planes, 0), planes * 16 + words(floor(iota()) & 1) * 8)
