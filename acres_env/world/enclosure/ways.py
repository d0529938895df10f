"""The open ground between the hedges, and new ways from it to the fields that neighbours hem in."""

import heapq
import math
from collections.abc import Sequence

import numpy as np
import shapely
from shapely import LineString, Point, Polygon
from shapely.geometry.base import BaseGeometry

from acres_env.typing import Array
from acres_env.world.enclosure.plots import HEDGE_M, MARGIN_M, WAY_M, Plots, grown, touching
from acres_env.world.geometry import Area, largest, polygon_parts, without

_NODE_M = 8.0  # Between the points of the boundaries that a way may follow.
_HOPS_M = (20.0, 80.0, 320.0)  # The longer ones serve a field that lies inside another.
_OBSTACLE_COST = 100.0  # Times the length of a hop that meets one.
_SLACK_M = 0.25  # So that a way of just the right width counts as open.


def stretches_of(land: Area) -> list[Polygon]:
    """`land`, divided at the necks that no machine can pass."""
    cores = polygon_parts(land.buffer(-WAY_M / 2, join_style="mitre"))
    return [largest(core.buffer(WAY_M / 2, join_style="mitre") & land) for core in cores]


def open_ground(land: Polygon, plots: Plots, obstacles: shapely.STRtree) -> Polygon:
    """Where the middle of a combine can be, in the largest stretch of `land` outside the hedges."""
    fenced = shapely.simplify([plots.areas[index] for index in plots.near(land, 0)], 0.05)
    free = without(land, [*grown(fenced, MARGIN_M + HEDGE_M), *touching(obstacles, land)])
    ground = largest(grown(free, _SLACK_M - WAY_M / 2))
    shapely.prepare(ground)
    return ground


class Router:
    """Finds ways along the boundaries of plots, so that they take little crop and cut no field in two."""

    def __init__(
        self, ground: BaseGeometry, plots: Sequence[BaseGeometry], obstacles: shapely.STRtree
    ) -> None:
        outlines = shapely.segmentize(shapely.simplify(shapely.boundary(plots), 1.0), _NODE_M)
        self._xy = shapely.get_coordinates(outlines)
        self._nodes, self._obstacles = shapely.STRtree(np.asarray(shapely.points(self._xy))), obstacles
        self.reached: list[BaseGeometry] = [ground]

    def route(self, start: Point, spared: Polygon) -> BaseGeometry:
        """The middle of a way from `start` to the open ground or to an earlier way, clear of `spared`."""
        xy = np.vstack([self._xy, start.coords])
        path = xy[next(filter(None, (self._search(xy, hop_m, spared) for hop_m in _HOPS_M)), [-1])]
        last = Point(path[-1])
        end = shapely.shortest_line(last, min(self.reached, key=last.distance)).coords[1]
        way = LineString([*path, end]).simplify(1.5)
        shapely.prepare(way)
        self.reached.append(way)
        return way

    def _search(self, xy: Array, hop_m: float, spared: Polygon) -> list[int]:
        """Dijkstra's search from the last of `xy`. It finds hops as it goes, since it sees few nodes."""
        first = len(xy) - 1
        queue, costs, before = [(0.0, first)], {first: 0.0}, {first: -1}
        reached = np.array(self.reached, dtype=object)
        while queue:
            cost, node = heapq.heappop(queue)
            if cost > costs[node]:
                continue
            point = Point(xy[node])
            if shapely.dwithin(reached, point, hop_m / 2).any():
                path = [node]
                while before[path[-1]] >= 0:
                    path.append(before[path[-1]])
                return path[::-1]
            near = np.sort(self._nodes.query(point, "dwithin", hop_m))
            hops = shapely.linestrings(np.stack(np.broadcast_arrays(xy[node], xy[near]), axis=1))
            lengths = shapely.length(hops)
            lengths *= np.maximum(lengths / _NODE_M, 1)  # Long hops cut the corners off fields.
            lengths[self._obstacles.query(hops, "dwithin", WAY_M / 2)[0]] *= _OBSTACLE_COST
            lengths[shapely.dwithin(spared, hops, WAY_M / 2 + MARGIN_M)] *= _OBSTACLE_COST
            for other, total in zip(near.tolist(), (cost + lengths).tolist(), strict=True):
                if total < costs.get(other, math.inf):
                    costs[other], before[other] = total, node
                    heapq.heappush(queue, (total, other))
        return []
