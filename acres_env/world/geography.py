"""Where a world lies on Earth: to and from longitude and latitude, and which fields two worlds share."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from acres_env.checks import require_extra
from acres_env.io.atomic import require_new_file, write_text
from acres_env.world.geometry import repaired, simple_parts
from acres_env.world.layout import Layout, Place
from acres_env.world.projection import inverse_project, origin_deg, projected

if TYPE_CHECKING:
    from acres_env.world.world import World

_SAME_FIELD = 0.25  # Shared area over the smaller area; a neighbour that is drawn loosely shares far less.
_MARK_DEG = 2e-6  # Marks keep outlines to about 0.2 m.
_DECIMALS = 8  # Of a degree: about a millimetre.
_EDGE_M = 0.01  # A point on the land's edge is still on it after rounding.
_NEAR_DEG = 5.0  # No land lies further from the origin of its projection.


def local_crs(lon_deg: float, lat_deg: float) -> str:
    """A projection in metres whose scale is true, and whose y is north, at this point."""
    return f"+proj=tmerc +lat_0={lat_deg:.6f} +lon_0={(lon_deg + 180) % 360 - 180:.6f} +ellps=WGS84"


def forward_projection(crs: str) -> Callable[[NDArray[Any]], NDArray[Any]]:
    """A function from shapes in longitude and latitude to shapes in a `local_crs`."""
    require_extra("gis", "pyproj")
    import pyproj

    origin_deg(crs)  # Other text could name grid files, which PROJ would open or fetch.
    transform = pyproj.Transformer.from_pipeline(crs).transform
    return lambda shapes: shapely.transform(shapes, lambda xy: np.column_stack(transform(*xy.T)))


def to_lonlat(world: "World", geometry: BaseGeometry) -> BaseGeometry:
    """Convert a geometry from world metres to WGS84 longitude and latitude.

    A line or polygon that crosses the antimeridian stays whole, so it runs a little past 180 degrees.

    Args:
        world: An imported world.
        geometry: Any Shapely geometry.

    Raises:
        ValueError: The world is not georeferenced, or a coordinate is not finite.
    """
    placed: BaseGeometry = _lonlat(world.layout, [geometry])[0]
    return placed


def from_lonlat(world: "World", geometry: BaseGeometry) -> BaseGeometry:
    """Convert a geometry from WGS84 longitude and latitude to world metres.

    Each point, line or polygon of the geometry goes whole to the piece of land that holds most of it.
    A line or polygon may run past the edge of that land.

    Args:
        world: An imported world.
        geometry: Any Shapely geometry.

    Raises:
        ValueError: The world is not georeferenced, or a part of the geometry is on none of its land.
    """
    return in_world_metres(world.layout, geometry)


def in_world_metres(layout: Layout, geometry: BaseGeometry) -> BaseGeometry:
    """`from_lonlat`, for a layout that is not yet a world."""
    shapes, lonlat = _with_coordinates(layout, [geometry])
    if (np.abs(lonlat) > (360, 90)).any():
        raise ValueError("the geometry's coordinates are not degrees of longitude and latitude")
    origins = np.array([origin_deg(str(place.crs)) for place in layout.places])
    xy = []
    for part in simple_parts(shapes):
        degrees = shapely.get_coordinates(part)
        near = np.flatnonzero(_arc_deg(origins, degrees[0]) < _NEAR_DEG)
        places = [layout.places[index] for index in near]
        tries = [(shapely.transform(part, partial(_in_place, place)), place.land) for place in places]
        on_land = [(shape, land) for shape, land in tries if land.dwithin(shape, _EDGE_M)]
        if not on_land:
            raise ValueError(
                f"the {part.geom_type} at longitude {degrees[0, 0]:.6f}, latitude {degrees[0, 1]:.6f} "
                f"is on no land of the world {layout.name!r}"
            )
        xy.append(shapely.get_coordinates(max(on_land, key=lambda pair: _depth_m(*pair))[0]))
    placed: BaseGeometry = shapely.set_coordinates(shapes, np.concatenate([lonlat[:0], *xy]))[0]
    return placed


def _in_place(place: Place, lonlat_deg: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(projected(str(place.crs), lonlat_deg) - place.offset_m)


def _arc_deg(origins_deg: NDArray[Any], point_deg: NDArray[Any]) -> NDArray[Any]:
    """Roughly how far each origin is from a point."""
    east, north = ((origins_deg - point_deg + 180) % 360 - 180).T
    return np.asarray(np.hypot(east * np.cos(np.radians(point_deg[1])), north))


def _depth_m(shape: BaseGeometry, land: BaseGeometry) -> float:
    """How far inside `land` a shape lies. Two pieces may share a verge, but a field is deepest in its own."""
    points = shapely.points(shapely.get_coordinates(shape))
    return float(np.mean(shapely.distance(land.boundary, points) * shapely.intersects(land, points)))


def _with_coordinates(
    layout: Layout, geometries: Sequence[BaseGeometry]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Flat copies of `geometries` and their coordinates, if they can be converted."""
    if not is_georeferenced(layout):
        raise ValueError(
            f"the world {layout.name!r} is generated or anonymous, and lies nowhere on Earth; "
            "only an imported world has longitudes and latitudes"
        )
    shapes = shapely.force_2d(np.array(geometries, dtype=object))
    xy = shapely.get_coordinates(shapes)
    if not np.isfinite(xy).all():
        raise ValueError("the geometry has coordinates that are not finite")
    return shapes, xy


