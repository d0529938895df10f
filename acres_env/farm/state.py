"""`FarmState`: one farm's marks on a shared world, and the calls that change and read them."""

import datetime
import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from acres_env.checks import number_within, validated
from acres_env.compiled.records import Array, Table
from acres_env.farm import calls
from acres_env.farm.config import DEFAULT_WETNESS, GroundConfig, soils_for
from acres_env.farm.fields import exchange_fields
from acres_env.farm.masks import patch_masks
from acres_env.farm.pool import Marks, PagePool, pages_near
from acres_env.farm.records import (
    BODY,
    BOOM,
    CUTTER,
    DIGGER,
    DRILL,
    NO_TOOL,
    PRINT,
    PROBE,
    TOOL,
    TOOLS,
    WHEEL,
    Farm,
    FieldState,
    Soils,
    Stamp,
)
from acres_env.farm.stamps import CUT_LENGTH_M, footprint_length_m
from acres_env.farm.window import FARTHEST_M, Window
from acres_env.world.lattice import SAMPLE_M2, ZONES
from acres_env.world.loading import load_world
from acres_env.world.world import World

LONGEST_STAMP_M = 1000.0


class FarmState:
    """Crushed and harvested crop, ruts and field work. The world itself never changes.

    Args:
        world: A name, a folder or a `World`.
        growth: Of every planted field, 0 to 1. By default each has its growth on `date`, or is mature.
        date: A date of the world's season, such as "07-01". It also gives each field's water.
        wetness: Of all soil, from 0 (wilting point) to 1 (saturated), instead of the date's.
        ground: The values of a `GroundConfig`.

    Positions are metres east and north, and headings radians anticlockwise from east.
    """

    def __init__(
        self,
        world: World | str = "county",
        *,
        growth: float | None = None,
        date: datetime.date | str | None = None,
        wetness: float | None = None,
        ground: GroundConfig | Mapping[str, Any] | None = None,
    ) -> None:
        world = load_world(world)
        config = validated(GroundConfig, ground or {}, "ground")
        self._attach(world, config, soils_for(world, config), PagePool(), 0)
        farm, dated = self.record, date is not None
        farm.day = world.season.day(date) if date is not None else 0
        farm.growth = (-1 if dated else 1) if growth is None else number_within("growth", growth, 0, 1)
        farm.wetness = (
            (-1 if dated else DEFAULT_WETNESS) if wetness is None else number_within("wetness", wetness, 0, 1)
        )

    def _attach(self, world: World, ground: GroundConfig, soils: Soils, pool: PagePool, index: int) -> None:
        self.world, self.ground, self.soils, self.pool, self.index = world, ground, soils, pool, index
        self.record: Farm = pool.arrays.farms[index]

    @classmethod
    def in_pool(cls, world: World, ground: GroundConfig, soils: Soils, pool: PagePool, index: int) -> Self:
        """The farm that a row of a pool already holds, such as an environment's."""
        farm = cls.__new__(cls)
        farm._attach(world, ground, soils, pool, index)
        return farm

    @classmethod
    def from_marks(cls, world: World, ground: GroundConfig, marks: Marks) -> Self:
        farm = cls(world, ground=ground)
        farm.pool.write(farm.index, marks)
        return farm

    def marks(self) -> Marks:
        """A copy of the whole state as plain arrays."""
        return self.pool.read(self.index)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_marks, (self.world, self.ground, self.marks())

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

        The rut's depth follows from the ground, unless `rut` gives it. `z` is the contact's height,
        by default the terrain's.
        """
        width, diameter = (
            number_within("width", width, 1e-6, LONGEST_STAMP_M),
            number_within("diameter", diameter, 0.1, 10),
        )
        contact_area, pressure = (
            number_within("contact_area", contact_area, 0),
            number_within("pressure", pressure, 0),
        )
        length_m = footprint_length_m(
            contact_area, width, number_within("speed", speed), number_within("dt", dt, 0)
        )
        line = self._line(WHEEL, NO_TOOL, x, y, heading, length_m, width, z, pressure)
        if rut is None:
            tyre = pressure * contact_area, width, diameter
            rut = calls.rut_under(
                self.world.arrays, self.soils, self.pool.arrays, self.index, float(x), float(y), tyre
            )
        line[0].depth_m = number_within("rut", rut, 0, 10)
        crushed_m2, deeper = self.apply(line)
        if deeper:
            self.apply(self._line(PRINT, NO_TOOL, x, y, heading, length_m, width, None, 0.0, diameter))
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
        """A moving body centred on (x, y) crushes what is taller than `clearance`; returns the new m2."""
        clearance = number_within("clearance", clearance, 0)
        return self.apply(self._line(BODY, NO_TOOL, x, y, heading, length, width, z, clearance))[0]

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
        """The cutter, centred on (x, y), takes ripe corn and soybean while it fits; returns the kg."""
        room_kg = number_within("room_kg", room_kg, 0, math.inf)
        return self.apply(self._line(TOOL, CUTTER, x, y, heading, CUT_LENGTH_M, width, z, room_kg))[0]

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
        room_kg = number_within("room_kg", room_kg, 0, math.inf)
        return self.apply(self._line(TOOL, DIGGER, x, y, heading, CUT_LENGTH_M, width, z, room_kg))[0]

    def till(
        self,
        x: float,
        y: float,
        heading: float,
        width: float = 3.0,
        length: float = 0.8,
        *,
        tool: str = "tine",
        speed: float = 2.2,
        depth: float = 0.15,
    ) -> float:
        """Turn the soil of a rectangle, which levels its ruts; returns the m2 newly tilled."""
        if tool not in ("tine", "disc"):
            raise ValueError(f"tool must be 'tine' or 'disc', got {tool!r}")
        return self._work(TOOLS.index(tool), x, y, heading, width, length, speed, depth)

    def drill(
        self,
        x: float,
        y: float,
        heading: float,
        width: float = 3.0,
        length: float = 0.8,
        *,
        depth: float = 0.04,
    ) -> float:
        """Seed a rectangle; returns the m2 newly seeded."""
        return self._work(DRILL, x, y, heading, width, length, 2.2, depth)

    def spray(self, x: float, y: float, heading: float, width: float = 18.0, length: float = 1.2) -> float:
        """Spray a rectangle; returns the m2 newly sprayed."""
        return self._work(BOOM, x, y, heading, width, length, 2.2, 0.0)

    def blocks(self, x: float, y: float, heading: float, length: float, width: float) -> bool:
        """Whether an obstacle or the world's edge lies in a rectangle."""
        return self.apply(self._line(PROBE, NO_TOOL, x, y, heading, length, width, None, 0.0))[0] > 0

    def _work(
        self,
        tool: int,
        x: float,
        y: float,
        heading: float,
        width: float,
        length: float,
        speed: float,
        depth: float,
    ) -> float:
        speed, depth = number_within("speed", speed, 0, 100), number_within("depth", depth, 0, 1)
        return self.apply(self._line(TOOL, tool, x, y, heading, length, width, None, speed, depth))[0]

    def _line(
        self,
        kind: int,
        tool: int,
        x: float,
        y: float,
        heading: float,
        length: float,
        width: float,
        z: float | None,
        amount: float,
        depth_m: float = 0.0,
    ) -> Table:
        x, y = number_within("x", x, -FARTHEST_M, FARTHEST_M), number_within("y", y, -FARTHEST_M, FARTHEST_M)
        heading = number_within("heading", heading)
        length, width = (
            number_within("length", length, 0, LONGEST_STAMP_M),
            number_within("width", width, 0, LONGEST_STAMP_M),
        )
        if z is None:
            z_m = float(self.world.height_at(x, y)) if self.world.arrays.terrain[0].steep else math.nan
        else:
            z_m = number_within("z", z)
        when = self.record.agent, self.record.physics_step, self.record.clock_s
        area = x, y, math.cos(heading), math.sin(heading), length, width
        return np.array([(kind, tool, *when, *area, z_m, amount, depth_m)], Stamp.dtype)

    def apply(self, lines: Table) -> tuple[float, bool]:
        """Apply checked `Stamp` rows in order. Returns the last one's result, and whether it deepened a rut."""
        spare = pages_near(float((lines["length_m"] + lines["width_m"]).max(initial=0)) / 2)
        done, result, deeper = 0, 0.0, False
        while done < len(lines):
            self.pool.reserve(spare)
            done, result, deeper = calls.repeat(
                self.world.arrays, self.pool.arrays, self.index, lines, done, spare
            )
        return result, deeper

    def field_states(self, fields: Array) -> Table:
        """A `FieldState` row for each of `fields`; 0 is the land outside them."""
        states = FieldState.table(len(fields))
        exchange_fields(
            self.world.arrays, self.pool.arrays, self.index, np.array(fields, np.int64), states, False
        )
        return states

    def set_field_states(self, fields: Array, states: Table) -> None:
        self.pool.reserve(2 * len(fields))
        exchange_fields(
            self.world.arrays, self.pool.arrays, self.index, np.array(fields, np.int64), states, True
        )

    def window(self, west: float, south: float, east: float, north: float) -> Window:
        """The layers of a rectangle as dense arrays."""
        return Window(self, west, south, east, north)

    def masks(self) -> tuple[Array, Array]:
        """The crushed and the harvested samples of each of `world.patch_xy`: uint16, bit 4j + i."""
        return patch_masks(self.marks(), self.world.patch_cells)

    @property
    def crushed_m2_by_zone(self) -> Array:
        """The area that the crushed mask holds now, by zone code."""
        return self.record.counts[: len(ZONES)] * SAMPLE_M2

    @property
    def crushed_m2(self) -> float:
        return int(self.record.counts[: len(ZONES)].sum()) * SAMPLE_M2
