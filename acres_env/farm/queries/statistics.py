"""The ground truth of each field. The cost follows the marks, not the size of the world."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from acres_env.farm import layers
from acres_env.farm.memory.pool import FarmSnapshot
from acres_env.farm.memory.records import RUT_AREA_MM
from acres_env.farm.queries.fields import crop_name, growth_of
from acres_env.farm.queries.lookup import all_passes, patch_fields, read_pages
from acres_env.farm.queries.tiles import Tiles
from acres_env.farm.queries.worked_surface import DRILLS, emergence, latest_passes
from acres_env.typing import Array
from acres_env.vehicle.tools import SEEDED, WORKS
from acres_env.world.crops import plant_height_m
from acres_env.world.lattice import CELL_M2, NO_CROP, SAMPLE_M2

if TYPE_CHECKING:
    from acres_env.farm.state import FarmState


class FieldStats(NamedTuple):
    """One field. Standing, crushed and harvested add up to planted."""

    field: int
    crop: str
    growth: float
    gdd_c: float
    thermal_c: float
    plant_height_m: float
    theta: float
    pond_m: float
    planted_m2: float
    standing_m2: float
    crushed_m2: float
    harvested_m2: float
    standing_yield_kg: float
    harvested_kg: float
    rut_m2: float  # Deeper than 1 cm.
    tilled_m2: float
    seeded_m2: float
    sprayed_m2: float
    emergence: float  # The mean over the seeded ground.
    pit_m3: float
    spoil_m3: float


def _samples(farm: "FarmState", tiles: Tiles) -> Array:
    """How many of the marked samples each field's patches hold."""
    patches = patch_fields(farm.world.arrays, tiles.places[:, 1], tiles.places[:, 0])
    marked = tiles.values.reshape(-1, 8, 4, 8, 4).sum(axis=(2, 4))
    return np.bincount(patches.reshape(-1), marked.reshape(-1), len(farm.world.arrays.fields))


def _crop_columns(farm: "FarmState", marks: FarmSnapshot) -> dict[str, Array]:
    world, states = farm.world, farm.field_states()
    gone, crushed = (
        _samples(farm, Tiles(marks, layers.CROP, plane)) for plane in (layers.GONE, layers.CRUSHED)
    )
    seed = Tiles(marks, layers.SAMPLES_WORKED, SEEDED)
    seed.values[layers.page_values(read_pages(farm, layers.CROP, *seed.places.T[::-1]), layers.CROP)] = False
    standing = np.where(states["drilled"], _samples(farm, seed), 16 * world.arrays.fields["patches"] - gone)
    cropped = states["crop"] != NO_CROP
    crops = world.arrays.crops[states["crop"]]
    growth = growth_of(world, states)
    standing *= cropped
    cleared = states["cleared_crop"].astype(int) - 1
    taken_kg_m2 = world.arrays.crops["yield_kg_m2"][np.where(cleared == NO_CROP, states["crop"], cleared)]
    return {
        "growth": growth,
        "gdd_c": np.maximum(states["gdd_c"], 0.0),
        "plant_height_m": plant_height_m(crops["height_m"], growth) * cropped,
        "planted_m2": (standing + gone) * SAMPLE_M2,
        "standing_m2": standing * SAMPLE_M2,
        "crushed_m2": crushed * SAMPLE_M2,
        "harvested_m2": (gone - crushed) * SAMPLE_M2,
        "standing_yield_kg": standing * SAMPLE_M2 * crops["yield_kg_m2"] * growth,
        "harvested_kg": (gone - crushed) * SAMPLE_M2 * taken_kg_m2,
        **{key: states[key] for key in ("thermal_c", "theta", "pond_m")},
    }


def _soil_columns(farm: "FarmState", marks: FarmSnapshot) -> dict[str, Array]:
    """A cell belongs to the field whose polygon holds it."""

    def total(x_m: Array, y_m: Array, values: Array) -> Array:
        return np.bincount(farm.world.field_at(x_m, y_m), values, len(farm.world.arrays.fields)) * CELL_M2

    cells = {name: Tiles(marks, layers.CELLS_WORKED, work).points() for work, name in enumerate(WORKS)}
    columns = {f"{name}_m2": total(*points) for name, points in cells.items()}
    x_m, y_m, _ = cells["seeded"]
    thermal_c = farm.field_states()["thermal_c"][farm.world.field_at(x_m, y_m)]
    emerged_m2 = total(x_m, y_m, emergence(latest_passes(all_passes(farm), DRILLS, x_m, y_m), thermal_c))
    columns["emergence"] = emerged_m2 / np.maximum(columns["seeded_m2"], CELL_M2)
    x_m, y_m, depth_mm = Tiles(marks, layers.RUTS).points()
    columns["rut_m2"] = total(x_m, y_m, depth_mm > RUT_AREA_MM)
    x_m, y_m, height_m = Tiles(marks, layers.HEIGHTS).points()
    columns["pit_m3"], columns["spoil_m3"] = (total(x_m, y_m, m.clip(0)) for m in (-height_m, height_m))
    return columns


def statistics(farm: "FarmState") -> dict[int, FieldStats]:
    marks, kinds = farm.marks(), farm.field_states()["crop"].tolist()
    columns = _crop_columns(farm, marks) | _soil_columns(farm, marks)
    rows = np.column_stack([columns[key] for key in FieldStats._fields[2:]]).tolist()
    return {field: FieldStats(field, crop_name(kinds[field]), *rows[field]) for field in range(1, len(rows))}
