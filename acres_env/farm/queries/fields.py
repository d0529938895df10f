"""What follows from a field's state and the weather."""

import math
from typing import TYPE_CHECKING

import numpy as np

from acres_env.farm.limits import DAY_S
from acres_env.typing import Array, Table
from acres_env.world.crops import growth
from acres_env.world.lattice import CROPS, NO_CROP
from acres_env.world.world import World

if TYPE_CHECKING:
    from acres_env.farm.state import FarmState


def growth_of(world: World, states: Table) -> Array:
    """The growth of each `FieldState`; 0 without a crop."""
    maturity_gdd_c = world.arrays.crops["maturity_gdd_c"][states["crop"]]
    return np.where(states["crop"] == NO_CROP, 0.0, growth(states["gdd_c"], maturity_gdd_c))


def evaporation_since(farm: "FarmState", since_s: Array) -> tuple[Array, Array]:
    """The seconds from moments of the farm's clock until now, and their mean potential evaporation a day."""
    now_s, first_day = float(farm.record.clock_s), int(farm.record.day)
    days = np.arange(math.floor(now_s / DAY_S) + 2)
    daily_mm = [farm.world.season.weather(first_day + day).evaporation_mm for day in days[:-1].tolist()]
    total_mm = np.cumsum([0.0, *daily_mm])
    since_s = np.minimum(since_s.astype(np.float64), now_s)
    lost_mm = np.interp(now_s / DAY_S, days, total_mm) - np.interp(since_s / DAY_S, days, total_mm)
    return now_s - since_s, lost_mm * DAY_S / np.maximum(now_s - since_s, 1e-9)


def crop_name(kind: int) -> str:
    return "empty" if kind == NO_CROP else CROPS[kind]
