"""The layers of a farm state, and how each lies in its pages.

A new raster is a row of `LAYERS` and the stamp that writes it. Saving, validation, windows, point
queries, `restore_field` and the renderer's tile hashes all follow the table.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from acres_env.compiled.jit import inline
from acres_env.typing import Array
from acres_env.world.lattice import CELL_M, PAGE, SAMPLE_X_M

HIGHEST_M = 100.0  # Of spoil, and the depth of a pit.


class Layer(NamedTuple):
    """A page of bits is two planes of 32 words: a word for each row, with bit c for column c."""

    name: str
    dtype: Any = bool  # Of a value; None for a list of records.
    side: int = PAGE  # Values along each side of a page.
    pitch_x_m: float = CELL_M  # Rows are always CELL_M apart.
    limit: float = math.inf  # The largest magnitude that a file may hold.
    drawn_below_m: float = 0.0  # Pictures with smaller pixels show it.
    saved: bool = True


# Files store a layer's place in this table, so a new one goes at the end.
LAYERS = (
    Layer("crop", pitch_x_m=SAMPLE_X_M, drawn_below_m=math.inf),
    Layer("tilled and seeded samples", pitch_x_m=SAMPLE_X_M, drawn_below_m=math.inf),
    Layer("sprayed and late-seeded samples", pitch_x_m=SAMPLE_X_M, drawn_below_m=math.inf),
    Layer("tilled and seeded cells"),
    Layer("sprayed cells"),
    Layer("depth of a rut", np.uint8, 16, drawn_below_m=2.0),  # In millimetres.
    Layer("height of a pit or heap", np.float32, 8, limit=HIGHEST_M, drawn_below_m=0.5),  # In metres.
    Layer("fields", None),
    Layer("passes", None),
    Layer("prints", None),
    # The samples that this episode's tool has worked, where the farm holds earlier work too.
    Layer("coverage", pitch_x_m=SAMPLE_X_M, saved=False),
)
CROP, SAMPLES_WORKED, _, CELLS_WORKED, _, RUTS, HEIGHTS, FIELD_STATES, PASSES, PRINTS, COVERAGE = range(11)
LAYER_COUNT = len(LAYERS)
assert LAYER_COUNT <= 16, "a key of the page table has four bits for the layer"
SAVED = [number for number, layer in enumerate(LAYERS) if layer.saved]
RASTERS = {number: LAYERS[number] for number in SAVED if LAYERS[number].dtype}
BIT_RASTERS = [number for number, layer in RASTERS.items() if layer.dtype is bool]
NUMBER_RASTERS = {number: layer for number, layer in RASTERS.items() if layer.dtype is not bool}

# The planes of CROP; a sample is gone once it is crushed or harvested. Those of the worked layers are
# the kinds of work, and for samples also seed put among a crop that has come up, which is no plant yet.
GONE, CRUSHED, SEEDED_LATE = 0, 1, 3


@inline
def locate_plane(layer: int, plane: int) -> tuple[int, int]:
    """The layer that holds a bit plane, and its first word in a page. Planes 2 and 3 are in the next one."""
    return layer + (plane >> 1), (plane & 1) * PAGE


def page_values(words: Array, layer: int, first_word: int = 0) -> Array:
    """(..., side, side) values from (..., 64) words: a copy of one plane's bits, or a view of numbers."""
    dtype, side = LAYERS[layer].dtype, LAYERS[layer].side
    if dtype is bool:
        return unpacked(words[..., first_word : first_word + PAGE])
    return np.asarray(words.view(dtype)).reshape(*words.shape[:-1], side, side)


def unpacked(words: Array) -> Array:
    """bool (..., bits of a word): bit c of each word in column c."""
    octets = np.ascontiguousarray(words)[..., np.newaxis].view(np.uint8)
    return np.unpackbits(octets, axis=-1, bitorder="little").view(bool)


def packed(bits: Array) -> Array:
    """The inverse of `unpacked`, for 32 columns."""
    return np.packbits(np.ascontiguousarray(bits), axis=-1, bitorder="little").view(np.uint32)[..., 0]
