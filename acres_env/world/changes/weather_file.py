"""Giving a layout the season of a user's weather file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from acres_env.checks import errors_from
from acres_env.world.geography import latitude_deg
from acres_env.world.layout import Layout
from acres_env.world.weather import read_days, season_and_notes
from acres_env.world.weather.season import Season

_EQUATORIAL_DEG = 5.0  # Nearer the equator, the hemisphere makes no difference to the seasons.


def with_weather_file(
    layout: Layout,
    path: Path,
    units: str | None = None,
    year: int | None = None,
    first_day: str | None = None,
    **reading: Any,
) -> tuple[Layout, Season]:
    """`layout` with notes on the file in place of earlier ones, and the season at the layout's latitude."""
    latitude = latitude_deg(layout) if any(place.crs for place in layout.places) else None
    with errors_from(path):
        days = read_days(path, units, **reading)
        stated = days.latitude_deg or 0.0
        if abs(stated) > _EQUATORIAL_DEG and stated * (latitude or 0.0) < 0:
            latitude = stated  # Its summer is in the other half of the year.
        season, notes = season_and_notes(days, year, first_day, latitude)
    span = f"{path.name!r}, {season.first_date} to {season.date(len(season) - 1)}"
    kept = (note for note in layout.notes if not note.startswith("Weather: "))
    return replace(layout, notes=(*kept, *(f"Weather: {note}." for note in (span, *notes)))), season
