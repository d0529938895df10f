"""A field setup: another crop, soil, start wetness or terrain for single fields."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
import pydantic

from acres_env.checks import Settings, require_one_of, validated
from acres_env.io import json_files
from acres_env.io.atomic import new_folder
from acres_env.io.json_files import AS_WORD, FieldNumber, Number
from acres_env.typing import Array
from acres_env.world.layout import EDIT_LIMIT_M, Field, Layout, edits_shape
from acres_env.world.soils import SoilWater, presets
from acres_env.world.storage.folder import read_only

if TYPE_CHECKING:
    from acres_env.world.world import World

SCHEMA = "acres-field-setup-1"
SETUP_FILE, EDITS_FILE = "field-setup.json", "terrain-edits.f32"


class FieldChange(Settings):
    """One entry of a setup. Each default leaves the field as it is."""

    field: FieldNumber
    crop: Annotated[Literal["", "corn", "soybean", "potato", "empty"], AS_WORD] = ""
    soil: Annotated[str, AS_WORD] = "ssurgo"
    wetness: Annotated[Number, pydantic.Field(le=1)] = -1.0
    # The values of a custom soil; `SoilWater` has their defaults and ranges.
    ks_mm_h: Number | None = None
    ks_sealed_mm_h: Number | None = None
    suction_m: Number | None = None
    saturated: Number | None = None
    field_capacity: Number | None = None
    wilting: Number | None = None

    def _custom_values(self) -> dict[str, float]:
        return self.model_dump(include=set(SoilWater.model_fields), exclude_none=True)

    def new_soil(self) -> str | SoilWater | None:
        if self.soil == "custom":
            return validated(SoilWater, self._custom_values(), f"the soil of field {self.field}")
        return None if self.soil == "ssurgo" else self.soil

    @pydantic.model_validator(mode="after")
    def _known_soil(self) -> Self:
        require_one_of("soil", self.soil, ("ssurgo", "custom", *presets()))
        if self._custom_values() and "soil" not in self.model_fields_set:
            raise ValueError(f'{", ".join(self._custom_values())} needs "soil": "custom"')
        self.new_soil()
        return self


class _Changes(Settings):
    fields: list[FieldChange] = pydantic.Field(default_factory=list)


def require_fields(numbers: Iterable[int], count: int, source: object) -> None:
    """Refuse a list that names a field twice, or one that a world of `count` fields lacks."""
    for number, times in Counter(numbers).items():
        if times > 1:
            raise ValueError(f"{source}: field {number} is listed {times} times")
        if number > count:
            raise ValueError(f"{source}: unknown field {number}; the world has fields 1 to {count}")


class FieldSetup:
    """Changes to fields, as in field-setup.json, and optional terrain edits. `World.with_setup` applies it.

    Args:
        fields: One entry for each field that changes, like {"field": 3, "soil": "clay", "wetness": 0.9}.
            The keys are those of `FieldChange`.
        edits_m: Height offsets from a `TerrainEditor`.

    Raises:
        ValueError: An entry has an unknown key or a value out of range.
    """

    def __init__(
        self, fields: Iterable[FieldChange | Mapping[str, Any]] = (), edits_m: Array | None = None
    ) -> None:
        self.fields = tuple(validated(_Changes, {"fields": list(fields)}, "field setup").fields)
        self.edits_m = None if edits_m is None else read_only(np.array(edits_m, np.float32))

    @classmethod
    def load(cls, folder: str | os.PathLike[str], world: "World") -> Self:
        """Read a setup from its files.

        Args:
            folder: Its folder, or the field-setup.json in it.
            world: The world whose fields it changes.

        Raises:
            ValueError: A file is missing or invalid, or names a field that the world lacks.
        """
        return cls.read(Path(folder), world.layout)

    @classmethod
    def read(cls, folder: Path, layout: Layout) -> Self:
        """Read a setup as `load` does, for a layout that is not yet a world."""
        path = folder if folder.is_file() else folder / SETUP_FILE
        fields = json_files.read_model(path, SCHEMA, _Changes).fields
        require_fields((change.field for change in fields), len(layout.fields), path)
        edits = path.with_name(EDITS_FILE)
        if not edits.exists():
            return cls(fields)
        shape = edits_shape(layout.size_m)
        return cls(fields, json_files.read_raster(edits, shape, "<f4", -EDIT_LIMIT_M, EDIT_LIMIT_M))

    @classmethod
    def of(cls, layout: Layout) -> Self:
        """Collect the soils, wetness and terrain edits that earlier setups have given `layout`."""
        changes = []
        for field in layout.fields:
            change: dict[str, Any] = {} if field.wetness is None else {"wetness": field.wetness}
            if isinstance(field.soil, SoilWater):
                change |= {"soil": "custom", **dict(field.soil)}
            elif field.soil is not None:
                change["soil"] = field.soil
            if change:
                changes.append({"field": field.id, **change})
        return cls(changes, layout.edits_m)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the setup to a folder that is absent or empty."""
        with new_folder(Path(folder)) as draft:
            self.write(draft)

    def write(self, folder: Path) -> None:
        """Write the setup's files into a folder that exists, beside any others."""
        changes = [change.model_dump(exclude_unset=True, exclude_none=True) for change in self.fields]
        json_files.write_json(folder / SETUP_FILE, {"schema": SCHEMA, "fields": changes})
        if self.edits_m is not None:
            json_files.write_raster(folder / EDITS_FILE, self.edits_m, "<f4")

    def applied_to(self, layout: Layout) -> Layout:
        """Return a copy of `layout` with these changes."""
        require_fields((change.field for change in self.fields), len(layout.fields), "field setup")
        fields, notes = list(layout.fields), list(layout.notes)
        for change in self.fields:
            field = fields[change.field - 1]
            if field.crop == "empty" and change.crop not in ("", "empty"):
                notes.append(
                    f"Field {field.id} stays empty: a field setup changes only planted fields' crops."
                )
            fields[field.id - 1] = _changed(field, change)
        edits_m = layout.edits_m if self.edits_m is None else self.edits_m
        return replace(layout, fields=tuple(fields), notes=tuple(notes), edits_m=edits_m)


def _changed(field: Field, change: FieldChange) -> Field:
    return replace(
        field,
        crop=change.crop if change.crop and field.crop != "empty" else field.crop,
        soil=change.new_soil() or field.soil,
        wetness=change.wetness if change.wetness >= 0 else field.wetness,
    )
