"""Cutting a concave area into cells, where swaths at different angles save turns."""

from typing import Any

import numpy as np
import shapely

from acres_env.typing import Array
from acres_env.world.geometry import polygon_parts

_CUT_M = 0.001
_MOST_CORNERS = 6  # That are tried: the deepest.
_SAVED_SHARE, _SAVED_SWATHS = 0.12, 1.5  # The least that a cut has to save.


def best_angle_rad(area: Any) -> tuple[float, float]:
    """The angle with the fewest swaths, and their width in all. Each ends twice on the boundary."""
    rings = shapely.get_rings(polygon_parts(area.simplify(1.0)))
    sides = np.concatenate([np.diff(shapely.get_coordinates(ring) @ (1, 1j)) for ring in rings])
    angles = np.append(np.angle(sides[np.argsort(-abs(sides))[:60]]), np.radians(np.arange(0, 180, 3)))
    widths_m = np.abs((sides * np.exp(-1j * angles[:, np.newaxis])).imag).sum(axis=1) / 2
    return float(angles[widths_m.argmin()]), float(widths_m.min())


def cells_of(area: Any, swath_m: float) -> list[Any]:
    """Cut along a side that ends in an inner corner, again and again while that pays."""
    width_m, best = best_angle_rad(area)[1], None
    least_m = width_m - max(_SAVED_SHARE * width_m, _SAVED_SWATHS * swath_m)
    for corner, direction in _cuts(area, swath_m):
        ray = _line(corner + 0.3 * direction, corner + area.length * direction)
        for chord in shapely.get_parts(ray.intersection(area))[:1]:
            far = (shapely.get_coordinates(chord) @ (1, 1j))[-1:].sum() or corner
            parts = polygon_parts(area.difference(_line(corner, far).buffer(_CUT_M, cap_style="square")))
            parts = [part for part in parts if part.area > 1]
            if len(parts) > 1 and (total_m := sum(best_angle_rad(part)[1] for part in parts)) < least_m:
                least_m, best = total_m, parts
    return [cell for part in best for cell in cells_of(part, swath_m)] if best else [area]


def _line(start: complex, end: complex) -> Any:
    return shapely.LineString([(start.real, start.imag), (end.real, end.imag)])


def _cuts(area: Any, swath_m: float) -> list[tuple[complex, complex]]:
    outline: Any = shapely.orient_polygons(shapely.Polygon(area.exterior).simplify(1.5))
    points: Array = shapely.get_coordinates(outline)[:-1] @ (1, 1j)
    before, after = points - np.roll(points, 1), np.roll(points, -1) - points
    depths_m = shapely.distance(outline.convex_hull.exterior, shapely.points(points.real, points.imag))
    inner = np.flatnonzero((np.angle(after / before) < 0) & (depths_m > swath_m / 2))
    deepest = inner[np.argsort(-depths_m[inner], kind="stable")[:_MOST_CORNERS]]
    return [(points[at], side / abs(side)) for at in deepest for side in (before[at], -after[at])]
