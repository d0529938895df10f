"""Importing a world from the boundary files that farms and land registers keep."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from acres_env.checks import require_extra, validated
from acres_env.world.build import build_world
from acres_env.world.geography import latitude_deg
from acres_env.world.importing.options import Options, WeatherOptions
from acres_env.world.layout import Layout
from acres_env.world.weather import read_season
from acres_env.world.world import World

Files = str | Path | Sequence[str | Path]


def import_layout(
    files: Files, *, progress: Callable[[str], None] = lambda step: None, **options: str | Path | int | None
) -> Layout:
    """The polygons of the world that `files` describe; `options` are the fields of `Options`."""
    require_extra("gis", "geopandas", "pyarrow", "pyogrio", "pyproj")
    from acres_env.world.importing.steps import lay_out

    paths = [Path(files)] if isinstance(files, str | Path) else [Path(file) for file in files]
    if not paths:
        raise ValueError("give at least one boundary file")
    return lay_out(paths, validated(Options, options, "import"), progress)


def import_world(
    files: Files, *, progress: Callable[[str], None] = lambda step: None, **options: str | Path | int | None
) -> World:
    """Build a world from boundary files or folders of them; `progress` is told each step as it starts.

    `options` are the fields of `Options` and `WeatherOptions`.
    """
    given = {key: options.pop(key, None) for key in WeatherOptions.model_fields}
    keywords = validated(WeatherOptions, given, "import").model_dump(exclude_none=True)
    weather = keywords.pop("weather", None)
    if weather is None and keywords:
        raise ValueError(
            f"--{min(keywords).replace('_', '-')} describes a weather file; give it with --weather"
        )
    layout, season = import_layout(files, progress=progress, **options), None
    if weather is not None:
        progress("Reading the weather")
        season, notes = read_season(weather, latitude_deg=latitude_deg(layout), **keywords)
        span = f"{weather.name!r}, {season.first_date} to {season.date(len(season) - 1)}"
        layout = replace(layout, notes=(*layout.notes, *(f"Weather: {note}." for note in (span, *notes))))
    progress("Building the world")
    return build_world(layout, season)
