"""A world's description: all that it is baked from, as JSON. The fingerprint is the hash of that text.

Polygons are written as GeoJSON geometries in world metres.
"""

import base64
import gzip
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from shapely.geometry import mapping, shape
from shapely.geometry.base import BaseGeometry

from acres_env.io.atomic import replacing
from acres_env.typing import Array
from acres_env.world.lattice import CROPS, NO_CROP
from acres_env.world.layout import Field, Gate, Layout, Place, Skipped, SoilUnit, Surface
from acres_env.world.soils import SoilWater, presets
from acres_env.world.weather.season import Season, default_planting_day

_RASTERS = {"heights_m": "<f4", "edits_m": "<f4", "zones": "u1"}
RULES = 1  # Raise it when the same description comes to give other patches or zones.
_LABELS = ("name", "notes", "skipped")  # They change nothing that an episode meets.


class Description(NamedTuple):
    """The arguments of `build_world` that give a world again."""

    layout: Layout
    season: Season
    crops: Mapping[str, Mapping[str, Any]]  # Every value of every crop.


def crop_kind(field: Field) -> int:
    return CROPS.index(field.crop) if field.crop in CROPS else NO_CROP


def planting_day(field: Field) -> int:
    day = field.planting_day
    return default_planting_day(crop_kind(field), field.id) if day is None else day


def describe(description: Description) -> tuple[dict[str, Any], bytes]:
    """The world's summary, and the text of its description."""
    layout, season, crops = description
    data = layout_data(layout)
    summary = json.loads(to_text({"size_m": data["size_m"], **{key: data.pop(key) for key in _LABELS}}))
    inputs = {"rules": RULES, "layout": data, "season": season.to_json(), "crops": crops, "soils": presets()}
    text = to_text(inputs | {"planting_days": [planting_day(field) for field in layout.fields]})
    summary["splits"] = [field.split for field in layout.fields]
    summary["fingerprint"] = hashlib.sha256(text).hexdigest()[:16]
    return summary, text


def description_from(summary: Mapping[str, Any], text: bytes) -> Description:
    data = json.loads(text)
    layout = layout_from({**data["layout"], **{key: summary[key] for key in _LABELS}})
    return Description(layout, Season.from_json(data["season"]), data["crops"])


def _jsonable(value: Any) -> Any:
    if isinstance(value, BaseGeometry):
        return mapping(value)
    if isinstance(value, SoilWater):
        return dict(value)
    return value.item() if isinstance(value, np.generic) else vars(value)


def to_text(data: Any) -> bytes:
    """Data that may hold the parts of a layout, in one spelling on every platform."""
    return json.dumps(
        data, default=_jsonable, sort_keys=True, separators=(",", ":"), allow_nan=False
    ).encode()


def _encode_raster(raster: Array | None, dtype: str) -> dict[str, Any] | None:
    if raster is None:
        return None
    return {"shape": raster.shape, "base64": base64.b64encode(raster.astype(dtype).tobytes()).decode()}


def _decode_raster(data: dict[str, Any] | None, dtype: str) -> Array | None:
    if data is None:
        return None
    return np.frombuffer(base64.b64decode(data["base64"]), dtype).reshape(data["shape"])


def layout_data(layout: Layout) -> dict[str, Any]:
    """What `to_text` writes and `layout_from` reads."""
    rasters = {name: _encode_raster(getattr(layout, name), dtype) for name, dtype in _RASTERS.items()}
    data = {**vars(layout), **rasters, "size_m": [float(side) for side in layout.size_m]}
    if not layout.gates:
        del data["gates"]  # Stored states and logs know an open world by a fingerprint without this key.
    return data


def layout_from(data: dict[str, Any]) -> Layout:
    def with_shape(item: dict[str, Any]) -> dict[str, Any]:
        return {**item, "polygon": shape(item["polygon"])}

    def field(item: dict[str, Any]) -> Field:
        soil = SoilWater(**item["soil"]) if isinstance(item["soil"], dict) else item["soil"]
        return Field(**{**with_shape(item), "soil": soil})

    def place(item: dict[str, Any]) -> Place:
        return Place(**{**item, "land": shape(item["land"]), "offset_m": tuple(item["offset_m"])})

    converted = {
        "size_m": tuple(data["size_m"]),
        "places": tuple(map(place, data["places"])),
        "fields": tuple(map(field, data["fields"])),
        "surfaces": tuple(Surface(**with_shape(item)) for item in data["surfaces"]),
        "obstacles": tuple(map(shape, data["obstacles"])),
        "skipped": tuple(Skipped(**item) for item in data["skipped"]),
        "gates": tuple(Gate(**item) for item in data.get("gates", ())),
        "notes": tuple(data["notes"]),
        "soil_units": tuple(SoilUnit(**with_shape(item)) for item in data["soil_units"]),
    }
    rasters = {name: _decode_raster(data[name], dtype) for name, dtype in _RASTERS.items()}
    return Layout(**{**data, **converted, **rasters})


def write_layout(path: Path, layout: Layout) -> None:
    with replacing(path) as draft:
        draft.write_bytes(gzip.compress(to_text(layout_data(layout)), mtime=0))


def read_layout(path: Path) -> Layout:
    return layout_from(json.loads(gzip.decompress(path.read_bytes())))
