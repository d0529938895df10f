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
    """Reflectance at an effective saturation, over that of the dry soil.

    Args:
        saturation: The effective saturation, from 0 to 1.
    """
    return 0.45 + 0.55 * np.exp(-2.5 * clip01(saturation))


@inline
def turned_soil_saturation(
    turned_saturation: Any, surface_saturation: Any, theta_range: Any, elapsed_s: Any, evaporation: Any
) -> Any:
    """Saturation of turned soil, which dries until it matches the surface round it.

    Args:
        turned_saturation: The effective saturation when the soil was turned.
        surface_saturation: That of the undisturbed surface.
        theta_range: The saturated less the residual water content, in m3/m3.
        elapsed_s: The time since the pass.
        evaporation: The potential evaporation, in mm a day.
    """
    lost = _evaporated_m(elapsed_s, evaporation) / (_DRYING_LAYER_M * np.maximum(theta_range, 1e-9))
    return np.maximum(clip01(turned_saturation) - lost, clip01(surface_saturation))


@inline
def spray_film_m(applied: Any, elapsed_s: Any, evaporation: Any) -> Any:
    """The depth of the film of spray that has not yet evaporated.

    Args:
        applied: The application rate in m3/m2; 150 L/ha is 1.5e-5.
        elapsed_s: The time since the pass.
        evaporation: The potential evaporation, in mm a day.
    """
    return np.maximum(applied - _evaporated_m(elapsed_s, evaporation), 0.0)


@inline
def emergence_share(gdd_since_sowing: Any) -> Any:
    """The fraction of the drilled rows that seedlings cover.

    Args:
        gdd_since_sowing: The growing degree-days since drilling.
    """
    return clip01((gdd_since_sowing - 60.0) / (400.0 - 60.0))
