"""The world: read-only, and shared by every environment, thread and process.

Loading one reads its arrays and no more; polygons, the season and their libraries load on first use.
`loading.py` defines how a world is pickled.
"""

from __future__ import annotations

import os
import re
import unicodedata
import weakref
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from acres_env.typing import Array, Table
from acres_env.world.arrays import WorldArrays
from acres_env.world.lattice import PATCH_X_M, PATCH_Y_M, SPLITS
from acres_env.world.lookup import ground_at, planted_patches
from acres_env.world.storage.folder import Contents, read_only, write_contents

if TYPE_CHECKING:
    from acres_env.world.baking.surfaces import SurfaceMap
    from acres_env.world.description import Description
    from acres_env.world.enclosure.gate_file import Gates
    from acres_env.world.field_setup import FieldSetup
    from acres_env.world.layout import Field, Layout
    from acres_env.world.weather.season import Season

# By reference and fingerprint, so that a pickle finds the world that this process already has.
OPEN_WORLDS: weakref.WeakValueDictionary[tuple[str, str], World] = weakref.WeakValueDictionary()


def _points(x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    x_m, y_m = np.broadcast_arrays(np.asarray(x, np.float64), np.asarray(y, np.float64))
    return x_m, y_m


def _name_key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


class World:
    """Fields, surfaces, zones, soils, terrain and a season. Get one from `load_world` or `build_world`.

    Queries take metres east and north of the south-west corner, as scalars or arrays.
    """

    def __init__(self, contents: Contents, reference: str | None = None) -> None:
        self.contents = contents
        self.source = reference  # Its name or folder; None while it exists only in memory.
        if reference is not None:
            OPEN_WORLDS[reference, self.fingerprint] = self

    @property
    def arrays(self) -> WorldArrays:
        """The baked, read-only arrays that compiled kernels read."""
        return self.contents.arrays

    @property
    def name(self) -> str:
        """The world's label, which is not part of its fingerprint."""
        return str(self.contents.summary["name"])

    @property
    def fingerprint(self) -> str:
        """A hash of the polygons, season and parameters; the same on every platform."""
        return str(self.contents.summary["fingerprint"])

    @property
    def size_m(self) -> tuple[float, float]:
        """The extent from west to east and from south to north."""
        width_m, height_m = self.contents.summary["size_m"]
        return width_m, height_m

    @property
    def has_gates(self) -> bool:
        """Whether any field is enclosed. Then every task observes the gate."""
        return bool(self.arrays.gates["present"].any())

    @cached_property
    def description(self) -> Description:
        """The layout, season and crop values: `build_world(*world.description)` bakes it again."""
        from acres_env.world.description import description_from

        return description_from(self.contents.summary, self.contents.description.tobytes())

    @property
    def layout(self) -> Layout:
        """The polygons that the world was baked from."""
        return self.description.layout

    @property
    def season(self) -> Season:
        """The daily weather."""
        return self.description.season

    @cached_property
    def soils(self) -> Table:
        """The `Hydraulics` row of each field's main soil, by field id."""
        from acres_env.world.soils import Hydraulics

        return self.contents.soils.view(Hydraulics.dtype)[:, 0]

    @property
    def fields(self) -> tuple[Field, ...]:
        """Every field, in the order of the ids."""
        return self.layout.fields

    def field(self, field_id: int) -> Field:
        """The field with this id, counted from 1."""
        count, is_integer = len(self.arrays.fields) - 1, isinstance(field_id, int | np.integer)
        if isinstance(field_id, bool) or not is_integer or not 1 <= field_id <= count:
            raise ValueError(f"unknown field {field_id!r}; the world {self.name} has fields 1 to {count}")
        return self.fields[field_id - 1]

    def find_field(self, field: int | str) -> Field:
        """The field with this id or name. Letter case counts only where it tells two names apart.

        Digits are an id if the world has that id, so a field that is called 7 is asked for as "name:7".

        Raises:
            ValueError: No field has the name or id, or several have the name.
        """
        if not isinstance(field, str):
            return self.field(field)
        text = field.strip()
        if re.fullmatch(r"[0-9]{1,9}", text) and 1 <= int(text) <= len(self.fields):
            return self.field(int(text))
        name = text.removeprefix("name:")
        alike = [each for each in self.fields if _name_key(each.name) == _name_key(name)]
        found = [each for each in alike if each.name == name] or alike
        if len(found) == 1:
            return found[0]
        if found:
            ids = ", ".join(str(each.id) for each in found[:20])
            raise ValueError(f"{len(found)} fields are called {name!r:.80}; choose one by its id: {ids}")
        names = {_name_key(each.name): each.name for each in self.fields}
        nearest = get_close_matches(_name_key(name)[:200], names, 5, cutoff=0)
        raise ValueError(
            f"unknown field {field!r:.80}; the world {self.name} has fields 1 to {len(self.fields)}, "
            f"with names such as {', '.join(repr(names[key]) for key in nearest)}"
        )

    def field_ids(self, split: str = "all") -> tuple[int, ...]:
        """The ids of the fields, planted or not, of a split: "train", "val", "test" or "all"."""
        if split not in (*SPLITS, "all"):
            raise ValueError(f"unknown split {split!r}; the splits are {', '.join(SPLITS)} and all")
        splits = self.contents.summary["splits"]
        return tuple(number for number, own in enumerate(splits, 1) if split in (own, "all"))

    @cached_property
    def _patches(self) -> tuple[Array, ...]:
        return tuple(map(read_only, planted_patches(self.arrays)))

    @property
    def patch_field(self) -> Array:
        """(N,) The field of each planted patch. Patches run by field id, south to north, west to east."""
        return self._patches[0]

    @cached_property
    def patch_cells(self) -> Array:
        """(N, 2) The lattice column and row of each planted patch."""
        return read_only(np.column_stack([self._patches[2], self._patches[1]]))

    @cached_property
    def patch_xy(self) -> Array:
        """(N, 2) The origin of each planted patch, which is its centre."""
        return read_only((self.patch_cells + 0.5) * (PATCH_X_M, PATCH_Y_M))

    def zone_at(self, x: ArrayLike, y: ArrayLike) -> Any:
        """The index in ZONES of the 0.5 m cell at each point. Beyond the world's edge lies an obstacle."""
        return ground_at(self.arrays, *_points(x, y))["zone"]

    def field_at(self, x: ArrayLike, y: ArrayLike) -> Any:
        """The field that holds the centre of the 0.5 m cell at each point, or 0."""
        return ground_at(self.arrays, *_points(x, y))["field"]

    @cached_property
    def _surface_map(self) -> SurfaceMap:
        from acres_env.world.baking.surfaces import SurfaceMap

        return SurfaceMap(self.layout.surfaces, self.size_m)

    def surface_at(self, x: ArrayLike, y: ArrayLike) -> Any:
        """The index in SURFACES of the class at each point, from the polygons themselves."""
        x_m, y_m = _points(x, y)
        return self._surface_map.classes_at(x_m.ravel(), y_m.ravel()).reshape(x_m.shape)[()]

    def height_at(self, x: ArrayLike, y: ArrayLike) -> Any:
        """The height of the terrain with its edits, in metres."""
        from acres_env.world.terrain import heights_at

        return heights_at(self.arrays, *_points(x, y))[()]

    def changed(
        self,
        *,
        field_setup: FieldSetup | str | os.PathLike[str] | None = None,
        crop_season: str | os.PathLike[str] | None = None,
        generated_crops: bool = True,
        weather: Season | None = None,
        crops: Mapping[str, Mapping[str, Any]] | str | os.PathLike[str] | None = None,
        enclose: bool = False,
        gates: Gates | None = None,
    ) -> World:
        """A new world, in memory; this one stays as it is.

        Args:
            field_setup: A setup or its folder. It is applied after the season.
            crop_season: "2026" keeps the crops, "legacy" plants the surveyed ones, or a season file.
            generated_crops: False empties the fields in which the survey found no crop.
            weather: Other daily weather. Each field keeps its planting day, counted from the first date.
            crops: Crop values, like {"corn": {"yield_kg_m2": 1.3}}, or a farm.json file.
            enclose: Put a hedge with a gate round every field. This is done last.
            gates: With `enclose`, where gates go: a file of points, or pairs of x and y in world metres.

        Raises:
            ValueError: A value or a file is invalid.
        """
        from acres_env.world.baking.bake import bake
        from acres_env.world.changes import changed

        changes = field_setup, crop_season, generated_crops, weather, crops, enclose, gates
        return World(bake(*changed(self.description, *changes)))

    def with_setup(self, setup: FieldSetup | str | os.PathLike[str]) -> World:
        """A new world, with a field setup or the one in a folder applied."""
        return self.changed(field_setup=setup)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the world to a folder that is absent or empty, for `load_world`."""
        write_contents(Path(folder), self.contents)

    def __copy__(self) -> World:
        return self

    def __deepcopy__(self, memo: object) -> World:
        return self

    def __repr__(self) -> str:
        return f"<World {self.name!r}: {len(self.arrays.fields) - 1} fields, fingerprint {self.fingerprint}>"
