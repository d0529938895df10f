"""A weather file as the days that it lists, with NaN for what it lacks."""

import csv
import io
import json
import re
from collections.abc import Iterator
from itertools import islice, pairwise, product
from pathlib import Path

import numpy as np

from acres_env.typing import Array
from acres_env.world.weather.cells import read_dates, read_value
from acres_env.world.weather.columns import QUANTITIES, Named, Unit, candidates, choose, units_of
from acres_env.world.weather.layouts import FileLayout, layout_of, rewritten

MAX_BYTES, MAX_LINES, LONGEST_LINE, MAX_YEARS = 64 * 2**20, 200_000, 8000, 400
_HEADER_LINES = 100
_LATITUDE = r"\blat(?:itude)?(?: ?\(.{,20}\))?[ \t:=,;\"]+(-?\d\d?(?:\.\d+|,\d+$)?)\b[\d °'\"]*(S\b|South)?"


def read_table(
    path: Path, units: str | None, date_format: str | None, named: Named
) -> tuple[Array, Array, float | None, list[str]]:
    """Every date from the first to the last, its QUANTITIES in C and mm, the file's latitude, and notes."""
    lines = _lines(path)
    # Open-Meteo puts its daily table below the hourly one.
    later = [at for at, line in enumerate(lines) if line.startswith("time,")][:9]
    tops = [*range(len(lines))[:_HEADER_LINES], *later]
    layout = layout_of("\n".join(lines[at] for at in tops))
    lines = rewritten(lines, layout)
    first, separator = _find_header(lines, tops, named, layout)
    rows = _rows(lines, first, separator)
    header = next(rows)[1]
    wanted = choose(header, named, layout)
    width = max(index for index, name in enumerate(header) if name) + 1
    # Some spreadsheets leave out empty cells at a row's end; a value that we read must be seen to end.
    # Between spaces no cell can be empty, and a remark may follow the last.
    least, most = (width, LONGEST_LINE) if separator == " " else (min(width, max(wanted) + 2), len(header))

    dated: dict[int, list[str]] = {}
    undated: dict[int, list[str]] = {}
    for line, cells in rows:
        row = [cells[index] if index < len(cells) else "" for index in wanted]
        (dated if re.search(r"\d", row[3]) else undated)[line] = row
        if line in dated and (len(cells) < least or any(cells[most:])):
            raise ValueError(f"line {line} has {len(cells)} cells, but the header has {width}")
    if not dated:
        raise ValueError("there is no row with a date below the header")

    numbers, above, columns = list(dated), lines[: min(first, _HEADER_LINES)], []
    for place, (key, name) in enumerate(zip(QUANTITIES, (header[at] for at in wanted), strict=False)):
        labels = [row[place] for line, row in undated.items() if line < numbers[0]][:9]
        # NASA POWER's header block gives the unit in brackets after the name.
        labels += re.findall(rf'^"?{re.escape(name)}\s.{{,300}}(\([^()]*\))', "\n".join(above), re.I | re.M)
        columns.append(_column(dated, place, name, units_of(key, name, labels, units, layout)))
    dates = read_dates([row[3:] for row in dated.values()], numbers, date_format or layout.date_format)
    days = _by_day(np.array(numbers), np.array(dates, "M8[D]"), np.transpose(columns), len({*wanted[:2]}) < 2)
    skipped = ", ".join(str(line) for line, row in undated.items() if re.search(r"\d", "".join(row)))
    latitude_deg = _latitude([*above, lines[first], lines[numbers[0] - 1]], separator)
    return *days, latitude_deg, [f"ignored lines without a date: {skipped:.100}"] * bool(skipped)


