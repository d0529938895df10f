"""The height of the ground, for kernels."""

from typing import Any

from acres_env.compiled.jit import inline
from acres_env.typing import Array
from acres_env.world.lattice import SURVEY_M


@inline
def between_nodes(nodes: Array, column: float, row: float) -> float:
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
    height = between_nodes(world.heights_m, x_m * per_m, y_m * per_m)
    if world.edits_m.shape[0] > 0:
        height += between_nodes(world.edits_m, x_m * (1.0 / SURVEY_M), y_m * (1.0 / SURVEY_M))
    return height
