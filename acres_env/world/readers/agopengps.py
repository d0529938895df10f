"""Reading a field of the guidance program AgOpenGPS: its folder, or the Field.kml that it writes there."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import geopandas
import numpy as np
import shapely
from numpy.typing import NDArray

from acres_env.checks import errors_from
from acres_env.io import limits
from acres_env.world.geometry import Area, repaired
from acres_env.world.readers.outlines import Tables, enclosed, lonlat_table, on_edge, ring_area
from acres_env.world.readers.text_files import head, read_text

KML_LAYER = "Boundaries"
EXPORTS = ("field", "flags", "currentposition", "taskdata")  # What it writes from a field's own files.
_KML_FOLDERS = {"AB_Lines", "Curve_Lines", "Field Stats"}
# What some of its dialogs write in place of the name, which is then the folder's.
_NO_NAME = re.compile(r"|field ?new|from ?existing|\w+ derived", re.IGNORECASE)


def is_boundary_file(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and b"$boundary" in head(path)[:200].lower()


def is_field_file(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and b"$fielddir" in head(path)[:200].lower()


def is_field_kml(layers: Sequence[str]) -> bool:
    return KML_LAYER in layers and not _KML_FOLDERS.isdisjoint(layers)


def read_folder(path: Path) -> Tables:
    """The field whose Boundary.txt or Field.txt is at `path`."""
    boundary_file = path if is_boundary_file(path) else _beside(path, "Boundary.txt")
    lines = [line.strip() for line in read_text(_beside(path, "Field.txt")).splitlines()]
    values = {heading.lower(): value for heading, value in pairwise(lines)}
    name = values.get("$fielddir", "")
    if _NO_NAME.fullmatch(name):
        name = path.resolve().parent.name
    boundaries = list(_boundaries(boundary_file))
    origin = _start_fix(values.get("startfix", "")) if boundaries else (0.0, 0.0)
    rings = [ring_area(_lonlat(east_north_m, *origin)) for east_north_m, _ in boundaries]
    passable = [ring for ring, (_, flag) in zip(rings[1:], boundaries[1:], strict=True) if flag]
    yield from _tables(name, {name: rings}, passable)


def read_kml(table: geopandas.GeoDataFrame) -> Tables:
    """The field in the layer of boundaries, where only the outer one has a name."""
    fields: dict[str, list[Area]] = {}
    name = ""
    for own, shape in zip(table["Name"].fillna(""), table.geometry, strict=True):
        name = own or name
        fields.setdefault(name, []).append(repaired(shapely.force_2d(shape)))
    yield from _tables(KML_LAYER, fields, [])


def _tables(layer: str, fields: dict[str, list[Area]], passable: list[Area]) -> Tables:
    areas, obstacles = [], []
    for rings in fields.values():
        inner = [ring for ring in rings[1:] if ring.intersects(rings[0]) and ring.area < 0.98 * rings[0].area]
        areas.append(enclosed([ring for ring in rings if not any(ring is each for each in inner)], inner))
        obstacles += [ring for ring in on_edge(inner, areas[-1]) if ring not in passable]
    yield layer, lonlat_table(areas, name=list(fields))
    for role, shapes in (("obstacles", obstacles), ("passable holes", passable)):
        if shapes:
            yield role, lonlat_table(shapes, role)


def _beside(path: Path, name: str) -> Path:
    for file in path.parent.iterdir():
        if file.name.lower() == name.lower() and file.is_file():
            limits.require_within(file.stat().st_size / 1e6, limits.MAX_FILE_MB, f"megabytes of {name}")
            return file
    raise ValueError(f"an AgOpenGPS field needs its {name} beside it; give the field's whole folder")


def _start_fix(text: str) -> tuple[float, float]:
    with errors_from("Field.txt"):
        match = re.fullmatch(r"(-?\d+(?:\.\d+)?), ?(-?\d+(?:\.\d+)?)", text)
        if match is None or abs(float(match[1])) > 90 or abs(float(match[2])) > 180:
            raise ValueError(
                f"the line after StartFix must be a latitude and a longitude, not {text!r:.50}; "
                "without it the field has no place, so import its Field.kml"
            )
        return float(match[1]), float(match[2])


def _boundaries(path: Path) -> Iterator[tuple[NDArray[np.float64], bool]]:
    """Each boundary's metres east and north, and whether a vehicle may drive through it."""
    text = read_text(path)
    limits.require_within(text.count("\n"), limits.MAX_VERTICES, "vertices")
    numbered = ((number, line.strip().lower()) for number, line in enumerate(text.splitlines(), 1))
    lines = ((number, line) for number, line in numbered if line and not line.startswith("$"))
    flags: list[bool] = []  # Versions write none, one or two; the first is "drive through".
    for number, line in lines:
        if line in ("true", "false"):
            flags.append(line == "true")
            continue
        if not line.isdecimal():
            raise ValueError(f"line {number} of {path.name} should be a count of points, not {line!r:.40}")
        points = [_point(*entry, path) for _, entry in zip(range(int(line)), lines, strict=False)]
        if len(points) < int(line):
            raise ValueError(f"{path.name} is cut short: line {number} announces {line} points")
        if points:
            yield np.array(points), any(flags[:1])
        flags = []
    if flags:
        raise ValueError(f"{path.name} is cut short: its last boundary has no points")


def _point(number: int, line: str, path: Path) -> tuple[float, float]:
    try:
        east_m, north_m, *heading = map(float, line.split(","))
        if len(heading) <= 1:  # Decimal commas would give more.
            return east_m, north_m
    except ValueError:
        pass
    raise ValueError(f"line {number} of {path.name} should be easting,northing,heading, not {line!r:.40}")


def _lonlat(east_north_m: NDArray[np.float64], lat_deg: float, lon_deg: float) -> NDArray[np.float64]:
    """Undo its projection, which scales northing at the start's latitude and easting at the point's own."""
    radius_m, eccentricity_2 = 6_378_137.0, 0.00669437999014  # WGS84.
    meridian_m = (
        radius_m * (1 - eccentricity_2) / (1 - eccentricity_2 * np.sin(np.radians(lat_deg)) ** 2) ** 1.5
    )
    lat = np.radians(lat_deg) + east_north_m[:, 1] / meridian_m
    parallel_m = radius_m * np.cos(lat) / np.sqrt(1 - eccentricity_2 * np.sin(lat) ** 2)
    lon = lon_deg + np.degrees(east_north_m[:, 0] / parallel_m)
    return np.column_stack([lon, np.degrees(lat)]).round(7)  # As in its Field.kml, so that the two agree.
