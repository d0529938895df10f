"""One piece of land in its own metric projection: its fields, verge, ways and obstacles."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import Polygon

from acres_env.world.baking.patches import slot_runs
from acres_env.world.geography import forward_projection, local_crs
from acres_env.world.geometry import Area, as_area, polygon_parts, repaired, simple_parts, translated, without
from acres_env.world.importing import clustering
from acres_env.world.importing.parcels import ImportReport, Parcel
from acres_env.world.lattice import GROUND_M, PATCH_X_M, PATCH_Y_M
from acres_env.world.layout import Field, Layout, Place, Surface

VERGE_M = 26.0  # Leaves 25 m where a corner is rounded with straight lines.
WIDTHS_M = {"roads": 6.0, "lanes": 4.0, "obstacles": 1.0}  # Of those drawn as lines or points.
_WAY_SURFACES = {"roads": "asphalt", "lanes": "grass_lane"}
_SURE_PATCH_M = 2.5  # Any disc of this radius holds a patch with its margin.
_SMALLEST_VOID_M2 = 10_000.0  # A smaller gap that the verge encloses becomes verge too.


class Surroundings:
    """The roads, lanes or obstacles of an import, in longitude and latitude."""

    def __init__(self, role: str, shapes: NDArray[Any], widths_m: clustering.Floats) -> None:
        """`widths_m` is 0 for the shapes that have their role's usual width."""
        self.role = role
        parts, self._widths_m = _parts(shapes, widths_m)
        self._tree = shapely.STRtree(shapely.make_valid(parts, method="structure"))
        self.used = np.zeros(len(self._tree.geometries), dtype=bool)

    def within(self, box: clustering.Floats, crs: str) -> list[Polygon]:
        """Their polygons inside a box of degrees, in the metres of `crs`."""
        window = shapely.box(*box)
        rows = np.sort(self._tree.query(window, predicate="intersects"))
        self.used[rows] = True
        parts, widths_m = _parts(
            shapely.intersection(self._tree.geometries[rows], window), self._widths_m[rows]
        )
        drawn = [
            repaired(part)
            if isinstance(part, Polygon)
            else part.buffer((width_m or WIDTHS_M[self.role]) / 2, quad_segs=12 if width_m else 4)
            for part, width_m in zip(forward_projection(crs)(parts), widths_m, strict=True)
        ]
        return polygon_parts(drawn)


def _parts(shapes: NDArray[Any], widths_m: clustering.Floats) -> tuple[NDArray[Any], clustering.Floats]:
    """The simple parts of `shapes`, each with the width of its shape."""
    return simple_parts(shapes), np.repeat(widths_m, [len(simple_parts([shape])) for shape in shapes])


@dataclass(frozen=True)
class LandPiece:
    place: Place
    fields: dict[int, Area]  # By index of the parcel.
    surfaces: list[Surface]
    obstacles: list[Polygon]
    trimmed: list[int]  # The parcels that gave ground to a smaller one.

    def placed(self, offset_m: tuple[float, float]) -> "LandPiece":
        """This piece in world coordinates, which are its own less `offset_m`."""
        return LandPiece(
            Place(translated(self.place.land, offset_m), self.place.crs, offset_m),
            {index: repaired(translated(area, offset_m)) for index, area in self.fields.items()},
            [Surface(each.surface, translated(each.polygon, offset_m)) for each in self.surfaces],
            [translated(obstacle, offset_m) for obstacle in self.obstacles],
            self.trimmed,
        )


