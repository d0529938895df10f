"""Importing a world from the boundary files that farms and land registers keep."""

from collections.abc import Callable, Sequence
from pathlib import Path

from acres_env.checks import require_extra, validated
from acres_env.world.build import build_world
from acres_env.world.importing.options import Options
from acres_env.world.layout import Layout
from acres_env.world.season import Season
from acres_env.world.world import World

Files = str | Path | Sequence[str | Path]


def import_layout(
    files: Files, *, progress: Callable[[str], None] = lambda step: None, **options: str | Path | None
) -> Layout:
    """The polygons of the world that `files` describe; `options` are the fields of `Options`."""
    require_extra("gis", "geopandas", "pyarrow", "pyogrio", "pyproj")
    from acres_env.world.importing.steps import lay_out

    paths = [Path(files)] if isinstance(files, str | Path) else [Path(file) for file in files]
    if not paths:
        raise ValueError("give at least one boundary file")
    return lay_out(paths, validated(Options, options, "import"), progress)


def import_world(
    files: Files,
    *,
    season: Season | None = None,
    progress: Callable[[str], None] = lambda step: None,
    **options: str | Path | None,
) -> World:
    """Build a world from boundary files or folders of them; `progress` is told each step as it starts."""
    layout = import_layout(files, progress=progress, **options)
    progress("Building the world")
    return build_world(layout, season)