def _lonlat(layout: Layout, geometries: Sequence[BaseGeometry]) -> NDArray[Any]:
    shapes, xy = _with_coordinates(layout, geometries)
    # The boxes of packed places never meet.
    boxes = shapely.STRtree(shapely.envelope([place.land for place in layout.places]))
    nearest = np.asarray(boxes.nearest(shapely.points(xy)))
    order = np.argsort(nearest, kind="stable")
    indices, starts = np.unique(nearest[order], return_index=True)
    for index, rows in zip(indices, np.split(order, starts[1:]), strict=False):
        place = layout.places[index]
        xy[rows] = inverse_project(str(place.crs), xy[rows] + place.offset_m)
    counts = shapely.get_num_coordinates(simple_parts(shapes))
    first_lon = np.repeat(xy[np.cumsum(counts) - counts, 0], counts)
    xy[:, 0] += 360 * np.round((first_lon - xy[:, 0]) / 360)
    return np.asarray(shapely.set_coordinates(shapes, xy))


def latitude_deg(layout: Layout) -> float:
    """The latitude of an imported layout's middle field, counted from south to north."""
    centres = _lonlat(layout, [field.polygon.centroid for field in layout.fields])
    return float(np.sort(shapely.get_y(centres))[len(centres) // 2])


def is_georeferenced(layout: Layout) -> bool:
    return all(place.crs is not None for place in layout.places)


def write_geojson(
    world: "World",
    features: Iterable[tuple[BaseGeometry, Mapping[str, Any]]],
    path: str | Path,
    overwrite: bool = False,
) -> None:
    """Write features as a GeoJSON file, in WGS84 longitude and latitude.

    Args:
        world: An imported world.
        features: Pairs of a geometry in world metres and its properties.
        path: The file to write.
        overwrite: Whether an existing file may be replaced.

    Raises:
        ValueError: The world is not georeferenced, or the file exists and may not be replaced.
    """
    require_new_file(Path(path), overwrite)
    pairs = list(features)
    shapes = _lonlat(world.layout, [geometry for geometry, _ in pairs])
    shapes = shapely.orient_polygons(shapely.transform(shapes, lambda xy: xy.round(_DECIMALS)))
    written = [
        {"type": "Feature", "properties": dict(properties), "geometry": shapely.geometry.mapping(shape)}
        for shape, (_, properties) in zip(shapes, pairs, strict=True)
    ]
    collection = {"type": "FeatureCollection", "features": written}
    write_text(Path(path), json.dumps(collection, allow_nan=False, default=lambda value: value.tolist()))


def field_marks(world: "World", field_ids: Iterable[int]) -> list[str]:
    """One string for each field, by which `shared_fields` knows it again in any world.

    A real field's mark is its outline on Earth as WKT, and a generated field's is a hash of its outline.

    Args:
        world: The world that holds the fields.
        field_ids: The fields to mark, such as those that a policy was trained on.
    """
    outlines = [world.field(field_id).polygon for field_id in field_ids]
    if not is_georeferenced(world.layout):
        return [_digest(outline) for outline in outlines]
    simple = shapely.simplify(_lonlat(world.layout, outlines), _MARK_DEG)
    return list(shapely.to_wkt(simple, rounding_precision=7).tolist())


def generated_marks(marks: Iterable[str]) -> list[str]:
    """Only the marks of generated fields, which tell of no place."""
    return [mark for mark in marks if mark.startswith("sha256:")]


def shared_fields(marks: Sequence[str], world: "World", field_ids: Iterable[int]) -> list[int]:
    """Find the fields that were marked earlier, even if they have since been redrawn, merged or divided.

    Args:
        marks: The result of `field_marks`, from this world or another.
        world: The world to look in.
        field_ids: The fields to check.

    Returns:
        Those of `field_ids` that match a mark.
    """
    ids = [int(field_id) for field_id in field_ids]
    outlines = [world.field(field_id).polygon for field_id in ids]
    digests = set(generated_marks(marks))
    if not is_georeferenced(world.layout):
        return [number for number, outline in zip(ids, outlines, strict=True) if _digest(outline) in digests]

    marked = shapely.from_wkt([mark for mark in marks if mark not in digests], on_invalid="ignore")
    if shapely.is_missing(marked).any():
        raise ValueError("the stored marks of the fields are damaged")
    marked = np.array([_eastwards(mark) for mark in marked], dtype=object)
    fields = np.array([_eastwards(field) for field in _lonlat(world.layout, outlines)], dtype=object)
    field, mark = shapely.STRtree(marked).query(fields, predicate="intersects")
    shared = shapely.area(shapely.intersection(fields[field], marked[mark]))
    same = shared >= _SAME_FIELD * np.minimum(shapely.area(fields[field]), shapely.area(marked[mark]))
    return [ids[index] for index in np.unique(field[same])]


def _eastwards(area: BaseGeometry) -> BaseGeometry:
    """`area` made valid, with longitudes that run from -30 to 330: their jump falls in the Atlantic."""
    return repaired(shapely.transform(area, lambda xy: xy + (xy[:, :1] < -30) * (360, 0)))


def _digest(outline: BaseGeometry) -> str:
    centimetres = np.rint(shapely.get_coordinates(shapely.normalize(outline)) * 100).astype("<i8")
    return f"sha256:{hashlib.sha256(centimetres.tobytes()).hexdigest()[:32]}"
