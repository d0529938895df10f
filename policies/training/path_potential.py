"""A potential for reward shaping: the length of the path to a scout's next point.

The task's own progress term is a straight line, so it charges for the first half of the way round
a field. This path follows the field's boundary wherever that is cheaper than going through the crop.
"""

import math
from typing import Annotated

import numpy as np
import shapely

from acres_env.compiled.jit import inline, kernel
from acres_env.compiled.records import F64, I64, Record
from acres_env.envs.simulation import Simulation
from acres_env.envs.tasks.waypoints import State
from acres_env.typing import Array, Table

CROP_FACTOR = 4.5  # A metre through crop counts as this many along the boundary.
_NODES = 128
_BAND_M = 1.5  # This near the boundary, a scout counts as on it.


class _Path(Record):
    targets: I64  # A bit for each point that it may lead to.
    from_nodes_m: Annotated[Array, (np.float64, _NODES + 1)]
    length_m: F64  # From the vehicle.


@inline
def _through_crop_m(points: State, unreached: int, x_m: float, y_m: float) -> float:
    nearest_m2 = math.inf
    for point in range(len(points.x_m)):
        if unreached >> point & 1:
            away_m2 = (points.x_m[point] - x_m) ** 2 + (points.y_m[point] - y_m) ** 2
            nearest_m2 = min(nearest_m2, away_m2)
    return CROP_FACTOR * math.sqrt(nearest_m2)


@inline
def _spread(points: State, ring: Array, paths_m: Array) -> None:
    """The path from each node of the closed `ring`: along it, and then straight in."""
    for node in range(_NODES):
        paths_m[node] = _through_crop_m(points, points.unreached, ring[node, 0], ring[node, 1])
    for direction in (1, _NODES - 1):
        for count in range(2 * _NODES):
            node, after = count * direction % _NODES, (count + 1) * direction % _NODES
            side_m = math.sqrt((ring[after, 0] - ring[node, 0]) ** 2 + (ring[after, 1] - ring[node, 1]) ** 2)
            paths_m[after] = min(paths_m[after], paths_m[node] + side_m)
    paths_m[_NODES] = paths_m[0]


@inline
def _path_m(points: State, unreached: int, ring: Array, paths_m: Array, x_m: float, y_m: float) -> float:
    best_m, nearest_m, inside = _through_crop_m(points, unreached, x_m, y_m), math.inf, False
    for node in range(_NODES):
        to_x, to_y = x_m - ring[node, 0], y_m - ring[node, 1]
        side_x, side_y = ring[node + 1, 0] - ring[node, 0], ring[node + 1, 1] - ring[node, 1]
        share = min(max((to_x * side_x + to_y * side_y) / (side_x**2 + side_y**2 + 1e-9), 0.0), 1.0)
        away_m = math.sqrt((to_x - share * side_x) ** 2 + (to_y - share * side_y) ** 2)
        onward_m = paths_m[node] + share * (paths_m[node + 1] - paths_m[node])
        best_m, nearest_m = min(best_m, CROP_FACTOR * away_m + onward_m), min(nearest_m, away_m)
        crosses = (to_y < 0) != (y_m < ring[node + 1, 1])
        inside ^= crosses and (to_x * side_y < to_y * side_x) == (side_y > 0)
    # The stretch to the boundary was counted as crop, which outside and in the band it is not.
    return best_m - (CROP_FACTOR - 1) * (min(nearest_m, _BAND_M) if inside else nearest_m)


@kernel
def _measure(episodes: Table, tasks: Table, vehicles: Table, rings: Array, paths: Table, renew: bool) -> None:
    """To the points as they were; with `renew`, only where the episode or its points have changed."""
    for index in range(len(episodes)):
        episode, vehicle, ring = episodes[index], vehicles[index], rings[episodes[index].field]
        points, path = tasks[index].waypoints, paths[index]
        if renew:
            if episode.steps and path.targets == points.unreached:
                continue
            path.targets = points.unreached
            _spread(points, ring, path.from_nodes_m)
        path.length_m = _path_m(points, path.targets, ring, path.from_nodes_m, vehicle.x_m, vehicle.y_m)


class PathPotential:
    """For one vehicle a farm: call `before` a step, and `shortened_m` after."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation, self._paths = simulation, _Path.table(simulation.slots)
        self._rings = np.zeros((len(simulation.world.fields) + 1, _NODES + 1, 2))
        for field in set(simulation.field_pool):
            outline = max(shapely.get_parts(simulation.world.field(field).polygon), key=shapely.area).exterior
            nodes = shapely.line_interpolate_point(outline, np.linspace(0, 1, _NODES + 1), normalized=True)
            self._rings[field] = shapely.get_coordinates(nodes)

    def _update(self, renew: bool) -> None:
        state = self._simulation.episodes, self._simulation.task_states, self._simulation.vehicles
        _measure(*state, self._rings, self._paths, renew)

    def before(self) -> None:
        self._update(renew=True)

    def shortened_m(self) -> Array:
        before_m = self._paths["length_m"].copy()
        self._update(renew=False)
        return np.asarray(before_m - self._paths["length_m"])
