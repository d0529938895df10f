"""A season file, such as crops_2026.json: each field's crop and planting date, and the daily weather."""

import datetime
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pydantic

from acres_env.checks import Settings, errors_from
from acres_env.io.json_files import AS_WORD, FieldNumber, Number, read_model, write_json
from acres_env.world.field_setup import require_fields
from acres_env.world.layout import Layout
from acres_env.world.weather.season import INDIANA_LATITUDE_DEG, Season, default_season

SCHEMA = "acres-crop-season-1"


def _iso_date(value: Any) -> datetime.date:
    try:
        return datetime.date.fromisoformat(str(value).strip())
    except ValueError:
        raise ValueError("write a date as year-month-day, like 2026-04-25") from None


_Date = Annotated[datetime.date, pydantic.BeforeValidator(_iso_date)]


class _Planting(Settings):
    field: FieldNumber
    crop: Annotated[Literal["corn", "soybean", "potato", "empty"], AS_WORD]
    planted: _Date | None = None


class _SeasonFile(Settings):
    first_date: _Date = datetime.date(2026, 4, 1)
    latitude_deg: Number = INDIANA_LATITUDE_DEG
    tmin_c: list[Number]
    tmax_c: list[Number]
    rain_mm: list[Number] | None = None
    fields: list[_Planting]


def with_season_file(layout: Layout, path: Path) -> tuple[Layout, Season]:
    """`layout` planted as the file says, in which a field that is not listed is empty, and its weather."""
    file = read_model(path, SCHEMA, _SeasonFile)
    require_fields((entry.field for entry in file.fields), len(layout.fields), path)
    rain_mm, notes = file.rain_mm, layout.notes
    if rain_mm is None:
        rain_mm = np.resize(default_season().rain_mm, len(file.tmin_c)).tolist()
        notes += (f"{path.name!r} has no rain_mm, so the rain is that of the generated season.",)
    weather = file.model_dump(exclude={"fields"}) | {"rain_mm": rain_mm}
    season = Season.from_json(weather, path)
    fields = [replace(field, crop="empty", planting_day=None) for field in layout.fields]
    for entry in file.fields:
        with errors_from(f"{path}: field {entry.field}"):
            day = None if entry.planted is None else season.day(entry.planted)
        fields[entry.field - 1] = replace(fields[entry.field - 1], crop=entry.crop, planting_day=day)
    return replace(layout, fields=tuple(fields), notes=notes), season


def write_season_file(path: Path, layout: Layout, season: Season) -> None:
    entries: list[dict[str, Any]] = [{"field": field.id, "crop": field.crop} for field in layout.fields]
    for entry, field in zip(entries, layout.fields, strict=True):
        if field.planting_day is not None:
            entry["planted"] = season.date(field.planting_day).isoformat()
    weather = {key: value for key, value in season.to_json().items() if key != "version"}
    write_json(path, {"schema": SCHEMA, **weather, "fields": entries})
