"""The stamps as Python calls. Each checks its arguments and hands a `Stamp` row to the vehicles' kernels."""

import math
from functools import cached_property

import numpy as np

from acres_env.checks import number_within
from acres_env.farm.core import BY_HAND, FarmCore, locked
from acres_env.farm.memory.pool import pages_near
from acres_env.farm.memory.records import BODY, PAGE_WORDS, PRINT, PROBE, TOOL, WHEEL, Stamp
from acres_env.farm.operations.planting import begin_drilling
from acres_env.farm.queries.lookup import terrain_height_m
from acres_env.farm.queries.window import FARTHEST_M
from acres_env.farm.stamps import dispatch
from acres_env.farm.stamps.crop import CUT_LENGTH_M
from acres_env.farm.validation import FASTEST_MPS, LONGEST_STAMP_M, check_stamps
from acres_env.typing import Table
from acres_env.vehicle.tools import TILLED, TOOLS, tool_code
from acres_env.vehicle.tyres import footprint_length_m

Area = tuple[float, float, float, float, float, float]  # The values of a `Rectangle`.
_WORKING_MPS = 2.2
_NO_VALUES = (0.0,) * (len(Stamp.names()) - Stamp.names().index("z_m") - 1)


def checked_area(x: float, y: float, heading: float, length: float, width: float) -> Area:
    heading = number_within("heading", heading)
    return (
        number_within("x", x, -FARTHEST_M, FARTHEST_M),
        number_within("y", y, -FARTHEST_M, FARTHEST_M),
        math.cos(heading),
        math.sin(heading),
        number_within("length", length, 0, LONGEST_STAMP_M),
        number_within("width", width, 0, LONGEST_STAMP_M),
    )


def spare_pages(lines: Table) -> int:
    """The most pages that one of `lines` can add."""
    return pages_near(float((lines["length_m"] + lines["width_m"]).max(initial=0)) / 2)


