"""What a user may say about the files to import."""

from pathlib import Path

from acres_env.checks import Settings


class Options(Settings):
    """The keywords of `import_world`; each is also an option of `acres world import`."""

    crop: str = "corn"  # For fields whose crop is not given.
    crs: str | None = None  # For files that state none.
    layer: str | None = None
    name_column: str | None = None
    crop_column: str | None = None
    roads: Path | None = None
    lanes: Path | None = None
    obstacles: Path | None = None
