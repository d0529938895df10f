"""A field's water: potential evaporation, and a bucket with a pond on top, after FAO-56."""

from typing import Any

import numpy as np

from acres_env.compiled.maths import clip01
from acres_env.typing import Array, Table
from acres_env.world.crops import water_stress

BUCKET_M = 1.5  # Depth of the soil that the bucket stands for: the root zone of corn.
DEEPEST_POND_M = 0.03  # More than this runs off.
_SOAKING_H = 6.0  # Hours of a day in which water soaks in.
_FRONT_M = 0.1  # Depth of the wetting front in Green and Ampt's rate.
_DRAINED_PER_DAY = 0.5  # Share of the water above field capacity.
_BARE_KC, _CANOPY_KC = 0.5, 1.15


def potential_evaporation_mm(tmin_c: Any, tmax_c: Any, day_of_year: Any, latitude_deg: float) -> Any:
    """Hargreaves' reference evaporation of a day (FAO-56, equations 21 to 25 and 52)."""
    latitude, year = np.radians(latitude_deg), 2 * np.pi * day_of_year / 365
    declination = 0.409 * np.sin(year - 1.39)
    sunset = np.arccos(np.clip(-np.tan(latitude) * np.tan(declination), -1, 1))
    sun = sunset * np.sin(latitude) * np.sin(declination)
    sun = sun + np.cos(latitude) * np.cos(declination) * np.sin(sunset)
    radiation_mm = 0.408 * 24 * 60 / np.pi * 0.082 * (1 + 0.033 * np.cos(year)) * sun
    return np.maximum(0.0, 0.0023 * ((tmin_c + tmax_c) / 2 + 17.8) * np.sqrt(tmax_c - tmin_c) * radiation_mm)


def water_day(
    theta: Any,
    pond_m: Any,
    soils: Table,
    growth: Any,
    rain_mm: float,
    evaporation_mm: float,
    days: float = 1.0,
) -> tuple[Array, Array]:
    """Each field's water content and pond after `days` (at most 1) of a day with this rain and evaporation.

    `soils` holds `Hydraulics` rows, and `growth` is 0 for a field without a crop.
    """
    wilting, capacity, saturated = soils["wilting"], soils["field_capacity"], soils["saturated"]
    canopy = clip01(2 * growth) * (growth < 1)  # Closed at half growth; a ripe crop has dried off.

    demand_m = (_BARE_KC + (_CANOPY_KC - _BARE_KC) * canopy) * evaporation_mm / 1000 * days
    pond_m = pond_m + rain_mm / 1000 * days
    from_pond_m = np.minimum(pond_m, demand_m)
    pond_m = pond_m - from_pond_m
    dried = (demand_m - from_pond_m) * water_stress(theta, 0.0, wilting, capacity) / BUCKET_M
    theta = theta - np.minimum(dried, np.maximum(theta - wilting, 0.0))

    sealed_m_h, open_m_h = soils["ks_sealed_mm_h"] / 1000, soils["ks_mm_h"] / 1000
    drained = np.minimum(_DRAINED_PER_DAY * np.maximum(theta - capacity, 0.0), 24 * sealed_m_h / BUCKET_M)
    theta = theta - drained * days

    room = np.maximum(saturated - theta, 0.0)
    # Rain seals bare soil, and a canopy keeps it open.
    rate_m_h = (sealed_m_h + (open_m_h - sealed_m_h) * canopy) * (1 + soils["suction_m"] * room / _FRONT_M)
    soaked_m = np.minimum(pond_m, np.minimum(rate_m_h * _SOAKING_H * days, room * BUCKET_M))
    return theta + soaked_m / BUCKET_M, np.minimum(pond_m - soaked_m, DEEPEST_POND_M)
