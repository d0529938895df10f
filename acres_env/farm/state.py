"""`FarmState`: one farm's marks on a shared world, and the calls that change and read them."""

import datetime
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from acres_env.checks import number_within, validated
from acres_env.farm import limits, storage
from acres_env.farm.config import DEFAULT_WETNESS, GroundConfig, soils_for
from acres_env.farm.layers import SAVED
from acres_env.farm.limits import Area
from acres_env.farm.locking import locked
from acres_env.farm.log import FarmLog
from acres_env.farm.log.buffer import Operation, StampBuffer
from acres_env.farm.memory import records
from acres_env.farm.memory.pool import FarmSnapshot, PagePool, pages_near, spare_pages, write_many
from acres_env.farm.memory.records import Farm, FieldState, Pool, Soils, Stamp
from acres_env.farm.operations import advancing, earthworks, planting
from acres_env.farm.queries.lookup import terrain_height_m
from acres_env.farm.queries.points import PointState, query
from acres_env.farm.queries.relief import PIXEL_M, Relief, relief
from acres_env.farm.queries.statistics import FieldStats, statistics
from acres_env.farm.queries.tiles import patch_masks
from acres_env.farm.queries.window import Window
from acres_env.farm.stamps import dispatch
from acres_env.farm.stamps.crop import CUT_LENGTH_M
from acres_env.farm.stamps.field_state import exchange_fields
from acres_env.farm.storage.validation import check_stamps
from acres_env.typing import Array, PathLike, Table
from acres_env.vehicle.tools import TILLED, TOOLS, tool_code
from acres_env.vehicle.tyres import footprint_length_m
from acres_env.world.arrays import WorldArrays
from acres_env.world.lattice import CROPS, NO_CROP, SAMPLE_M2, ZONES
from acres_env.world.loading import load_world
from acres_env.world.world import World

_WORKING_MPS = 2.2
_NO_VALUES = (0.0,) * (len(Stamp.names()) - Stamp.names().index("z_m") - 1)


