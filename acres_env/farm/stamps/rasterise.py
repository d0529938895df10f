"""The samples or cells in a few turned rectangles, eight rows at a time.

Along a row, each pair of a rectangle's opposite sides bounds an interval, and its bits are the
overlap of the two. The arithmetic is float32, counted from the grid point nearest the rectangle's
own centre, so a rectangle covers the same bits wherever it lies and whatever it is stamped with.
"""

import math
from collections.abc import Callable
from typing import Any

from acres_env.compiled import simd
from acres_env.compiled.jit import device_function, inline
from acres_env.compiled.prefetch import drain
from acres_env.compiled.simd import LANES, Lanes, bitcast_i32, floats, floor_float, load, maximum, words
from acres_env.farm.memory.records import Pool, RectBatch
from acres_env.vehicle.geometry import Rectangle
from acres_env.world.lattice import CELL_M, PAGE, SAMPLE_X_M

# Rows of `RectBatch.edges`.
_ROW, _END_SLOPE, _SIDE_SLOPE, _WEST_END, _WEST_SIDE, _EAST_END, _EAST_SIDE, _WEST, _EAST = range(
    0, 9 * LANES, LANES
)
_SLACK_M = 1e-6  # A point exactly on an edge is inside, whichever way float32 rounds.
_BOX_SLACK = 0.01  # Of a cell.
_ALL = 0xFFFFFFFF
# Fixed point with 32 fractional bits, to turn a column of cells into a column of samples.
_SAMPLES_PER_CELL = round(CELL_M / SAMPLE_X_M * 2**32)
_WEST_SHIFT, _EAST_SHIFT = 2**31 - _SAMPLES_PER_CELL // 2 - 2**22, 3 * _SAMPLES_PER_CELL // 2 - 2**31 + 2**22
# Adding 1.5 * 2**23 rounds a float32 to a whole number, which then stands in its low bits.
_ROUNDER = 12582912.0


@inline
def rect_at(rects: RectBatch, at: int) -> Rectangle:
    along = rects.along_x[at] * 1.0, rects.along_y[at] * 1.0
    size_m = rects.length_m[at] * 1.0, rects.width_m[at] * 1.0
    return Rectangle(rects.x_m[at], rects.y_m[at], along[0], along[1], size_m[0], size_m[1])


@inline
def compute_bounds(rects: RectBatch, first: int, last: int) -> None:
    """Choose the rectangles from `first` up to `last` for the sweeps that follow."""
    rects.first, rects.last, rects.edges_pitch_m = first, last, 0.0
    along_x, along_y = simd.absolute(load(rects.along_x, 0)), simd.absolute(load(rects.along_y, 0))
    length, width = load(rects.length_m, 0) * (0.5 / CELL_M), load(rects.width_m, 0) * (0.5 / CELL_M)
    outside = (simd.iota() < floats(first)) | (simd.iota() > floats(last - 1))
    unused = simd.where(outside, -1e9, floats(_BOX_SLACK))
    reach_x = along_x * length + along_y * width + unused
    reach_y = along_y * length + along_x * width + unused
    # Counted from the first one's cell, so that float32 is exact enough anywhere in the world.
    column, row = math.floor(rects.x_m[first] * (1 / CELL_M)), math.floor(rects.y_m[first] * (1 / CELL_M))
    east = floats(load(rects.x_m, 0) * (1 / CELL_M) - (column + 0.5))
    north = floats(load(rects.y_m, 0) * (1 / CELL_M) - (row + 0.5))
    sides = east - reach_x, (east + reach_x) * -1.0, north - reach_y, (north + reach_y) * -1.0
    simd.store(rects.box, 0, simd.floor(simd.reduce_min_4(sides[0], sides[1], sides[2], sides[3]) * -1.0))
    rects.column, rects.row = column, row


@inline
def single_rect(rects: RectBatch, area: Rectangle) -> RectBatch:
    """Make `rects` hold just `area`."""
    rects.x_m[0], rects.y_m[0], rects.along_x[0], rects.along_y[0] = area[:4]
    rects.length_m[0], rects.width_m[0] = area.length_m, area.width_m
    compute_bounds(rects, 0, 1)
    return rects


@inline
def _off_axis(component: Lanes) -> Lanes:
    return simd.where(simd.absolute(component) < 1e-12, 1e-12, component)


