"""Outlines that were not saved as polygons: closed paths, and lists of corners."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas
import pyproj
import shapely
from numpy.typing import NDArray

from acres_env.checks import errors_from
from acres_env.io import limits
from acres_env.world.geometry import Area, polygon_parts, repaired, simple_parts
from acres_env.world.importing import columns
from acres_env.world.readers.outlines import enclosed, ring_area
from acres_env.world.readers.point_lists import POINT_LIST
from acres_env.world.readers.sources import Layer

_GAP_M = 10.0  # A path that was clicked or driven seldom ends just where it began.
_GAP_SHARE = 0.05  # Of its length.
_OVERLAP = 0.1  # The share of a path's area, or of a polygon's, from which the path lies on the polygon.
_LARGEST_LOOP = 0.02  # The share of the area that a receiver's noise may put in loops.
_WGS84 = pyproj.Geod(ellps="WGS84")


def with_outlines(layers: list[Layer], name_column: str | None, notes: list[str]) -> list[Layer]:
    """`layers`, with polygons in place of their lists of corners and their closed paths."""
    layers = [
        _from_corners(each, name_column) if each.table.attrs.get(POINT_LIST) else each for each in layers
    ]
    drawn = shapely.STRtree([part for layer in layers for part in polygon_parts(layer.shapes)])
    return [_from_paths(layer, drawn, notes) for layer in layers]


def _from_paths(layer: Layer, drawn: shapely.STRtree, notes: list[str]) -> Layer:
    rows = np.flatnonzero(shapely.get_dimensions(layer.shapes) == 1)
    closed = {row: area for row in rows if not (area := _enclosed_by(layer.shapes[row])).is_empty}
    # Beside polygons, loops may be headland passes, or belong to a layer of tracks or contours.
    areas = {row: area for row, area in closed.items() if not _lies_on(area, drawn)}
    is_other = len(drawn) and len(areas) < len(rows) and not polygon_parts(layer.shapes)
    if is_other or not areas:
        return layer
    shapes = layer.shapes.copy()
    for row, area in areas.items():
        shapes[row] = area
    notes.append("Closed paths were read as the outlines of fields.")
    return replace(layer, shapes=shapes)


def _enclosed_by(shape: shapely.Geometry) -> Area:
    """Empty unless every line of `shape` is closed."""
    paths = [shapely.get_coordinates(line) for line in simple_parts(shapely.line_merge(shape))]
    return enclosed([ring_area(path) for path in paths] if all(map(_is_closed, paths)) else [])


def _is_closed(lonlat: NDArray[np.float64]) -> bool:
    gap_m = _WGS84.line_length(*lonlat[[0, -1]].T)
    return bool(gap_m <= min(_GAP_M, _GAP_SHARE * _WGS84.line_length(*lonlat.T)))


def _lies_on(area: Area, drawn: shapely.STRtree) -> bool:
    near = (repaired(polygon) for polygon in drawn.geometries[drawn.query(area)])
    return any(area.intersection(each).area > _OVERLAP * min(area.area, each.area) for each in near)


def _from_corners(layer: Layer, name_column: str | None) -> Layer:
    """One feature for each field that the rows name; its other cells are those of its first row."""
    names = columns.corner_fields(layer, name_column)
    fields = pandas.Series(names).groupby(names, sort=False).indices
    limits.require_within(len(fields), limits.MAX_FEATURES, f"{layer.file}: features")
    lonlat, order = shapely.get_coordinates(layer.shapes), columns.corner_order(layer)
    shapes: NDArray[Any] = np.empty(len(fields), dtype=object)
    for index, (name, rows) in enumerate(fields.items()):
        numbers = order[rows]
        if len(np.unique(numbers)) == len(rows):  # Numbers that start again mark further rings.
            rows = np.asarray(rows)[np.argsort(numbers)]
        with errors_from(f"{layer.file}: the field {name!r}"):
            shapes[index] = enclosed([_corner_ring(ring) for ring in _rings(lonlat[rows])])
    table = layer.table.iloc[[rows[0] for rows in fields.values()]]
    return replace(layer, shapes=shapes, table=table, names=[str(name) for name in fields])


def _rings(lonlat: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    """Corners that come back to the first end a ring, and the next ones start another."""
    rings, start = [], 0
    points = lonlat.tolist()
    for row, point in enumerate(points):
        if row >= start + 3 and point == points[start] and point != points[row - 1] and len(points) - row > 3:
            rings.append(lonlat[start:row])
            start = row + 1
    return [*rings, lonlat[start:]]


def _corner_ring(lonlat: NDArray[np.float64]) -> Area:
    if len(lonlat) < 3:
        raise ValueError(f"it needs three corners or more, and has {len(lonlat)}")
    area = ring_area(lonlat)
    signed = shapely.Polygon(np.unwrap(lonlat, period=360, axis=0)).area  # Opposite loops cancel out.
    if abs(area.area - signed) > _LARGEST_LOOP * area.area:
        raise ValueError("its sides cross; list its corners in order round the field")
    return area
