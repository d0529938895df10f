"""Advancing a farm's time: the weather of each day, the fields' water, and growth by degree-days."""

import math
from typing import Any

import numpy as np

from acres_env.compiled.jit import device_function, kernel
from acres_env.farm.core import DAY_S, FarmCore
from acres_env.farm.memory.pool import as_records
from acres_env.farm.memory.records import FIELD_STATES, FIELD_STATES_PER_PAGE, FieldState
from acres_env.farm.queries.lookup import read_pages
from acres_env.farm.validation import NOT_PLANTED_YET
from acres_env.typing import Array, Table
from acres_env.world.crops import degree_days, growth, water_stress
from acres_env.world.lattice import NO_CROP, SOYBEAN
from acres_env.world.weather.water_balance import water_day
from acres_env.world.world import World

_STEP_S = 900.0  # Steps end on multiples of this, so it hardly matters how a span is cut up.
_water_day = device_function(water_day)


def growth_of(world: World, states: Table) -> Array:
    """The growth of each `FieldState`; 0 without a crop."""
    maturity_gdd_c = world.arrays.crops["maturity_gdd_c"][states["crop"]]
    return np.where(states["crop"] == NO_CROP, 0.0, growth(states["gdd_c"], maturity_gdd_c))


def _planting_days(world: World) -> Array:
    from acres_env.world.description import planting_day

    return np.array([0, *map(planting_day, world.fields)], np.int64)


def states_to_change(farm: FarmCore) -> Table:
    """All fields. Once overridden, a field can no longer tell from the world that it is not planted yet."""
    states = farm.field_states()
    if farm.record.growth < 0:
        numbers = np.arange(len(states) // FIELD_STATES_PER_PAGE + 1)
        stored = as_records(read_pages(farm, FIELD_STATES, numbers & 7, numbers >> 3), FieldState)
        untouched = ~stored["present"].reshape(-1)[: len(states)]
        states["gdd_c"][untouched & (_planting_days(farm.world) > farm.record.day)] = NOT_PLANTED_YET
    return states


def grow_until(farm: FarmCore, end_s: float) -> None:
    """Water and grow every field from where that last stopped, and set the clock."""
    world, now_s = farm.world, float(farm.record.clock_s if farm.record.version_1 else farm.record.grown_s)
    states, planting_days = states_to_change(farm), _planting_days(world)
    while now_s < end_s:
        passed = math.floor(now_s / DAY_S)
        day, until_s = int(farm.record.day) + passed, min((passed + 1) * DAY_S, end_s)
        states["gdd_c"][(states["gdd_c"] < 0) & (planting_days <= day)] = 0.0
        _grow(states, world.soils, world.arrays.crops, tuple(world.season.weather(day)), now_s, until_s)
        now_s = until_s
    farm.record.clock_s = farm.record.grown_s = end_s
    farm.record.aged = True
    farm.set_field_states(None, states)


@kernel
def _grow(states: Table, soils: Table, crops: Table, weather: Any, now_s: float, until_s: float) -> None:
    """Take every field through a part of one day."""
    tmin_c, tmax_c, rain_mm, evaporation_mm = weather
    thermal_c = degree_days(tmin_c, tmax_c, crops[SOYBEAN].base_c, crops[SOYBEAN].cap_c)
    while now_s < until_s:
        next_s = min((math.floor(now_s / _STEP_S) + 1) * _STEP_S, until_s)
        days, now_s = (next_s - now_s) / DAY_S, next_s
        for field in range(len(states)):
            state, soil, grown = states[field], soils[field], 0.0
            warm_days = days * water_stress(state.theta, state.pond_m, soil.wilting, soil.field_capacity)
            state.thermal_c += thermal_c * warm_days
            if state.crop != NO_CROP and state.gdd_c >= 0:
                crop = crops[state.crop]
                grown = growth(state.gdd_c, crop.maturity_gdd_c)
                state.gdd_c += degree_days(tmin_c, tmax_c, crop.base_c, crop.cap_c) * warm_days
            state.theta, state.pond_m = _water_day(
                state.theta, state.pond_m, soil, grown, rain_mm, evaporation_mm, days
            )


def evaporation_since(farm: FarmCore, since_s: Array) -> tuple[Array, Array]:
    """The seconds from moments of the farm's clock until now, and their mean potential evaporation a day."""
    now_s, first_day = float(farm.record.clock_s), int(farm.record.day)
    days = np.arange(math.floor(now_s / DAY_S) + 2)
    daily_mm = [farm.world.season.weather(first_day + day).evaporation_mm for day in days[:-1].tolist()]
    total_mm = np.cumsum([0.0, *daily_mm])
    since_s = np.minimum(since_s.astype(np.float64), now_s)
    lost_mm = np.interp(now_s / DAY_S, days, total_mm) - np.interp(since_s / DAY_S, days, total_mm)
    return now_s - since_s, lost_mm * DAY_S / np.maximum(now_s - since_s, 1e-9)