@device_function
def _set_edges(rects: RectBatch, pitch_m: float) -> None:
    rects.edges_pitch_m = pitch_m
    columns, rows = load(rects.x_m, 0) * (1 / pitch_m), load(rects.y_m, 0) * (1 / CELL_M)
    column, row = floats(floor_float(columns)), floats(floor_float(rows))
    # From the centre of the grid point (column, row) to the rectangle's.
    east, north = floats(columns - floor_float(columns)) - 0.5, floats(rows - floor_float(rows)) - 0.5
    along_x, along_y = _off_axis(load(rects.along_x, 0)), _off_axis(load(rects.along_y, 0))
    half_length_m = load(rects.length_m, 0) * 0.5 + _SLACK_M
    half_width_m = load(rects.width_m, 0) * 0.5 + _SLACK_M
    per_x, per_y = floats(1 / pitch_m) / along_x, floats(1 / pitch_m) / along_y
    end_slope, side_slope = along_y * per_x * -CELL_M, along_x * per_y * CELL_M
    end_middle, side_middle = east - end_slope * north, east - side_slope * north
    # Half a column turns rounding to the nearest into rounding inward.
    end_reach = half_length_m * simd.absolute(per_x) - 0.5
    side_reach = half_width_m * simd.absolute(per_y) - 0.5
    edges = rects.edges
    simd.store(edges, _ROW, row)
    simd.store(edges, _END_SLOPE, end_slope)
    simd.store(edges, _SIDE_SLOPE, side_slope)
    simd.store(edges, _WEST_END, end_middle - end_reach)
    simd.store(edges, _WEST_SIDE, side_middle - side_reach)
    simd.store(edges, _EAST_END, (end_middle + end_reach) * -1.0)
    simd.store(edges, _EAST_SIDE, (side_middle + side_reach) * -1.0)
    simd.store(edges, _WEST, column + _ROUNDER)
    simd.store(edges, _EAST, floats(_ROUNDER) - column)


@inline
def row_bits(rects: RectBatch, pitch_m: float, column: int, row: int) -> Lanes:
    """For eight rows from `row`, which of the 32 columns from `column` lie in any of the rectangles."""
    if rects.edges_pitch_m != pitch_m:
        _set_edges(rects, pitch_m)
    edges, rows, bits = rects.edges, simd.iota() + row, words(0)
    page_west, page_east = floats(_ROUNDER + column), floats(_ROUNDER - column - 31)
    for rect in range(rects.first, rects.last):
        at = rect & LANES - 1
        north = rows - edges[_ROW + at]
        ends, sides = north * edges[_END_SLOPE + at], north * edges[_SIDE_SLOPE + at]
        west = maximum(ends + edges[_WEST_END + at], sides + edges[_WEST_SIDE + at]) + edges[_WEST + at]
        east = maximum(floats(edges[_EAST_END + at]) - ends, floats(edges[_EAST_SIDE + at]) - sides)
        east = east + edges[_EAST + at]
        # Both floats hold whole numbers in their low bits, so their bit patterns subtract as integers.
        skip_west = words(bitcast_i32(maximum(west, page_west)) - bitcast_i32(page_west))
        skip_east = words(bitcast_i32(maximum(east, page_east)) - bitcast_i32(page_east))
        bits = bits | (words(_ALL) << skip_west) & (words(_ALL) >> skip_east)
    return bits


@inline
def _columns(rects: RectBatch, pitch_m: float) -> tuple[int, int]:
    """The first and the last column that the rectangles may hold."""
    west, east = rects.column - rects.box[0], rects.column + rects.box[1]
    if pitch_m == CELL_M:
        return west, east
    # They end before the centres of the next cells out. Fixed point is quicker here than float.
    return (west * _SAMPLES_PER_CELL + _WEST_SHIFT) >> 32, (east * _SAMPLES_PER_CELL + _EAST_SHIFT) >> 32


@inline
def mask_inside(rects: RectBatch, column: int, row: int, first: int, samples: Lanes) -> Lanes:
    """Those of the `samples` of a block that lie in the rectangles. Most blocks have none near them."""
    west, east = _columns(rects, SAMPLE_X_M)
    # Shifting all ones in from each side leaves the columns from west to east.
    columns = _ALL << max(west - column * PAGE, 0) & _ALL >> max(column * PAGE + 31 - east, 0)
    samples = samples & words(columns)
    if simd.any_bit(samples):
        return samples & row_bits(rects, SAMPLE_X_M, column * PAGE, row * PAGE + first)
    return samples


@inline
def for_each_block(
    visit: Callable[..., int], pool: Pool, rects: RectBatch, pitch_m: float, shift: int, context: Any
) -> int:
    """Sum `visit(pool, rects, context, page_column, page_row, first_row)` over the blocks in reach.

    Pages have 2**shift rows and columns, and a block is eight rows of one. Blocks may overlap;
    within a column of pages they go from south to north.
    """
    drain(pool.scratch[0].prefetch)
    west, east = _columns(rects, pitch_m)
    south, north = rects.row - rects.box[2], rects.row + rects.box[3]
    column, row, total = west >> shift, south, 0
    while column <= east >> shift:
        first = min(row & (1 << shift) - 1, (1 << shift) - LANES)
        total += visit(pool, rects, context, column, row >> shift, first)
        row = (row >> shift << shift) + first + LANES
        if row > north:
            column, row = column + 1, south
    return total
