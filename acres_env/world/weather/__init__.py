"""Daily weather from a user's CSV file, and the season that it gives."""

import datetime
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from acres_env.checks import errors_from
from acres_env.typing import Array
from acres_env.world.weather.columns import QUANTITIES
from acres_env.world.weather.season import INDIANA_LATITUDE_DEG, SEASON_DAYS, Season
from acres_env.world.weather.table import Listed, read_table

LONGEST_GAP_DAYS = 5
MAX_FILLED_FRACTION = 0.2  # Of a quantity's days.
MAX_YEARS = 400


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
        path: The CSV file.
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
        days = _read_days(path, units, columns, date_format)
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
        ValueError: The weather does not cover the season.
    """
    return _season(weather, year, first_day, latitude_deg)[0]


def read_season(
    path: str | Path,
    units: str | None = None,
    year: int | None = None,
    *,
    first_day: str | None = None,
    latitude_deg: float | None = None,
    date_column: str | None = None,
    tmin_column: str | None = None,
    tmax_column: str | None = None,
    rain_column: str | None = None,
    date_format: str | None = None,
) -> tuple[Season, tuple[str, ...]]:
    """Read one season of 244 days from a weather file. Gaps outside the season do not matter.

    Args:
        path: The CSV file.
        units: "metric" or "us", for a file that does not state its own.
        year: The year in which the season starts. The default is the last whole season.
        first_day: Its first day, as "MM-DD". The default is 1 April, or 1 October south of the equator.
        latitude_deg: The latitude, which also sets evaporation. The default is the file's, or else Indiana's.
        date_column: The column of dates, if the reader does not recognise its name.
        tmin_column: Likewise for the daily lows.
        tmax_column: Likewise for the daily highs.
        rain_column: Likewise for the daily rain.
        date_format: The format of the dates, as for `strptime`.

    Returns:
        The season, and notes on what was filled or left out.

    Raises:
        ValueError: The file cannot be read as daily weather, or it does not cover the season.
    """
    columns = {"date": date_column, "tmin": tmin_column, "tmax": tmax_column, "rain": rain_column}
    with errors_from(path):
        return _season(_read_days(path, units, columns, date_format), year, first_day, latitude_deg)


def _read_days(
    path: str | Path, units: str | None, columns: dict[str, str | None], date_format: str | None
) -> Weather:
    """Each day from the first to the last with both temperatures; what the file lacks is NaN."""
    system = None if units is None else str(units).strip().lower()
    if system not in (None, "metric", "us"):
        raise ValueError(f"units must be 'metric' or 'us', got {units!r}")
    listed = read_table(Path(path), system, columns, date_format)
    date, values = _by_day(listed)
    whole = np.flatnonzero(~np.isnan(values[:, :2]).any(axis=1))
    if not whole.size:
        raise ValueError("no day has both a minimum and a maximum temperature")
    kept = slice(whole[0], whole[-1] + 1)
    notes = listed.notes + [
        f"left out {_runs_text(end, np.ones(len(end), bool))} at an end of the file: no temperature"
        for end in (date[: kept.start], date[kept.stop :])
        if end.size
    ]
    tmin_c, tmax_c, rain_mm = values[kept].T
    lacking = np.isnan(tmin_c + tmax_c + rain_mm)
    return Weather(date[kept], tmin_c, tmax_c, rain_mm, lacking, tuple(notes), listed.latitude_deg)


def _by_day(listed: Listed) -> tuple[Array, Array]:
    """Every date from the first to the last, and its values."""
    swapped = np.flatnonzero(listed.values[:, 0] > listed.values[:, 1])
    if swapped.size:
        raise ValueError(f"line {listed.line[swapped[0]]}: the minimum temperature is above the maximum")
    first, last = listed.date.min(), listed.date.max()
    day = (listed.date - first).astype(int)
    if day.max() > MAX_YEARS * 366:
        raise ValueError(f"the dates run from {first} to {last}, over the limit of {MAX_YEARS} years")
    values = np.full((day.max() + 1, len(QUANTITIES)), np.nan)
    values[day] = listed.values
    lost = np.flatnonzero(~np.isclose(values[day], listed.values, equal_nan=True).all(axis=1))
    if lost.size:
        lines = listed.line[day == day[lost[0]]]
        raise ValueError(
            f"lines {lines[0]} and {lines[-1]} both have the date {listed.date[lost[0]]}, with other values; "
            "the file must hold one station, and one row for each day"
        )
    return np.arange(first, last + 1), values


def _filled(days: Weather, start: int, stop: int) -> Weather:
    """Days `start` to `stop`, with temperatures interpolated over gaps and missing rain taken as none."""
    notes, columns = list(days.notes), []
    wanted = np.zeros(len(days), bool)
    wanted[start:stop] = True
    for (key, name), values in zip(QUANTITIES.items(), (days.tmin_c, days.tmax_c, days.rain_mm), strict=True):
        lacking = np.isnan(values)
        _require_short_gaps(days.date, lacking, wanted, name)
        if key == "rain":
            values = np.nan_to_num(values)
        else:
            values = np.interp(np.arange(len(values)), np.flatnonzero(~lacking), values[~lacking])
        if (lacking & wanted).any():
            how = "as 0 mm" if key == "rain" else "by interpolation"
            notes.append(f"filled the {name} {how} on {_runs_text(days.date, lacking & wanted)}")
        columns.append(values)
    tmin_c, tmax_c, rain_mm = columns
    # An interpolated value must not cross the day's measured one.
    tmin_c = np.where(np.isnan(days.tmin_c), np.minimum(tmin_c, tmax_c), tmin_c)
    arrays = (days.date, tmin_c, np.maximum(tmin_c, tmax_c), rain_mm, days.filled)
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


def _runs(flags: Array) -> Any:
    """(start, stop) of each run of True."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _runs_text(date: Array, flags: Array) -> str:
    runs = _runs(flags)
    shown = [f"{date[a]}" if b - a == 1 else f"{date[a]} to {date[b - 1]}" for a, b in runs[:10]]
    return f"{flags.sum()} day{'s' * int(flags.sum() > 1)} ({', '.join(shown)}{', ...' * (len(runs) > 10)})"


def _season(
    days: Weather, year: int | None, first_day: str | None, latitude_deg: float | None
) -> tuple[Season, tuple[str, ...]]:
    latitude = next(
        value for value in (latitude_deg, days.latitude_deg, INDIANA_LATITUDE_DEG) if value is not None
    )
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
    season = Season(weather.date[0].item(), weather.tmin_c, weather.tmax_c, weather.rain_mm, latitude)
    return season, weather.notes


def _opening(first_day: str) -> datetime.date:
    """A month and day, in a year without 29 February."""
    try:
        return datetime.datetime.strptime(f"2001-{first_day}", "%Y-%m-%d").date()
    except ValueError:
        raise ValueError(f"first_day must be a month and day such as '04-01', got {first_day!r}") from None
