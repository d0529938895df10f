"""All that a world is baked from, as one text; the fingerprint is its hash."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from acres_env.world.lattice import CROPS, NO_CROP
from acres_env.world.layout import Field, Layout
from acres_env.world.layout_file import layout_data, layout_from, to_text
from acres_env.world.soils import presets
from acres_env.world.weather.season import Season, default_planting_day

RULES = 1  # Raise it when the same description comes to give other patches or zones.
_LABELS = ("name", "notes", "skipped")  # They change nothing that an episode meets.


class Description(NamedTuple):
    layout: Layout
    season: Season
    crops: Mapping[str, Mapping[str, Any]]  # Every value of every crop.


def crop_kind(field: Field) -> int:
    return CROPS.index(field.crop) if field.crop in CROPS else NO_CROP


def planting_day(field: Field) -> int:
    return (
        default_planting_day(crop_kind(field), field.id) if field.planting_day is None else field.planting_day
    )


def describe(description: Description) -> tuple[dict[str, Any], bytes]:
    """The world's summary, and the text of its description."""
    layout, season, crops = description
    data = layout_data(layout)
    summary = json.loads(to_text({"size_m": data["size_m"], **{key: data.pop(key) for key in _LABELS}}))
    text = to_text(
        {
            "rules": RULES,
            "layout": data,
            "season": season.to_json(),
            "crops": crops,
            "soils": presets(),
            "planting_days": [planting_day(field) for field in layout.fields],
        }
    )
    summary["splits"] = [field.split for field in layout.fields]
    summary["fingerprint"] = hashlib.sha256(text).hexdigest()[:16]
    return summary, text


def description_from(summary: Mapping[str, Any], text: bytes) -> Description:
    data = json.loads(text)
    layout = layout_from({**data["layout"], **{key: summary[key] for key in _LABELS}})
    return Description(layout, Season.from_json(data["season"]), data["crops"])
