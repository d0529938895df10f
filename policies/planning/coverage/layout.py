"""A field's lines, and the order in which a machine works them."""

import functools

import numpy as np

from acres_env.policies.planning.coverage.geometry import Geometry
from acres_env.policies.planning.coverage.headlands import core_of, outline_of, plan_rounds
from acres_env.policies.planning.coverage.lines import Line, stretches_of
from acres_env.policies.planning.coverage.maps import Maps
from acres_env.policies.planning.coverage.routing import route_swaths
from acres_env.policies.planning.coverage.swaths import plan_swaths
from acres_env.world.world import World

_ROUND_DELAY_S = 15.0  # From one round to the next.
_INSET_M = 0.35


class Layout:
    """The rounds and swaths that have not been finished."""

    def __init__(
        self, world: World, field: int, maps: Maps, rounds_first: bool, last: complex | None
    ) -> None:
        """The swaths end near `last`, if it is given."""
        self._last = last
        self._own: Geometry = maps.geometry[0]
        self._rounds_first, outline, fewest = rounds_first, outline_of(world, field, self._own), np.inf
        # The outermost round keeps farther from the hedge if the machine's corners would touch it.
        for inset_m in (0.0, _INSET_M, 2 * _INSET_M):
            rounds = plan_rounds(outline, self._own, inset_m)
            outer = [Line.of_round(lap, 0.0) for lap in rounds if lap.number == 0]
            breaks = sum(not part.circular for line in outer for part in stretches_of(line, maps, -1.0, 0.0))
            if breaks >= fewest:
                break
            fewest, laps = breaks, rounds
            if not breaks:
                break
        order = 1 if rounds_first else -1
        self.rounds = [Line.of_round(lap, order * _ROUND_DELAY_S * lap.number) for lap in laps]
        self._planned = [(line, line.pending.copy()) for line in self.rounds]
        self._core = core_of(outline, laps, self._own)
        self._swaths: list[list[Line]] | None = None

    def queues(self, start: complex, vehicles: int) -> list[list[Line]]:
        """Each vehicle's swaths, in order. They are routed when the first vehicle needs one."""
        if self._swaths is None:
            ends = plan_swaths(self._core, self._own.swath_m, self._own.sprays)
            ends = (
                route_swaths(
                    ends, start if self._rounds_first or not self._last else None, self._last, self._own
                )
                if len(ends)
                else ends
            )
            metres = np.cumsum(abs(ends[:, 1] - ends[:, 0]))
            owners = (metres * vehicles / (metres[-1:].sum() + 1)).astype(int)
            of_swath = functools.partial(Line.of_swath, own=self._own)
            self._swaths = [
                [of_swath(*pair) for pair in ends[owners == number]] for number in range(vehicles)
            ]
            self._planned += [(line, line.pending.copy()) for queue in self._swaths for line in queue]
        return self._swaths

    def next_lines(self, number: int, start: complex, vehicles: int) -> list[Line]:
        """The lines that a vehicle may choose from now: every round, or its next swath."""
        if self.rounds and self._rounds_first:
            return self.rounds
        queues = self.queues(start, vehicles)
        if not queues[number]:  # It takes over the far half of the longest queue.
            longest = max(queues, key=len)
            half = (len(longest) + 1) // 2
            queues[number][:], longest[half:] = longest[: half - 1 : -1] if half else [], []
        return queues[number][:1] or self.rounds

    def driven(self) -> list[Line]:
        """Lines whose `pending` is where the tool has been sent."""
        return [
            Line(line.points, done, line.closed)
            for line, wanted in self._planned
            if (done := wanted & ~line.pending).any()
        ]

    def finish(self, line: Line) -> None:
        for lines in (self.rounds, *(self._swaths or ())):
            if line in lines:
                lines.remove(line)

    def reopen(self, line: Line, number: int) -> None:
        lines = self.rounds if line.closed or self._swaths is None else self._swaths[number]
        if line not in lines:
            lines.insert(0, line)
