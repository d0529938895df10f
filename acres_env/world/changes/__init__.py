"""Making a world that differs from another in its season, crops or fields."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from acres_env.world.changes.farm_file import read_farm_json
from acres_env.world.changes.season_file import with_season_file
from acres_env.world.description import Description
from acres_env.world.enclosure.enclose import enclosed_if
from acres_env.world.enclosure.gate_file import Gates
from acres_env.world.field_setup import FieldSetup
from acres_env.world.layout import Field, Layout
from acres_env.world.weather.season import Season

_LEGACY_NOTE = "The crops are those of the legacy season."


def changed(
    description: Description,
    field_setup: FieldSetup | str | os.PathLike[str] | None = None,
    crop_season: str | os.PathLike[str] | None = None,
    generated_crops: bool = True,
    weather: Season | None = None,
    crops: Mapping[str, Mapping[str, Any]] | str | os.PathLike[str] | None = None,
    enclose: bool = False,
    gates: Gates | None = None,
) -> Description:
    """`World.changed` says what each argument does."""
    layout, season, values = description
    if crop_season == "legacy":
        fields = tuple(map(_as_surveyed, layout.fields))
        layout = replace(layout, fields=fields, notes=tuple(dict.fromkeys((*layout.notes, _LEGACY_NOTE))))
    elif str(crop_season) == "2026" and _LEGACY_NOTE in layout.notes:
        raise ValueError("this world has only the legacy season; start from the world that it was made of")
    elif crop_season is not None and str(crop_season) != "2026":
        if not Path(crop_season).is_file():
            raise ValueError(f"unknown crop season {str(crop_season)!r}: it is not 2026, legacy or a file")
        layout, season = with_season_file(layout, Path(crop_season))
        layout = replace(layout, notes=tuple(note for note in layout.notes if note != _LEGACY_NOTE))
    if not generated_crops:
        layout = _surveyed_only(layout)
    if field_setup is not None:
        if not isinstance(field_setup, FieldSetup):
            field_setup = FieldSetup.read(Path(field_setup), layout)
        layout = field_setup.applied_to(layout)
    if crops is not None:
        given = crops if isinstance(crops, Mapping) else read_farm_json(crops).crops
        values = {**values, **{name: {**values.get(name, {}), **own} for name, own in given.items()}}
    return Description(enclosed_if(enclose, layout, gates), weather or season, values)


def _as_surveyed(field: Field) -> Field:
    crop = "corn" if field.surveyed == "unassigned" else field.surveyed or field.crop
    return replace(field, crop=crop, planting_day=None)


def _surveyed_only(layout: Layout) -> Layout:
    bare = ("unassigned", "empty")
    fields = (replace(field, crop="empty") if field.surveyed in bare else field for field in layout.fields)
    return replace(layout, fields=tuple(fields))
