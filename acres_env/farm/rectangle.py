"""The samples or cells in a turned rectangle, eight rows at a time."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from acres_env.compiled.jit import inline
from acres_env.compiled.lanes import LANES, Lanes, floor, maximum, minimum, ramp, words
from acres_env.world.lattice import CELL_M

_SLACK_M = 1e-6  # A point exactly on an edge is inside, whichever way float32 rounds.
_ALL = 0xFFFFFFFF


class Rectangle(NamedTuple):
    x_m: float  # Its centre.
    y_m: float
    along_x: float  # Unit vector along its length.
    along_y: float
    length_m: float
    width_m: float


@inline
def row_bits(area: Rectangle, pitch_m: float, column: int, row: int) -> Lanes:
    """For eight rows from `row`, which of 32 columns from `column` lie in the rectangle.

    Along a row, each pair of opposite sides bounds an interval; the bits are their overlap.
    """
    along_x = math.copysign(max(abs(area.along_x), 1e-12), area.along_x)
    along_y = math.copysign(max(abs(area.along_y), 1e-12), area.along_y)
    scale = (1 / pitch_m) / (along_x * along_y)
    per_x, per_y = along_y * scale, along_x * scale
    end_reach = (area.length_m / 2 + _SLACK_M) * abs(per_x)
    side_reach = (area.width_m / 2 + _SLACK_M) * abs(per_y)
    north_m = ramp() * CELL_M + ((row + 0.5) * CELL_M - area.y_m)
    ends, sides = north_m * (-along_y * per_x), north_m * (along_x * per_y)
    centre = area.x_m * (1 / pitch_m) - (column + 0.5)
    # Columns to leave out on the west and on the east.
    west = minimum(maximum(maximum(ends - end_reach, sides - side_reach) + centre, 0.0), 32.0)
    east = maximum(minimum(minimum(ends + end_reach, sides + side_reach) + (centre - 31), 0.0), -32.0)
    return (words(_ALL) << words(0) - words(floor(west * -1.0))) & (
        words(_ALL) >> words(0) - words(floor(east))
    )


@inline
def sweep(visit: Callable[..., int], area: Rectangle, pitch_m: float, shift: int, context: Any) -> int:
    """Sum `visit(context, page_column, page_row, first_row, bits)` over the blocks that a rectangle meets.

    Pages have 2**shift rows and columns, and a block is eight rows of one. Blocks may overlap;
    within a column of pages they go from south to north.
    """
    across_x, across_y = abs(area.along_x) / 2, abs(area.along_y) / 2
    reach_x = (across_x * area.length_m + across_y * area.width_m + 2 * _SLACK_M) * (1 / pitch_m)
    reach_y = (across_y * area.length_m + across_x * area.width_m + 2 * _SLACK_M) * (1 / CELL_M)
    centre_x, centre_y = area.x_m * (1 / pitch_m) - 0.5, area.y_m * (1 / CELL_M) - 0.5
    page_column, last_page_column = (
        math.ceil(centre_x - reach_x) >> shift,
        math.floor(centre_x + reach_x) >> shift,
    )
    south, north = math.ceil(centre_y - reach_y), math.floor(centre_y + reach_y)
    row, total = south, 0
    while page_column <= last_page_column:
        page_row = row >> shift
        first = min(row & (1 << shift) - 1, (1 << shift) - LANES)
        row = (page_row << shift) + first
        total += visit(
            context, page_column, page_row, first, row_bits(area, pitch_m, page_column << shift, row)
        )
        row += LANES
        if row > north:
            page_column, row = page_column + 1, south
    return total
