"""Daily weather from a user's file, and the season that it gives."""

import datetime
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from acres_env.checks import errors_from
from acres_env.typing import Array
from acres_env.world.weather.columns import QUANTITIES
from acres_env.world.weather.season import INDIANA_LATITUDE_DEG, SEASON_DAYS, Season
from acres_env.world.weather.table import read_table

LONGEST_GAP_DAYS, MAX_FILLED_FRACTION = 5, 0.2  # The fraction is of a quantity's days.
# No season is like these, but one in the wrong units is. A metric summer read as F stays below 10 C.
COOLEST_SEASON_C, WETTEST_SEASON_MM, DRIZZLE_MM = 10.0, 13_000.0, 0.25


@dataclass(frozen=True, eq=False)
class Weather:
    """One value for each of a run of consecutive days."""

    date: Array  # datetime64[D]
    tmin_c: Array
    tmax_c: Array
    rain_mm: Array
    filled: Array  # True where the file lacks one of the day's values.
    notes: tuple[str, ...] = ()  # What was filled or left out, for the user.
    latitude_deg: float | None = None  # If the file states it.

    def __len__(self) -> int:
        return len(self.date)


def read_weather(
    path: str | Path,
    units: str | None = None,
    *,
    date_column: str | None = None,
    tmin_column: str | None = None,
    tmax_column: str | None = None,
    rain_column: str | None = None,
    date_format: str | None = None,
) -> Weather:
    """Read all the days of a weather file. Short gaps are filled, and listed in the result's `notes`.

    Args:
        path: The weather file.
        units: "metric" or "us", for a file that does not state its own.
        date_column: The column of dates, if the reader does not recognise its name.
        tmin_column: Likewise for the daily lows.
        tmax_column: Likewise for the daily highs.
        rain_column: Likewise for the daily rain.
        date_format: The format of the dates, as for `strptime`.

    Raises:
        ValueError: The file cannot be read as daily weather, or it has a long gap.
    """
    columns = {"date": date_column, "tmin": tmin_column, "tmax": tmax_column, "rain": rain_column}
    with errors_from(path):
        days = read_days(path, units, date_format, **{f"{key}_column": name for key, name in columns.items()})
        return _filled(days, 0, len(days))


def season_from_weather(
    weather: Weather,
    year: int | None = None,
    *,
    first_day: str | None = None,
    latitude_deg: float | None = None,
) -> Season:
    """Take one season of 244 days from daily weather.

    Args:
        weather: The result of `read_weather`.
        year: The year in which the season starts. The default is the last whole season.
        first_day: Its first day, as "MM-DD". The default is 1 April, or 1 October south of the equator.
        latitude_deg: The latitude, which also sets evaporation. The default is the file's, or else Indiana's.

    Raises:
        ValueError: The weather does not cover the season, or the season cannot be real.
    """
    return season_and_notes(weather, year, first_day, latitude_deg)[0]


def read_season(
    path: str | Path,
    units: str | None = None,
    year: int | None = None,
    *,
    first_day: str | None = None,
    latitude_deg: float | None = None,
    **reading: str | None,
) -> tuple[Season, tuple[str, ...]]:
    """Read one season of 244 days from a weather file. Gaps outside the season do not matter.

    Args:
        path: The weather file.
        units: "metric" or "us", for a file that does not state its own.
        year: The year in which the season starts. The default is the last whole season.
        first_day: Its first day, as "MM-DD". The default is 1 April, or 1 October south of the equator.
        latitude_deg: The latitude, which also sets evaporation. The default is the file's, or else Indiana's.
        **reading: The other keywords of `read_weather`.

    Returns:
        The season, and notes on what was filled or left out.

    Raises:
        ValueError: The file cannot be read as daily weather, it does not cover the season, or the
            season cannot be real.
    """
    with errors_from(path):
        return season_and_notes(read_days(path, units, **reading), year, first_day, latitude_deg)


def read_days(path: str | Path, units: str | None, date_format: str | None = None, **columns: Any) -> Weather:
    """Each day from the first to the last with both temperatures; what the file lacks is NaN."""
    named = {key: columns.pop(f"{key}_column", None) for key in ("date", *QUANTITIES)}
    if columns:
        raise TypeError(f"unexpected keyword argument {min(columns)!r}")
    system = None if units is None else str(units).strip().lower()
    if system not in (None, "metric", "us"):
        raise ValueError(f"units must be 'metric' or 'us', got {units!r}")
    date, values, latitude_deg, notes = read_table(Path(path), system, date_format, named)
    whole = np.flatnonzero(~np.isnan(values[:, :2]).any(axis=1))
    if not whole.size:
        raise ValueError("no day has both a minimum and a maximum temperature")
    kept = slice(whole[0], whole[-1] + 1)
    for end in filter(len, (date[: kept.start], date[kept.stop :])):
        notes.append(f"left out {_runs_text(end, ~np.isnat(end))} at an end of the file: no temperature")
    tmin_c, tmax_c, rain_mm = values[kept].T
    lacking = np.isnan(tmin_c + tmax_c + rain_mm)
    return Weather(date[kept], tmin_c, tmax_c, rain_mm, lacking, tuple(notes), latitude_deg)


