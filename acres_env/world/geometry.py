"""Small operations on Shapely geometries."""

from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import MultiPolygon, Polygon

Area = Polygon | MultiPolygon
A = TypeVar("A", bound=Area)


def simple_parts(shapes: Any) -> NDArray[Any]:
    """The points, lines and polygons in one shape or many, however deeply they are collected."""
    parts = shapely.get_parts(np.array(shapes, dtype=object))
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts = shapely.get_parts(parts)
    return np.asarray(parts[~shapely.is_empty(parts)])


def polygon_parts(shapes: Any) -> list[Polygon]:
    if isinstance(shapes, Polygon):  # The common case, which needs no arrays.
        return [] if shapes.is_empty else [shapes]
    return [part for part in simple_parts(shapes) if isinstance(part, Polygon)]


def as_area(parts: Iterable[Polygon]) -> Area:
    listed = list(parts)
    return listed[0] if len(listed) == 1 else MultiPolygon(listed)


def repaired(shape: shapely.Geometry) -> Area:
    """The valid area that the polygons of `shape` enclose, which may be empty."""
    area = as_area(polygon_parts(shape))
    if area.is_valid:
        return area
    # "structure" keeps ground that two parts or loops both cover; the default would cut it out.
    return as_area(polygon_parts(shapely.make_valid(area, method="structure", keep_collapsed=False)))


def without(area: Area, others: Any) -> Area:
    """`area` less an array of other areas."""
    return as_area(polygon_parts(area.difference(shapely.union_all(others)))) if len(others) else area


def translated(area: A, origin_m: tuple[float, float]) -> A:
    """`area` in coordinates that count from `origin_m`."""
    return shapely.transform(area, lambda xy: xy - origin_m)


def largest(geometry: shapely.Geometry) -> Polygon:
    return max(polygon_parts(geometry), key=lambda part: part.area, default=Polygon())
