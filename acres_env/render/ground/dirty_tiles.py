"""Telling which tiles of a picture show marks that have changed."""

import math
from typing import Any

import numpy as np

from acres_env.compiled.jit import device_function, inline, kernel
from acres_env.compiled.numba_internals.by_reference import by_reference
from acres_env.farm.layers import RASTERS
from acres_env.farm.memory.page_table import find_page
from acres_env.farm.memory.records import PAGE_WORDS, Farm, Pool
from acres_env.render.ground.shading import TILE, reach_m_for
from acres_env.typing import Array
from acres_env.world.lattice import CELL_M, PAGE

# Kernels cannot read a dict, so they loop over this.
_RASTERS = tuple((n, r.side, r.pitch_x_m, r.dtype is bool, r.drawn_below_m) for n, r in RASTERS.items())
_WEIGHTS = np.random.default_rng(0).integers(1 << 23, 1 << 24, PAGE_WORDS, np.uint32)


@kernel
def tile_hashes(pool: Pool, index: int, pixel_m: float, west: int, south: int, hashes: Array) -> None:
    """For tiles from (`west`, `south`), a hash that changes when the marks that they show do."""
    pool = by_reference(pool)
    farm, margin_m, side_m = pool.farms[index], reach_m_for(pixel_m), TILE * pixel_m
    for row in range(hashes.shape[0]):
        for column in range(hashes.shape[1]):
            x_m, y_m = (west + column) * side_m - margin_m, (south + row) * side_m - margin_m
            box_m = x_m, y_m, x_m + side_m + 2 * margin_m, y_m + side_m + 2 * margin_m
            total = 0
            for layer, side, pitch_x_m, bits, drawn_below_m in _RASTERS:
                if pixel_m < drawn_below_m:
                    total ^= _hash_layer(pool, farm, layer, side, pitch_x_m, bits, box_m)
            hashes[row, column] = total


@inline
def _mix(value: int) -> int:
    """Xorshift and multiply, which spreads each bit over the whole word."""
    value = (value ^ value >> 31) * 0x2545F4914F6CDD1D & 0x7FFFFFFFFFFFFFFF
    return value ^ value >> 29


@inline
def _weighted_sum(pool: Pool, page: int, first: int, last: int, mask: int) -> int:
    total = 0
    for word in range(first, last):  # Unsigned indices let the loop be vectorised.
        total += (int(pool.words[np.uint64(page), np.uint64(word)]) & mask) * int(_WEIGHTS[np.uint64(word)])
    return total


@device_function
def _hash_layer(
    pool: Pool, farm: Farm, layer: int, side: int, pitch_x_m: float, bits: bool, box_m: Any
) -> int:
    """Of a layer of bits, only those in the box count; of any other, the whole pages that the box meets."""
    west, east = math.floor(box_m[0] / pitch_x_m), math.floor(box_m[2] / pitch_x_m)
    total, south, north = 0, math.floor(box_m[1] / CELL_M), math.floor(box_m[3] / CELL_M)
    for row in range(south // side, north // side + 1):
        for column in range(west // side, east // side + 1):
            page, own = find_page(pool, farm, layer, column, row), 0
            if page and bits:
                # The difference of two powers of two has the bits between them set.
                mask = (2 << min(east - column * PAGE, PAGE - 1)) - (1 << max(west - column * PAGE, 0))
                first, last = max(south - row * PAGE, 0), min(north - row * PAGE + 1, PAGE)
                own = _weighted_sum(pool, page, first, last, mask)
                own += _weighted_sum(pool, page, first + PAGE, last + PAGE, mask)
            elif page:
                own = _weighted_sum(pool, page, 0, PAGE_WORDS, 0xFFFFFFFF)
            if own:  # The page's place is hashed in, so that equal pages do not cancel.
                total ^= _mix(own ^ _mix(layer << 48 ^ row << 24 ^ column))
    return total
