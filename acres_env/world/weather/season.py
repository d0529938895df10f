"""A season's daily weather, and each field's growth and water through it."""

import datetime
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from acres_env.checks import Settings, validated
from acres_env.io.integrity import require_version
from acres_env.typing import Array, Table
from acres_env.world.arrays import FieldDay
from acres_env.world.crops import degree_days, growth, planting_window
from acres_env.world.lattice import NO_CROP
from acres_env.world.weather.water_balance import potential_evaporation_mm, water_day

VERSION = 1  # Of the stored form.
SEASON_DAYS = 244
MAX_DAYS = 732
INDIANA_LATITUDE_DEG = 40.47
COLDEST_C, HOTTEST_C, WETTEST_MM = -90.0, 60.0, 2000.0  # Just beyond the world's daily records.

# Rounded estimates for north-west Indiana, March to December: daily low, daily high, rain in the month.
_NORMALS = (
    (-2.0, 9.0, 66.0),
    (4.0, 16.5, 98.0),
    (10.5, 22.5, 116.0),
    (15.5, 27.5, 118.0),
    (17.0, 28.5, 104.0),
    (16.0, 28.0, 92.0),
    (11.5, 25.0, 75.0),
    (5.5, 18.5, 77.0),
    (0.0, 10.5, 74.0),
    (-5.0, 3.5, 62.0),
)
_MONTH_DAYS = 30.5
_WET_DAY_FRACTION = 1 / 3


class Day(NamedTuple):
    """One day's weather."""

    tmin_c: float
    tmax_c: float
    rain_mm: float
    evaporation_mm: float  # Potential.


DEFAULT_DAY = Day(16.0, 28.0, 4.5, 4.5)


_Celsius = Annotated[float, Field(ge=COLDEST_C, le=HOTTEST_C)]


class _Stored(Settings):
    version: int = VERSION
    first_date: datetime.date
    latitude_deg: float = Field(INDIANA_LATITUDE_DEG, ge=-90, le=90)
    tmin_c: list[_Celsius] = Field(min_length=1, max_length=MAX_DAYS)
    tmax_c: list[_Celsius]
    rain_mm: list[Annotated[float, Field(ge=0, le=WETTEST_MM)]]


@dataclass(frozen=True, eq=False)
class Season:
    """Daily weather from `first_date`, in read-only arrays rounded to 0.01."""

    first_date: datetime.date
    tmin_c: Array
    tmax_c: Array
    rain_mm: Array
    latitude_deg: float = INDIANA_LATITUDE_DEG

    def __post_init__(self) -> None:
        for name in ("tmin_c", "tmax_c", "rain_mm"):
            object.__setattr__(self, name, _rounded(getattr(self, name)))
        object.__setattr__(self, "latitude_deg", round(float(self.latitude_deg), 2))
        validated(_Stored, self.to_json(), "season")
        if not len(self.tmin_c) == len(self.tmax_c) == len(self.rain_mm):
            raise ValueError("season: tmin_c, tmax_c and rain_mm must have the same number of days")
        if (datetime.date.max - self.first_date).days < len(self):
            raise ValueError(f"season: first_date {self.first_date} is too late")
        swapped = np.flatnonzero(self.tmin_c > self.tmax_c)
        if swapped.size:
            raise ValueError(f"season: tmin_c is above tmax_c on {self.date(swapped[0])}")

    def __len__(self) -> int:
        return len(self.tmin_c)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Season) and self.to_json() == other.to_json()

    def date(self, day: int) -> datetime.date:
        return self.first_date + datetime.timedelta(int(day))

    def day(self, date: datetime.date | str) -> int:
        """The index of a date of the season, given as a date, "2026-07-01" or "07-01"."""
        wanted = date.strip() if isinstance(date, str) else date.isoformat()[:10]
        if wanted not in self._days:
            span = f"{self.first_date} to {self.date(len(self) - 1)}"
            raise ValueError(f"{wanted!r} is no date of the season, which runs from {span}")
        return self._days[wanted]

    @cached_property
    def _days(self) -> dict[str, int]:
        # Last day first, so that a month and day that occur twice mean the first.
        dates = {self.date(day).isoformat(): day for day in reversed(range(len(self)))}
        return dates | {text[5:]: day for text, day in dates.items()}

    @cached_property
    def evaporation_mm(self) -> Array:
        """Potential evaporation of each day."""
        day_of_year = np.array([self.date(day).timetuple().tm_yday for day in range(len(self))])
        return _rounded(potential_evaporation_mm(self.tmin_c, self.tmax_c, day_of_year, self.latitude_deg))

    def weather(self, day: int) -> Day:
        """The weather of a day; outside the season, DEFAULT_DAY."""
        if not 0 <= day < len(self):
            return DEFAULT_DAY
        columns = (self.tmin_c, self.tmax_c, self.rain_mm, self.evaporation_mm)
        return Day(*(float(column[day]) for column in columns))

    def to_json(self) -> dict[str, Any]:
        """What `json.dumps` can write and `from_json` reads."""
        return {
            "version": VERSION,
            "first_date": self.first_date.isoformat(),
            "latitude_deg": self.latitude_deg,
            "tmin_c": self.tmin_c.tolist(),
            "tmax_c": self.tmax_c.tolist(),
            "rain_mm": self.rain_mm.tolist(),
        }

    @classmethod
    def from_json(cls, data: Any, source: object = "season") -> "Season":
        if isinstance(data, dict) and "version" in data:
            require_version(data["version"], VERSION, source)
        stored = validated(_Stored, data, source)
        return cls(**stored.model_dump(exclude={"version"}))


