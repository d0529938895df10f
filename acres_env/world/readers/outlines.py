"""A field's area from loose rings, as guidance programs and hand-drawn paths give it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import geopandas
import numpy as np
import shapely
from numpy.typing import ArrayLike

from acres_env.io import limits
from acres_env.world.geometry import Area, repaired

Tables = Iterator[tuple[str, geopandas.GeoDataFrame]]  # A file's layers, by name.

ROLE = "role"  # The key in a table's `attrs` that marks it as surroundings of the table before it.
_INSIDE = 0.9  # The share of a ring that lies in another, from which it is inside that one.
_LARGEST_HOLE = 0.5  # A ring that takes more of the field is another version of its outline, or a headland.


def ring_area(lonlat: ArrayLike) -> Area:
    """What a ring encloses, whether or not it repeats its first point; empty if it has under three."""
    points = np.asarray(lonlat, dtype=float).reshape(-1, 2)
    if not np.isfinite(points).all():
        raise ValueError("some of its coordinates are not finite numbers")
    if len(points) < 3:
        return shapely.Polygon()
    return repaired(shapely.Polygon(np.column_stack([np.unwrap(points[:, 0], period=360), points[:, 1]])))


def enclosed(rings: Sequence[Area], holes: Sequence[Area] = ()) -> Area:
    """The ground of `rings` less `holes`. A small ring inside a larger one is a hole too."""
    limits.require_within(len(rings) + len(holes), limits.MAX_RINGS, "rings of one field")
    marked = [*((ring, False) for ring in rings), *((hole, True) for hole in holes)]
    # Largest first, so that an island in a hole survives.
    marked.sort(key=lambda entry: -entry[0].area)
    area: Area = shapely.Polygon()
    outer: list[Area] = []
    for ring, is_hole in marked:
        if is_hole or (
            ring.area < _LARGEST_HOLE * area.area
            and area.intersection(ring).area > _INSIDE * ring.area
            and any(ring.area < _LARGEST_HOLE * each.area and each.intersects(ring) for each in outer)
        ):
            area = repaired(area.difference(ring))
        else:
            # A hole may be larger than a part of the field that it cuts into.
            cutting = [hole for hole in holes if hole.area > ring.area and not hole.covers(ring)]
            part = repaired(ring.difference(shapely.union_all(cutting))) if cutting else ring
            area = part if area.is_empty else repaired(area.union(part))
            outer.append(ring)
    return area


def on_edge(holes: Iterable[Area], area: Area) -> list[Area]:
    """Those of `holes` that left no hole in `area`, as they lie on or beyond its edge."""
    rings = shapely.get_exterior_ring(shapely.get_parts(area))
    filled = shapely.union_all(shapely.polygons(rings))
    return [hole for hole in holes if not hole.is_empty and not filled.covers(hole)]


def lonlat_table(shapes: Sequence[Any], role: str | None = None, **columns: Any) -> geopandas.GeoDataFrame:
    table = geopandas.GeoDataFrame(columns, geometry=list(shapes), crs="EPSG:4326")
    table.attrs[ROLE] = role
    return table
