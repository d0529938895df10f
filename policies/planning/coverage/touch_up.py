"""Short, straight passes over what the rounds and swaths have left: corners, and the lee of obstacles."""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter, uniform_filter

from acres_env.compiled.jit import device_function, kernel
from acres_env.compiled.numba_internals.by_reference import by_reference
from acres_env.policies.planning.coverage.geometry import STEP_M
from acres_env.policies.planning.coverage.joining import Start
from acres_env.policies.planning.coverage.maps import (
    MARGIN_M,
    Maps,
    damage_s_per_m,
    is_free,
    place_of,
    work_share,
)
from acres_env.policies.planning.coverage.transit import turn_costs_s
from acres_env.typing import Array
from acres_env.world.lattice import SAMPLE_M2, SAMPLE_X_M, SAMPLE_Y_M

_HEADINGS = 24
_OFFSETS = (0.0, 0.25, -0.25, 0.45, -0.45)  # Of the spot from the middle of the swath, in swaths.
_FRUITLESS_M = 12.0  # A pass ends after this far with no gain.
_LEAST_SHARE = 0.12  # Of the swath: less does not pay for driving on.
_SPOTS_AT_ONCE, _MOST_SPOTS, _PASSES = 4, 120, 6  # That are compared.
_LEAST_M2, _SAME_M, _TURN_S = 0.9, 1.0, 10.0
_CLOSER = 0.2  # Scales the least work that counts, and the price of damage.
_M2_PER_S = 0.25  # The work that a second's worth of damage cancels.
_CELL_X_M, _CELL_Y_M = 8 * SAMPLE_X_M, 12 * SAMPLE_Y_M


class Pass(NamedTuple):
    poses: Array  # (n, 3)
    gain_m2: float  # Less the damage that it does.


class TouchUp:
    """Chooses each next pass by its gain for the time that it takes, and tries no spot twice."""

    def __init__(self) -> None:
        self._tried, self.closely = np.zeros(0, complex), False

    def look_closer(self) -> bool:
        """From now on, take smaller scraps and try each spot once more; False if that was done before."""
        before, self.closely = self.closely, True
        self._tried = self._tried if before else self._tried[:0]
        return not before

    def best_pass(self, maps: Maps, start: Start, least_m2_s: float) -> Array | None:
        own, (spots, left_m2) = maps.geometry[0], _spots_left(maps)
        scale = _CLOSER if self.closely else 1.0
        least_m2_s *= scale
        fresh = (left_m2 > _LEAST_M2 * scale) & (abs(spots[:, np.newaxis] - self._tried) > _SAME_M).all(
            axis=1
        )
        spots, left_m2 = spots[fresh], left_m2[fresh]
        order = np.argsort(-left_m2 / (abs(spots - start.place) / own.speed_mps + _TURN_S), kind="stable")
        for first in range(0, min(len(order), _MOST_SPOTS), _SPOTS_AT_ONCE):
            best_m2_s, best = least_m2_s, None
            for spot in spots[order[first : first + _SPOTS_AT_ONCE]]:
                passes = _passes_through(maps, spot, scale)
                if not passes or max(each.gain_m2 for each in passes) < least_m2_s * _TURN_S:
                    self._tried = np.append(self._tried, spot)
                    continue
                costs_s = turn_costs_s(
                    maps, np.array(start), start.gear, np.array([each.poses[0] for each in passes])
                )
                searched_s = 1.3 * abs(spot - start.place) / own.speed_mps + 3 * _TURN_S
                for each, cost_s in zip(passes, np.minimum(costs_s, searched_s), strict=True):
                    m2_s = each.gain_m2 / (cost_s + len(each.poses) * STEP_M / own.speed_mps + _TURN_S / 2)
                    if m2_s > best_m2_s:
                        best_m2_s, best = m2_s, (spot, each.poses)
            if best:
                self._tried = np.append(self._tried, best[0])
                return best[1]
        return None


