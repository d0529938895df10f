"""Reading the points at which a user wants gates."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely import Point

from acres_env.checks import errors_from, require_extra
from acres_env.io.limits import MAX_FIELDS, require_within
from acres_env.world.geography import in_world_metres, is_georeferenced
from acres_env.world.geometry import simple_parts
from acres_env.world.layout import Layout

Gates = str | os.PathLike[str] | Sequence[tuple[float, float]]
_NEAR_M = 25.0  # The farthest that a point may lie from a boundary.


def gates_by_field(layout: Layout, gates: Gates | None, crs: str | None = None) -> dict[int, list[Point]]:
    """The points in world metres, by the index of the field whose outer boundary is nearest to each."""
    if gates is None:
        return {}
    if not isinstance(gates, str | os.PathLike):
        return _by_field(layout, _from_pairs(gates))
    require_extra("gis", "geopandas", "pyarrow", "pyogrio", "pyproj")
    on_earth = is_georeferenced(layout)
    shapes = _read(Path(gates), on_earth, crs)
    with errors_from(str(gates)):
        points = simple_parts(shapes)
        if kinds := {point.geom_type for point in points} - {"Point"}:
            raise ValueError(f"gates must be points, but it holds a {min(kinds)}")
        if not len(points) or shapely.is_missing(shapes).any() or shapely.is_empty(shapes).any():
            raise ValueError("it holds no points, or a feature without one")
        require_within(len(points), MAX_FIELDS, "gates")
        points = _from_pairs(shapely.get_coordinates(points))
        if on_earth:
            points = shapely.get_parts(in_world_metres(layout, shapely.MultiPoint(list(points))))
        return _by_field(layout, points)


def _from_pairs(pairs: Any) -> Any:
    try:
        xy = np.asarray(pairs, np.float64)
    except (TypeError, ValueError):
        xy = np.zeros(0)
    if xy.shape[1:] != (2,) or not (np.abs(xy) < 1e9).all():
        raise ValueError(f"gates must be a file or pairs of finite x and y, got {pairs!r:.60}")
    return shapely.points(xy)


def _read(path: Path, on_earth: bool, crs: str | None) -> Any:
    from acres_env.world.readers import formats, sources

    if on_earth:
        return np.concatenate([layer.shapes for layer in sources.Reader(crs, []).layers(path)])
    with errors_from(str(path)):  # A world that lies nowhere has only its own metres.
        if not path.is_file():
            raise ValueError("there is no such file")
        return np.array([shape for _, table in formats.read_tables(path) for shape in table.geometry], object)


def _by_field(layout: Layout, points: Any) -> dict[int, list[Point]]:
    fields = shapely.STRtree([field.polygon for field in layout.fields])
    found: dict[int, list[Point]] = {}
    for number, (point, index) in enumerate(zip(points, fields.nearest(points).tolist(), strict=True), 1):
        field = layout.fields[index]
        away_m = point.distance(shapely.get_exterior_ring(shapely.get_parts(field.polygon))).min()
        if away_m > _NEAR_M:
            raise ValueError(
                f"gate {number} lies {away_m:,.0f} m from the boundary of the nearest field, {field.name!r}; "
                f"it must be within {_NEAR_M:g} m"
            )
        found.setdefault(index, []).append(point)
    return found
