"""Reading a table with one point in each row, such as the corners of fields or a list of poles."""

import csv
import re
from pathlib import Path

import geopandas
import numpy as np
import pandas
import shapely

from acres_env.io import limits
from acres_env.world.readers.text_files import head, read_text

POINT_LIST = "point list"  # The key in a table's `attrs` that marks it as one.
_SUFFIXES = (".csv", ".tsv", ".txt")
_UNITS = r"( ?(deg(rees?)?|dd|decimal|wgs ?84|m|coord(inate)?|[nsew]))*"
_AXES = tuple(  # The headings of x and y, best first.
    tuple(re.compile(rf"((gps|point|corner|decimal) ?)?({words}){_UNITS}") for words in pair)
    for pair in (
        (
            "longitude|longitud|long?|lng|längengrad|lengtegraad",
            "latitude|latitud|lat|breitengrad|breedtegraad",
        ),
        ("easting|east|x", "northing|north|y"),
    )
)
_WKT = re.compile(rb"(POLYGON|LINESTRING|POINT)[ ZM]*\(|\bWKT\b", re.IGNORECASE)
_NUMBER = r"(\d+(?:\.\d+)?)"
_DEGREES = re.compile(
    rf"""([NSEW-]?) ?{_NUMBER} ?[°º]? ?"""
    rf"""(?:{_NUMBER} ?['\u2019\u2032] ?)?(?:{_NUMBER} ?(?:["\u201d\u2033]|'') ?)?([NSEW]?)"""
)
_HEADER_LINES = 30


def is_point_list(path: Path) -> bool:
    """A text file that is not WKT; a .txt file must have the headings too."""
    if path.suffix.lower() not in _SUFFIXES or _WKT.search(head(path)):
        return False
    return path.suffix.lower() != ".txt" or bool(_header(head(path).decode(errors="replace").splitlines()))


def read_point_list(path: Path) -> geopandas.GeoDataFrame:
    lines = read_text(path).splitlines(keepends=True)
    limits.require_within(len(lines), limits.MAX_POINT_ROWS, "rows")
    if (header := _header(lines)) is None:
        raise ValueError(
            "it has neither a column WKT nor the columns of a list of corners; "
            "start it with a row of headings such as field,latitude,longitude"
        )
    start, delimiter, axes = header
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    rows, xy = [], []
    try:
        headings = [cell.strip() for cell in next(reader)]
        for row in reader:
            cells = [cell.strip() for cell in row]
            if not any(cells) or cells == headings or (cells[0].startswith("#") and not any(cells[1:])):
                continue
            if any(cells[len(headings) :]):
                raise ValueError("it has more cells than there are headings; write decimals with a point")
            rows.append((cells + [""] * len(headings))[: len(headings)])
            xy.append([_coordinate(rows[-1][axis], headings[axis]) for axis in axes])
    except (ValueError, csv.Error) as error:
        raise ValueError(f"line {start + reader.line_num}: {error}") from None
    cells_table = pandas.DataFrame(rows, columns=headings)
    cells_table = cells_table.loc[:, ~cells_table.columns.duplicated() & (cells_table.columns != "geometry")]
    table = geopandas.GeoDataFrame(cells_table, geometry=shapely.points(np.reshape(xy, (-1, 2))))
    table.attrs[POINT_LIST] = True
    return table


def _header(lines: list[str]) -> tuple[int, str, list[int]] | None:
    """The line of the headings, their delimiter, and the columns of x and y."""
    for number, line in enumerate(lines[:_HEADER_LINES]):
        for delimiter in ",;\t| ":
            cells = next(
                csv.reader([line[:4096].strip("\r\n")], delimiter=delimiter, skipinitialspace=True), []
            )
            keys = [" ".join(re.findall(r"[^\W_]+", cell.casefold())) for cell in cells]
            for patterns in _AXES:
                found = [[at for at, key in enumerate(keys) if each.fullmatch(key)] for each in patterns]
                is_title = delimiter == " " and re.search(r"[,;\t|]", "".join(lines[number : number + 3]))
                if all(found) and not is_title:
                    return number, delimiter, [columns[0] for columns in found]
    return None


def _coordinate(cell: str, heading: str) -> float:
    """A number, or degrees, minutes and seconds with their hemisphere."""
    text = cell.replace(",", ".").replace("\u2212", "-").upper()
    try:
        value = float(text)
    except ValueError:
        if (match := _DEGREES.fullmatch(text)) is None:
            raise ValueError(
                f"{heading} is {cell!r:.40}, which is not a coordinate such as 52.4012"
            ) from None
        before, *parts, after = match.groups()
        value = sum(float(part or 0) / 60**place for place, part in enumerate(parts))
        value = -value if {before, after} & {"S", "W", "-"} else value
    return -abs(value) if re.search(r"[\W_][SW]\W*$", heading, re.IGNORECASE) else value
