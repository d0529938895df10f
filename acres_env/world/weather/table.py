"""A weather file as the days that it lists, with NaN for what it lacks."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from acres_env.typing import Array
from acres_env.world.weather.cells import read_dates, read_value
from acres_env.world.weather.columns import QUANTITIES, Unit, candidates, choose, unit_of

MAX_BYTES = 64 * 2**20
MAX_LINES = 200_000
LONGEST_LINE = 8000
_HEADER_LINES = 100  # The header is among the first lines.
_SEPARATORS = ",;\t|"


class Row(NamedTuple):
    line: int
    cells: list[str]


class Listed(NamedTuple):
    """The file's rows, in its order."""

    line: Array
    date: Array
    values: Array  # (rows, 3): the QUANTITIES in C and mm.
    latitude_deg: float | None
    notes: list[str]


def read_table(
    path: Path, units: str | None, named: Mapping[str, str | None], date_format: str | None
) -> Listed:
    lines = _lines(path)
    first, separator = _find_header(lines, named)
    rows = _rows(lines, first, separator)
    header = next(rows).cells
    date_columns, columns = choose(header, named)
    wanted = (*columns.values(), *date_columns)
    width = max(index for index, name in enumerate(header) if name) + 1
    # Some spreadsheets leave out empty cells at a row's end; a value that we read must be seen to end.
    least = min(width, max(wanted) + 2)

    dated: list[Row] = []
    undated: list[Row] = []
    for line, cells in rows:
        row = Row(line, [cells[index] if index < len(cells) else "" for index in wanted])
        if not re.search(r"\d", row.cells[len(QUANTITIES)]):
            undated.append(row)
        elif len(cells) < least or any(cells[len(header) :]):
            raise ValueError(f"line {line} has {len(cells)} cells, but the header has {width}")
        else:
            dated.append(row)
    if not dated:
        raise ValueError("there is no row with a date below the header")

    values = np.empty((len(dated), len(QUANTITIES)))
    for place, (key, index) in enumerate(columns.items()):
        labels = [row.cells[place] for row in undated if row.line < dated[0].line]
        unit = unit_of(key, header[index], labels + _legend(lines[:first], header[index]), units)
        values[:, place] = [_value(row, place, header[index], unit, key == "rain") for row in dated]
    numbers = [row.line for row in dated]
    dates = read_dates([row.cells[len(QUANTITIES) :] for row in dated], numbers, date_format)
    skipped = [str(row.line) for row in undated if any(re.search(r"\d", cell) for cell in row.cells)]
    notes = [f"ignored lines without a date: {', '.join(skipped):.100}"] if skipped else []
    return Listed(
        np.array(numbers), np.array(dates, "datetime64[D]"), values, _latitude(lines[:first]), notes
    )


def _lines(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ValueError(f"cannot be read: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise ValueError(f"the file is over the limit of {MAX_BYTES >> 20} MiB")
    # Only ASCII matters, so a legacy code page loses nothing.
    text = data.decode(json.detect_encoding(data), errors="replace")
    lines = list(islice(io.StringIO(text, newline=None), MAX_LINES + 1))
    if len(lines) > MAX_LINES:
        raise ValueError(
            f"the file is over the limit of {MAX_LINES:,} lines; it should have one for each day"
        )
    if max(map(len, lines), default=0) > LONGEST_LINE:
        raise ValueError(f"a line is over the limit of {LONGEST_LINE:,} characters; is this a CSV file?")
    if not text.strip():
        raise ValueError("the file is empty")
    return lines


def _find_header(lines: list[str], named: Mapping[str, str | None]) -> tuple[int, str]:
    """The index and the separator of the first line that names the most columns that we know."""

    def known(place: tuple[int, str]) -> int:
        cells = next(csv.reader([lines[place[0]]], delimiter=place[1], skipinitialspace=True), [])
        return sum(map(bool, candidates(cells, named).values())) if len(cells) > 1 else 0

    places = [
        (index, mark)
        for index, line in enumerate(lines[:_HEADER_LINES])
        for mark in _SEPARATORS
        if mark in line
    ]
    best = max(places, key=known, default=None)
    if best is None or not known(best):
        raise ValueError(
            "no line names the columns of a CSV table of daily weather, such as DATE,TMIN,TMAX,PRCP; "
            "for other names, set date_column, tmin_column, tmax_column and rain_column"
        )
    return best


def _rows(lines: list[str], first: int, separator: str) -> Iterator[Row]:
    """The rows from line index `first` that are not empty."""
    reader = csv.reader(lines[first:], delimiter=separator, skipinitialspace=True, strict=True)
    line = first + 1
    try:
        for cells in reader:
            stripped = [cell.strip() for cell in cells]
            comment = line > first + 1 and "".join(stripped[:1]).startswith("# ")
            if any(stripped) and not comment:
                yield Row(line, stripped)
            line = first + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line} has a quote or a cell that does not end: {error}") from None


def _value(row: Row, place: int, name: str, unit: Unit, is_rain: bool) -> float:
    try:
        return read_value(row.cells[place], unit, is_rain)
    except ValueError as error:
        raise ValueError(f"line {row.line}, column {name!r}: {error}") from None


def _legend(above: list[str], name: str) -> list[str]:
    """What NASA POWER's header block puts in brackets after a column's name."""
    return re.findall(
        rf'^"?{re.escape(name)}\s.*(\([^()]*\))', "".join(line[:300] for line in above), re.I | re.M
    )


def _latitude(above: list[str]) -> float | None:
    """The latitude that Daymet and NASA POWER state above the table."""
    match = re.search(r"latitude:? +(-?\d\d?\.\d+)(?![\d°]| ?[NS]\b)", "".join(above), re.IGNORECASE)
    return float(match[1]) if match and abs(float(match[1])) <= 90 else None
