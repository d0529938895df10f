"""A world as a folder of the simulator's files."""

import os
from dataclasses import replace
from pathlib import Path

from acres_env.io.atomic import new_folder
from acres_env.io.json_files import states_schema, write_json
from acres_env.world.acre import polygons, rasters
from acres_env.world.build import build_world
from acres_env.world.changes import changed
from acres_env.world.changes.season_file import write_season_file
from acres_env.world.description import Description
from acres_env.world.field_setup import SETUP_FILE, FieldSetup
from acres_env.world.layout import Layout
from acres_env.world.weather.season import default_season
from acres_env.world.world import World

SEASON_FILE = "crops_2026.json"
_GROUND_CLASSES = "ground_classes.u8"


def export_acre(world: World, folder: str | os.PathLike[str]) -> None:
    """Write a world as the files of the ACRES simulator.

    Args:
        world: The world to write.
        folder: A folder that is absent or empty.

    Raises:
        ValueError: The folder is in use or cannot be written, or the world is too large for the rasters.
    """
    layout, season, crops = world.description
    with new_folder(Path(folder)) as draft:
        (draft / "Scouting").mkdir()
        rasters.write_ground_classes(draft / "Scouting" / _GROUND_CLASSES, layout)
        rasters.write_cover(draft / "cover.u8", layout)
        rasters.write_surface_cells(draft / "surfaces.u8", layout)
        polygons.write_fields(draft / "fields.json", layout)
        polygons.write_surfaces(draft / "surface_polygons.json", layout)
        polygons.write_land(draft / "land.json", layout)
        write_season_file(draft / SEASON_FILE, layout, season)
        write_json(draft / "farm.json", {"crops": crops})
        setup = FieldSetup.of(layout)
        if setup.fields or setup.edits_m is not None:
            setup.write(draft)


def _present(*paths: Path) -> Path | None:
    return next((path for path in paths if path.exists()), None)


def _read_layout(folder: Path) -> Layout:
    layout, uncovered = polygons.read_fields(folder / "fields.json")
    if path := _present(folder / "land.json"):
        layout = polygons.with_land(layout, path)
    if path := _present(folder / "cover.u8"):
        layout = rasters.with_cover(layout, path, uncovered)
    if path := _present(folder / "surface_polygons.json"):
        return replace(layout, surfaces=polygons.read_surfaces(path, layout.size_m))
    if path := _present(folder / "surfaces.u8"):
        class_codes = states_schema(folder / "fields.json", polygons.CLASS_CODES_SCHEMA)
        return replace(layout, surfaces=rasters.read_surface_cells(path, layout, class_codes))
    return layout


def import_acre(folder: str | os.PathLike[str]) -> World:
    """Build a world from the files of the ACRES simulator.

    Args:
        folder: It holds fields.json, and any of the other files that `export_acre` writes.

    Raises:
        ValueError: A file is missing, damaged or invalid. The message names it.
    """
    folder = Path(folder)
    layout, season, crops = changed(
        Description(_read_layout(folder), default_season(), {}),
        crop_season=_present(folder / SEASON_FILE) or "legacy",
        crops=_present(folder / "farm.json"),
    )
    # The zones belong to the season's crops, so they come before the setup changes those.
    if path := _present(folder / "Scouting" / _GROUND_CLASSES, folder / _GROUND_CLASSES):
        layout = rasters.with_ground_classes(layout, path)
    if path := _present(folder / SETUP_FILE):
        layout = FieldSetup.read(path, layout).applied_to(layout)
    return build_world(layout, season, crops)
