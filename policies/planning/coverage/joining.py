"""Where to join which stretch, and the way there."""

from typing import NamedTuple

import numpy as np

from acres_env.policies.planning.coverage.geometry import STEP_M, Geometry
from acres_env.policies.planning.coverage.lines import Stretch
from acres_env.policies.planning.coverage.maps import Maps
from acres_env.policies.planning.coverage.transit import Goal, Transit, plan_transit, turn_costs_s
from acres_env.typing import Array

_EARLY = np.array([0, 3, 6, 10, 16, 26])  # Poses near a stretch's start at which it may be joined.
_SPACING = 6  # Between the other poses at which a round may be.
_MISSED_S_PER_M2 = 1.5  # The price of work that is passed by,
_RETURN_S = 35.0  # and the most that coming back for it is taken to cost.
_TRIED_ON_SWATHS, _TRIED_ON_ROUNDS = 8, 48


class Start(NamedTuple):
    x_m: float
    y_m: float
    heading_rad: float
    gear: int  # 0 for a vehicle that stands.

    @property
    def place(self) -> complex:
        return complex(self.x_m, self.y_m)


def join(maps: Maps, start: Start, stretches: list[Stretch]) -> tuple[Stretch, Transit | None]:
    """The cheapest stretch from where it is joined, and the transit; or one that could not be reached."""
    own: Geometry = maps.geometry[0]
    entries = np.concatenate([_entries(number, stretch) for number, stretch in enumerate(stretches)])
    rough_s = entries[:, 2] + np.hypot(*(entries[:, 3:5] - start[:2]).T) / own.speed_mps
    tried = np.argsort(rough_s, kind="stable")[
        : _TRIED_ON_ROUNDS if stretches[0].line.closed else _TRIED_ON_SWATHS
    ]
    entries, rough_s = entries[tried], rough_s[tried]
    costs_s = entries[:, 2] + turn_costs_s(maps, np.array(start), start.gear, entries[:, 3:].copy())
    if np.isinf(costs_s).all():  # A search has to find the way, which is easiest if it needs no turn.
        bearings = np.angle((entries[:, 3:5] - start[:2]) @ (1, 1j))
        costs_s = rough_s + (1 - np.cos(bearings - entries[:, 5])) * own.radius_m / own.speed_mps
    number, first = entries[costs_s.argmin(), :2].astype(int)
    stretch = stretches[number]
    for later_m in (0, 4, 12, 25):  # Close behind an obstacle, there may be no room to line up.
        skipped = first + round(later_m / STEP_M)
        if skipped < len(stretch.poses) or stretch.circular:
            part = stretch.part(skipped)
            if not part.work_m2.any():
                break
            if transit := plan_transit(maps, np.array(start), start.gear, Goal(*part.poses[0])):
                return part, transit
    return stretch.part(first, round(30 / STEP_M)), None


def _entries(number: int, stretch: Stretch) -> Array:
    """Rows of the stretch's number, a pose's, the price of joining there, and that pose."""
    count, missed_m2 = len(stretch.poses), np.cumsum(stretch.work_m2) - stretch.work_m2
    at = np.union1d(_EARLY[count > _EARLY], np.arange(0, count, _SPACING) if stretch.line.closed else [0])
    prices_s = np.minimum(missed_m2[at] * _MISSED_S_PER_M2 + 0.7 * (at > 0), _RETURN_S) * (
        not stretch.circular
    )
    worth = stretch.circular | (missed_m2[at] < 0.8 * stretch.work_m2.sum())
    rows: Array = np.column_stack(
        [np.full(len(at), number), at, prices_s + stretch.line.delay_s, stretch.poses[at]]
    )
    return rows[np.flatnonzero(worth)]
