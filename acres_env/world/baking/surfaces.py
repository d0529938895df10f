"""The surface map: which of the seven classes lies at a point."""

import math
from collections.abc import Sequence

import numpy as np
import shapely

from acres_env.typing import Array
from acres_env.world.baking.rasterise import (
    RasterGrid,
    Runs,
    all_touched,
    inside,
    overlay,
    sorted_union,
    topmost,
)
from acres_env.world.lattice import SURFACES
from acres_env.world.layout import Surface

BUCKET_M = 2.0
PRIORITIES = {
    "field": 0,
    "asphalt": 60,
    "concrete": 55,
    "gravel": 40,
    "grass_lane": 20,
    "grass": 10,
    "dirt": 30,
}


def priority(surface: Surface) -> int:
    return PRIORITIES[surface.surface] if surface.priority is None else surface.priority


def _ranked(surfaces: Sequence[Surface]) -> tuple[list[shapely.Polygon], Array]:
    """The polygons from weakest to strongest, and the class of rank 0 (no polygon), 1, 2 and so on."""
    ranked = sorted(surfaces, key=priority)  # Stable, so the later of two equals is the stronger.
    classes = np.array([0, *(SURFACES.index(surface.surface) for surface in ranked)], np.uint8)
    return [surface.polygon for surface in ranked], classes


def surface_runs(surfaces: Sequence[Surface], grid: RasterGrid) -> Runs:
    """The class at each point of `grid`."""
    polygons, classes = _ranked(surfaces)
    ranks = topmost(inside(polygons, grid))
    return Runs(ranks.starts, classes[ranks.values]).merged()


class SurfaceMap:
    """Buckets of 2 m, each with the polygons that reach into it. Equal neighbours share one list."""

    def __init__(self, surfaces: Sequence[Surface], size_m: tuple[float, float]) -> None:
        polygons, self._classes = _ranked(surfaces)
        self._polygons = np.array(polygons, dtype=object)
        shapely.prepare(self._polygons)
        columns, rows = (math.ceil(side / BUCKET_M) for side in size_m)
        self._grid = RasterGrid(rows, columns, BUCKET_M, BUCKET_M)
        starts, run, shape = overlay(all_touched(polygons, self._grid))
        count = max(1, len(polygons))
        run, self._members = np.divmod(sorted_union(run * count + shape), count)
        self._buckets = Runs(starts, np.arange(len(starts)))
        self._first = np.searchsorted(run, np.arange(len(starts) + 1))

    def classes_at(self, x_m: Array, y_m: Array) -> Array:
        """For one-dimensional arrays of points."""
        keys = self._grid.keys(x_m, y_m)
        bucket = self._buckets.at(keys)
        first, untried = self._first[bucket], self._first[bucket + 1]
        classes = np.zeros(len(keys), np.uint8)
        waiting = np.flatnonzero((keys >= 0) & (untried > first))
        while len(waiting):
            untried[waiting] -= 1
            shape = self._members[untried[waiting]]
            found = shapely.intersects_xy(self._polygons[shape], x_m[waiting], y_m[waiting])
            classes[waiting[found]] = self._classes[shape[found] + 1]
            waiting = waiting[~found & (untried[waiting] > first[waiting])]
        return classes
