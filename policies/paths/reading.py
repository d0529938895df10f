"""Reading a path from GeoJSON."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter, ValidationError

from acres_env.checks import require_extra
from acres_env.io.json_files import read_json
from acres_env.io.limits import MAX_VERTICES, require_within
from acres_env.typing import Array

SUFFIXES = (".geojson", ".json")
_FLAG = TypeAdapter(bool)
_CRS_CODE = re.compile(r"(?:CRS:?84|EPSG\W+(?:[\d.]+[:/])?(\d{4,6}))$", re.IGNORECASE)
_NOT_LINES = ("Point", "MultiPoint", "Polygon", "MultiPolygon")


class Lines(NamedTuple):
    """A path's lines, end to end. Each array has a row for each point."""

    lonlat_deg: Array
    begins: Array  # It is the first of a line.
    tool: Array
    reverse: Array


def read_lines(file: Path) -> Lines:
    data = read_json(file)
    try:
        found = list(_lines_in(data))
        if not found:
            raise ValueError("it has no LineString; a path is GeoJSON lines in driving order")
        points, tool, reverse = zip(*found, strict=True)
        counts = np.array([len(each) for each in points])
        require_within(counts.sum(), MAX_VERTICES, "its points", "simplify the lines")
        begins = np.isin(np.arange(counts.sum()), np.cumsum(counts) - counts)
        lonlat_deg = _in_degrees(np.concatenate(points), data.get("crs"))
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None
    return Lines(lonlat_deg, begins, np.repeat(tool, counts), np.repeat(reverse, counts))


def _lines_in(data: dict[str, Any]) -> Iterator[tuple[Array, bool, bool]]:
    features = data.get("features", [data])
    if not isinstance(features, list):
        raise ValueError("its features must be a list")
    for number, feature in enumerate(features, 1):
        try:
            properties = feature.get("properties") or {}
            for positions in filter(None, _line_strings(feature.get("geometry", feature))):
                yield _points(positions), _flag(properties, "tool", True), _flag(properties, "reverse", False)
        except (AttributeError, KeyError, TypeError):
            raise ValueError(f"feature {number} is not valid GeoJSON") from None
        except ValueError as error:
            raise ValueError(f"feature {number}: {error}") from None


def _line_strings(geometry: Any) -> list[Any]:
    if geometry is None or geometry["type"] in _NOT_LINES:
        return []
    if geometry["type"] == "GeometryCollection":
        return [line for part in geometry["geometries"] for line in _line_strings(part)]
    coordinates = geometry["coordinates"]
    return list({"LineString": [coordinates], "MultiLineString": coordinates}[geometry["type"]])


def _points(positions: Any) -> Array:
    points = np.array([position[:2] for position in positions if len(position) >= 2])
    if points.shape != (len(positions), 2) or points.dtype.kind not in "if" or not np.isfinite(points).all():
        raise ValueError("each of its positions must be two or more finite numbers")
    return points.astype(np.float64)


def _flag(properties: dict[str, Any], name: str, default: bool) -> bool:
    value = properties.get(name)
    value = value.strip() if isinstance(value, str) else value
    try:
        return default if value in (None, "") else _FLAG.validate_python(value)
    except ValidationError:
        raise ValueError(f"{name} must be true or false, got {value!r:.60}") from None


def _in_degrees(points: Array, crs: Any) -> Array:
    code = _epsg_code(crs) if crs else None
    if code not in (None, "4326"):
        require_extra("gis", "pyproj")
        import pyproj

        try:
            transformer = pyproj.Transformer.from_crs(f"EPSG:{code}", "EPSG:4326", always_xy=True)
        except pyproj.exceptions.ProjError:
            raise ValueError(f"its crs, EPSG:{code}, cannot be converted to WGS84") from None
        points = np.column_stack(transformer.transform(*points.T))
    if not (np.abs(points) <= (360, 90)).all():
        raise ValueError(
            f"its coordinates lie outside its crs, EPSG:{code}"
            if code not in (None, "4326")
            else "its coordinates are not longitude and latitude; save it in WGS84, or state its projection "
            'with a member such as "crs": {"type": "name", "properties": {"name": "EPSG:32631"}}'
        )
    return points


def _epsg_code(crs: Any) -> str | None:
    """None for longitude and latitude. Only codes pass: other text could name files for PROJ to open."""
    named = crs.get("properties") if isinstance(crs, dict) else None
    found = _CRS_CODE.search(str(named.get("name") if isinstance(named, dict) else crs).strip())
    if not found:
        raise ValueError(f"its crs must be named by an EPSG code, got {crs!r:.100}")
    return found[1]
