"""Importing a world from the boundary files that farms and land registers keep."""

from collections.abc import Callable, Sequence
from pathlib import Path

from acres_env.checks import Settings, require_extra, validated
from acres_env.world.build import build_world
from acres_env.world.changes.weather_file import with_weather_file
from acres_env.world.enclosure.enclose import enclosed_if
from acres_env.world.layout import Layout
from acres_env.world.world import World

Files = str | Path | Sequence[str | Path]


class Options(Settings):
    """How to read the boundaries."""

    crop: str = "corn"  # For fields whose crop is not given.
    crs: str | None = None  # For files that state none.
    layer: str | None = None
    name_column: str | None = None
    crop_column: str | None = None
    roads: Path | None = None
    lanes: Path | None = None
    obstacles: Path | None = None
    elevation: Path | None = None  # A GeoTIFF.
    elevation_units: str | None = None  # "m", "ft" or "cm", in place of what that file implies.
    soils: Path | None = None  # Polygons with a texture, or with shares of sand and clay.
    enclose: bool = False
    gates: Path | None = None


class WeatherOptions(Settings):
    """A daily weather file, and the keywords with which `read_season` reads it."""

    weather: Path | None = None
    units: str | None = None
    year: int | None = None
    first_day: str | None = None
    date_column: str | None = None
    tmin_column: str | None = None
    tmax_column: str | None = None
    rain_column: str | None = None
    date_format: str | None = None


def import_layout(
    files: Files, *, progress: Callable[[str], None] = lambda step: None, **options: str | Path | int | None
) -> Layout:
    """The polygons of the world that `files` describe; `options` are the fields of `Options`."""
    require_extra("gis", "geopandas", "pyarrow", "pyogrio", "pyproj")
    from acres_env.world.importing.ground import with_ground
    from acres_env.world.importing.pipeline import lay_out

    paths = [Path(files)] if isinstance(files, str | Path) else [Path(file) for file in files]
    if not paths:
        raise ValueError("give at least one boundary file")
    settings = validated(Options, options, "import")
    layout = with_ground(lay_out(paths, settings, progress), settings, progress)
    if settings.enclose:
        progress("Enclosing the fields")
    return enclosed_if(settings.enclose, layout, settings.gates, settings.crs)


def import_world(
    files: Files, *, progress: Callable[[str], None] = lambda step: None, **options: str | Path | int | None
) -> World:
    """Build a world from field boundaries in GIS formats, ISOXML, AgOpenGPS files or lists of corners.

    Args:
        files: One or more files, zip files or folders.
        progress: It is called with the name of each step as that starts.
        **options: The options of `acres world import`, which are the fields of `Options` and
            `WeatherOptions`.

    Returns:
        The world, in memory. Its `layout.notes` and `layout.skipped` tell what was assumed or left out.

    Raises:
        ValueError: A file or an option is invalid, or the input is past a limit.
        ModuleNotFoundError: The `gis` extra is not installed.
    """
    given = {key: options.pop(key, None) for key in WeatherOptions.model_fields}
    keywords = validated(WeatherOptions, given, "import").model_dump(exclude_none=True)
    weather = keywords.pop("weather", None)
    if weather is None and keywords:
        option = min(keywords).replace("_", "-")
        raise ValueError(f"--{option} describes a weather file; give it with --weather")
    layout, season = import_layout(files, progress=progress, **options), None
    if weather is not None:
        progress("Reading the weather")
        layout, season = with_weather_file(layout, weather, **keywords)
    progress("Building the world")
    return build_world(layout, season)
