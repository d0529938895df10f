"""Writing tractor.json, and the implement that it names. `read_tractor_json` reads its other blocks."""

import json
import os
from pathlib import Path
from typing import Annotated

from pydantic import ConfigDict, Field

from acres_env.checks import Settings, validated
from acres_env.io.atomic import new_file
from acres_env.io.json_files import AS_WORD, read_json
from acres_env.world.acre.parameters import TractorFile
from acres_env.world.soils import SOIL_CLASSES, constant_soil, surface_values


class _Implement(Settings):
    model_config = ConfigDict(extra="ignore")  # The block also holds models that this package lacks.

    type: Annotated[str | None, AS_WORD] = Field(None, max_length=60)


def read_implement_type(path: str | os.PathLike[str]) -> str | None:
    """`implement.type` in lower case, such as "potato_digger"; None where the file names none."""
    block = read_json(Path(path)).get("implement", {})
    return validated(_Implement, block, f"{path}: implement").type or None


def write_tractor_json(
    path: str | os.PathLike[str],
    tractor: TractorFile | None = None,
    implement_type: str | None = None,
    overwrite: bool = False,
) -> None:
    """Write a tractor.json with every value, the defaults too, so that the file is a start for editing.

    Args:
        path: The file to write.
        tractor: Values from `read_tractor_json`. None writes the defaults.
        implement_type: The value of `implement.type`, such as "potato_digger".
        overwrite: Whether an existing file may be replaced.

    Raises:
        ValueError: A value is invalid, or the file exists and may not be replaced.
    """
    surfaces, soil_class, soil = tractor or TractorFile({}, "auto", {})
    if soil_class not in (None, "auto", *SOIL_CLASSES):
        raise ValueError(f"unknown soil class {soil_class!r}; the classes are {', '.join(SOIL_CLASSES)}")
    blocks = {
        "surfaces": {name: dict(values) for name, values in surface_values(surfaces).items()},
        "soil": {"class": soil_class, **dict(constant_soil(soil))},
        "implement": dict(validated(_Implement, {"type": implement_type}, "implement")),
    }
    with new_file(Path(path), overwrite) as draft:
        draft.write_text(json.dumps(blocks, indent=1) + "\n", encoding="utf-8", newline="")
