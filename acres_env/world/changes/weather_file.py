"""Giving a layout the season of a user's weather file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from acres_env.world.geography import latitude_deg
from acres_env.world.layout import Layout
from acres_env.world.weather import read_season
from acres_env.world.weather.season import Season


def with_weather_file(layout: Layout, path: Path, **options: Any) -> tuple[Layout, Season]:
    """`layout` with notes on the file in place of earlier ones, and the season at the layout's latitude."""
    latitude = latitude_deg(layout) if any(place.crs for place in layout.places) else None
    season, notes = read_season(path, latitude_deg=latitude, **options)
    span = f"{path.name!r}, {season.first_date} to {season.date(len(season) - 1)}"
    kept = (note for note in layout.notes if not note.startswith("Weather: "))
    return replace(layout, notes=(*kept, *(f"Weather: {note}." for note in (span, *notes)))), season
