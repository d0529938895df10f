"""Reading the simulator's parameter files, tractor.json and farm.json.

`World.changed` reads farm.json too, so that reader lives in `changes/`.
"""

import os
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from acres_env.checks import Settings, errors_from, validated
from acres_env.io.json_files import AS_WORD
from acres_env.world.changes.farm_file import read_blocks, read_farm_json
from acres_env.world.soils import SOIL_CLASSES, constant_soil, surface_values

__all__ = ["TractorFile", "read_farm_json", "read_tractor_json"]


class _TractorBlocks(Settings):
    surfaces: dict[str, dict[str, Any]] = Field(default_factory=dict)
    soil: dict[str, Any] = Field(default_factory=dict)


class _SoilChoice(Settings):
    name: Annotated[str | None, AS_WORD] = Field("auto", alias="class")


class TractorFile(NamedTuple):
    """What a tractor.json says about the ground."""

    surfaces: dict[str, dict[str, Any]]  # Overrides, for `surface_table`.
    soil_class: str | None  # "auto", one of SOIL_CLASSES, or None for the constant soil.
    soil: dict[str, Any]  # Overrides of the constant soil, for `soil_table`.


def read_tractor_json(path: str | os.PathLike[str]) -> TractorFile:
    """Read and check the blocks `surfaces` and `soil` of a tractor.json, and skip all others.

    Args:
        path: The file.

    Raises:
        ValueError: The file has neither block, or holds an unknown key or a value out of range.
    """
    blocks = validated(_TractorBlocks, read_blocks(Path(path), "surfaces", "soil"), path)
    soil = dict(blocks.soil)
    name = validated(_SoilChoice, {"class": soil.pop("class", "auto")}, f"{path}: soil").name or None
    with errors_from(path):
        if name not in (None, "auto", *SOIL_CLASSES):
            raise ValueError(
                f'soil.class must be auto, "" or one of {", ".join(SOIL_CLASSES)}, got {name!r:.60}'
            )
        surface_values(blocks.surfaces)
        constant_soil(soil)
    return TractorFile(blocks.surfaces, name, soil)