def _spots_left(maps: Maps) -> tuple[Array, Array]:
    """The places, as complex numbers, round which the most work is left; and the square metres at each."""
    whole = len(maps.remaining) // 12 * 12
    counts = np.bitwise_count(maps.remaining[:whole].view(np.uint8)).reshape(whole // 12, 12, -1).sum(axis=1)
    around = uniform_filter(counts.astype(np.float32), 3) * 9 + counts
    rows, columns = np.nonzero(
        (around * (counts > 0) == maximum_filter(around * (counts > 0), 3)) & (counts > 0)
    )
    prices = maps.prices[0]
    places = prices.west_m + (columns + 0.5) * _CELL_X_M + 1j * (prices.south_m + (rows + 0.5) * _CELL_Y_M)
    return places, (around - counts)[rows, columns] * SAMPLE_M2


def _passes_through(maps: Maps, spot: complex, scale: float) -> list[Pass]:
    """The best passes over a spot, each in another direction."""
    found = np.zeros((_HEADINGS, 6))
    _try_headings(maps, spot.real, spot.imag, scale, found)
    passes = []
    for _, x_m, y_m, heading, steps, gain_m2 in found[np.argsort(-found[:, 0], kind="stable")[:_PASSES]]:
        if gain_m2 > 0:
            places = complex(x_m, y_m) + np.exp(1j * heading) * STEP_M * np.arange(int(steps) + 1)
            passes.append(
                Pass(np.column_stack([places.real, places.imag, np.full(len(places), heading)]), gain_m2)
            )
    return passes


@kernel
def _try_headings(maps: Maps, x_m: float, y_m: float, scale: float, found: Array) -> None:
    """A row for each heading: the score, the first pose, the steps and the gain of its best pass."""
    maps = by_reference(maps)
    for index in range(len(found)):
        best, heading, aside = found[index], index * math.tau / len(found), 0.0
        for offset in _OFFSETS:
            aside = offset if _try_pass(maps, x_m, y_m, heading, offset, scale, best) else aside
        for change_rad in (0.13, 0.06, 0.03, 0.012, 0.005):
            heading = best[3]
            for side in range(2 if best[0] else 0):
                _try_pass(maps, x_m, y_m, heading + change_rad * (2 * side - 1), aside, scale, best)


@device_function
def _try_pass(
    maps: Maps, x_m: float, y_m: float, heading: float, offset: float, scale: float, best: Array
) -> bool:
    """Grow a pass back and ahead from the spot while that pays, and put it in `best` if it is better."""
    own, cosine, sine = maps.geometry[0], math.cos(heading), math.sin(heading)
    x_m, y_m = place_of((x_m, y_m, cosine, sine), -own.tool_front_m, offset * own.swath_m - own.swath_left_m)
    # In a corner, the tool may reach only the near side of the spot.
    for shift in (0, -4, 4, -8, 8, 100):
        if is_free(
            maps, (x_m + shift * STEP_M * cosine, y_m + shift * STEP_M * sine, cosine, sine), MARGIN_M
        ):
            break
    if shift == 100:
        return False
    score, gain_m2, first, last = 0.0, 0.0, shift, shift
    for direction in (1, -1):
        step, reached, run_score, run_m2, top_score, top_m2 = (
            shift + (direction - 1) // 2,
            shift,
            0.0,
            0.0,
            0.0,
            0.0,
        )
        while abs(step - reached) * STEP_M < _FRUITLESS_M:
            pose = x_m + step * STEP_M * cosine, y_m + step * STEP_M * sine, cosine, sine
            if not is_free(maps, pose, MARGIN_M):
                break
            damage_m2 = 0.0 if own.cuts_ahead else damage_s_per_m(maps, pose, True) * _M2_PER_S * scale
            added_m2 = (work_share(maps, pose) * own.swath_m - damage_m2) * STEP_M
            run_score, run_m2 = (
                run_score + added_m2 - scale * _LEAST_SHARE * own.swath_m * STEP_M,
                run_m2 + added_m2,
            )
            if run_score > top_score:
                top_score, top_m2, reached = run_score, run_m2, step
            step += direction
        score, gain_m2 = score + top_score, gain_m2 + top_m2
        first, last = min(first, reached), max(last, reached)
    if score <= best[0]:
        return False
    for _ in range(3):  # A run-in, for the steering to settle.
        pose = x_m + (first - 1) * STEP_M * cosine, y_m + (first - 1) * STEP_M * sine, cosine, sine
        first -= is_free(maps, pose, MARGIN_M)
    best[0], best[1], best[2] = score, x_m + first * STEP_M * cosine, y_m + first * STEP_M * sine
    best[3], best[4], best[5] = heading, last - first, gain_m2
    return True