def _filled(days: Weather, start: int, stop: int) -> Weather:
    """Days `start` to `stop`, with temperatures interpolated over gaps and missing rain taken as none."""
    notes, every = list(days.notes), np.arange(len(days))
    wanted = (start <= every) & (every < stop)
    for name, values in zip(QUANTITIES.values(), (days.tmin_c, days.tmax_c, days.rain_mm), strict=True):
        _require_short_gaps(days.date, np.isnan(values), wanted, name)
        if (lacking := np.isnan(values) & wanted).any():
            how = "as 0 mm" if name == "rain" else "by interpolation"
            notes.append(f"filled the {name} {how} on {_runs_text(days.date, lacking)}")
    low, high = (np.interp(every, every[~np.isnan(c)], c[~np.isnan(c)]) for c in (days.tmin_c, days.tmax_c))
    # An interpolated value must not cross the day's measured one.
    low = np.where(np.isnan(days.tmin_c), np.minimum(low, high), low)
    arrays = (days.date, low, np.maximum(low, high), np.nan_to_num(days.rain_mm), days.filled)
    date, tmin_c, tmax_c, rain_mm, filled = (array[wanted] for array in arrays)
    return Weather(date, tmin_c, tmax_c, rain_mm, filled, tuple(notes), days.latitude_deg)


def _require_short_gaps(date: Array, lacking: Array, wanted: Array, name: str) -> None:
    for start, stop in _runs(lacking):
        if stop - start > LONGEST_GAP_DAYS and wanted[start:stop].any():
            raise ValueError(
                f"the {name} is missing for {stop - start} days, from {date[start]} to {date[stop - 1]}; "
                f"only a gap of up to {LONGEST_GAP_DAYS} days is filled"
            )
    count, total = lacking[wanted].sum(), wanted.sum()
    if count == total or count > max(MAX_FILLED_FRACTION * total, LONGEST_GAP_DAYS):
        raise ValueError(
            f"the {name} is missing on {count} of {total} days; "
            f"gaps are filled only up to {MAX_FILLED_FRACTION:.0%} of the days"
        )


def _runs(flags: Array) -> Array:
    """(start, stop) of each run of True."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _runs_text(date: Array, flags: Array) -> str:
    runs = _runs(flags)
    shown = [f"{date[a]}" if b - a == 1 else f"{date[a]} to {date[b - 1]}" for a, b in runs[:10]]
    return f"{flags.sum()} day{'s' * int(flags.sum() > 1)} ({', '.join(shown)}{', ...' * (len(runs) > 10)})"


def season_and_notes(
    days: Weather, year: int | None, first_day: str | None, latitude_deg: float | None
) -> tuple[Season, tuple[str, ...]]:
    latitude = next(deg for deg in (latitude_deg, days.latitude_deg, INDIANA_LATITUDE_DEG) if deg is not None)
    opening = _opening(first_day or ("04-01" if latitude >= 0 else "10-01"))
    first, last = days.date[0].item(), days.date[-1].item()
    starts = {each: (opening.replace(year=each) - first).days for each in range(first.year, last.year + 1)}
    starts = {each: start for each, start in starts.items() if 0 <= start <= len(days) - SEASON_DAYS}
    if not starts or (year is not None and year not in starts):
        of_year = "" if year is None else f" {year}"
        others = f"; it has one for {min(starts)} to {max(starts)}" if starts else ""
        raise ValueError(
            f"the weather runs from {first} to {last}, and so covers no whole season of {SEASON_DAYS} days "
            f"from {opening.day} {opening:%B}{of_year}{others}"
        )
    start = starts[max(starts) if year is None else year]
    weather = _filled(days, start, start + SEASON_DAYS)
    high_c, rain_mm = weather.tmax_c.max(), weather.rain_mm
    only_drizzle = rain_mm.max() < DRIZZLE_MM and np.count_nonzero(rain_mm) >= 10
    if high_c < COOLEST_SEASON_C or rain_mm.sum() > WETTEST_SEASON_MM or only_drizzle:
        raise ValueError(
            f"the season from {weather.date[0]} cannot be real: its warmest day has {high_c:.1f} C, and its "
            f"rain comes to {rain_mm.sum():,.1f} mm; check the units (--units)"
        )
    return Season(weather.date[0].item(), weather.tmin_c, weather.tmax_c, rain_mm, latitude), weather.notes


def _opening(first_day: str) -> datetime.date:
    """A month and day, in a year without 29 February."""
    try:
        return datetime.datetime.strptime(f"2001-{first_day}", "%Y-%m-%d").date()
    except ValueError:
        raise ValueError(f"first_day must be a month and day such as '04-01', got {first_day!r}") from None
