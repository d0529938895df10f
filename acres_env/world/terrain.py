"""The height of the ground: at one point for kernels, and at many points for Python."""

from typing import Any

import numpy as np

from acres_env.compiled.jit import inline, kernel
from acres_env.typing import Array
from acres_env.world.arrays import WorldArrays
from acres_env.world.lattice import SURVEY_M


@inline
def interpolate_nodes(nodes: Array, column: float, row: float) -> float:
    """Interpolate on the two triangles of a cell, which meet on its south-west to north-east diagonal."""
    rows, columns = nodes.shape
    u = min(column, columns - 1.0) if column > 0.0 else 0.0  # A NaN must not become an index.
    v = min(row, rows - 1.0) if row > 0.0 else 0.0
    c, r = min(int(u), columns - 2), min(int(v), rows - 2)
    u, v = u - c, v - r
    east = int(u >= v)
    low, high = min(u, v), max(u, v)
    corner = nodes[r + 1 - east, c + east]
    height: float = (1.0 - high) * nodes[r, c] + (high - low) * corner + low * nodes[r + 1, c + 1]
    return height


@inline
def height_m(world: Any, x_m: float, y_m: float) -> float:
    """The terrain with its edits; beyond the nodes, the height of the nearest point on their rim."""
    per_m = 1.0 / world.terrain[0].step_m
    height = interpolate_nodes(world.heights_m, x_m * per_m, y_m * per_m)
    if world.edits_m.shape[0] > 0:
        height += interpolate_nodes(world.edits_m, x_m * (1.0 / SURVEY_M), y_m * (1.0 / SURVEY_M))
    return height


@kernel
def _fill(world: WorldArrays, x_m: Array, y_m: Array, heights_m: Array) -> None:
    for point in range(len(heights_m)):
        heights_m[point] = height_m(world, x_m[point], y_m[point])


def heights_at(world: WorldArrays, x_m: Array, y_m: Array) -> Array:
    """For coordinates of one shape."""
    heights_m = np.empty(x_m.size)
    _fill(world, x_m.flatten(), y_m.flatten(), heights_m)
    return heights_m.reshape(x_m.shape)