def _lines(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ValueError(f"cannot be read: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise ValueError(f"the file is over the limit of {MAX_BYTES >> 20} MiB")
    if data.startswith(b"PK\x03\x04"):
        raise ValueError("it is a zip file or a workbook; unpack it, or save its table as CSV")
    # Only ASCII matters, so a legacy code page loses nothing.
    text = data.decode(json.detect_encoding(data), errors="replace").replace("\N{NO-BREAK SPACE}", " ")
    lines = [line.rstrip("\n") for line in islice(io.StringIO(text, newline=None), MAX_LINES + 1)]
    if len(lines) > MAX_LINES:
        raise ValueError(f"the file is over the limit of {MAX_LINES:,} lines; keep fewer years")
    if max(map(len, lines), default=0) > LONGEST_LINE:
        raise ValueError(f"a line is over the limit of {LONGEST_LINE:,} characters; is this a table?")
    if not text.strip():
        raise ValueError("the file is empty")
    return lines


def _find_header(lines: list[str], tops: list[int], named: Named, layout: FileLayout) -> tuple[int, str]:
    """The index and the separator of the first of `tops` that names the most columns that we know."""
    known = {}
    for at, mark in product([at for at in tops if at < len(lines)], layout.separators):
        cells = next(csv.reader([lines[at]], delimiter=mark, skipinitialspace=True))
        known[at, mark] = sum(map(bool, candidates(cells, named, layout).values())) * (len(cells) > 1)
    if not any(known.values()):
        raise ValueError(
            "no line names the columns of a table of daily weather, such as DATE,TMIN,TMAX,PRCP; "
            "for other names, set date_column, tmin_column, tmax_column and rain_column"
        )
    return max(known, key=known.__getitem__)


def _rows(lines: list[str], first: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The line number and the cells of each row from line index `first` that is not empty or a comment."""
    reader = csv.reader(lines[first:], delimiter=separator, skipinitialspace=True, strict=True)
    line = first + 1
    try:
        for cells in ([cell.strip() for cell in row] for row in reader):
            if any(cells) and not (line > first + 1 and cells[0].startswith("# ")):
                yield line, cells
            line = first + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line} has a quote or a cell that does not end: {error}") from None


def _column(rows: dict[int, list[str]], place: int, name: str, units: list[Unit]) -> list[float]:
    """The values of one of QUANTITIES, in the first of `units` in which all are possible."""
    values = []
    for line, row in rows.items():
        try:
            values.append(read_value(row[place], units[0], is_rain=place == 2))
        except ValueError as error:
            if units[1:]:
                return _column(rows, place, name, units[1:])
            raise ValueError(f"line {line}, column {name!r}: {error}") from None
    return values


def _by_day(line: Array, date: Array, rows: Array, is_hourly: bool) -> tuple[Array, Array]:
    """Every date from the first to the last, and its values."""
    if (swapped := line[rows[:, 0] > rows[:, 1]]).size:
        raise ValueError(f"line {swapped[0]}: the minimum temperature is above the maximum")
    first, last, day = date.min(), date.max(), (date - date.min()).astype(int)
    if day.max() > MAX_YEARS * 366:
        raise ValueError(f"the dates run from {first} to {last}, over the limit of {MAX_YEARS} years")
    values = np.full((day.max() + 1, len(QUANTITIES)), np.nan)
    if is_hourly:  # Where the clocks change, a day has 23 or 25 hours.
        for daily, hourly, combine in zip(values.T, rows.T, (np.fmin, np.fmax, np.add), strict=True):
            daily[:] = 0 if combine is np.add else np.nan
            combine.at(daily, day[~np.isnan(hourly)], hourly[~np.isnan(hourly)])
            daily[np.bincount(day, ~np.isnan(hourly)) < 23] = np.nan
        clashes = np.bincount(day)[day] > 25
    else:
        values[day] = rows
        clashes = ~np.isclose(values[day], rows, equal_nan=True).all(axis=1)
    if clashes.any():
        lines = line[day == day[clashes][0]]
        raise ValueError(
            f"lines {lines[0]} and {lines[-1]} both have the date {date[clashes][0]}; the file must hold one "
            "station, and one row for each day, or for each hour if tmin_column and tmax_column are the same"
        )
    return np.arange(first, last + 1), values


def _latitude(top: list[str], separator: str) -> float | None:
    """The latitude that the top of a file states, after that word or in the cell below it."""
    rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in top]
    rows = list(filter(any, rows))
    pairs = [*pairwise(rows), *zip(rows, rows[2:], strict=False)]  # A row of units may lie between.
    below = [f"{a}: {b}" for upper, lower in pairs for a, b in zip(upper, lower, strict=False)]
    match = re.search(_LATITUDE, "\n".join(top + below), re.I | re.M)
    degrees = float(match[1].replace(",", ".")) if match else np.nan
    return (-abs(degrees) if match and match[2] else degrees) if abs(degrees) <= 90 else None
