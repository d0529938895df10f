"""Straight, parallel swaths over an area, at the angle that needs the fewest turns."""

import math
from typing import Any

import numpy as np
import shapely

from acres_env.policies.planning.coverage.cells import best_angle_rad, cells_of
from acres_env.typing import Array
from acres_env.world.geometry import polygon_parts

_SLIVER_M = 0.3  # A narrower part of a strip is left for touching up.
_JOINED_M = 12.0  # Pieces of one strip with a smaller gap are one swath.


def plan_swaths(area: Any, swath_m: float, flush: bool) -> Array:
    """complex (n, 2): the ends of each. With `flush`, the last overlaps rather than juts out."""
    parts = [part for part in polygon_parts(area) if not part.buffer(-_SLIVER_M).is_empty]
    cells = [cell for part in parts for cell in cells_of(part, swath_m)]
    return np.concatenate([np.zeros((0, 2), complex), *(_swaths_of(cell, swath_m, flush) for cell in cells)])


def _swaths_of(area: Any, swath_m: float, flush: bool) -> Array:
    turn = np.exp(1j * best_angle_rad(area)[0])
    level = shapely.transform(area, lambda xy: xy @ [[turn.real, -turn.imag], [turn.imag, turn.real]])
    west, south, east, north = level.bounds
    count = max(math.ceil((north - south - _SLIVER_M) / swath_m), 1)
    # Begin on the side with the longer straight edge, so that the odd part of a swath is a short one.
    lower, upper = shapely.area(
        shapely.intersection(
            level, shapely.box(west, [south, north - swath_m], east, [south + swath_m, north])
        )
    )
    edges = (south if lower >= upper else north - count * swath_m) + swath_m * np.arange(count)
    strips = shapely.intersection(level, shapely.box(west, edges, east, edges + swath_m))
    swaths: list[list[complex]] = []
    middles, inset_m = edges + swath_m / 2, min(swath_m, north - south) / 2
    for middle, strip in zip(
        middles.clip(south + inset_m, north - inset_m) if flush else middles, strips, strict=True
    ):
        y, first = 1j * middle, len(swaths)
        for start, low, end, high in sorted(piece.bounds for piece in polygon_parts(strip)):
            if len(swaths) > first and start - swaths[-1][1].real < _JOINED_M:
                swaths[-1][1] = max(end, swaths[-1][1].real) + y
            elif high - low > _SLIVER_M:
                swaths.append([start + y, end + y])
    return np.asarray(np.array(swaths, complex).reshape(-1, 2) * turn)