def _rounded(values: Any) -> Array:
    """Rounding hides the last bits, in which platforms differ; adding zero turns -0 into 0."""
    array: Array = np.rint(np.asarray(values, np.float64) * 100) / 100 + 0.0
    array.flags.writeable = False
    return array


@cache
def default_season() -> Season:
    """Generated weather like north-west Indiana's, for 244 days from 1 April 2026.

    Worlds' fingerprints depend on it, so it uses only arithmetic and `random.random`,
    whose sequence Python promises to keep.
    """
    draw = random.Random(71).random  # A year in which every month is near its normal rain.
    warmth_c, days = 0.0, []
    for day in range(SEASON_DAYS):
        month, share = divmod(day / _MONTH_DAYS + 0.5, 1.0)
        before, after = _NORMALS[int(month)], _NORMALS[int(month) + 1]
        low_c, high_c, month_mm = (a + share * (b - a) for a, b in zip(before, after, strict=True))
        warmth_c = 0.65 * warmth_c + 5.0 * (draw() + draw() + draw() - 1.5)
        wet, size = draw() < _WET_DAY_FRACTION, draw()
        # The mean of this curve is 1: most showers are light, and a few are storms.
        rain_mm = (
            month_mm / _MONTH_DAYS / _WET_DAY_FRACTION * 6 * size * size * size * size * size if wet else 0.0
        )
        cloud_c = 1.0 if wet else -0.5  # Cloud narrows the day's range.
        days.append((low_c + warmth_c + cloud_c, high_c + warmth_c - cloud_c, rain_mm))
    return Season(datetime.date(2026, 4, 1), *np.array(days).T)


def default_planting_day(kind: int, field_id: int) -> int:
    """A day of the crop's planting window that differs from field to field; 0 for NO_CROP."""
    if kind == NO_CROP:
        return 0
    first, last = planting_window(kind)
    return first + 7 * int(field_id) % (last - first + 1)


def field_days(
    season: Season,
    crops: Table,
    kinds: Array | Sequence[int],
    planting_days: Array | Sequence[int],
    soils: Table,
) -> Table:
    """`FieldDay` rows (days, fields + 1). The last three arguments go by field id, row 0 included.

    `soils` holds `Hydraulics` rows. Every field starts the season at field capacity.
    """
    planted = np.asarray(kinds) != NO_CROP
    crop = crops[np.where(planted, kinds, 0)]
    first_days = np.asarray(planting_days)
    gdd_c, pond_m, theta = np.zeros(len(planted)), np.zeros(len(planted)), soils["field_capacity"]
    table = FieldDay.table((len(season), len(planted)))
    for day, rows in enumerate(table):
        today = season.weather(day)
        grown = growth(gdd_c, crop["maturity_gdd_c"])
        rows["growth"], rows["theta"], rows["pond_m"] = grown, theta, pond_m
        theta, pond_m = water_day(theta, pond_m, soils, grown, today.rain_mm, today.evaporation_mm)
        gained = degree_days(today.tmin_c, today.tmax_c, crop["base_c"], crop["cap_c"])
        gdd_c += gained * (planted & (day >= first_days))
    return table
