"""The lines that a tool is to follow, and the parts of them that are still worth driving."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from acres_env.policies.planning.coverage.geometry import STEP_M, Geometry
from acres_env.policies.planning.coverage.headlands import Round
from acres_env.policies.planning.coverage.maps import Maps, survey
from acres_env.typing import Array

_RUN_IN = 4  # Poses before the work, in which the steering settles.
_JOINED = 50  # A gap in the work of fewer poses is driven through.


@dataclass(eq=False)
class Line:
    """A swath or a headland round."""

    points: Array  # complex (n,): for the middle of the swath.
    pending: Array  # bool (n,): where the tool is wanted and has not been sent.
    closed: bool = False
    delay_s: float = 0.0  # Among rounds, how much later it should come.

    @classmethod
    def of_round(cls, lap: Round, delay_s: float) -> "Line":
        return cls(lap.points @ (1, 1j), lap.wanted.copy(), True, delay_s)

    @classmethod
    def of_swath(cls, start: complex, end: complex, own: Geometry) -> "Line":
        length_m, spare = abs(end - start), math.ceil(abs(own.tool_front_m) / STEP_M) + _RUN_IN + 2
        along_m = STEP_M * np.arange(-spare, math.ceil(length_m / STEP_M) + spare + 1)
        return cls(start + along_m * (end - start) / length_m, (along_m >= 0) & (along_m <= length_m))


class Stretch(NamedTuple):
    """A part of a line that can be driven in one go, in one direction."""

    line: Line
    poses: Array  # (n, 3)
    places: Array  # (n,): at each pose, the point of the line that the tool's front edge is at.
    work_m2: Array  # (n,)
    circular: bool  # It may be joined anywhere, and ends there.

    def part(self, first: int, stop: int | None = None) -> "Stretch":
        """From a pose on. A circular stretch goes round, and a little past that pose."""
        count = len(self.poses)
        at = (
            np.arange(first, first + count + _RUN_IN) % count if self.circular else np.arange(first, count)
        )[:stop]
        return Stretch(self.line, self.poses[at], self.places[at], self.work_m2[at], False)


def stretches_of(line: Line, maps: Maps, least_share: float, least_m2: float) -> Iterator[Stretch]:
    """In each direction in which the machine can work, those with `least_m2` of work or more."""
    own: Geometry = maps.geometry[0]
    count, lead = len(line.points), round(own.tool_front_m / STEP_M)
    for direction in (int(np.sign(own.swath_left_m)),) if own.beside and line.closed else (1, -1):
        order = np.arange(count)[::direction]
        poses, places = _poses_of(line, order, own), np.roll(order, -lead)
        free, shares = np.empty(count, bool), np.empty(count)
        survey(maps, poses, free, shares)
        free &= _can_steer(poses, own) | (not line.closed)
        useful = free & line.pending[places] & (shares > least_share)
        work_m2 = useful * shares * own.swath_m * STEP_M
        for at, circular in _runs(useful, free, line.closed):
            if work_m2[at].sum() >= least_m2:
                yield Stretch(line, poses[at], places[at], work_m2[at], circular)


def _poses_of(line: Line, order: Array, own: Geometry) -> Array:
    points = line.points[order]
    along = np.roll(points, -1) - np.roll(points, 1) if line.closed else np.gradient(points)
    along /= abs(along)
    points = points - 1j * along * own.swath_left_m
    return np.column_stack([points.real, points.imag, np.angle(along)])


def _can_steer(poses: Array, own: Geometry) -> Array:
    """False at the kinks of a round, such as where two parts of a field meet."""
    change = np.roll(poses, -3, axis=0) - np.roll(poses, 3, axis=0)
    turn_rad = abs(np.angle(np.exp(1j * change[:, 2])))
    return np.asarray(turn_rad < 1.3 * np.hypot(change[:, 0], change[:, 1]) / own.radius_m)


def _runs(useful: Array, free: Array, closed: bool) -> Iterator[tuple[Array, bool]]:
    """Group the useful poses, with a run-in, wherever nothing blocks the way between them."""
    found, count = np.flatnonzero(useful), len(useful)
    if not len(found):
        return
    ahead = np.append(found[1:], found[0] + count)
    blocks = np.cumsum(np.tile(~free, 2))
    breaks = (ahead - found > _JOINED) | (blocks[ahead] > blocks[found])
    breaks[-1] |= not closed
    if not breaks.any():
        yield np.arange(count), True
        return
    lasts = np.flatnonzero(breaks)
    for first, last in zip(ahead[np.roll(lasts, 1)] % count, found[lasts], strict=True):
        at = np.arange(first - _RUN_IN, first + (last - first) % count + 2) % count
        first_free = _RUN_IN - np.cumprod(free[at[_RUN_IN - 1 :: -1]]).sum()
        yield at[first_free : len(at) - (not free[at[-1]])], False
