"""Heights, in metres, of the shapes that tools and tyres leave."""

from typing import Any

import numpy as np

from acres_env.compiled.jit import device_function, inline
from acres_env.compiled.maths import clip01
from acres_env.vehicle.tyres import rut_depth_m

_TINY_M = 1e-9  # Stands in for a width of zero.
_SLOT_M = 0.02  # Width of a drill opener's slot.
_LUG_FRACTION = 0.4  # Of the pitch.
# Of the squared distance to the nearest clod, in cells; found by sampling, and checked by a test.
_CLOD_MEAN, _CLOD_DEVIATION = 0.18797, 0.13427


@inline
def _trough(distance_m: Any, width_m: Any) -> Any:
    """1 over the middle half of a width, falling smoothly to 0 at its edges."""
    inside = clip01((2 * width_m - 4 * np.abs(distance_m)) / np.maximum(width_m, _TINY_M))
    return inside * inside * (3 - 2 * inside)


@device_function
def tine_pattern(distance_m: Any, spacing_m: Any, ridge_m: Any, crescent_m: Any) -> Any:
    """From -0.6 `ridge_m` at a tine to +0.4 `ridge_m` at the edge of its crescent and beyond.

    Args:
        distance_m: The distance from the nearest tine.
        spacing_m: The distance between tines.
        ridge_m: The height from crest to furrow bottom.
        crescent_m: The width of soil that one tine breaks out.
    """
    out = clip01(2 * np.abs(distance_m) / np.maximum(np.minimum(crescent_m, spacing_m), _TINY_M))
    # The wall's mean is 0.6, so crescents that meet leave the mean height at zero.
    return ridge_m * (clip01(out * out * (6 - 8 * out + 3 * out * out)) - 0.6)


@device_function
def disc_pattern(ring_distance_m: Any, ring_width_m: Any, groove_m: Any) -> Any:
    """The groove of the nearest roller ring.

    Args:
        ring_distance_m: The distance from the middle of the nearest ring.
        ring_width_m: The width of a ring.
        groove_m: The depth of its groove.
    """
    return 0.0 - groove_m * _trough(ring_distance_m, ring_width_m)


@device_function
def drill_pattern(row_distance_m: Any, press_width_m: Any, press_sinkage_m: Any, sowing_depth_m: Any) -> Any:
    """The press wheel's band, with the opener's V-shaped slot along its middle.

    Args:
        row_distance_m: The distance from the nearest row.
        press_width_m: The width of the press wheel.
        press_sinkage_m: How deep that wheel sinks.
        sowing_depth_m: The depth of the seed.
    """
    slot_m = sowing_depth_m / 3 * clip01(1 - 2 * np.abs(row_distance_m) / _SLOT_M)
    return 0.0 - press_sinkage_m * _trough(row_distance_m, press_width_m) - slot_m


@device_function
def tread_pitch_m(tyre_diameter_m: Any) -> Any:
    """Distance from one lug to the next along the tyre.

    Args:
        tyre_diameter_m: The tyre's outer diameter.
    """
    return 0.14 * tyre_diameter_m


@device_function
def tread_print_depth_m(sinkage_m: Any, tyre_diameter_m: Any) -> Any:
    """Depth of the lug prints in a rut.

    Args:
        sinkage_m: How deep the tyre sank.
        tyre_diameter_m: The tyre's outer diameter.
    """
    lug_m = 0.04 * (tyre_diameter_m >= 1) + 0.025 * (tyre_diameter_m < 1)
    return np.minimum(rut_depth_m(sinkage_m), lug_m)


@device_function
def tread_pattern(lateral_m: Any, along_m: Any, width_m: Any, pitch_m: Any, print_m: Any) -> Any:
    """Lugs at 45 degrees, with those of the two sides half a pitch apart.

    Args:
        lateral_m: The distance across the track from its middle.
        along_m: The distance along the track.
        width_m: The tyre's width.
        pitch_m: The distance from lug to lug.
        print_m: The depth of a lug's print.
    """
    # A driven tyre's chevrons point backwards in its print.
    lugs = (along_m - np.abs(lateral_m)) / np.maximum(pitch_m, _TINY_M) + 0.5 * (lateral_m < 0)
    return 0.0 - print_m * _trough(lugs - np.rint(lugs), _LUG_FRACTION) * (np.abs(lateral_m) <= width_m / 2)


@inline
def _hash32(bits: Any) -> Any:
    """One round of a 32-bit hash, with no product beyond 63 bits."""
    # The multiplication carries low bits upwards, and the shifted xor folds the high bits back down.
    bits = ((bits & 0xFFFFFFFF) * 0x45D9F3B) & 0xFFFFFFFF
    return bits ^ (bits >> 16)


@device_function
def clod_height(x_m: Any, y_m: Any, clod_m: Any, roughness_m: Any) -> Any:
    """A dome over each point of a jittered grid, with mean 0 and standard deviation `roughness_m`.

    Args:
        x_m: The point's distance east.
        y_m: Its distance north.
        clod_m: The mean diameter of the clods.
        roughness_m: The standard deviation of the heights.
    """
    x, y = x_m / np.maximum(clod_m, 1e-4), y_m / np.maximum(clod_m, 1e-4)
    column, row = np.int64(np.floor(x)), np.int64(np.floor(y))
    nearest = 2.0
    for east in range(-1, 2):
        # The constant keeps column 0 from hashing to 0.
        column_bits = _hash32(_hash32(column + east + 0x9E3779B9))
        for north in range(-1, 2):
            bits = _hash32(_hash32(column_bits + row + north))
            # Within the middle 60% of its cell, so that the nearest is always among these nine.
            # The low 16 bits of the hash place the clod in x, and the high 16 bits place it in y.
            dx = column + east + 0.2 + 0.6 * (bits & 0xFFFF) / 0xFFFF - x
            dy = row + north + 0.2 + 0.6 * (bits >> 16) / 0xFFFF - y
            nearest = np.minimum(nearest, dx * dx + dy * dy)
    return (clod_m > 0) * roughness_m * (_CLOD_MEAN - nearest) / _CLOD_DEVIATION