class Stamping(FarmCore):
    """(x, y) is the centre of a rectangle, and `z` the height of the contact: by default the terrain's."""

    @locked
    def wheel(
        self,
        x: float,
        y: float,
        heading: float,
        width: float = 0.6,
        contact_area: float = 0.3,
        pressure: float = 9e4,
        speed: float = 2.0,
        dt: float = 0.1,
        *,
        diameter: float = 1.8,
        rut: float | None = None,
        z: float | None = None,
    ) -> float:
        """One tyre in one physics step; returns the m2 newly crushed.

        The rut's depth follows from the ground, unless `rut` gives it.
        """
        width = number_within("width", width, 1e-6, LONGEST_STAMP_M)
        diameter = number_within("diameter", diameter, 0.1, 10)
        contact_area = number_within("contact_area", contact_area, 0)
        pressure = number_within("pressure", pressure, 0)
        speed, dt = number_within("speed", speed), number_within("dt", dt, 0)
        area = checked_area(x, y, heading, footprint_length_m(contact_area, width, speed, dt), width)
        if rut is None:
            tyre = pressure * contact_area, width, diameter
            rut = dispatch.rut_under(
                self.world.arrays, self.soils, self.pool.arrays, self.index, *area[:2], tyre
            )
        rut = number_within("rut", rut, 0, 10)
        z_m = self._height_m(area, z)
        crushed_m2, deeper = self._stamp(WHEEL, area, z_m, pressure_pa=pressure, rut_m=rut)
        if deeper:
            self._stamp(PRINT, area, diameter_m=diameter)
        return crushed_m2

    def body(
        self,
        x: float,
        y: float,
        heading: float,
        length: float,
        width: float,
        clearance: float,
        *,
        z: float | None = None,
    ) -> float:
        """A moving body crushes what is taller than `clearance`; returns the m2 newly crushed."""
        area, clearance = checked_area(x, y, heading, length, width), number_within("clearance", clearance, 0)
        return self._stamp(BODY, area, self._height_m(area, z), clearance_m=clearance)[0]

    def cut(
        self,
        x: float,
        y: float,
        heading: float,
        width: float = 3.0,
        room_kg: float = 600.0,
        *,
        z: float | None = None,
    ) -> float:
        """The cutter takes ripe corn and soybean while it fits; returns the kg."""
        return self._harvest("cutter", checked_area(x, y, heading, CUT_LENGTH_M, width), room_kg, z)

    def lift(
        self,
        x: float,
        y: float,
        heading: float,
        width: float = 3.0,
        room_kg: float = 1500.0,
        *,
        z: float | None = None,
    ) -> float:
        """The digger takes ripe potatoes, crushed ones too; returns the kg."""
        return self._harvest("digger", checked_area(x, y, heading, CUT_LENGTH_M, width), room_kg, z)

    def till(
        self,
        x: float,
        y: float,
        heading: float,
        width: float = 3.0,
        length: float = 0.8,
        *,
        tool: str = "tine",
        speed: float = _WORKING_MPS,
        depth: float = 0.15,
    ) -> float:
        """Turn the soil, which levels its ruts; returns the m2 newly tilled."""
        if tool not in (names := [each.name for each in TOOLS if each.work == TILLED]):
            raise ValueError(f"tool must be {' or '.join(map(repr, names))}, got {tool!r}")
        speed, depth = number_within("speed", speed, 0, FASTEST_MPS), number_within("depth", depth, 0, 1)
        area = checked_area(x, y, heading, length, width)
        return self._stamp(TOOL, area, tool=tool_code(tool), speed_mps=speed, depth_m=depth)[0]

    @locked
    def drill(
        self,
        x: float,
        y: float,
        heading: float,
        width: float = 3.0,
        length: float = 0.8,
        *,
        crop: str | None = None,
        depth: float = 0.04,
    ) -> float:
        """Seed the ground; returns the m2 newly seeded.

        `crop` replaces the crop of the field at (x, y) with one that stands only where the drill passes,
        unless the field already has that drilled crop and it is not ripe yet.
        """
        area, depth = checked_area(x, y, heading, length, width), number_within("depth", depth, 0, 1)
        if crop is not None:
            begin_drilling(self, area[0], area[1], crop)
        return self._stamp(TOOL, area, tool=tool_code("drill"), speed_mps=_WORKING_MPS, depth_m=depth)[0]

    def spray(self, x: float, y: float, heading: float, width: float = 18.0, length: float = 1.2) -> float:
        """Returns the m2 newly sprayed."""
        area = checked_area(x, y, heading, length, width)
        return self._stamp(TOOL, area, tool=tool_code("boom"), speed_mps=_WORKING_MPS)[0]

    def blocks(self, x: float, y: float, heading: float, length: float, width: float) -> bool:
        """Whether an obstacle or the world's edge lies in a rectangle."""
        return self._stamp(PROBE, checked_area(x, y, heading, length, width))[0] > 0

    @locked
    def apply(self, lines: Table) -> tuple[float, bool]:
        """Apply `Stamp` rows in order. Returns the last one's result, and whether it deepened a rut."""
        check_stamps(lines)
        lines = np.require(lines, requirements=("C", "W", "A"))
        result = self._repeat(lines, spare_pages(lines))
        if self.recording:
            self.recording.add_stamps(lines)
        self._recount_job()
        return result

    def _harvest(self, tool: str, area: Area, room_kg: float, z: float | None) -> float:
        room_kg = number_within("room_kg", room_kg, 0, math.inf)
        return self._stamp(TOOL, area, self._height_m(area, z), tool=tool_code(tool), room_kg=room_kg)[0]

    @cached_property
    def _steep(self) -> bool:
        return bool(self.world.arrays.terrain[0].steep)

    def _height_m(self, area: Area, z: float | None) -> float:
        if z is not None:
            return number_within("z", z)
        return terrain_height_m(self.world.arrays, area[0], area[1]) if self._steep else math.nan

    @cached_property
    def _line(self) -> Table:
        return Stamp.table(1)

    @cached_property
    def _moment(self) -> Table:
        """A view that reads many times faster than the record's attributes do."""
        return self.pool.arrays.farms[self.index : self.index + 1][["physics_step", "clock_s"]]

    @locked
    def _stamp(self, kind: int, area: Area, z_m: float = math.nan, **values: float) -> tuple[float, bool]:
        line = self._line
        line[0] = kind, 0, BY_HAND, *self._moment.item(), *area, z_m, *_NO_VALUES
        for name, value in values.items():
            line[name] = value
        result = self._repeat(line, pages_near((area[4] + area[5]) / 2))
        if self.recording and kind != PROBE:
            self.recording.add_stamps(line)
        if kind == TOOL and self.record.coverage.field:
            self._recount_job()
        return result

    def _repeat(self, lines: Table, spare: int) -> tuple[float, bool]:
        done = 0
        while True:
            done, result, deeper = dispatch.repeat(
                self.world.arrays, self.soils, self.pool.arrays, self.index, lines, done, spare
            )
            if done == len(lines):
                return result, deeper
            self.pool.reserve(spare)

    def _recount_job(self) -> None:
        """Another tool than an episode's own can undo its work. Putting pages drops all that is cached."""
        self.pool.put(self.index, np.empty((0, 3)), np.empty((0, PAGE_WORDS)))
