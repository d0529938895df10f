"""Small worlds drawn by hand, and plain versions of the specification's geometric rules."""

from dataclasses import replace
from itertools import pairwise

from shapely import Polygon, box

from acres_env.world.layout import Field, Layout, Place, SoilUnit, Surface

PRIORITY = {
    "asphalt": 60,
    "concrete": 55,
    "gravel": 40,
    "dirt": 30,
    "grass_lane": 20,
    "grass": 10,
    "field": 0,
}


def layout_of(polygons, size_m=(100, 80), crops=None, **more):
    crops = crops or ["corn"] * len(polygons)
    fields = (
        Field(number, f"f{number}", polygon, crop, "train", polygon.area / 1e4)
        for number, (polygon, crop) in enumerate(zip(polygons, crops, strict=True), 1)
    )
    return Layout("drawn", size_m, (Place(box(0, 0, *size_m)),), tuple(fields), **more)


def small_farm():
    """Corn with a pond, soybean beside it, an empty field, a lane, a verge and a pole; clay in the east."""
    pond = box(20, 40, 26, 46)
    layout = layout_of(
        [box(5, 10, 55, 70) - pond, box(55, 10, 75, 70), box(80, 10, 95, 70)],
        crops=["corn", "soybean", "empty"],
        surfaces=(Surface("grass", box(0, 0, 100, 10)), Surface("dirt", box(0, 2, 100, 6))),
        obstacles=(pond, box(77.1, 30.1, 77.2, 30.2)),
        soil_units=(SoilUnit("clay", box(60, 0, 100, 80)),),
    )
    covers = ("soybean", "unassigned", "potato")
    fields = (replace(field, surveyed=cover) for field, cover in zip(layout.fields, covers, strict=True))
    return replace(layout, fields=tuple(fields))


def _in_ring(ring, x, y):
    points, inside = list(ring.coords), False
    for (x0, y0), (x1, y1) in pairwise(points):
        if (y0 > y) != (y1 > y) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0):
            inside = not inside
    return inside


def holds(polygon: Polygon, x, y):
    return _in_ring(polygon.exterior, x, y) and not any(_in_ring(hole, x, y) for hole in polygon.interiors)


def surface_class(surfaces, x, y):
    best, name = None, "field"
    for each in surfaces:
        priority = PRIORITY[each.surface] if each.priority is None else each.priority
        if holds(each.polygon, x, y) and (best is None or priority >= best):
            best, name = priority, each.surface
    return name
