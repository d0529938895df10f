"""The places on a boundary where a gate could stand, and how well each would serve."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely import Point, Polygon
from shapely.geometry.base import BaseGeometry

from acres_env.typing import Array
from acres_env.world.enclosure.plots import ENTRY_M, HEDGE_M, LEAST_MARGIN_M, WAY_M
from acres_env.world.lattice import APRON_M, GATE_M, GROUND_M

_PAD_M = GROUND_M * 2**0.5  # An obstacle blocks every ground cell that it touches.
_STEP_M, _MOST_SITES = 4.0, 400
_STRAIGHT_M = 0.3  # The most that a straight boundary strays from the line of the gate.
_FAR_M = 500.0  # A road farther away than this draws no gate towards it.
# What a fault costs, in metres of distance from a road. All but the last outweigh any such distance.
IMPOSSIBLE, _NO_ENTRY, _UNREACHABLE, _OBSTACLE, _SHORT_RUN = 1e7, 1e6, 1e5, 4e4, 2e4
_CROOKED, _TAKES_CROP, _NO_TURN, _NO_QUEUE = 8e3, 2e3, 900.0, 40.0
OFF_FIELD = 5e4  # On the strip that joins two parts.
_WAY_PER_M = 100.0  # Of a way that has to be cleared.


class Sites(NamedTuple):
    """Places are complex numbers, x + iy."""

    middle: Array
    inward: Array  # Of length 1.
    stray_m: Array

    def pick(self, index: int) -> "Sites":
        return Sites(*(values[[index]] for values in self))

    def shapes(self, corners: Sequence[complex]) -> Array:
        """The coordinates of a shape at each site; x runs into the field and y to the left."""
        places = self.middle[:, None] + self.inward[:, None] * np.array(corners)
        return np.stack([places.real, places.imag], axis=-1)

    def boxes(self, from_m: float, to_m: float, width_m: float) -> Any:
        side = 0.5j * width_m
        return shapely.polygons(self.shapes([from_m - side, to_m - side, to_m + side, from_m + side]))

    def aprons(self, inside_m: float = 0.0) -> Any:
        return self.boxes(-APRON_M - _PAD_M, inside_m, GATE_M + 2 * _PAD_M)

    def approaches(self) -> Any:
        """The middle lines of the aprons."""
        return shapely.linestrings(self.shapes([0, -APRON_M]))


def sites_on(part: Polygon, given: Point | None) -> Sites:
    """Sites all round `part`, or only the one that is nearest to a given point."""
    rings = shapely.get_rings(shapely.orient_polygons(part))
    if given is None:
        ring = rings[0]
        count = int(np.clip(ring.length / _STEP_M, 8, _MOST_SITES))
        along_m = (np.arange(count) + 0.5) * ring.length / count
    else:
        ring = min(rings, key=given.distance)
        along_m = np.array([ring.project(given)])
    corners = shapely.get_coordinates(ring) @ np.array([1, 1j])
    corners_m = np.concatenate([[0], np.cumsum(np.abs(np.diff(corners)))])
    offsets_m = np.array([-0.7, -0.5, -0.25, 0, 0.25, 0.5, 0.7]) * min(GATE_M, ring.length / 4)
    places = np.interp((along_m[:, None] + offsets_m) % ring.length, corners_m, corners)
    inward = 1j * np.exp(1j * np.angle(places[:, 5] - places[:, 1]))
    stray_m = np.abs(((places - places[:, [3]]) / inward[:, None]).real).max(axis=1)
    return Sites(places[:, 3], inward, stray_m)


class Surroundings(NamedTuple):
    """What a gate's site is judged by."""

    land: Polygon
    reached: Sequence[BaseGeometry]  # The open ground and the ways.
    obstacles: shapely.STRtree
    roads: shapely.STRtree


def _meets(tree: shapely.STRtree, shapes: Any) -> Array:
    return np.isin(np.arange(len(shapes)), tree.query(shapes, "intersects")[0])


def is_reached(sites: Sites, reached: Sequence[BaseGeometry]) -> Array:
    lines = sites.approaches()
    return np.asarray(shapely.intersects(np.array(reached, dtype=object)[:, None], lines).any(axis=0))


def costs(
    sites: Sites, part: Polygon, around: Surroundings, others: Sequence[BaseGeometry], kept: Sequence[Polygon]
) -> Array:
    """The cost of each site, given the `others` plots and the entries of their gates, which are `kept`."""
    shapely.prepare(part)

    def cramped(depth_m: float, width_m: float) -> Array:
        runs = sites.boxes(2.0, depth_m, width_m)
        return np.asarray(~shapely.covers(part, runs) | _meets(around.obstacles, runs))

    aprons, room_m = sites.aprons(), LEAST_MARGIN_M + HEDGE_M + _PAD_M
    hedged = sites.boxes(-APRON_M - room_m, -room_m, GATE_M + 2 * room_m)
    neighbours = shapely.STRtree(others)
    (site, _), found_m = around.roads.query_nearest(aprons, _FAR_M, return_distance=True, all_matches=False)
    road_m = np.full(len(aprons), _FAR_M)
    road_m[site] = found_m
    unreached, way_m = ~is_reached(sites, around.reached), np.zeros(len(aprons))
    if unreached.all():
        way_m = np.nan_to_num(
            shapely.distance(shapely.GeometryCollection(around.reached), sites.approaches())
        )
    return np.asarray(
        IMPOSSIBLE * (~shapely.covers(around.land, aprons) | _meets(shapely.STRtree(kept), hedged))
        + _NO_ENTRY * (cramped(ENTRY_M, WAY_M) | shapely.intersects(part, hedged))
        + _NO_ENTRY * cramped(ENTRY_M, 1.0)  # A narrow strip is best entered at its end.
        + _UNREACHABLE * unreached
        + _WAY_PER_M * way_m
        + _OBSTACLE * _meets(around.obstacles, aprons)
        + _SHORT_RUN * cramped(25.0, WAY_M)
        + _CROOKED * (sites.stray_m > _STRAIGHT_M)
        + _TAKES_CROP * _meets(neighbours, hedged)
        + _NO_TURN * cramped(25.0, 3 * WAY_M)
        + _NO_QUEUE * _meets(neighbours, sites.boxes(-2 * APRON_M, -APRON_M, GATE_M))
        + road_m
    )
