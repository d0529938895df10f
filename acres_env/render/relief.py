"""A shaded picture of a relief."""

import math

import numpy as np

from acres_env.farm.queries.relief import Relief
from acres_env.render.palette import LEAF_COLOURS
from acres_env.typing import Array

_DRY_SOIL = np.array([236.0, 196.0, 150.0])
_SEEDLING = np.array(LEAF_COLOURS["potato"][0], np.float64)
_AMBIENT = 0.4  # The fraction of the light on level ground that comes from the sky.
_HOLLOW_M = 0.25  # Ground this much lower gets half as much of the sky.


def shade(relief: Relief, sun_heading: float = 2.2, sun_height: float = 0.6) -> Array:
    """Draw a relief as soil in sunlight.

    Args:
        relief: What `FarmState.relief` returned.
        sun_heading: The direction of the sun in radians anticlockwise from east; by default north-west.
        sun_height: The sun's angle above the horizon, in radians.

    Returns:
        An RGB picture with north up, as uint8 of the shape (rows, columns, 3).
    """
    height_m = np.pad(relief.height_m, 1, mode="edge")
    rise_east = (height_m[1:-1, 2:] - height_m[1:-1, :-2]) / (2 * relief.grid.pitch_x_m)
    rise_north = (height_m[2:, 1:-1] - height_m[:-2, 1:-1]) / (2 * relief.grid.pitch_y_m)
    towards_sun = rise_east * math.cos(sun_heading) + rise_north * math.sin(sun_heading)
    sun = np.maximum(1 - towards_sun / math.tan(sun_height), 0) / np.sqrt(1 + rise_east**2 + rise_north**2)
    sky = 0.5 ** np.clip((np.median(relief.height_m) - relief.height_m) / _HOLLOW_M, 0, 1)
    light = (_AMBIENT + (1 - _AMBIENT) * sun) * sky
    cover = relief.seedlings[..., np.newaxis]
    colour = _DRY_SOIL * relief.reflectance[..., np.newaxis] * (1 - cover) + _SEEDLING * cover
    return np.asarray((colour * light[..., np.newaxis])[::-1].clip(0, 255).astype(np.uint8))
