"""Pits and spoil. Soil is firm below the old surface and loose above it, so heights give masses."""

import math
from typing import TYPE_CHECKING

import numpy as np

from acres_env.checks import number_within
from acres_env.farm.layers import HEIGHTS, HIGHEST_M, LAYERS
from acres_env.farm.limits import checked_area, checked_point
from acres_env.farm.memory.records import PAGE_WORDS
from acres_env.farm.queries.lookup import read_pages
from acres_env.farm.queries.window import Window
from acres_env.farm.queries.worked_surface import soil_at
from acres_env.fieldwork.tillage import REPOSE_RAD, spoil_cone_radius_m, spoil_volume_m3
from acres_env.typing import Array
from acres_env.world.lattice import CELL_M, CELL_M2
from acres_env.world.lookup import ground_at

if TYPE_CHECKING:
    from acres_env.farm.state import FarmState

WIDEST_PIT_M, DEEPEST_CUT_M, HEAVIEST_KG = 50.0, 5.0, 1e8
_SIDE = LAYERS[HEIGHTS].side
_PAGE_M = _SIDE * CELL_M


class _Excavation:
    """The heights of whole pages round a point, with the soil that lies at that point."""

    def __init__(self, farm: "FarmState", x_m: float, y_m: float, radius_m: float) -> None:
        west, south = (math.floor((middle - radius_m) / _PAGE_M) * _PAGE_M for middle in (x_m, y_m))
        east, north = (math.ceil((middle + radius_m) / _PAGE_M) * _PAGE_M for middle in (x_m, y_m))
        window = Window(farm, west, south, east, north)
        self.farm, self.cells, self.height_m = farm, window.cells, window.height_m.astype(np.float64)
        self.east_m, self.north_m = self.cells.x_m - x_m, self.cells.y_m[:, np.newaxis] - y_m
        soil, state = soil_at(farm, np.array([x_m]), np.array([y_m]))
        self.loose_kg_m3 = 1 / float(spoil_volume_m3(1.0, soil[0], state["theta"][0]))
        self.firm_kg_m3 = self.loose_kg_m3 * float(soil[0].firm_mg_m3 / soil[0].loose_mg_m3)

    def added_kg(self, height_m: Array) -> float:
        """The soil that it takes to bring the site to these heights."""
        firm_m = (np.minimum(height_m, 0) - np.minimum(self.height_m, 0)).sum()
        loose_m = (np.maximum(height_m, 0) - np.maximum(self.height_m, 0)).sum()
        return float(firm_m * self.firm_kg_m3 + loose_m * self.loose_kg_m3) * CELL_M2

    def heap(self, apex_m: float) -> Array:
        cone_m = apex_m - np.sqrt(self.east_m**2 + self.north_m**2) * math.tan(REPOSE_RAD)
        return np.asarray(np.maximum(self.height_m, cone_m))

    def heap_of(self, kg: float) -> Array:
        """By bisection, the highest heap that takes no more than `kg`."""
        low_m, high_m = -HIGHEST_M, 2 * HIGHEST_M
        for _ in range(36):
            apex_m = (low_m + high_m) / 2
            low_m, high_m = (apex_m, high_m) if self.added_kg(self.heap(apex_m)) <= kg else (low_m, apex_m)
        return self.heap(low_m)

    def write(self, height_m: Array) -> None:
        columns, rows = np.broadcast_arrays(*self.cells.pages(_SIDE))
        tiles = height_m.astype(np.float32).reshape(len(rows), _SIDE, -1, _SIDE).swapaxes(1, 2)
        words = tiles.reshape(*rows.shape, PAGE_WORDS).view(np.uint32)
        changed = (words != read_pages(self.farm, HEIGHTS, columns, rows)).any(axis=2)
        places = np.column_stack([np.full(changed.sum(), HEIGHTS), rows[changed], columns[changed]])
        self.farm.pool.put(self.farm.index, places, words[changed])


def _require_bounded(height_m: Array) -> None:
    if np.abs(height_m).max() > HIGHEST_M:
        raise ValueError(f"a pit or a heap reaches at most {HIGHEST_M:g} m from the old surface")


def dig(
    farm: "FarmState", x: float, y: float, heading: float, width: float, length: float, depth: float
) -> float:
    width, length = (number_within(*side, 0, WIDEST_PIT_M) for side in (("width", width), ("length", length)))
    depth = number_within("depth", depth, 0, DEEPEST_CUT_M)
    x, y, along_x, along_y, _, _ = checked_area(x, y, heading, length, width)
    site = _Excavation(farm, x, y, math.hypot(width, length) / 2 + CELL_M)
    ahead_m = site.east_m * along_x + site.north_m * along_y
    left_m = site.north_m * along_x - site.east_m * along_y
    surfaces = ground_at(farm.world.arrays, *np.meshgrid(site.cells.x_m, site.cells.y_m))["surface"]
    dug = (np.abs(ahead_m) <= length / 2) & (np.abs(left_m) <= width / 2)
    dug &= farm.soils.templates["soil"][surfaces]
    height_m = (site.height_m - depth * dug).astype(np.float32).astype(np.float64)
    _require_bounded(height_m)
    farm.note("dig", x=x, y=y, heading=float(heading), width=width, length=length, depth=depth)
    site.write(height_m)
    return 0.0 - site.added_kg(height_m)


def spoil(farm: "FarmState", x: float, y: float, kg: float) -> float:
    x, y = checked_point(x, y)
    kg = number_within("kg", kg, 0, HEAVIEST_KG)
    radius_m = spoil_cone_radius_m(kg / _Excavation(farm, x, y, CELL_M).loose_kg_m3) + 2 * CELL_M
    while True:  # On an earlier heap or in a pit, the foot lies farther out.
        site = _Excavation(farm, x, y, radius_m)
        height_m = site.heap_of(kg)
        _require_bounded(height_m)
        raised = height_m > site.height_m
        if not (raised[[0, -1]].any() or raised[:, [0, -1]].any()):
            break
        radius_m *= 2
    farm.note("spoil", x=x, y=y, kg=kg)
    site.write(height_m)
    return float((height_m - site.height_m).sum()) * CELL_M2
