"""Random outlines for generated farms: parcels, their awkward edges and their holes."""

import math

import numpy as np
import shapely
from shapely import LineString, Point, Polygon, affinity
from shapely.geometry.base import BaseGeometry

from acres_env.typing import Array
from acres_env.world.geometry import largest

Random = np.random.Generator
_FAR_M = 2500.0


def placed(points: Array, centre: Point, angle: float) -> Array:
    """`points` turned by `angle` about the origin, then moved to `centre`."""
    cos, sin = math.cos(angle), math.sin(angle)
    return np.asarray(points @ [[cos, sin], [-sin, cos]] + (centre.x, centre.y))


def rectangle(centre: Point, length_m: float, width_m: float, angle: float) -> Polygon:
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (length_m / 2, width_m / 2)
    return Polygon(placed(corners, centre, angle))


def blob(rng: Random, centre: Point, radius_m: float) -> Polygon:
    turn = np.linspace(0, 2 * math.pi, 20, endpoint=False)
    waves = sum(rng.uniform(0, 0.45 / k) * np.sin(k * turn + rng.uniform(0, 7)) for k in (2, 3, 4))
    ring = np.column_stack([np.cos(turn), np.sin(turn)]) * (radius_m * (1 + np.asarray(waves)))[:, None]
    return Polygon(placed(ring, centre, 0.0))


def long_axis(polygon: Polygon) -> tuple[float, float, float]:
    """The direction, length and width of the smallest rectangle round `polygon`."""
    sides = np.diff(shapely.get_coordinates(polygon.minimum_rotated_rectangle)[:3], axis=0)
    short, long = sorted(sides, key=lambda side: math.hypot(*side))
    return math.atan2(long[1], long[0]), math.hypot(*long), math.hypot(*short)


def point_in(rng: Random, region: BaseGeometry) -> Point:
    low, high = np.reshape(region.bounds, (2, 2))
    points = rng.uniform(low, high, (200, 2))
    held = points[shapely.contains_xy(region, points)]
    return Point(held[0]) if len(held) else region.representative_point()


def course(rng: Random, kind: str, reach_m: float) -> Array:
    """A long line near the x axis: "straight", "curved", "bent" or "stepped" within `reach_m`."""
    if kind == "curved":
        x = np.linspace(-reach_m, reach_m, 49)
        wave_m = reach_m * rng.uniform(0.5, 1.3)
        y = wave_m * rng.uniform(0.04, 0.1) * np.sin(2 * math.pi * x / wave_m + rng.uniform(0, 7))
        return np.column_stack([[-_FAR_M, *x, _FAR_M], [y[0], *y, y[-1]]])
    at, side = rng.uniform(-0.15, 0.15) * reach_m, rng.choice([-1, 1])
    if kind == "bent":
        return np.array([(-_FAR_M, 0), (at, 0), (_FAR_M, side * _FAR_M * rng.uniform(0.2, 0.6))])
    if kind == "stepped":
        step = side * rng.uniform(20, 55)
        return np.array([(-_FAR_M, 0), (at, 0), (at, step), (_FAR_M, step)])
    return np.array([(-_FAR_M, 0.0), (_FAR_M, 0.0)])


def halve(polygon: Polygon, line: Array, angle: float, share: float) -> tuple[Polygon, Polygon, LineString]:
    """Slide `line`, turned by `angle`, until `share` of `polygon` lies on its right; cut there."""
    right = np.vstack([line, [(_FAR_M, -2 * _FAR_M), (-_FAR_M, -2 * _FAR_M)]])
    low, high = -1200.0, 1200.0
    for _ in range(13):
        shift = (low + high) / 2
        side = Polygon(placed(right + np.array([0, shift]), polygon.centroid, angle))
        low, high = (shift, high) if (polygon & side).area < share * polygon.area else (low, shift)
    cut = LineString(side.exterior.coords[: len(line)])
    return largest(polygon & side), largest(polygon - side), cut


def roughened(rng: Random, parcel: Polygon) -> Polygon:
    """`parcel` less a plot, a bay, a corner or a ditch, or with round corners, or as it is."""
    angle, _, width_m = long_axis(parcel)
    corners = shapely.get_coordinates(parcel.simplify(8))
    corner = Point(corners[rng.integers(len(corners) - 1)])
    along = parcel.exterior.interpolate(rng.random(), normalized=True)
    size_m = min(width_m, 150.0)
    kinds = ["plot", "notch", "bay", "slant", "ditch", "none"]
    match rng.choice(kinds, p=[0.22, 0.15, 0.15, 0.15, 0.08, 0.25]):
        case "plot":
            bite = rectangle(corner, size_m * rng.uniform(0.6, 1.8), size_m * rng.uniform(0.5, 1.2), angle)
        case "notch":
            bite = rectangle(along, size_m * rng.uniform(0.2, 0.8), size_m * rng.uniform(0.3, 0.9), angle)
        case "bay":
            bite = blob(rng, along, size_m * rng.uniform(0.2, 0.45))
        case "slant":
            bite = rectangle(
                corner, 6 * size_m, size_m * rng.uniform(0.8, 1.6), angle + rng.uniform(-0.7, 0.7)
            )
        case "ditch":
            towards = math.atan2(parcel.centroid.y - along.y, parcel.centroid.x - along.x)
            square = angle + round((towards - angle) / (math.pi / 2)) * math.pi / 2
            bite = rectangle(along, size_m * rng.uniform(0.8, 1.4), rng.uniform(2, 5), square)
        case _:
            bite = Polygon()
    shaped = largest(parcel - bite)
    if rng.random() < 0.15:
        radius_m = min(rng.uniform(6, 25), width_m / 5)
        shaped = largest((shaped.buffer(-radius_m).buffer(radius_m, quad_segs=5) & shaped).simplify(0.05))
    return shaped if shaped.area > 0.55 * parcel.area and not shaped.interiors else parcel


def holes_for(rng: Random, field: Polygon) -> list[Polygon]:
    """One to three pylons, poles, trees, ponds or ditches, with room to drive round each."""
    angle, length_m, width_m = long_axis(field)
    room: BaseGeometry = field.buffer(-12)
    holes: list[Polygon] = []
    for _ in range(rng.choice([1, 2, 3], p=[0.6, 0.25, 0.15])):
        if room.is_empty:
            break
        centre, side_m = point_in(rng, room), rng.uniform(4, 10)
        choices = [
            rectangle(centre, side_m, side_m, rng.uniform(0, 2)),
            rectangle(centre, 1.0, 1.0, angle),
            centre.buffer(rng.uniform(1.5, 5), quad_segs=3),
            blob(rng, centre, rng.uniform(6, max(7, width_m / 7))),
            rectangle(centre, length_m * rng.uniform(0.2, 0.5), rng.uniform(1.5, 4), angle),
        ]
        hole = largest(choices[rng.choice(5, p=[0.2, 0.1, 0.2, 0.25, 0.25])] & room)
        if hole.area > 0.5:
            holes.append(hole)
            room -= hole.buffer(14)
    return holes


def snapped(polygon: Polygon, east_m: float, north_m: float) -> Polygon:
    """`polygon` moved, with every coordinate a whole number of centimetres."""
    moved = shapely.set_precision(affinity.translate(polygon, east_m, north_m), 0.01)
    return largest(shapely.transform(moved, lambda points: points.round(2)))
