"""Headland rounds: where a field lends no room to turn outside it, and the core that they leave."""

import math
from typing import Any, NamedTuple

import numpy as np
import shapely

from acres_env.policies.planning.coverage.geometry import STEP_M, Geometry, solid_corners, turning_room_m
from acres_env.policies.planning.coverage.maps import MARGIN_M
from acres_env.typing import Array
from acres_env.world.geometry import polygon_parts
from acres_env.world.world import World

_CROP_INSET_M = 0.4  # No plant is nearer to the boundary.
_SMALL_M = 9.0  # Swaths swerve round an obstacle that is no larger, and do not turn at it.
_CELL_M = 0.45  # An obstacle's cells reach this far beyond its polygon.
_OPENING_ROUNDS = 2  # Of a cutter beside the body.
_HEMMED_SHARE = 0.3
_LEAST_ROUND = 1.8  # In turning circles. A shorter round is left to swaths.
_CROSSED_M = 24.0
_SMOOTHING_M = 0.15


class Round(NamedTuple):
    points: Array  # (n, 2): a closed line for the middle of the swath, with the core on its left.
    wanted: Array  # (n,): where it is needed.
    number: int  # 0 for the outermost.


class Outline(NamedTuple):
    crop: Any  # Without its small holes and narrow inlets.
    obstacles: Any  # The large ones near it, and the world's edge.
    cramped: Any  # The lines of its boundary where a machine has no room to turn outside.


def outline_of(world: World, field: int, own: Geometry) -> Outline:
    polygon, room_m = world.field(field).polygon, turning_room_m(own)
    near = polygon.buffer(room_m + 10, quad_segs=2).envelope

    def large(shapes: Any) -> list[Any]:
        return [
            shape
            for shape in shapes
            if 2 * shapely.minimum_bounding_radius(shape) > max(_SMALL_M, own.swath_m)
        ]

    def within(shapes: list[Any]) -> list[Any]:
        shapes_near: Any = np.array(shapes, object)[shapely.intersects(near, shapes)] if shapes else []
        return polygon_parts(shapely.intersection(near, shapes_near))

    beyond = near.difference(shapely.union_all(within([place.land for place in world.layout.places])))
    solid = large(polygon_parts(shapely.union_all(within(list(world.layout.obstacles)))))
    obstacles = shapely.union_all([*solid, beyond]).simplify(0.05)
    # Swaths cross a waterway or a wet spot with the tool lifted, unless it is an obstacle.
    crop: Any = polygon.simplify(_SMOOTHING_M).buffer(_CROSSED_M / 2, join_style="mitre")
    crop = crop.buffer(-_CROSSED_M / 2 - _CROP_INSET_M, join_style="mitre")
    crop = crop.difference(obstacles.buffer(_CELL_M, join_style="mitre"))
    if own.beside:  # The reactive planner opens a field by itself, unless much of it is hemmed in.
        outer = shapely.union_all(shapely.get_exterior_ring(polygon_parts(crop)))
        hemmed = outer.intersection(obstacles.buffer(4 * own.body_half_m))
        return Outline(
            crop, obstacles, hemmed if hemmed.length > _HEMMED_SHARE * outer.length else shapely.LineString()
        )
    crops = within([other.polygon for other in world.fields if other.id != field and other.crop != "empty"])
    blocked = shapely.union_all([obstacles, *crops]).buffer(room_m, quad_segs=3)
    return Outline(crop, obstacles, crop.boundary.intersection(blocked))


