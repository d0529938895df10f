"""The height of the ground at many points, from Python."""

import numpy as np

from acres_env.compiled.jit import kernel
from acres_env.typing import Array
from acres_env.world.arrays import WorldArrays
from acres_env.world.terrain import height_m


@kernel
def _fill(world: WorldArrays, x_m: Array, y_m: Array, heights_m: Array) -> None:
    for point in range(len(heights_m)):
        heights_m[point] = height_m(world, x_m[point], y_m[point])


def heights_at(world: WorldArrays, x_m: Array, y_m: Array) -> Array:
    """For coordinates of one shape."""
    heights_m = np.empty(x_m.size)
    _fill(world, x_m.flatten(), y_m.flatten(), heights_m)
    return heights_m.reshape(x_m.shape)
