"""The limits of a farm's arguments, and the checks that several calls share."""

import math

import numpy as np
from numpy.typing import ArrayLike

from acres_env.checks import number_within
from acres_env.typing import Array

DAY_S = 86_400.0
LATEST_S = 100 * 365 * DAY_S
LONGEST_STAMP_M = 1000.0
FASTEST_MPS = 100.0
FARTHEST_M = 1e6
LARGEST_WINDOW_M2 = 2.5e7
Bounds = tuple[float, float, float, float]  # West, south, east and north, in metres.


def checked_bounds(west: float, south: float, east: float, north: float) -> Bounds:
    edges = {"west": west, "south": south, "east": east, "north": north}
    west, south, east, north = (number_within(*edge, -FARTHEST_M, FARTHEST_M) for edge in edges.items())
    if not (west < east and south < north):
        raise ValueError(f"a window needs west < east and south < north, got {edges}")
    if max(east - west, 8) * max(north - south, 8) > LARGEST_WINDOW_M2:
        raise ValueError(f"a window covers at most {LARGEST_WINDOW_M2 / 1e6:g} km2, got {edges}")
    return west, south, east, north


Area = tuple[float, float, float, float, float, float]  # The values of a `Rectangle`.


def checked_point(x: float, y: float) -> tuple[float, float]:
    return number_within("x", x, -FARTHEST_M, FARTHEST_M), number_within("y", y, -FARTHEST_M, FARTHEST_M)


def checked_area(x: float, y: float, heading: float, length: float, width: float) -> Area:
    heading = number_within("heading", heading)
    x, y = checked_point(x, y)
    length = number_within("length", length, 0, LONGEST_STAMP_M)
    width = number_within("width", width, 0, LONGEST_STAMP_M)
    return x, y, math.cos(heading), math.sin(heading), length, width


def checked_points(x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    try:
        x_m, y_m = np.broadcast_arrays(np.asarray(x, np.float64), np.asarray(y, np.float64))
    except (TypeError, ValueError):
        raise ValueError(f"x and y must be numbers of matching shapes, got {x!r:.40} and {y!r:.40}") from None
    if not ((np.abs(x_m) <= FARTHEST_M) & (np.abs(y_m) <= FARTHEST_M)).all():
        raise ValueError(f"x and y must be finite and within {FARTHEST_M:g} m of the world's corner")
    return x_m, y_m
