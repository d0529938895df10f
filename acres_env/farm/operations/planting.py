"""Giving a field a new crop, and taking a field's marks away."""

from typing import TYPE_CHECKING

import numpy as np

from acres_env.farm import layers
from acres_env.farm.memory.pool import FarmSnapshot, as_records
from acres_env.farm.memory.records import RUT_AREA_MM, RUT_CELLS, Pass
from acres_env.farm.operations.advancing import catch_up
from acres_env.farm.queries.fields import crop_name, growth_of
from acres_env.farm.queries.lookup import read_pages
from acres_env.farm.queries.tiles import Tiles
from acres_env.farm.stamps.clearing import clear_field_masks
from acres_env.typing import Array
from acres_env.vehicle.tools import SEEDED, TILLED, tools_for
from acres_env.world.crops import CRUSH_GROWTH
from acres_env.world.lattice import CELL_M, CROPS, NO_CROP

if TYPE_CHECKING:
    from acres_env.farm.state import FarmState


def _crop_kind(crop: str, names: tuple[str, ...]) -> int:
    name = str(crop).strip().lower()
    if name not in names:
        raise ValueError(f"unknown crop {crop!r:.60}; the crops are {', '.join(names)}")
    return NO_CROP if name == "empty" else CROPS.index(name)


def sow(farm: "FarmState", field: int, crop: str, drilled: bool = False) -> None:
    """A `drilled` crop stands only where the drill passes; any other fills the field."""
    ids, kind = np.array([farm.world.field(field).id]), _crop_kind(crop, (*CROPS, "empty"))
    farm.note("sow", field=field, crop=crop_name(kind), drilled=bool(drilled))
    catch_up(farm)
    states = farm.field_states(ids)
    if states["drilled"][0]:
        _clear_seed(farm, field)
    clear_field_masks(farm.world.arrays, farm.pool.arrays, farm.index, int(field))
    states["crop"], states["gdd_c"], states["drilled"] = kind, 0.0, bool(drilled)
    states["cleared_crop"] = 0
    farm.set_field_states(ids, states)


def clear_crop(farm: "FarmState", field: int, drilled_kind: int) -> None:
    """Take a field's plants away before it is tilled (NO_CROP) or drilled, and keep its masks and ruts.

    The masks go when a new crop comes up. Seed of `drilled_kind` that has not come up yet stays.
    """
    ids = np.array([field])
    if drilled_kind != NO_CROP:
        catch_up(farm)
    states = farm.field_states(ids)
    state, seeded = states[0], bool(states["drilled"][0])
    if seeded and state.crop == drilled_kind and growth_of(farm.world, states)[0] <= CRUSH_GROWTH:
        return
    if seeded or drilled_kind != NO_CROP:
        _clear_seed(farm, field)
    state.cleared_crop = state.cleared_crop or state.crop + 1
    state.crop, state.gdd_c, state.drilled = drilled_kind, 0.0, drilled_kind != NO_CROP
    farm.set_field_states(ids, states)


def _clear_seed(farm: "FarmState", field: int) -> None:
    """The old crop's seed must not come up again."""
    marks = farm.marks()
    _clear(farm, Tiles(marks, layers.CELLS_WORKED, SEEDED), field)
    for plane in (SEEDED, layers.SEEDED_LATE):
        _clear(farm, Tiles(marks, layers.SAMPLES_WORKED, plane), field)
    farm.pool.put(farm.index, marks.places, marks.contents)


def begin_drilling(farm: "FarmState", x_m: float, y_m: float, crop: str) -> None:
    """Give the field at a point a drilled crop, unless that one is growing there already."""
    kind, field = _crop_kind(crop, CROPS), int(farm.world.field_at(x_m, y_m))
    states = farm.field_states(np.array([field]))
    growing = states["drilled"][0] and states["crop"][0] == kind and growth_of(farm.world, states)[0] < 1
    if field and not growing:
        sow(farm, field, crop, drilled=True)


def restore_field(farm: "FarmState", field: int) -> int:
    states, marks = farm.field_states(np.array([farm.world.field(field).id])), farm.marks()
    farm.note("restore_field", field=field)
    # A kernel clears the crop below, and keeps the counts of its zones.
    planes = [(layer, plane) for layer in layers.BIT_RASTERS if layer != layers.CROP for plane in (0, 1)]
    if states["drilled"][0] and growth_of(farm.world, states)[0] > CRUSH_GROWTH:
        planes.remove((layers.SAMPLES_WORKED, SEEDED))  # That seed has become the crop,
        _reseed_gone(farm, marks, field)  # and tillage may have buried some of it.
    for layer, plane in planes:
        _clear(farm, Tiles(marks, layer, plane), field)
    _level_passes(farm, marks, field)
    ruts = Tiles(marks, layers.RUTS)
    farm.record.counts[RUT_CELLS] -= np.count_nonzero(ruts.values[_in_field(farm, ruts, field)] > RUT_AREA_MM)
    removed = sum(_clear(farm, Tiles(marks, layer), field) for layer in layers.NUMBER_RASTERS)
    farm.pool.put(farm.index, marks.places, marks.contents)
    clear_field_masks(farm.world.arrays, farm.pool.arrays, farm.index, int(field))
    return removed


def _level_passes(farm: "FarmState", marks: FarmSnapshot, field: int) -> None:
    """Tillage that is undone must not count as the deepest pass when the field is tilled again."""
    passes = as_records(marks.layer(layers.PASSES)[1], Pass)
    middles = (passes[f"{axis}_m"] + passes[f"along_{axis}"] * passes["length_m"] / 2 for axis in "xy")
    undone = np.isin(passes["tool"], tools_for(TILLED)) & (farm.world.field_at(*middles) == field)
    passes["depth_mm"][undone & ~farm.record.version_1] = 0


def _in_field(farm: "FarmState", tiles: Tiles, field: int) -> Array:
    """Which of the tiles' values lie in a field."""
    side, (west, south, east, north) = tiles.values.shape[-1], farm.world.field(field).polygon.bounds
    centres = tiles.places[..., np.newaxis] * side + np.arange(side) + 0.5
    x_m, y_m = centres[:, 1] * tiles.pitch_x_m, centres[:, 0] * CELL_M
    near = (x_m[:, -1] > west - 1) & (x_m[:, 0] < east + 1)
    near &= (y_m[:, -1] > south - 1) & (y_m[:, 0] < north + 1)
    inside = np.zeros(tiles.values.shape, bool)
    inside[near] = farm.world.field_at(x_m[near, np.newaxis, :], y_m[near, :, np.newaxis]) == field
    return inside


def _clear(farm: "FarmState", tiles: Tiles, field: int) -> int:
    return tiles.clear(_in_field(farm, tiles, field))


def _reseed_gone(farm: "FarmState", marks: FarmSnapshot, field: int) -> None:
    seed = Tiles(marks, layers.SAMPLES_WORKED, SEEDED)
    gone = layers.page_values(read_pages(farm, layers.CROP, *seed.places.T[::-1]), layers.CROP)
    seed.bits |= layers.packed(gone & _in_field(farm, seed, field))
