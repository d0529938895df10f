"""Plots: the ground that each field's hedge runs round, and how it yields to neighbours and ways."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from acres_env.world.geometry import Area, as_area, polygon_parts, without

HEDGE_M = 1.0  # Its thickness.
MARGIN_M, LEAST_MARGIN_M = 1.95, 1.5  # From a field's boundary to its hedge, with room and without.
APART_M = 2 * LEAST_MARGIN_M + HEDGE_M  # The least distance between two plots.
WAY_M = 8.0  # The width that a combine's header needs, with room to steer.
ENTRY_M = 12.0  # How far a machine must be able to drive straight in from a gate.
_SLIVER_M = 2.0  # What a cut leaves is given up if it holds no disc of this radius.


def grown(shape: Any, distance_m: float) -> Any:
    return shapely.buffer(shape, distance_m, quad_segs=4)


def touching(tree: shapely.STRtree, shape: BaseGeometry) -> Any:
    return tree.geometries[np.sort(tree.query(shape, "intersects"))]


class Plots:
    """A plot is a field with its holes, and with the strips that join its parts. A list index is a field."""

    def __init__(self, fields: Sequence[Area]) -> None:
        tree = shapely.STRtree(fields)
        self.areas = [_filled(field, index, tree) for index, field in enumerate(fields)]
        self._hulls = shapely.STRtree(
            grown(shapely.convex_hull(fields), 2 * ENTRY_M)
        )  # No plot outgrows its own.

    def near(self, shape: BaseGeometry, distance_m: float, but: int = -1) -> list[int]:
        found = np.sort(self._hulls.query(shape, "dwithin", distance_m)).tolist()
        return [index for index in found if index != but and shape.dwithin(self.areas[index], distance_m)]

    def others(self, index: int, distance_m: float) -> list[Area]:
        return [self.areas[other] for other in self.near(self.areas[index], distance_m, index)]

    def separate(self) -> None:
        """Make room for a hedge between neighbours. They share the loss, unless it would ruin one."""
        halves = [self._away(index, APART_M / 2) for index in range(len(self.areas))]
        self.areas = [
            half if half.area > whole.area / 2 else whole
            for half, whole in zip(halves, self.areas, strict=True)
        ]
        for index in np.argsort(-shapely.area(self.areas), kind="stable").tolist():
            self.areas[index] = self._away(index, APART_M)

    def _away(self, index: int, distance_m: float) -> Area:
        return _trimmed(self.areas[index], grown(self.others(index, distance_m - 0.01), distance_m))

    def clear(self, ground: BaseGeometry, distance_m: float, but: int = -1) -> None:
        """Move the plots back, so that `ground` lies this far from them."""
        taken = grown(ground, distance_m)
        for index in self.near(ground, distance_m - 0.01, but):
            self.areas[index] = _trimmed(self.areas[index], [taken])

    def join_parts(self, hazards: shapely.STRtree) -> None:
        """Join the parts of each plot by the shortest strips that cross no hazard and no other plot."""
        for index, area in enumerate(self.areas):
            parts = polygon_parts(area)
            if len(parts) < 2:
                continue
            cores = [core or part for part, core in zip(parts, grown(parts, -WAY_M / 2), strict=True)]
            pairs = itertools.combinations(range(len(parts)), 2)
            group, strips = np.arange(len(parts)), []
            for one, other in sorted(pairs, key=lambda pair: parts[pair[0]].distance(parts[pair[1]])):
                if group[one] == group[other]:
                    continue
                strip = grown(shapely.shortest_line(cores[one], cores[other]), WAY_M / 2)
                new = strip - area
                if not (len(touching(hazards, new)) or self.near(new, APART_M, index)):
                    group[group == group[other]] = group[one]
                    strips.append(strip)
            self.areas[index] = as_area(polygon_parts(shapely.union_all([area, *strips])))

    def hedges(self, aprons: Sequence[tuple[int, Polygon]]) -> list[Polygon]:
        """The hedges, with a gap where a plot's own apron lies. Each stands as far out as it has room to."""
        margins = grown(np.array(self.areas, dtype=object), LEAST_MARGIN_M)
        tree, owners = shapely.STRtree([apron for _, apron in aprons]), np.array([i for i, _ in aprons])
        hedges = []
        for index, area in enumerate(self.areas):
            others = self.near(area, 2 * (MARGIN_M + HEDGE_M), index)
            near = np.sort(tree.query(area, "dwithin", MARGIN_M + HEDGE_M))
            taken = [*margins[others], *tree.geometries[near[owners[near] != index]]]
            margins[index] |= without(grown(area, MARGIN_M), grown(taken, HEDGE_M))
            hedge = grown(margins[index], HEDGE_M) - margins[index]
            hedges += polygon_parts(without(hedge, tree.geometries[near]))
        return hedges


def _filled(field: Area, index: int, fields: shapely.STRtree) -> Area:
    """`field` with its holes filled, but for those in which another field lies."""

    def has_guest(ring: Any) -> bool:
        return bool((fields.query(grown(Polygon(ring), -0.5), "intersects") != index).any())

    parts = [
        Polygon(part.exterior, [r for r in part.interiors if has_guest(r)]) for part in polygon_parts(field)
    ]
    return parts[0] if len(parts) == 1 else as_area(polygon_parts(shapely.union_all(parts)))


def _trimmed(area: Area, taken: Any) -> Area:
    if not len(taken):
        return area
    return as_area(part for part in polygon_parts(without(area, taken)) if grown(part, -_SLIVER_M))