def lay_out_piece(
    parcels: dict[int, Parcel], surroundings: list[Surroundings], report: ImportReport
) -> LandPiece | None:
    """The land round a group of neighbouring parcels; None if none of them holds a patch."""
    outlines = np.array([parcel.area for parcel in parcels.values()])
    box = clustering.total_bounds(shapely.bounds(outlines))
    crs = local_crs(*(box[:2] + box[2:]) / 2)
    whole = {
        index: repaired(area) for index, area in zip(parcels, forward_projection(crs)(outlines), strict=True)
    }
    drawn = {extra.role: extra.within(clustering.padded(box, VERGE_M), crs) for extra in surroundings}
    passable = drawn.pop("passable holes", [])
    ways = [Surface(kind, way) for role, kind in _WAY_SURFACES.items() for way in drawn.get(role, [])]
    covers = shapely.STRtree([polygon for role in drawn.values() for polygon in role])

    def holding(areas: dict[int, Area], cause: str, covers: shapely.STRtree | None) -> dict[int, Area]:
        held = {index: area for index, area in areas.items() if _holds_patch(area, covers)}
        for index in areas.keys() - held.keys():
            report.skip(parcels[index].row, parcels[index].name, f"it holds no patch: {cause}")
        return held

    whole = holding(whole, f"it is too small or thin ({PATCH_X_M} m x {PATCH_Y_M:g} m and a margin)", None)
    fields = holding(trim_overlaps(whole), "smaller fields cover it", None)
    if len(covers):
        fields = holding(fields, "roads, lanes or obstacles cover it", covers)
    if not fields:
        return None

    holes = _holes([whole[index] for index in fields], fields)
    if passable:  # Widened, so that rounding leaves no sliver round them.
        holes = polygon_parts([without(hole, shapely.buffer(passable, GROUND_M / 4)) for hole in holes])
    obstacles = [*holes, *drawn.get("obstacles", [])]
    land = _land([*(_footprint(whole[index]) for index in fields), *covers.geometries])
    verge = [Surface("grass", grass) for grass in polygon_parts(without(land, list(fields.values())))]
    trimmed = [index for index in fields if whole[index].area - fields[index].area > PATCH_X_M * PATCH_Y_M]
    return LandPiece(Place(land, crs), fields, verge + ways, obstacles, trimmed)


def _holds_patch(area: Area, covers: shapely.STRtree | None) -> bool:
    soil = area if covers is None else without(area, covers.geometries[covers.query(area, "intersects")])
    if soil.is_empty:
        return False
    if soil.boundary.distance(soil.point_on_surface()) >= _SURE_PATCH_M:
        return True
    west, south, east, north = area.bounds
    corner = (math.floor(west / PATCH_X_M) * PATCH_X_M, math.floor(south / PATCH_Y_M) * PATCH_Y_M)
    alone = Field(1, "", translated(area, corner), "empty", "train", 0.0)
    layout = Layout("", (east - corner[0], north - corner[1]), (Place(translated(soil, corner)),), (alone,))
    return bool(slot_runs(layout).values.any())


def trim_overlaps(areas: dict[int, Area]) -> dict[int, Area]:
    """Where fields overlap the smaller keeps the ground, so that a plot inside a field survives."""
    order = sorted(areas, key=lambda index: areas[index].area)
    tree = shapely.STRtree([areas[index] for index in order])
    trimmed = {}
    for rank, index in enumerate(order):
        near = np.sort(tree.query(areas[index]))
        smaller = tree.geometries[near[near < rank]]
        overlapping = smaller[shapely.area(shapely.intersection(smaller, areas[index])) > GROUND_M**2]
        trimmed[index] = without(areas[index], overlapping)
    return {index: trimmed[index] for index in areas}


def _holes(areas: list[Area], fields: dict[int, Area]) -> list[Polygon]:
    """The holes of `areas`, less any field that lies in one and the verge round that field."""
    holes = np.array(
        [Polygon(ring) for part in polygon_parts(areas) for ring in part.interiors], dtype=object
    )
    cores = shapely.buffer(holes, -GROUND_M / 4)  # Empty for the slivers that a repair leaves.
    parts = np.array(polygon_parts(list(fields.values())))
    guests: dict[int, list[Polygon]] = {int(index): [] for index in np.flatnonzero(~shapely.is_empty(cores))}
    for part, hole in shapely.STRtree(cores).query(parts, predicate="intersects").T:
        guests[hole].append(parts[part])
    return polygon_parts([without(holes[index], _widened(within)) for index, within in guests.items()])


def _footprint(area: Area) -> shapely.Geometry:
    """The ground that a field needs: its holes too, and a way between its parts."""
    return Polygon(area.exterior) if isinstance(area, Polygon) else area.convex_hull


def _widened(shapes: Any) -> Any:
    return shapely.buffer(shapely.simplify(shapes, 0.2), VERGE_M, quad_segs=6)


def _land(shapes: list[shapely.Geometry]) -> Area:
    filled = [
        Polygon(part.exterior, [ring for ring in part.interiors if Polygon(ring).area > _SMALLEST_VOID_M2])
        for part in polygon_parts(shapely.union_all(_widened(shapes)))
    ]
    return repaired(as_area(filled))  # A filled gap may have held an island.
