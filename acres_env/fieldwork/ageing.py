"""How worked ground changes with time. `evaporation` is the potential rate in mm a day."""

from typing import Any

import numpy as np

from acres_env.compiled.jit import inline
from acres_env.compiled.maths import clip01

_DRYING_LAYER_M = 0.01


@inline
def _evaporated_m(elapsed_s: Any, evaporation: Any) -> Any:
    return np.maximum(elapsed_s, 0.0) / 86_400 * np.maximum(evaporation, 0.0) / 1000


@inline
def soil_reflectance_ratio(saturation: Any) -> Any:
    """Reflectance at an effective saturation, over that of the dry soil."""
    return 0.45 + 0.55 * np.exp(-2.5 * clip01(saturation))


@inline
def turned_soil_saturation(
    turned_saturation: Any, surface_saturation: Any, theta_range: Any, elapsed_s: Any, evaporation: Any
) -> Any:
    """Saturation of turned soil, which dries until it matches the surface round it."""
    lost = _evaporated_m(elapsed_s, evaporation) / (_DRYING_LAYER_M * np.maximum(theta_range, 1e-9))
    return np.maximum(clip01(turned_saturation) - lost, clip01(surface_saturation))


@inline
def spray_film_m(applied: Any, elapsed_s: Any, evaporation: Any) -> Any:
    """What is left of `applied` m3/m2 of spray (150 L/ha is 1.5e-5)."""
    return np.maximum(applied - _evaporated_m(elapsed_s, evaporation), 0.0)


@inline
def emergence_share(gdd_since_sowing: Any) -> Any:
    """Share of the drilled rows that seedlings cover."""
    return clip01((gdd_since_sowing - 60.0) / (400.0 - 60.0))
