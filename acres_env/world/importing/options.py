"""What a user may say about the files to import; each is also an option of `acres world import`."""

from pathlib import Path

from acres_env.checks import Settings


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
