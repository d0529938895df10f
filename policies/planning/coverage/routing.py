"""The order and the direction in which to drive the swaths: a travelling salesman's tour by 2-opt."""

import math

import numpy as np

from acres_env.compiled.jit import inline, kernel
from acres_env.policies.planning.coverage.geometry import Geometry
from acres_env.typing import Array

_DETOUR = 0.5  # Each metre of a long transit costs this much more.


def route_swaths(swaths: Array, start: complex | None, last: complex | None, own: Geometry) -> Array:
    """`swaths` in order, each from its first end. It goes from `start` to `last`; None is anywhere."""
    ends = swaths.ravel()
    outward = ends - swaths[:, ::-1].ravel()
    outward /= abs(outward)
    seen = (ends - ends[:, np.newaxis]) / outward[:, np.newaxis]  # End j from end i, which faces along x.
    apart_m, ahead_m, radius_m = abs(seen.imag), abs(seen.real), own.radius_m
    # A U-turn needs the swaths two radii apart. Nearer ones take a loop, or reversing.
    narrow_m = radius_m * (math.pi + 4 * np.arccos(np.minimum((apart_m / radius_m + 2) / 4, 1)))
    narrow_m = np.minimum(
        narrow_m, math.pi * radius_m + 2 * own.cusp_s * own.speed_mps + 2 * radius_m - apart_m
    )
    turn_m = np.where(
        apart_m < 2 * radius_m,
        narrow_m + ahead_m,
        math.pi * radius_m + np.hypot(apart_m - 2 * radius_m, ahead_m),
    )
    opposed = (outward * outward.conj()[:, np.newaxis]).real < 0
    onward_m = abs(seen) + np.where(seen.real > apart_m, 0, math.tau * radius_m)
    costs_m = np.where(opposed, onward_m, turn_m) + _DETOUR * np.maximum(
        abs(seen) - 6 * radius_m - 2 * own.swath_m, 0
    )
    costs_m = np.pad((costs_m + costs_m.T) / 2, (0, 2))  # The last two are the start and the end.
    costs_m[-2, :-2] = costs_m[:-2, -2] = 0 if start is None else abs(ends - start) * (1 + _DETOUR)
    costs_m[-1, :-2] = costs_m[:-2, -1] = 0 if last is None else abs(ends - last) * (1 + _DETOUR)
    tour = np.full(len(ends) + 2, -1)
    _solve(costs_m, tour, np.zeros(len(ends), bool))
    return np.asarray(ends[tour[1:-1]].reshape(-1, 2))


@kernel
def _solve(costs_m: Array, tour: Array, taken: Array) -> None:
    """`tour` becomes the start, both ends of each swath in turn, and the end.

    Ends 2k and 2k + 1 are those of swath k.
    """
    count = len(taken)
    tour[0], tour[-1] = count, count + 1
    for place in range(1, count, 2):
        nearest, least_m = 0, math.inf
        for end in range(count):
            if not taken[end] and costs_m[tour[place - 1], end] < least_m:
                nearest, least_m = end, costs_m[tour[place - 1], end]
        tour[place], tour[place + 1] = nearest, nearest ^ 1
        taken[nearest] = taken[nearest ^ 1] = True
    improved = True
    while improved:
        improved = False
        for first in range(1, count, 2):
            for last in range(first + 1, count + 1, 2):
                before, after = tour[first - 1], tour[last + 1]
                old_m = costs_m[before, tour[first]] + costs_m[tour[last], after]
                if costs_m[before, tour[last]] + costs_m[tour[first], after] < old_m - 1e-6:
                    _reverse(tour, first, last)
                    improved = True
                # Or the last swath alone goes before the first, in either direction.
                for turned in range(2 if last > first + 1 else 0):
                    entry, leave = tour[last - 1 + turned], tour[last - turned]
                    old_m = costs_m[before, tour[first]] + costs_m[tour[last - 2], tour[last - 1]]
                    new_m = (
                        costs_m[before, entry] + costs_m[leave, tour[first]] + costs_m[tour[last - 2], after]
                    )
                    if new_m < old_m + costs_m[tour[last], after] - 1e-6:
                        for place in range(last, first + 1, -1):
                            tour[place] = tour[place - 2]
                        tour[first], tour[first + 1], improved = entry, leave, True
                        break


@inline
def _reverse(tour: Array, first: int, last: int) -> None:
    for step in range((last - first + 1) // 2):
        tour[first + step], tour[last - step] = tour[last - step], tour[first + step]
