"""A season file, such as crops_2026.json: each field's crop and planting date, and the daily weather."""

import datetime
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pydantic

from acres_env.checks import Settings
from acres_env.io.json_files import AS_WORD, FieldNumber, Number, read_model, write_json
from acres_env.world.field_setup import require_fields
from acres_env.world.layout import Field, Layout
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
        try:
            day = None if entry.planted is None else season.day(entry.planted)
        except ValueError as error:
            raise ValueError(f"{path}: field {entry.field}: {error}") from None
        fields[entry.field - 1] = replace(fields[entry.field - 1], crop=entry.crop, planting_day=day)
    return replace(layout, fields=tuple(fields), notes=notes), season


def write_season_file(path: Path, layout: Layout, season: Season) -> None:
    def entry(field: Field) -> dict[str, Any]:
        planted = (
            {} if field.planting_day is None else {"planted": season.date(field.planting_day).isoformat()}
        )
        return {"field": field.id, "crop": field.crop, **planted}

    weather = {key: value for key, value in season.to_json().items() if key != "version"}
    write_json(path, {"schema": SCHEMA, **weather, "fields": list(map(entry, layout.fields))})
