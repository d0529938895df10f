"""The blocks of farm.json that concern crops and harvesters."""

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from acres_env import configs
from acres_env.checks import Settings, errors_from, validated
from acres_env.io.json_files import Number, read_json
from acres_env.world.crops import crop_table

_CUTTER, _DIGGER = (configs.read("tools")[kind] for kind in ("cutter", "digger"))  # The defaults.
_Offset = Annotated[Number, Field(ge=-20, le=20)]
_Power = Annotated[Number, Field(ge=0, le=1000)]
_Capacity = Annotated[Number, Field(gt=0, le=2000)]


class PotatoDigger(Settings):
    """As the file gives it: `offset_x_m` is forward, and `offset_y_m` is to the right."""

    offset_x_m: _Offset = float(_DIGGER["ahead_m"])
    offset_y_m: _Offset = 0.0
    pto_kw: _Power = float(_DIGGER["pto_kw"])
    bunker_capacity_kg: _Capacity = float(_DIGGER["bunker_kg"])

    @property
    def left_m(self) -> float:
        """The offset across the tractor as this package counts it."""
        return 0.0 - self.offset_y_m


class Harvester(PotatoDigger):
    """The cutter, and the digger within it."""

    offset_x_m: _Offset = float(_CUTTER["ahead_m"])
    offset_y_m: _Offset = -float(_CUTTER["left_m"])
    pto_kw: _Power = float(_CUTTER["pto_kw"])
    bunker_capacity_kg: _Capacity = float(_CUTTER["bunker_kg"])
    width_m: Annotated[Number, Field(gt=0, le=12)] = 3.0
    potato_digger: PotatoDigger = Field(default_factory=PotatoDigger)


class FarmFile(Settings):
    """`harvester.model_fields_set` tells which values the file gave."""

    crops: dict[str, dict[str, Number]] = Field(default_factory=dict)  # Overrides, for `World.changed`.
    harvester: Harvester = Field(default_factory=Harvester)


def read_blocks(path: Path, *names: str) -> dict[str, Any]:
    """The named blocks of a parameter file. Its others are for models that this package does not have."""
    blocks = {name: block for name, block in read_json(path).items() if name in names}
    if not blocks:
        raise ValueError(f"{path}: it has no block {' or '.join(map(repr, names))}")
    return blocks


def read_farm_json(path: str | os.PathLike[str]) -> FarmFile:
    """Read and check the blocks `crops` and `harvester` of a farm.json, and skip all others.

    Args:
        path: The file.

    Returns:
        The crop values that the file changes, and the harvester with defaults for what the file omits.

    Raises:
        ValueError: The file has neither block, or holds an unknown key or a value out of range.
    """
    farm = validated(FarmFile, read_blocks(Path(path), "crops", "harvester"), path)
    with errors_from(path):
        crop_table(farm.crops)
    return farm
