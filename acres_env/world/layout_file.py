"""A layout as JSON, with its polygons as GeoJSON geometries in world metres."""

import base64
import gzip
import json
from pathlib import Path
from typing import Any

import numpy as np
from shapely.geometry import mapping, shape
from shapely.geometry.base import BaseGeometry

from acres_env.io.atomic import replacing
from acres_env.typing import Array
from acres_env.world.layout import Field, Layout, Place, Skipped, SoilUnit, Surface
from acres_env.world.soils import SoilWater

_RASTERS = {"heights_m": "<f4", "edits_m": "<f4", "zones": "u1"}


def _plain(value: Any) -> Any:
    if isinstance(value, BaseGeometry):
        return mapping(value)
    if isinstance(value, SoilWater):
        return dict(value)
    return value.item() if isinstance(value, np.generic) else vars(value)


def to_text(data: Any) -> bytes:
    """Data that may hold the parts of a layout, in one spelling on every platform."""
    return json.dumps(data, default=_plain, sort_keys=True, separators=(",", ":"), allow_nan=False).encode()


def _packed(raster: Array | None, dtype: str) -> dict[str, Any] | None:
    if raster is None:
        return None
    return {"shape": raster.shape, "base64": base64.b64encode(raster.astype(dtype).tobytes()).decode()}


def _unpacked(data: dict[str, Any] | None, dtype: str) -> Array | None:
    if data is None:
        return None
    return np.frombuffer(base64.b64decode(data["base64"]), dtype).reshape(data["shape"])


def layout_data(layout: Layout) -> dict[str, Any]:
    """What `to_text` writes and `layout_from` reads."""
    rasters = {name: _packed(getattr(layout, name), dtype) for name, dtype in _RASTERS.items()}
    return {**vars(layout), **rasters, "size_m": [float(side) for side in layout.size_m]}


def layout_from(data: dict[str, Any]) -> Layout:
    def drawn(item: dict[str, Any]) -> dict[str, Any]:
        return {**item, "polygon": shape(item["polygon"])}

    def field(item: dict[str, Any]) -> Field:
        soil = SoilWater(**item["soil"]) if isinstance(item["soil"], dict) else item["soil"]
        return Field(**{**drawn(item), "soil": soil})

    def place(item: dict[str, Any]) -> Place:
        return Place(**{**item, "land": shape(item["land"]), "offset_m": tuple(item["offset_m"])})

    converted = {
        "size_m": tuple(data["size_m"]),
        "places": tuple(map(place, data["places"])),
        "fields": tuple(map(field, data["fields"])),
        "surfaces": tuple(Surface(**drawn(item)) for item in data["surfaces"]),
        "obstacles": tuple(map(shape, data["obstacles"])),
        "skipped": tuple(Skipped(**item) for item in data["skipped"]),
        "notes": tuple(data["notes"]),
        "soil_units": tuple(SoilUnit(**drawn(item)) for item in data["soil_units"]),
    }
    rasters = {name: _unpacked(data[name], dtype) for name, dtype in _RASTERS.items()}
    return Layout(**{**data, **converted, **rasters})


def write_layout(path: Path, layout: Layout) -> None:
    with replacing(path) as draft:
        draft.write_bytes(gzip.compress(to_text(layout_data(layout)), mtime=0))


def read_layout(path: Path) -> Layout:
    return layout_from(json.loads(gzip.decompress(path.read_bytes())))
