"""Advancing a farm's time, with what that does to its marks: seed comes up, and a new crop covers the old."""

from typing import TYPE_CHECKING

import numpy as np

from acres_env.checks import number_within
from acres_env.farm.layers import SAMPLES_WORKED, SEEDED_LATE, packed
from acres_env.farm.limits import LATEST_S
from acres_env.farm.memory.pool import FarmSnapshot
from acres_env.farm.operations.growth import grow_until, states_to_change
from acres_env.farm.queries.fields import growth_of
from acres_env.farm.queries.lookup import all_passes, sample_fields
from acres_env.farm.queries.tiles import Tiles
from acres_env.farm.queries.worked_surface import DRILLS, emergence, latest_passes
from acres_env.farm.stamps.clearing import clear_field_masks
from acres_env.typing import Array
from acres_env.vehicle.tools import SEEDED
from acres_env.world.crops import CRUSH_GROWTH
from acres_env.world.soils import theta_at_wetness

if TYPE_CHECKING:
    from acres_env.farm.state import FarmState


def advance(farm: "FarmState", seconds: float) -> None:
    now_s = float(farm.record.clock_s)
    end_s = now_s + number_within("seconds", seconds, 0, LATEST_S - now_s)
    farm.note("advance", seconds=float(seconds))
    _pass_time(farm, end_s)


def catch_up(farm: "FarmState") -> None:
    """Give the fields the weather of the time spent driving, so that it falls before what follows."""
    if farm.record.grown_s < farm.record.clock_s and not farm.record.version_1:
        _pass_time(farm, float(farm.record.clock_s))


def set_wetness(farm: "FarmState", wetness: float, field: int | None = None) -> None:
    wetness = number_within("wetness", wetness, 0, 1)
    ids = np.array(range(len(farm.world.arrays.fields)) if field is None else [farm.world.field(field).id])
    farm.note("set_wetness", wetness=wetness, field=field)
    catch_up(farm)
    states, rows = states_to_change(farm)[ids], farm.world.arrays.fields[ids]
    states["theta"], states["pond_m"] = theta_at_wetness(wetness, rows["wilting"], rows["saturated"]), 0.0
    farm.set_field_states(ids, states)


def _pass_time(farm: "FarmState", end_s: float) -> None:
    growth_before = growth_of(farm.world, farm.field_states())
    grow_until(farm, end_s)
    states = farm.field_states()
    replaced = np.flatnonzero((states["cleared_crop"] > 0) & (growth_of(farm.world, states) > CRUSH_GROWTH))
    for field in replaced.tolist():
        clear_field_masks(farm.world.arrays, farm.pool.arrays, farm.index, field)
    states["cleared_crop"] = 0
    farm.set_field_states(replaced, states[replaced])
    waiting = states["drilled"] & (growth_before > CRUSH_GROWTH) & (growth_before < 1)
    if waiting.any():
        _raise_late_seed(farm, farm.marks(), waiting, states["thermal_c"])


def _raise_late_seed(farm: "FarmState", marks: FarmSnapshot, waiting: Array, thermal_c: Array) -> None:
    """Late seed in the `waiting` fields joins their crop once it has had the warmth to emerge."""
    late = Tiles(marks, SAMPLES_WORKED, SEEDED_LATE)
    if not late.values.any():
        return
    fields = sample_fields(farm.world.arrays, *late.marked()[:2])
    drilled = latest_passes(all_passes(farm), DRILLS, *late.points()[:2])
    emerged = np.zeros_like(late.values)
    emerged[late.values] = waiting[fields] & (emergence(drilled, thermal_c[fields]) > 0)
    late.clear(emerged)
    # The drill has made a page of seed wherever it made one of late seed.
    seed = Tiles(marks, SAMPLES_WORKED, SEEDED)
    pages = np.searchsorted(seed.places @ (2**32, 1), late.places @ (2**32, 1))
    used = emerged.any(axis=(1, 2))
    seed.bits[pages[used]] |= packed(emerged[used])
    farm.pool.put(farm.index, marks.places, marks.contents)