class FarmState:
    """Crushed and harvested crop, ruts and field work. The world itself never changes.

    Args:
        world: A name, a folder or a `World`.
        growth: Of every planted field, 0 to 1. By default each has its growth on `date`, or is mature.
        date: A date of the world's season, such as "07-01". It also gives each field's water.
        wetness: Of all soil, from 0 (wilting point) to 1 (saturated), instead of the date's.
        ground: The values of a `GroundConfig`.
        log: Record every change, for `farm.log`.

    Positions are metres east and north, and headings radians anticlockwise from east. Bad input raises
    a `ValueError` and changes nothing.
    """

    _in_episode = False

    def __init__(
        self,
        world: World | PathLike = "county",
        *,
        growth: float | None = None,
        date: datetime.date | str | None = None,
        wetness: float | None = None,
        ground: GroundConfig | Mapping[str, Any] | None = None,
        log: bool = False,
    ) -> None:
        world = load_world(world)
        config = validated(GroundConfig, ground or {}, "ground")
        self._attach(world, config, soils_for(world, config), PagePool(), 0)
        farm, dated = self.record, date is not None
        farm.day = world.season.day(date) if date is not None else 0
        farm.growth = (-1 if dated else 1) if growth is None else number_within("growth", growth, 0, 1)
        unset = -1 if dated else DEFAULT_WETNESS
        farm.wetness = unset if wetness is None else number_within("wetness", wetness, 0, 1)
        if log:
            self.start_log()

    @classmethod
    def in_pool(cls, world: World, ground: GroundConfig, soils: Soils, pool: PagePool, index: int) -> Self:
        """Wrap the farm that a row of a pool already holds, such as an environment's.

        Args:
            world: The world that it lies on.
            ground: Its ground settings.
            soils: The soil tables of those settings.
            pool: The pool that holds its pages.
            index: Its row in the pool.
        """
        farm = cls.__new__(cls)
        farm._attach(world, ground, soils, pool, index)
        farm._in_episode = True
        return farm

    @classmethod
    def from_marks(cls, world: World, ground: GroundConfig, marks: FarmSnapshot) -> Self:
        """Make a farm from a copy of a state.

        Args:
            world: The world that it lies on.
            ground: Its ground settings.
            marks: What `marks()` returned.
        """
        farm = cls(world, ground=ground)
        write_many([(farm.pool, farm.index)], marks)
        return farm

    def __reduce__(self) -> tuple[Any, ...]:
        recording = self.recording and self.recording.copy()
        return self.from_marks, (self.world, self.ground, self.marks()), {"recording": recording}

    def _attach(self, world: World, ground: GroundConfig, soils: Soils, pool: PagePool, index: int) -> None:
        self.world, self.ground, self.soils, self.pool, self.index = world, ground, soils, pool, index
        self.lock = pool.lock
        self.record: Farm = pool.arrays.farms[index]
        self.recording: StampBuffer | None = None
        self._steep, self._one_stamp = bool(world.arrays.terrain[0].steep), Stamp.table(1)
        # This view reads many times faster than the record's attributes do.
        self._moment = pool.arrays.farms[index : index + 1][["physics_step", "clock_s"]]

    # Stamps. Each checks its arguments and hands a `Stamp` record to the kernels that vehicles use.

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
        """Roll one tyre through one physics step. It crushes plants, and leaves a rut and a tread.

        Args:
            x: The centre's metres east.
            y: The centre's metres north.
            heading: The direction of travel, in radians anticlockwise from east.
            width: The tyre's width in metres.
            contact_area: The area of its contact with the ground, in m2.
            pressure: The contact pressure in Pa.
            speed: In m/s. With `dt`, it lengthens the footprint.
            dt: The length of the step in seconds.
            diameter: The tyre's diameter in metres.
            rut: The rut's depth in metres; by default it follows from the soil.
            z: The height of the contact in metres; by default the terrain's.

        Returns:
            The m2 newly crushed.
        """
        width = number_within("width", width, 1e-6, limits.LONGEST_STAMP_M)
        diameter = number_within("diameter", diameter, 0.1, 10)
        contact_area = number_within("contact_area", contact_area, 0)
        pressure = number_within("pressure", pressure, 0)
        speed, dt = number_within("speed", speed), number_within("dt", dt, 0)
        area = limits.checked_area(x, y, heading, footprint_length_m(contact_area, width, speed, dt), width)
        if rut is None:
            tyre = pressure * contact_area, width, diameter
            rut = dispatch.rut_under(*self.kernel_args, *area[:2], tyre)
        rut = number_within("rut", rut, 0, 10)
        z_m = self._height_m(area, z)
        crushed_m2, deeper = self._stamp(records.WHEEL, area, z_m, pressure_pa=pressure, rut_m=rut)
        if deeper:
            self._stamp(records.PRINT, area, diameter_m=diameter)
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
        """Move a vehicle's body over a rectangle, crushing the plants that are too tall to pass under it.

        Args:
            x: The centre's metres east.
            y: The centre's metres north.
            heading: The direction of travel, in radians anticlockwise from east.
            length: Along the heading, in metres.
            width: Across the heading, in metres.
            clearance: The height of its underside in metres.
            z: The height of the contact in metres; by default the terrain's.

        Returns:
            The m2 newly crushed.
        """
        area = limits.checked_area(x, y, heading, length, width)
        clearance = number_within("clearance", clearance, 0)
        return self._stamp(records.BODY, area, self._height_m(area, z), clearance_m=clearance)[0]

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
        """Harvest ripe corn and soybean with the cutter.

        Args:
            x: The centre's metres east.
            y: The centre's metres north.
            heading: The direction of travel, in radians anticlockwise from east.
            width: Across the heading, in metres.
            room_kg: The room left in the bunker. No more than this is taken.
            z: The height of the contact in metres; by default the terrain's.

        Returns:
            The kg taken.
        """
        return self._harvest("cutter", limits.checked_area(x, y, heading, CUT_LENGTH_M, width), room_kg, z)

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
        """Harvest ripe potatoes with the digger, crushed ones too.

        Args:
            x: The centre's metres east.
            y: The centre's metres north.
            heading: The direction of travel, in radians anticlockwise from east.
            width: Across the heading, in metres.
            room_kg: The room left in the bunker. No more than this is taken.
            z: The height of the contact in metres; by default the terrain's.

        Returns:
            The kg taken.
        """
        return self._harvest("digger", limits.checked_area(x, y, heading, CUT_LENGTH_M, width), room_kg, z)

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
        """Till a rectangle. This crushes plants, levels ruts, and buries seed and spray.

        Args:
            x: The centre's metres east.
            y: The centre's metres north.
            heading: The direction of travel, in radians anticlockwise from east.
            width: Across the heading, in metres.
            length: Along the heading, in metres.
            tool: "tine" or "disc".
            speed: The working speed in m/s, which affects the surface that is left.
            depth: The working depth in metres.

        Returns:
            The m2 newly tilled.
        """
        if tool not in (names := [each.name for each in TOOLS if each.work == TILLED]):
            raise ValueError(f"tool must be {' or '.join(map(repr, names))}, got {tool!r}")
        speed = number_within("speed", speed, 0, limits.FASTEST_MPS)
        depth = number_within("depth", depth, 0, 1)
        area = limits.checked_area(x, y, heading, length, width)
        return self._work(tool, area, speed, depth)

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
        """Seed a rectangle, crushing the plants in it.

        Args:
            x: The centre's metres east.
            y: The centre's metres north.
            heading: The direction of travel, in radians anticlockwise from east.
            width: Across the heading, in metres.
            length: Along the heading, in metres.
            crop: Replaces the crop of the field at (x, y) with one that stands only where the drill passes,
                unless the field already has that drilled crop and it is not ripe yet.
            depth: The working depth in metres.

        Returns:
            The m2 newly seeded.
        """
        area, depth = limits.checked_area(x, y, heading, length, width), number_within("depth", depth, 0, 1)
        if crop is not None:
            planting.begin_drilling(self, area[0], area[1], crop)
        return self._work("drill", area, _WORKING_MPS, depth)

    def spray(self, x: float, y: float, heading: float, width: float = 18.0, length: float = 1.2) -> float:
        """Spray a rectangle with 150 L/ha.

        Args:
            x: The centre's metres east.
            y: The centre's metres north.
            heading: The direction of travel, in radians anticlockwise from east.
            width: Across the heading, in metres.
            length: Along the heading, in metres.

        Returns:
            The m2 newly sprayed.
        """
        return self._work("boom", limits.checked_area(x, y, heading, length, width), _WORKING_MPS, 0.0)

    def blocks(self, x: float, y: float, heading: float, length: float, width: float) -> bool:
        """Test a rectangle for obstacles, and change nothing.

        Args:
            x: The centre's metres east.
            y: The centre's metres north.
            heading: The direction of travel, in radians anticlockwise from east.
            length: Along the heading, in metres.
            width: Across the heading, in metres.

        Returns:
            Whether an obstacle or the world's edge lies in it.
        """
        return self._stamp(records.PROBE, limits.checked_area(x, y, heading, length, width))[0] > 0

    @locked
    def apply(self, stamps: Table) -> tuple[float, bool]:
        """Apply stamp records in order.

        Args:
            stamps: An array of `Stamp` records, such as a log's `stamps`.

        Returns:
            The last one's m2 or kg, and whether it deepened a rut.
        """
        check_stamps(stamps)
        stamps = np.require(stamps, requirements=("C", "W", "A"))
        result = self._repeat(stamps, spare_pages(stamps))
        if self.recording:
            self.recording.add_stamps(stamps)
        self._recount_coverage()
        return result

    # Time and the fields

    @property
    def time_s(self) -> float:
        """The seconds since the start of the farm's first day."""
        return float(self.record.clock_s)

    @property
    def date(self) -> datetime.date:
        """The current date. A farm that was given no date starts on the first day of the season."""
        return self.world.season.date(self.record.day + int(self.time_s // limits.DAY_S))

    @locked
    def advance(self, days: float = 0.0, seconds: float = 0.0) -> None:
        """Let the season's weather water, dry and grow every field.

        The fields also get the weather of any time that was spent driving.

        Args:
            days: The days to pass.
            seconds: Seconds to pass on top of those.
        """
        days = number_within("days", days, 0, (limits.LATEST_S - self.time_s) / limits.DAY_S)
        advancing.advance(self, days * limits.DAY_S + number_within("seconds", seconds, 0))

    @locked
    def set_wetness(self, wetness: float, field: int | None = None) -> None:
        """Set the soil's water content, and drain any pond.

        Args:
            wetness: From 0 (wilting point) to 1 (saturated).
            field: A field's id; by default all soil is set.
        """
        advancing.set_wetness(self, wetness, field)

    @locked
    def sow(self, field: int, crop: str) -> None:
        """Fill a field with a new crop at growth 0, in place of the old one.

        Args:
            field: The field's id.
            crop: "corn", "soybean" or "potato", or "empty" to leave the field bare.
        """
        planting.sow(self, field, crop)

    @locked
    def replant(self, field: int) -> None:
        """Sow a field again with the crop that it has.

        Args:
            field: The field's id.

        Raises:
            ValueError: The field has no crop.
        """
        kind = self.field_states([self.world.field(field).id])["crop"][0]
        if kind == NO_CROP:
            raise ValueError(f"field {field} has no crop to replant; give it one with sow()")
        self.sow(field, CROPS[kind])

    @locked
    def restore_field(self, field: int) -> int:
        """Clear a field's masks, ruts, field work, pits and spoil, and keep its growth.

        Args:
            field: The field's id.

        Returns:
            The number of rut, pit and spoil cells removed.
        """
        return planting.restore_field(self, field)

    @locked
    def dig(
        self,
        x: float,
        y: float,
        heading: float = 0.0,
        width: float = 0.6,
        length: float = 1.0,
        depth: float = 0.3,
    ) -> float:
        """Lower the soil of a rectangle. Paving is left as it is.

        Args:
            x: The centre's metres east.
            y: The centre's metres north.
            heading: The direction of its length, in radians anticlockwise from east.
            width: Across the heading, in metres.
            length: Along the heading, in metres.
            depth: How far to lower it, in metres.

        Returns:
            The kg of moist soil dug.
        """
        return earthworks.dig(self, x, y, heading, width, length, depth)

    @locked
    def spoil(self, x: float, y: float, kg: float) -> float:
        """Tip soil, which settles into a cone at its angle of repose.

        Args:
            x: The centre's metres east.
            y: The centre's metres north.
            kg: The mass of moist soil.

        Returns:
            The m3 that it fills.
        """
        return earthworks.spoil(self, x, y, kg)

    # Reading

    def masks(self) -> tuple[Array, Array]:
        """Read the crop's masks.

        Returns:
            The crushed and the harvested samples of each of `world.patch_xy`, as uint16 with bit 4j + i.
        """
        return patch_masks(self.marks(), self.world.patch_cells)

    @property
    def crushed_m2_by_zone(self) -> Array:
        """The area that the crushed mask holds now, by zone code."""
        return self.record.counts[: len(ZONES)] * SAMPLE_M2

    @property
    def crushed_m2(self) -> float:
        """The area that the crushed mask holds now."""
        return int(self.record.counts[: len(ZONES)].sum()) * SAMPLE_M2

    @locked
    def statistics(self) -> dict[int, FieldStats]:
        """Sum up the crop, water, ruts and field work of every field.

        Returns:
            A `FieldStats` for each field's id.
        """
        return statistics(self)

    @locked
    def field_stats(self, field: int) -> FieldStats:
        """Sum up the crop, water, ruts and field work of one field.

        Args:
            field: The field's id.
        """
        field = self.world.field(field).id
        return statistics(self)[field]

    @locked
    def query(self, x: ArrayLike, y: ArrayLike) -> PointState:
        """Read the crop, the soil and the marks at points.

        Args:
            x: Metres east, as a number or an array.
            y: Metres north, likewise.

        Returns:
            Numbers, or arrays shaped like the points.
        """
        return query(self, x, y)

    @locked
    def window(self, west: float, south: float, east: float, north: float) -> Window:
        """Copy the layers of a rectangle as they are now.

        Args:
            west: The west edge, in metres.
            south: The south edge.
            east: The east edge.
            north: The north edge.

        Returns:
            Dense arrays, with rows from south to north.
        """
        return Window(self, west, south, east, north)

    @locked
    def relief(
        self, west: float, south: float, east: float, north: float, pixel_m: float = PIXEL_M
    ) -> Relief:
        """Work out the height and the reflectance of the soil in a rectangle.

        Args:
            west: The west edge, in metres.
            south: The south edge.
            east: The east edge.
            north: The north edge.
            pixel_m: The side of a pixel, from 0.001 to 0.25 m.

        Returns:
            Arrays of pixels, with rows from south to north.
        """
        return relief(self, limits.checked_bounds(west, south, east, north), pixel_m)

    def digest(self) -> str:
        """Compute a SHA-256 that is the same for identical states."""
        return storage.digest(self.marks())

    # Files and the log

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write farm-state.json and farm-field.bin, in place of an earlier state of the same world.

        Args:
            folder: Where to write them. Its other files are left alone.
            overwrite: Replace files of those names even if they are no state of this world.

        Raises:
            ValueError: Such files are there, and `overwrite` is not set.
        """
        storage.write_state(Path(folder).expanduser(), self.world, self.ground, self.marks(), overwrite)

    @classmethod
    def load(cls, folder: PathLike, world: World | PathLike = "county", *, log: bool = False) -> Self:
        """Read a state that `save` wrote.

        Args:
            folder: Its folder, or the farm-state.json in it.
            world: The world that it was saved on: a name, a folder or a `World`.
            log: Record every change from here on, for `farm.log`.

        Raises:
            ValueError: A file is missing, damaged, of a newer version or of another world.
        """
        world = load_world(world)
        farm = cls.from_marks(world, *storage.read_state(Path(folder).expanduser(), world))
        if log:
            farm.start_log()
            farm.note("load")
        return farm

    def start_log(self) -> None:
        """Begin a new log from the state as it is.

        Raises:
            ValueError: The farm is an environment's, whose config decides about its log.
        """
        if self._in_episode:
            raise ValueError("an environment's farm is logged through its config: set episode.log")
        self.recording = StampBuffer(self.marks())

    @property
    @locked
    def log(self) -> FarmLog:
        """A copy of the log so far. It raises a ValueError unless a log is kept."""
        if self.recording is None:
            raise ValueError(
                "no log is kept; give a FarmState log=True, or an environment the config episode.log"
            )
        return FarmLog(**FarmLog._parts(self, self.recording, self.world))

    # For the environments, operations and queries

    @property
    def kernel_args(self) -> tuple[WorldArrays, Soils, Pool, int]:
        """The first arguments of a kernel that stamps. They are stale once the pool has grown."""
        return self.world.arrays, self.soils, self.pool.arrays, self.index

    @locked
    def marks(self) -> FarmSnapshot:
        """Copy the whole state as plain arrays, which `from_marks` takes."""
        marks = self.pool.read(self.index)
        saved = np.isin(marks.places[:, 0], SAVED)
        return FarmSnapshot(marks.header, marks.places[saved], marks.contents[saved])

    def note(self, name: str, **arguments: Any) -> None:
        """Add an operation that begins at this moment to the log, if one is kept.

        Args:
            name: The operation's name, such as "sow".
            **arguments: The values that a replay needs to repeat it.
        """
        if self.recording:
            when = self.recording.stamp_count, int(self.record.physics_step), float(self.record.clock_s)
            plain = {key: np.asarray(value).item() for key, value in arguments.items()}
            self.recording.operations.append(Operation(name, plain, *when))

    @locked
    def field_states(self, fields: ArrayLike | None = None) -> Table:
        """Read the crop, growth and water of some fields.

        Args:
            fields: Their ids; by default all. Field 0 is the land outside the fields.

        Returns:
            A `FieldState` row for each.
        """
        ids = self._field_ids(fields)
        states = FieldState.table(len(ids))
        exchange_fields(self.world.arrays, self.pool.arrays, self.index, ids, states, False)
        return states

    @locked
    def set_field_states(self, fields: Array | None, states: Table) -> None:
        """Overwrite the crop, growth and water of some fields. The values are neither checked nor logged.

        Args:
            fields: Their ids, or None for all.
            states: A `FieldState` row for each.
        """
        ids = self._field_ids(fields)
        self.pool.reserve(2 * len(ids))
        exchange_fields(self.world.arrays, self.pool.arrays, self.index, ids, states, True)

    def _field_ids(self, fields: ArrayLike | None) -> Array:
        count = len(self.world.arrays.fields)
        ids = np.arange(count, dtype=np.int64) if fields is None else np.array(fields, np.int64)
        if ((ids < 0) | (ids >= count)).any():
            raise ValueError(f"the world {self.world.name} has fields 1 to {count - 1}, got {fields!r:.60}")
        return ids

    def _work(self, tool: str, area: Area, speed_mps: float, depth_m: float) -> float:
        return self._stamp(records.TOOL, area, tool=tool_code(tool), speed_mps=speed_mps, depth_m=depth_m)[0]

    def _harvest(self, tool: str, area: Area, room_kg: float, z: float | None) -> float:
        room_kg, z_m = number_within("room_kg", room_kg, 0, math.inf), self._height_m(area, z)
        return self._stamp(records.TOOL, area, z_m, tool=tool_code(tool), room_kg=room_kg)[0]

    def _height_m(self, area: Area, z: float | None) -> float:
        if z is not None:
            return number_within("z", z)
        return terrain_height_m(self.world.arrays, area[0], area[1]) if self._steep else math.nan

    @locked
    def _stamp(self, kind: int, area: Area, z_m: float = math.nan, **values: float) -> tuple[float, bool]:
        stamp = self._one_stamp
        stamp[0] = kind, 0, records.BY_HAND, *self._moment.item(), *area, z_m, *_NO_VALUES
        for name, value in values.items():
            stamp[name] = value
        result = self._repeat(stamp, pages_near((area[4] + area[5]) / 2))
        if self.recording and kind != records.PROBE:
            self.recording.add_stamps(stamp)
        if kind == records.TOOL and self.record.coverage.field:
            self._recount_coverage()
        return result

    def _repeat(self, stamps: Table, spare: int) -> tuple[float, bool]:
        done = 0
        while True:
            done, result, deeper = dispatch.repeat(*self.kernel_args, stamps, done, spare)
            if done == len(stamps):
                return result, deeper
            self.pool.reserve(spare)

    def _recount_coverage(self) -> None:
        """Another tool than an episode's own can undo its work. Putting pages drops all that is cached."""
        self.pool.put(self.index, np.empty((0, 3)), np.empty((0, records.PAGE_WORDS)))
