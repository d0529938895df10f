"""Advancing a farm's time: the weather of each day, the fields' water, and growth by degree-days."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from acres_env.compiled.jit import device_function, kernel
from acres_env.farm.layers import FIELD_STATES
from acres_env.farm.limits import DAY_S
from acres_env.farm.memory.records import NOT_PLANTED_YET, FieldState
from acres_env.farm.queries.lookup import read_list
from acres_env.typing import Array, Table
from acres_env.world.crops import degree_days, growth, water_stress
from acres_env.world.description import planting_day
from acres_env.world.lattice import NO_CROP, SOYBEAN
from acres_env.world.weather.water_balance import water_day
from acres_env.world.world import World

if TYPE_CHECKING:
    from acres_env.farm.state import FarmState

_STEP_S = 900.0  # Steps end on multiples of this, so it hardly matters how a span is cut up.
_water_day = device_function(water_day)


def _planting_days(world: World) -> Array:
    return np.array([0, *map(planting_day, world.fields)], np.int64)


def states_to_change(farm: "FarmState") -> Table:
    """All fields. Once overridden, a field can no longer tell from the world that it is not planted yet."""
    states = farm.field_states()
    if farm.record.growth < 0:
        untouched = ~read_list(farm, FIELD_STATES, FieldState, len(states))["present"]
        states["gdd_c"][untouched & (_planting_days(farm.world) > farm.record.day)] = NOT_PLANTED_YET
    return states


def grow_until(farm: "FarmState", end_s: float) -> None:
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
