"""One tyre on the ground: contact area, sinkage, rolling resistance and grip."""

import math
from typing import Any

import numpy as np

from acres_env.compiled.jit import device_function, inline
from acres_env.world.soils import Soil, SurfaceTemplate

REBOUND_M = 0.005  # The part of a sinkage that springs back.
_TYRE_PA = 100_000.0  # Mean pressure on hard ground, from inflation and carcass.
_DEEPEST_SHARE = 0.15  # Of the tyre's diameter: the subsoil carries the wheel from there.
_STIFFENING = 3.0  # Sinkage falls by this many percent for one percent of dry density.
_ROOTS_HALVE_PA = 20_000.0  # The root cohesion that would halve the sinkage.
_POND_THETA, _FULL_POND_M = 0.03, 0.01  # A pond softens the soil as this much more water would.


@inline
def _bekker_sinkage_m(
    n: float, kc: float, kphi: float, load_n: float, width_m: float, diameter_m: float
) -> float:
    """Bekker's sinkage of a round wheel."""
    return math.pow(3 * load_n / ((3 - n) * (kc + width_m * kphi) * math.sqrt(diameter_m)), 2 / (2 * n + 1))


@inline
def _softness(soil: Soil, surface: SurfaceTemplate, theta: float, pond_m: float) -> float:
    """0 on the class's firm terrain, 1 on its soft one, and at most 2."""
    wetter = theta + _POND_THETA * min(pond_m / _FULL_POND_M, 1.0)
    return max(2 / (1 + math.exp((soil.soft_theta - wetter) / soil.softening)), surface.least_softness)


@device_function
def tyre_contact(
    soil: Soil,
    surface: SurfaceTemplate,
    theta: float,
    pond_m: float,
    tilled: bool,
    load_n: float,
    width_m: float,
    diameter_m: float,
) -> tuple[float, float, float, float, float, float]:
    """(area_m2, pressure_pa, sinkage_m, rolling_firm, rolling_sinking, grip).

    The last three are forces over the load: lost in the tyre, lost to the rut, and the greatest pull.
    """
    load_n = max(load_n, 1.0)
    flat_m = load_n / (_TYRE_PA * width_m)
    if not surface.soil:
        return flat_m * width_m, _TYRE_PA, 0.0, surface.rolling, 0.0, surface.friction

    if tilled:
        denser, roots_pa = soil.loose_mg_m3 - soil.firm_mg_m3, 0.0
    else:
        denser = surface.traffic_compaction * (soil.densest_mg_m3 - soil.firm_mg_m3)
        roots_pa = surface.root_cohesion_pa
    softness = _softness(soil, surface, theta, pond_m)
    firm_m = _bekker_sinkage_m(soil.firm_n, soil.firm_kc, soil.firm_kphi, load_n, width_m, diameter_m)
    soft_m = _bekker_sinkage_m(soil.soft_n, soil.soft_kc, soil.soft_kphi, load_n, width_m, diameter_m)
    yielding = math.exp(-_STIFFENING * denser / soil.firm_mg_m3) / (1 + roots_pa / _ROOTS_HALVE_PA)
    free_m = (firm_m + softness * (soft_m - firm_m)) * yielding
    deepest_m = _DEEPEST_SHARE * diameter_m
    sinkage_m = free_m * deepest_m / math.sqrt(free_m * free_m + deepest_m * deepest_m)

    area_m2 = width_m * math.sqrt(flat_m * flat_m + diameter_m * sinkage_m)
    pressure_pa = load_n / area_m2
    rolling = 3 / ((3 - soil.soft_n) * (1 + soil.soft_n)) * math.sqrt(sinkage_m / diameter_m)
    firm_grip = (soil.firm_cohesion_pa + roots_pa) / pressure_pa + soil.firm_friction
    soft_grip = (soil.soft_cohesion_pa + roots_pa) / pressure_pa + soil.soft_friction
    firm_grip = min(firm_grip, surface.friction)
    grip = firm_grip + min(softness, 1.0) * (min(soft_grip, surface.friction) - firm_grip)
    return area_m2, pressure_pa, sinkage_m, surface.rolling, rolling, grip


def longest_contact_m(load_n: Any, width_m: Any, diameter_m: Any) -> Any:
    """No ground gives a tyre a longer contact than this."""
    return np.sqrt((load_n / (_TYRE_PA * width_m)) ** 2 + _DEEPEST_SHARE * diameter_m**2)


@inline
def rut_depth_m(sinkage_m: Any) -> Any:
    """What stays of a sinkage when the wheel has gone."""
    return np.maximum(sinkage_m - REBOUND_M, 0.0)


_SHORTEST_CONTACT_M = 0.15


@inline
def footprint_length_m(contact_m2: float, width_m: float, speed_mps: float, dt_s: float) -> float:
    return max(_SHORTEST_CONTACT_M, contact_m2 / width_m) + abs(speed_mps) * dt_s
