"""The dates and numbers in the cells of a weather file."""

import contextlib
import datetime
import math
import re

from acres_env.world.weather.columns import TENTHS, Unit
from acres_env.world.weather.season import COLDEST_C, HOTTEST_C, WETTEST_MM

_ORDINALS = ("%Y %j", "%Y%j")
_SERIAL = "serial"  # A spreadsheet's count of days.
# Spellings of a date, once its time of day has gone and its separators are spaces.
_STARTS = ("%d %m", "%m %d", "%d %b", "%d %B", "%b %d", "%B %d")
_SPELLINGS = ("%Y %m %d", "%Y%m%d", _SERIAL, *(f"{start} %{year}" for start in _STARTS for year in "Yy"))
_NO_VALUE = re.compile(r"|-+|[.?*m]|n/?a|nan|null|none|missing|#.+", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(\d{1,40}([.,]\d{0,40})?|[.,]\d{1,40})(e[-+]?\d{1,3})?", re.IGNORECASE)
_NINES = re.compile(r"-?9+(\.9+)?")


def read_dates(cells: list[list[str]], lines: list[int], date_format: str | None) -> list[datetime.date]:
    """One date for each row's date cells, all in the one spelling that fits every row."""
    if len(cells[0]) > 1:
        texts = [" ".join(map(_whole, row)) for row in cells]
        spellings = ["%Y %j"] if len(cells[0]) == 2 else ["%Y %m %d", "%Y %b %d", "%Y %B %d"]
    elif date_format is not None:
        texts, spellings = [row[0] for row in cells], [date_format]
    else:
        days = (re.sub(r"[T ]\d\d?:\d\d.*|(?<=\d{5})[.,]\d+$", "", row[0][:60]) for row in cells)
        texts, spellings = [re.sub(r"[-/.,\s]+", " ", day).strip() for day in days], list(_SPELLINGS)

    readings = [_leading_dates(texts, spelling) for spelling in spellings]
    best = max(readings, key=len)
    if len(best) < len(texts):
        text = " ".join(cells[len(best)])
        hint = " spelt like those above it" if best else "; set date_format, such as '%d/%m/%Y'"
        raise ValueError(f"line {lines[len(best)]}: {text!r:.60} is not a date{hint * (len(cells[0]) == 1)}")
    for other in (reading for reading in readings if len(reading) == len(best) and reading != best):
        row = next(row for row in range(len(best)) if best[row] != other[row])
        raise ValueError(
            f"line {lines[row]}: the date {cells[row][0]!r} is ambiguous, {best[row]} or {other[row]}; "
            "set date_format, such as '%d/%m/%Y', or write dates year first"
        )
    return best


def _whole(cell: str) -> str:
    """Daymet writes the year 2000 as 2000.0."""
    return f"{float(cell.replace(',', '.')):.10g}" if _NUMBER.fullmatch(cell) else cell


def _leading_dates(texts: list[str], spelling: str) -> list[datetime.date]:
    """The dates before the first text that does not fit."""
    dates = []
    with contextlib.suppress(ValueError, re.error):
        for text in texts:
            dates.append(_date(text, spelling))
    return dates


def _date(text: str, spelling: str) -> datetime.date:
    if spelling == _SERIAL and len(text) == 5:
        return datetime.date(1899, 12, 30) + datetime.timedelta(int(text))
    date = datetime.datetime.strptime(text, spelling).date()
    # strptime would read 2014111 as some day, and day 366 of a short year as a day of the next.
    if (spelling == "%Y%m%d" and len(text) != 8) or (spelling in _ORDINALS and date.year != int(text[:4])):
        raise ValueError(text)
    return date


def read_value(text: str, unit: Unit, is_rain: bool) -> float:
    """A cell in C or mm; NaN where it holds no value or a missing-value code."""
    text = "0" if is_rain and text.lower() in ("t", "trace") else text.replace("\N{MINUS SIGN}", "-")
    if _NO_VALUE.fullmatch(text):
        return math.nan
    if not _NUMBER.fullmatch(text):
        raise ValueError(f"{text!r:.60} is not a number")
    number = float(text.replace(",", "."))
    value = (number - unit.zero) * unit.scale
    # KNMI writes a trace of rain as -0.1 mm, and rounding leaves ERA5's dry days just below zero.
    possible = -0.1 <= value <= WETTEST_MM if is_rain else COLDEST_C <= value <= HOTTEST_C
    # 99.9 can be a real reading in F or mm; 99.99, -99, 999 and 9,999 never are, except in tenths.
    coded = unit != TENTHS and (not -99 < number < 999 or number == 99.99 or text.endswith("9,999"))
    if (coded or not possible) and _NINES.fullmatch(f"{number:g}"):
        return math.nan
    if not possible:
        raise ValueError(
            f"{text:.60} {unit.name} is not a possible value; check the units (only KNMI's tenths are read), "
            "or empty the cell if it is a code for a missing value"
        )
    return max(value, 0.0) if is_rain else value
