"""A snapshot's pages as small rasters, for work that follows the marks and not the world's size."""

import numpy as np

from acres_env.farm.layers import CROP, LAYERS, locate_plane, packed, page_values
from acres_env.farm.memory.pool import FarmSnapshot
from acres_env.typing import Array
from acres_env.world.lattice import CELL_M, PAGE


class Tiles:
    """The pages of one raster of a snapshot, or of one of its bit planes."""

    def __init__(self, marks: FarmSnapshot, layer: int, plane: int = 0) -> None:
        layer, first_word = locate_plane(layer, plane)
        self.places, words = marks.layer(layer)  # (n, 2): each page's row and column.
        self.values, self.pitch_x_m = page_values(words, layer, first_word), LAYERS[layer].pitch_x_m
        self.bits = words[:, first_word : first_word + PAGE]  # Of a plane: a view of its words.

    def clear(self, chosen: Array) -> int:
        """Set some values to zero, in the snapshot too, and count those that were not."""
        count = np.count_nonzero(self.values[chosen])
        self.values[chosen] = 0
        if self.values.dtype == bool:
            self.bits[:] = packed(self.values)
        return int(count)

    def marked(self) -> tuple[Array, Array, Array]:
        """The lattice column, lattice row and value of all that is not zero."""
        page, row, column = np.nonzero(self.values)
        corners = self.places * self.values.shape[-1]
        return corners[page, 1] + column, corners[page, 0] + row, self.values[page, row, column]

    def points(self) -> tuple[Array, Array, Array]:
        """Like `marked`, with the centres in metres."""
        columns, rows, values = self.marked()
        return (columns + 0.5) * self.pitch_x_m, (rows + 0.5) * CELL_M, values


def patch_masks(marks: FarmSnapshot, cells: Array) -> tuple[Array, Array]:
    """The crushed and harvested masks of the patches at (column, row) `cells` of the lattice."""
    places, contents = marks.layer(CROP)
    crushed, harvested = np.zeros(len(cells), np.uint16), np.zeros(len(cells), np.uint16)
    if len(places):
        keys = places[:, 0] << 32 | places[:, 1]  # A page's row and column as one sorted number.
        wanted = (cells[:, 1] >> 3).astype(np.int64) << 32 | cells[:, 0] >> 3
        pages = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        touched = np.flatnonzero(keys[pages] == wanted)
        column, row = (cells[touched] & 7).T
        rows = contents.reshape(-1, 2, 8, 4)[pages[touched], :, row]
        # A patch is four bits in each of four words; row j of them goes to bits 4j to 4j + 3.
        gone, flat = ((rows >> 4 * column[:, None, None] & 15) << 4 * np.arange(4)).sum(axis=2).T
        crushed[touched], harvested[touched] = flat, gone & ~flat
    return crushed, harvested
