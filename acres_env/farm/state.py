"""`FarmState`: one farm's marks on a shared world, and the calls that change and read them."""

import datetime
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from numpy.typing import ArrayLike

from acres_env.checks import number_within, validated
from acres_env.farm import storage
from acres_env.farm.config import DEFAULT_WETNESS, GroundConfig, soils_for
from acres_env.farm.core import DAY_S, LATEST_S, StampBuffer, locked
from acres_env.farm.memory.pool import FarmSnapshot, PagePool
from acres_env.farm.memory.records import Soils
from acres_env.farm.operations import advancing, earthworks, planting
from acres_env.farm.queries.points import PointState, query
from acres_env.farm.queries.relief import PIXEL_M, Relief, relief
from acres_env.farm.queries.statistics import FieldStats, statistics
from acres_env.farm.queries.tiles import patch_masks
from acres_env.farm.queries.window import Window, checked_bounds
from acres_env.farm.stamping import Stamping
from acres_env.typing import Array
from acres_env.world.lattice import SAMPLE_M2, ZONES
from acres_env.world.loading import load_world
from acres_env.world.world import World

if TYPE_CHECKING:
    from acres_env.farm.log import FarmLog

PathLike: TypeAlias = str | os.PathLike[str]


class FarmState(Stamping):
    """Crushed and harvested crop, ruts and field work. The world itself never changes.

    Args:
        world: A name, a folder or a `World`.
        growth: Of every planted field, 0 to 1. By default each has its growth on `date`, or is mature.
        date: A date of the world's season, such as "07-01". It also gives each field's water.
        wetness: Of all soil, from 0 (wilting point) to 1 (saturated), instead of the date's.
        ground: The values of a `GroundConfig`.
        log: Record every change, for `farm.log`.

    Positions are metres east and north, and headings radians anticlockwise from east.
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
        farm.wetness = (
            (-1 if dated else DEFAULT_WETNESS) if wetness is None else number_within("wetness", wetness, 0, 1)
        )
        if log:
            self.start_log()

    @classmethod
    def in_pool(cls, world: World, ground: GroundConfig, soils: Soils, pool: PagePool, index: int) -> Self:
        """The farm that a row of a pool already holds, such as an environment's."""
        farm = cls.__new__(cls)
        farm._attach(world, ground, soils, pool, index)
        farm._in_episode = True
        return farm

    @classmethod
    def from_marks(cls, world: World, ground: GroundConfig, marks: FarmSnapshot) -> Self:
        farm = cls(world, ground=ground)
        farm.pool.write(farm.index, marks)
        return farm

    def __reduce__(self) -> tuple[Any, ...]:
        recording = self.recording and self.recording.copy()
        return self.from_marks, (self.world, self.ground, self.marks()), {"recording": recording}

    # Time and the fields

    @property
    def time_s(self) -> float:
        """Since the start of the farm's first day."""
        return float(self.record.clock_s)

    @property
    def date(self) -> datetime.date:
        """Today. A farm that was given no date starts on the first day of the season."""
        return self.world.season.date(self.record.day + int(self.time_s // DAY_S))

    @locked
    def advance(self, days: float = 0.0, seconds: float = 0.0) -> None:
        """Let the season's weather water, dry and grow every field, for the time spent driving too."""
        days = number_within("days", days, 0, (LATEST_S - self.time_s) / DAY_S)
        advancing.advance(self, days * DAY_S + number_within("seconds", seconds, 0))

    @locked
    def set_wetness(self, wetness: float, field: int | None = None) -> None:
        """From 0 (wilting point) to 1 (saturated), with no pond; by default of all soil."""
        advancing.set_wetness(self, wetness, field)

    @locked
    def sow(self, field: int, crop: str) -> None:
        """Fill any field with a new crop at growth 0, in place of the old one. "empty" leaves it bare."""
        planting.sow(self, field, crop)

    @locked
    def replant(self, field: int) -> None:
        """Sow a field again with the crop that it has."""
        planting.replant(self, field)

    @locked
    def restore_field(self, field: int) -> int:
        """Clear a field's marks and keep its growth; returns the rut and relief cells removed."""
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
        """Lower the soil of a rectangle by `depth`; returns the moist kg dug."""
        return earthworks.dig(self, x, y, heading, width, length, depth)

    @locked
    def spoil(self, x: float, y: float, kg: float) -> float:
        """Tip soil, which settles into a cone at its angle of repose; returns the m3 that it fills."""
        return earthworks.spoil(self, x, y, kg)

    # Reading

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

    @locked
    def statistics(self) -> dict[int, FieldStats]:
        """The crop, water, ruts and field work of every field, by id."""
        return statistics(self)

    @locked
    def field_stats(self, field: int) -> FieldStats:
        field = self.world.field(field).id
        return statistics(self)[field]

    @locked
    def query(self, x: ArrayLike, y: ArrayLike) -> PointState:
        """The crop, the soil and the marks at points, given as scalars or arrays."""
        return query(self, x, y)

    @locked
    def window(self, west: float, south: float, east: float, north: float) -> Window:
        """The layers of a rectangle as they are now, as dense arrays."""
        return Window(self, west, south, east, north)

    @locked
    def relief(
        self, west: float, south: float, east: float, north: float, pixel_m: float = PIXEL_M
    ) -> Relief:
        """The height and the reflectance of the soil in a rectangle."""
        return relief(self, checked_bounds(west, south, east, north), pixel_m)

    def digest(self) -> str:
        """A hash that is the same for identical states."""
        return storage.digest(self.marks())

    # Files and the log

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write farm-state.json and farm-field.bin, in place of an earlier state of the same world.

        Other files of those names are replaced only with `overwrite`.
        """
        storage.write_state(Path(folder).expanduser(), self.world, self.ground, self.marks(), overwrite)

    @classmethod
    def load(cls, folder: PathLike, world: World | PathLike = "county", *, log: bool = False) -> Self:
        world = load_world(world)
        farm = cls.from_marks(world, *storage.read_state(Path(folder).expanduser(), world))
        if log:
            farm.start_log()
            farm.note("load")
        return farm

    def start_log(self) -> None:
        """Begin a new log from the state as it is."""
        if self._in_episode:
            raise ValueError("an environment's farm is logged through its config: set episode.log")
        self.recording = StampBuffer(self.marks())

    @property
    @locked
    def log(self) -> "FarmLog":
        """A copy of the log so far."""
        from acres_env.farm.log import FarmLog

        return FarmLog.of(self)
