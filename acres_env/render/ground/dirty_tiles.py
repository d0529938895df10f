"""Telling which squares of a picture show marks that have changed."""

import math

import numpy as np

from acres_env.compiled.jit import device_function, inline, kernel
from acres_env.compiled.numba_internals.by_reference import by_reference
from acres_env.farm.memory.page_table import find_page
from acres_env.farm.memory.records import CROP, HEIGHTS, PAGE_WORDS, RUTS, SAMPLES_WORKED, Farm, Pool
from acres_env.render.ground.shading import PITS_SHOW_M, RUTS_SHOW_M, TILE, reach_m_for
from acres_env.typing import Array
from acres_env.world.lattice import CELL_M, PAGE, SAMPLE_X_M, SAMPLE_Y_M

_WEIGHTS = np.random.default_rng(0).integers(1 << 23, 1 << 24, PAGE_WORDS, np.uint32)


@kernel
def fingerprints(pool: Pool, index: int, pixel_m: float, west: int, south: int, sums: Array) -> None:
    """For squares from (`west`, `south`), a number that changes when the marks that they show do."""
    pool = by_reference(pool)
    farm, margin_m, side_m = pool.farms[index], reach_m_for(pixel_m), TILE * pixel_m
    for row in range(sums.shape[0]):
        for column in range(sums.shape[1]):
            x_m, y_m = (west + column) * side_m - margin_m, (south + row) * side_m - margin_m
            box_m = x_m, y_m, x_m + side_m + 2 * margin_m, y_m + side_m + 2 * margin_m
            total = _sum_pages(pool, farm, RUTS, 16 * CELL_M, box_m) if pixel_m < RUTS_SHOW_M else 0
            total ^= _sum_pages(pool, farm, HEIGHTS, 8 * CELL_M, box_m) if pixel_m < PITS_SHOW_M else 0
            for layer in (CROP, SAMPLES_WORKED, SAMPLES_WORKED + 1):
                total ^= _sum_samples(pool, farm, layer, box_m)
            sums[row, column] = total


@inline
def _stirred(value: int) -> int:
    value = (value ^ value >> 31) * 0x2545F4914F6CDD1D & 0x7FFFFFFFFFFFFFFF
    return value ^ value >> 29


@inline
def _weighed(pool: Pool, page: int, first: int, last: int, mask: int) -> int:
    total = 0
    for word in range(first, last):  # Unsigned indices let the loop be vectorised.
        total += (int(pool.words[np.uint64(page), np.uint64(word)]) & mask) * int(_WEIGHTS[np.uint64(word)])
    return total


@inline
def _placed(own: int, layer: int, column: int, row: int) -> int:
    return _stirred(own ^ _stirred(layer << 48 ^ row << 24 ^ column)) if own else 0


@device_function
def _sum_samples(pool: Pool, farm: Farm, layer: int, box_m: tuple[float, float, float, float]) -> int:
    west, east = math.floor(box_m[0] / SAMPLE_X_M), math.floor(box_m[2] / SAMPLE_X_M)
    total, south, north = 0, math.floor(box_m[1] / SAMPLE_Y_M), math.floor(box_m[3] / SAMPLE_Y_M)
    for row in range(south >> 5, (north >> 5) + 1):
        for column in range(west >> 5, (east >> 5) + 1):
            page = find_page(pool, farm, layer, column, row)
            if page:
                mask = (2 << min(east - column * PAGE, PAGE - 1)) - (1 << max(west - column * PAGE, 0))
                first, last = max(south - row * PAGE, 0), min(north - row * PAGE + 1, PAGE)
                own = _weighed(pool, page, first, last, mask) + _weighed(
                    pool, page, first + PAGE, last + PAGE, mask
                )
                total ^= _placed(own, layer, column, row)
    return total


@device_function
def _sum_pages(
    pool: Pool, farm: Farm, layer: int, page_m: float, box_m: tuple[float, float, float, float]
) -> int:
    total = 0
    for row in range(math.floor(box_m[1] / page_m), math.floor(box_m[3] / page_m) + 1):
        for column in range(math.floor(box_m[0] / page_m), math.floor(box_m[2] / page_m) + 1):
            page = find_page(pool, farm, layer, column, row)
            if page:
                total ^= _placed(_weighed(pool, page, 0, PAGE_WORDS, 0xFFFFFFFF), layer, column, row)
    return total
