"""The samples or cells in a few turned rectangles, eight rows at a time.

Along a row, each pair of a rectangle's opposite sides bounds an interval, and its bits are the
overlap of the two. The arithmetic is float32, counted from the grid point nearest the rectangle's
own centre, so a rectangle covers the same bits wherever it lies and whatever it is stamped with.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from acres_env.compiled.jit import inline, kernel
from acres_env.compiled.prefetch import grant
from acres_env.compiled.simd import (
    LANES,
    Lanes,
    absolute,
    any_bit,
    floats,
    floor,
    least_of_each,
    load,
    maximum,
    ramp,
    raw,
    rounded_down,
    store,
    where,
    words,
)
from acres_env.farm.memory.records import FOOTPRINTS, Pool, Strokes
from acres_env.world.lattice import CELL_M, PAGE, SAMPLE_X_M

EDGE_VALUES = 9 * LANES
_ROW, _END_SLOPE, _SIDE_SLOPE, _WEST_END, _WEST_SIDE, _EAST_END, _EAST_SIDE, _WEST, _EAST = range(
    0, EDGE_VALUES, LANES
)
_SLACK_M = 1e-6  # A point exactly on an edge is inside, whichever way float32 rounds.
_BOX_SLACK = 0.01  # Of a cell.
_ALL = 0xFFFFFFFF
_SAMPLES_PER_CELL = round(CELL_M / SAMPLE_X_M * 2**32)
_WEST_SHIFT, _EAST_SHIFT = 2**31 - _SAMPLES_PER_CELL // 2 - 2**22, 3 * _SAMPLES_PER_CELL // 2 - 2**31 + 2**22
# Adding 1.5 * 2**23 rounds a float32 to a whole number, which then stands in its low bits.
_ROUNDER = 12582912.0


class Rectangle(NamedTuple):
    x_m: float  # Its centre.
    y_m: float
    along_x: float  # Unit vector along its length.
    along_y: float
    length_m: float
    width_m: float


@inline
def stroke_at(strokes: Strokes, at: int) -> Rectangle:
    along = strokes.along_x[at] * 1.0, strokes.along_y[at] * 1.0
    return Rectangle(
        strokes.x_m[at],
        strokes.y_m[at],
        along[0],
        along[1],
        strokes.length_m[at] * 1.0,
        strokes.width_m[at] * 1.0,
    )


@inline
def outline(strokes: Strokes, first: int, last: int) -> None:
    """Choose the rectangles from `first` up to `last` for the sweeps that follow."""
    strokes.first, strokes.last, strokes.edges_pitch_m = first, last, 0.0
    along_x, along_y = absolute(load(strokes.along_x, 0)), absolute(load(strokes.along_y, 0))
    length, width = load(strokes.length_m, 0) * (0.5 / CELL_M), load(strokes.width_m, 0) * (0.5 / CELL_M)
    unused = where((ramp() < floats(first)) | (ramp() > floats(last - 1)), -1e9, floats(_BOX_SLACK))
    reach_x, reach_y = (
        along_x * length + along_y * width + unused,
        along_y * length + along_x * width + unused,
    )
    # Counted from the first one's cell, so that float32 is exact enough anywhere in the world.
    column, row = math.floor(strokes.x_m[first] * (1 / CELL_M)), math.floor(strokes.y_m[first] * (1 / CELL_M))
    east = floats(load(strokes.x_m, 0) * (1 / CELL_M) - (column + 0.5))
    north = floats(load(strokes.y_m, 0) * (1 / CELL_M) - (row + 0.5))
    lowest = least_of_each(east - reach_x, (east + reach_x) * -1.0, north - reach_y, (north + reach_y) * -1.0)
    store(strokes.box, 0, floor(lowest * -1.0))
    strokes.column, strokes.row = column, row


@inline
def alone(pool: Pool, area: Rectangle) -> Strokes:
    strokes: Strokes = pool.strokes[FOOTPRINTS]
    strokes.x_m[0], strokes.y_m[0], strokes.along_x[0], strokes.along_y[0] = area[:4]
    strokes.length_m[0], strokes.width_m[0] = area.length_m, area.width_m
    outline(strokes, 0, 1)
    return strokes


@inline
def _off_axis(component: Lanes) -> Lanes:
    return where(absolute(component) < 1e-12, 1e-12, component)


@kernel
def _set_edges(pool: Pool, strokes: Strokes, pitch_m: float) -> None:
    strokes.edges_pitch_m = pitch_m
    columns, rows = load(strokes.x_m, 0) * (1 / pitch_m), load(strokes.y_m, 0) * (1 / CELL_M)
    column, row = floats(rounded_down(columns)), floats(rounded_down(rows))
    # From the centre of the grid point (column, row) to the rectangle's.
    east, north = floats(columns - rounded_down(columns)) - 0.5, floats(rows - rounded_down(rows)) - 0.5
    along_x, along_y = _off_axis(load(strokes.along_x, 0)), _off_axis(load(strokes.along_y, 0))
    half_length_m, half_width_m = (
        load(strokes.length_m, 0) * 0.5 + _SLACK_M,
        load(strokes.width_m, 0) * 0.5 + _SLACK_M,
    )
    per_x, per_y = floats(1 / pitch_m) / along_x, floats(1 / pitch_m) / along_y
    end_slope, side_slope = along_y * per_x * -CELL_M, along_x * per_y * CELL_M
    end_middle, side_middle = east - end_slope * north, east - side_slope * north
    # Half a column turns rounding to the nearest into rounding inward.
    end_reach, side_reach = half_length_m * absolute(per_x) - 0.5, half_width_m * absolute(per_y) - 0.5
    edges = pool.edges
    store(edges, _ROW, row)
    store(edges, _END_SLOPE, end_slope)
    store(edges, _SIDE_SLOPE, side_slope)
    store(edges, _WEST_END, end_middle - end_reach)
    store(edges, _WEST_SIDE, side_middle - side_reach)
    store(edges, _EAST_END, (end_middle + end_reach) * -1.0)
    store(edges, _EAST_SIDE, (side_middle + side_reach) * -1.0)
    store(edges, _WEST, column + _ROUNDER)
    store(edges, _EAST, floats(_ROUNDER) - column)


@inline
def row_bits(pool: Pool, strokes: Strokes, pitch_m: float, column: int, row: int) -> Lanes:
    """For eight rows from `row`, which of the 32 columns from `column` lie in any of the rectangles."""
    if strokes.edges_pitch_m != pitch_m:
        _set_edges(pool, strokes, pitch_m)
    edges, rows, bits = pool.edges, ramp() + row, words(0)
    page_west, page_east = floats(_ROUNDER + column), floats(_ROUNDER - column - 31)
    for stroke in range(strokes.first, strokes.last):
        at = stroke & LANES - 1
        north = rows - edges[_ROW + at]
        ends, sides = north * edges[_END_SLOPE + at], north * edges[_SIDE_SLOPE + at]
        west = maximum(ends + edges[_WEST_END + at], sides + edges[_WEST_SIDE + at]) + edges[_WEST + at]
        east = (
            maximum(floats(edges[_EAST_END + at]) - ends, floats(edges[_EAST_SIDE + at]) - sides)
            + edges[_EAST + at]
        )
        skip_west = words(raw(maximum(west, page_west)) - raw(page_west))
        skip_east = words(raw(maximum(east, page_east)) - raw(page_east))
        bits = bits | (words(_ALL) << skip_west) & (words(_ALL) >> skip_east)
    return bits


@inline
def _columns(strokes: Strokes, pitch_m: float) -> tuple[int, int]:
    """The first and the last column that the rectangles may hold."""
    west, east = strokes.column - strokes.box[0], strokes.column + strokes.box[1]
    if pitch_m == CELL_M:
        return west, east
    # They end before the centres of the next cells out. Fixed point is quicker here than float.
    return (west * _SAMPLES_PER_CELL + _WEST_SHIFT) >> 32, (east * _SAMPLES_PER_CELL + _EAST_SHIFT) >> 32


@inline
def among(pool: Pool, strokes: Strokes, column: int, row: int, first: int, samples: Lanes) -> Lanes:
    """Those of the `samples` of a block that lie in the rectangles. Most blocks have none near them."""
    west, east = _columns(strokes, SAMPLE_X_M)
    samples = samples & words(
        _ALL << max(west - column * PAGE, 0) & _ALL >> max(column * PAGE + 31 - east, 0)
    )
    if any_bit(samples):
        return samples & row_bits(pool, strokes, SAMPLE_X_M, column * PAGE, row * PAGE + first)
    return samples


@inline
def sweep(
    visit: Callable[..., int], pool: Pool, strokes: Strokes, pitch_m: float, shift: int, context: Any
) -> int:
    """Sum `visit(pool, strokes, context, page_column, page_row, first_row)` over the blocks in reach.

    Pages have 2**shift rows and columns, and a block is eight rows of one. Blocks may overlap;
    within a column of pages they go from south to north.
    """
    grant(pool.wishes[0])
    (west, east), south, north = (
        _columns(strokes, pitch_m),
        strokes.row - strokes.box[2],
        strokes.row + strokes.box[3],
    )
    column, row, total = west >> shift, south, 0
    while column <= east >> shift:
        first = min(row & (1 << shift) - 1, (1 << shift) - LANES)
        total += visit(pool, strokes, context, column, row >> shift, first)
        row = (row >> shift << shift) + first + LANES
        if row > north:
            column, row = column + 1, south
    return total
