"""How steep a layout's ground is. Steep ground makes every step of the simulation slower."""

import math
from collections.abc import Sequence

import numpy as np
from shapely.geometry.base import BaseGeometry

from acres_env.typing import Array
from acres_env.world.baking.rasterise import RasterGrid, all_touched, expand_ranges
from acres_env.world.lattice import SURVEY_M
from acres_env.world.layout import Layout

_VEHICLE_REACH_M = 8.0  # No two points of a vehicle and its cutter are further apart.
STEEP_SLOPE = 1 / _VEHICLE_REACH_M


def is_steep(layout: Layout, heights_m: Array, edits_m: Array) -> bool:
    """Whether two points under one vehicle may differ by more than 1 m in height."""
    rise_m = min(steepest_slope(layout, heights_m) * _VEHICLE_REACH_M, float(np.ptp(heights_m)))
    if edits_m.size:
        rise_m += min(_slope(edits_m, SURVEY_M) * _VEHICLE_REACH_M, float(np.ptp(edits_m)))
    return rise_m > 1


def steepest_slope(layout: Layout, heights_m: Array) -> float:
    """A bound on the slope of the terrain. The cliffs between imported pieces of land do not count."""
    if all(place.crs for place in layout.places):
        cells = RasterGrid(len(heights_m) - 1, heights_m.shape[1] - 1, *[layout.height_step_m] * 2)
        rows, columns = _touched([place.land for place in layout.places], cells)
        on_land = np.zeros(heights_m.shape, bool)
        for north, east in np.ndindex(2, 2):
            on_land[rows + north, columns + east] = True
        return _slope(heights_m, layout.height_step_m, on_land)
    return _slope(heights_m, layout.height_step_m)


def _slope(nodes: Array, step_m: float, counted: Array | None = None) -> float:
    nodes = nodes if counted is None else np.where(counted, nodes, np.nan)
    return math.hypot(*(np.nanmax(np.abs(np.diff(nodes, axis=axis)), initial=0) for axis in (0, 1))) / step_m


def touched_nodes(
    shapes: Sequence[BaseGeometry], shape: tuple[int, ...], step_m: float
) -> tuple[Array, Array]:
    """The rows and columns of the nodes that are within half a step of `shapes`."""
    return _touched(shapes, RasterGrid(shape[0], shape[1], step_m, step_m, -step_m / 2, -step_m / 2))


def _touched(shapes: Sequence[BaseGeometry], grid: RasterGrid) -> tuple[Array, Array]:
    spans = all_touched(shapes, grid)
    rows, columns = np.divmod(expand_ranges(spans.starts, spans.stops)[0], grid.columns)
    return rows, columns