def plan_rounds(outline: Outline, own: Geometry, inset_m: float) -> list[Round]:
    """`inset_m` keeps the first farther from obstacles."""
    if outline.cramped.is_empty:
        return []
    count, aside_m = math.ceil((turning_room_m(own) + 0.5) / own.swath_m), abs(own.swath_left_m)
    count = _OPENING_ROUNDS if own.beside else count
    # A harvester runs outside its swath, on cut ground, and any other machine with its tool to the edge.
    side_m = (
        own.body_half_m + aside_m if own.beside else max(side for _, side in solid_corners(own)) - aside_m
    )
    keep_m = max(side_m, 0.0) + MARGIN_M + _CELL_M + inset_m
    radius_m = own.radius_m * 1.02 + aside_m * (not own.beside) - aside_m * own.beside
    first = outline.crop.buffer(-own.swath_m / 2, join_style="mitre", mitre_limit=1.5)
    first = first.difference(outline.obstacles.buffer(keep_m, quad_segs=2)).simplify(0.03)
    first = _round_inner_corners(first, own.radius_m * 1.02 + aside_m)
    needed = outline.cramped.buffer(count * own.swath_m + keep_m, quad_segs=3)
    shapely.prepare(needed)
    rounds = []
    for number in range(count):
        inside = first.buffer(-number * own.swath_m - radius_m, quad_segs=12).buffer(radius_m, quad_segs=16)
        for ring in shapely.get_rings(shapely.orient_polygons(polygon_parts(inside))) if inside.area else ():
            if ring.length > _LEAST_ROUND * math.tau * radius_m or not ring.is_ccw:
                points = _evenly_spaced(ring)
                rounds.append(Round(points, shapely.contains_xy(needed, *points.T), number))
    return rounds


def core_of(outline: Outline, rounds: list[Round], own: Geometry) -> Any:
    """What the rounds leave for swaths, less the slivers in their bends."""
    if own.beside or not rounds:
        return shapely.Polygon() if own.beside else outline.crop
    driven = []
    for lap in rounds:
        points, wanted = (np.concatenate([values, values[:2]]) for values in (lap.points, lap.wanted))
        for part in np.split(np.arange(len(points)), np.flatnonzero(np.diff(wanted)) + 1):
            driven += (
                [shapely.LineString(points[part]).simplify(0.03)] if len(part) > 1 and wanted[part[0]] else []
            )
    bands = shapely.buffer(driven, own.swath_m / 2 + 0.05, quad_segs=2, cap_style="flat")
    thin_m = min(0.3 * own.swath_m, 1.5)
    core = outline.crop.difference(shapely.union_all(bands)).buffer(-thin_m, join_style="mitre")
    parts = polygon_parts(core.buffer(thin_m, join_style="mitre", mitre_limit=2.0))
    return shapely.union_all([part for part in parts if part.area > own.swath_m * 3 * own.radius_m])


def _round_inner_corners(area: Any, radius_m: float) -> Any:
    """Take a disc out at each corner that juts into `area`, so that a machine can drive round it."""
    # The gaps that no disc of that radius outside the area can reach are the tips of such corners.
    outside = area.envelope.buffer(4 * radius_m).difference(area)
    tips = outside.difference(outside.buffer(-radius_m, quad_segs=8).buffer(radius_m + 0.1, quad_segs=8))
    discs = []
    for ring in shapely.get_rings(shapely.orient_polygons(polygon_parts(area))) if area.area else ():
        points = shapely.get_coordinates(ring)[:-1] @ (1, 1j)
        before, after = points - np.roll(points, 1), np.roll(points, -1) - points
        juts = (np.angle(after / before) < -0.05) & shapely.dwithin(
            tips, shapely.points(points.real, points.imag), 0.05
        )
        along = before / abs(before) + after / abs(after)
        centres = (points - 1j * radius_m * along / (abs(along) + 1e-9))[juts]
        discs += list(shapely.buffer(shapely.points(centres.real, centres.imag), radius_m, quad_segs=16))
    return area.difference(shapely.union_all(discs))


def _evenly_spaced(ring: Any) -> Array:
    corners = shapely.get_coordinates(ring)
    along_m = np.append(0, np.cumsum(np.hypot(*np.diff(corners, axis=0).T)))
    places_m = np.linspace(0, along_m[-1], round(along_m[-1] / STEP_M), endpoint=False)
    return np.column_stack([np.interp(places_m, along_m, axis) for axis in corners.T])
