"""What a tool makes of a soil. `soil` is one `Soil` row, or a record array of them."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from acres_env.compiled.jit import device_function, inline
from acres_env.compiled.maths import clip01
from acres_env.world.soils import Soil

REPOSE_RAD = 0.6108652381980153  # 35 degrees.
FINEST_CLOD_M, COARSEST_CLOD_M = 0.005, 0.15


class TillagePattern(IntEnum):
    """The surface that a pass leaves."""

    NONE = 0
    TINE = 1  # Furrows and ridges.
    DISC = 2  # Level, with the grooves of a roller.
    SPOIL = 3  # Heaped and loose.


NO_PATTERN, TINE, DISC, SPOIL = map(int, TillagePattern)


class TillageSurface(NamedTuple):
    """The seedbed after a pass; each value is a number or an array."""

    ridge_m: Any = 0.0  # From crest to furrow bottom.
    clod_m: Any = 0.0  # Mean diameter.
    roughness_m: Any = 0.0  # Standard deviation of the heights.
    rise_m: Any = 0.0  # Of the loosened layer.
    saturation: Any = 0.0  # Effective, 0 to 1.
    plastic_share: Any = 0.0  # 0 at the plastic limit and 1 at the liquid limit.


@inline
def effective_saturation(soil: Soil, theta: Any) -> Any:
    return clip01((theta - soil.theta_r) / (soil.theta_s - soil.theta_r))


@inline
def _liquidity(soil: Soil, theta: Any) -> Any:
    """The liquidity index of firm soil, or 0 where it is below 0 or the soil is not plastic."""
    span = soil.liquid_limit - soil.plastic_limit
    return (span > 0) * np.maximum(theta / soil.firm_mg_m3 - soil.plastic_limit, 0.0) / np.maximum(span, 1e-9)


@device_function
def tillage_optimum_theta(soil: Soil) -> Any:
    """The water content, m3/m3, at which the soil crumbles best.

    Args:
        soil: A class id such as "silt_loam", or its index.
    """
    m = 1 - 1 / soil.n
    return soil.theta_r + (soil.theta_s - soil.theta_r) * (1 + 1 / m) ** -m


@device_function
def tillage_clod_diameter_m(pattern: Any, speed_mps: Any, soil: Soil, theta: Any) -> Any:
    """Mean diameter of the clods that a pass leaves.

    Args:
        pattern: A `TillagePattern`, its number or its name.
        speed_mps: The working speed, taken as at least 0.5 m/s.
        soil: A class id such as "silt_loam", or its index.
        theta: The volumetric water content, in m3/m3.
    """
    off = (theta - tillage_optimum_theta(soil)) / (soil.theta_s - soil.theta_r)
    moisture = 1 + (15 + 10 * (off < 0)) * off * off * (0.5 + 2 * soil.clay)
    smearing = 1 + 1.5 * _liquidity(soil, theta)
    shattering = (2.2 / np.maximum(speed_mps, 0.5)) ** 0.2
    tool = 1 - 0.3 * (pattern == DISC) + 0.8 * (pattern == SPOIL)
    clod_m = (0.008 + 0.04 * soil.clay) * moisture * smearing * shattering * tool
    return np.minimum(np.maximum(clod_m, FINEST_CLOD_M), COARSEST_CLOD_M)


@device_function
def tillage_surface(
    pattern: Any, depth_m: Any, speed_mps: Any, soil: Soil, theta: Any, density_mg_m3: Any = 0.0
) -> TillageSurface:
    """The seedbed after a pass; all zero without a pattern or under 1 cm deep.

    Args:
        pattern: A `TillagePattern`, its number or its name.
        depth_m: The working depth.
        speed_mps: The working speed, taken as at least 0.5 m/s.
        soil: A class id such as "silt_loam", or its index.
        theta: The volumetric water content, in m3/m3.
        density_mg_m3: The dry density before the pass. 0 or less stands for the firm density.
    """
    worked = 1.0 * ((pattern != NO_PATTERN) & (depth_m >= 0.01))
    depth_m = np.maximum(depth_m, 0.0)
    before_mg_m3 = np.maximum(density_mg_m3, 0.0) + (density_mg_m3 <= 0) * soil.firm_mg_m3
    plastic_share = clip01(_liquidity(soil, theta))
    standing = 0.25 + 0.3 * soil.clay + 0.35 * plastic_share  # The rest of the furrow falls in.
    clod_m = worked * tillage_clod_diameter_m(pattern, speed_mps, soil, theta)
    return TillageSurface(
        worked * depth_m * standing * ((pattern == TINE) + 0.25 * (pattern == DISC)),
        clod_m,
        0.4 * clod_m,
        worked * depth_m * np.maximum(before_mg_m3 / soil.loose_mg_m3 - 1, 0.0),
        worked * effective_saturation(soil, theta),
        worked * plastic_share,
    )


@device_function
def spoil_volume_m3(dug_kg: Any, soil: Soil, theta: Any) -> Any:
    """Loose volume of a moist mass that was dug from firm soil holding `theta`.

    Args:
        dug_kg: The moist mass.
        soil: A class id such as "silt_loam", or its index.
        theta: The volumetric water content, in m3/m3.
    """
    return dug_kg / (1000 * soil.loose_mg_m3 * (1 + theta / soil.firm_mg_m3))


@device_function
def spoil_cone_radius_m(volume_m3: Any, repose_rad: Any = REPOSE_RAD) -> Any:
    """Base radius of the cone that a loose volume settles into.

    Args:
        volume_m3: The loose volume.
        repose_rad: The angle of repose.
    """
    return (3 * volume_m3 / (np.pi * np.tan(repose_rad))) ** (1 / 3)
