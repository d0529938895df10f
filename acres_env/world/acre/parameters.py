"""The blocks of farm.json and tractor.json that concern crops, harvesters and the ground."""

import os
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from acres_env.checks import Settings, validated
from acres_env.io.json_files import AS_WORD, Number, read_json
from acres_env.world.crops import crop_table
from acres_env.world.soils import SOIL_CLASSES, constant_soil, surface_values

_Offset = Annotated[Number, Field(ge=-20, le=20)]
_Power = Annotated[Number, Field(ge=0, le=1000)]
_Capacity = Annotated[Number, Field(gt=0, le=2000)]


class PotatoDigger(Settings):
    """As the file gives it: `offset_x_m` is forward, and `offset_y_m` is to the right."""

    offset_x_m: _Offset = -2.9
    offset_y_m: _Offset = 0.0
    pto_kw: _Power = 20.0
    bunker_capacity_kg: _Capacity = 1500.0

    @property
    def left_m(self) -> float:
        """The offset across the tractor as this package counts it."""
        return 0.0 - self.offset_y_m


class Harvester(PotatoDigger):
    """The cutter, and the digger within it."""

    offset_x_m: _Offset = -3.2
    offset_y_m: _Offset = 2.5
    pto_kw: _Power = 35.0
    bunker_capacity_kg: _Capacity = 600.0
    width_m: Annotated[Number, Field(gt=0, le=12)] = 3.0
    potato_digger: PotatoDigger = Field(default_factory=PotatoDigger)


class FarmFile(Settings):
    """`harvester.model_fields_set` tells which values the file gave."""

    crops: dict[str, dict[str, Number]] = Field(default_factory=dict)  # Overrides, for `World.changed`.
    harvester: Harvester = Field(default_factory=Harvester)


class _TractorBlocks(Settings):
    surfaces: dict[str, dict[str, Any]] = Field(default_factory=dict)
    soil: dict[str, Any] = Field(default_factory=dict)


class _SoilChoice(Settings):
    name: Annotated[str | None, AS_WORD] = Field("auto", alias="class")


class TractorFile(NamedTuple):
    surfaces: dict[str, dict[str, Any]]  # Overrides, for `surface_table`.
    soil_class: str | None  # "auto", one of SOIL_CLASSES, or None for the constant soil.
    soil: dict[str, Any]  # Overrides of the constant soil, for `soil_table`.


def _blocks(path: Path, *names: str) -> dict[str, Any]:
    """The simulator's files have further blocks, for models that this package does not have."""
    blocks = {name: block for name, block in read_json(path).items() if name in names}
    if not blocks:
        raise ValueError(f"{path}: it has no block {' or '.join(map(repr, names))}")
    return blocks


def read_farm_json(path: str | os.PathLike[str]) -> FarmFile:
    farm = validated(FarmFile, _blocks(Path(path), "crops", "harvester"), path)
    try:
        crop_table(farm.crops)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return farm


def read_tractor_json(path: str | os.PathLike[str]) -> TractorFile:
    blocks = validated(_TractorBlocks, _blocks(Path(path), "surfaces", "soil"), path)
    soil = dict(blocks.soil)
    name = validated(_SoilChoice, {"class": soil.pop("class", "auto")}, f"{path}: soil").name or None
    try:
        if name not in (None, "auto", *SOIL_CLASSES):
            raise ValueError(
                f'soil.class must be auto, "" or one of {", ".join(SOIL_CLASSES)}, got {name!r:.60}'
            )
        surface_values(blocks.surfaces)
        constant_soil(soil)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return TractorFile(blocks.surfaces, name, soil)
