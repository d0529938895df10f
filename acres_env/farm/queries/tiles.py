"""A snapshot's pages as small rasters, for work that follows the marks and not the world's size."""

from typing import NamedTuple

import numpy as np

from acres_env.farm.memory.pool import FarmSnapshot
from acres_env.farm.memory.records import CELLS_WORKED, CROP, HEIGHTS, RUTS
from acres_env.farm.queries.lookup import unpacked
from acres_env.farm.queries.window import HEIGHT_PAGE, RUT_PAGE
from acres_env.typing import Array
from acres_env.world.lattice import CELL_M, PAGE, SAMPLE_X_M


class Tiles(NamedTuple):
    """The pages of one layer."""

    places: Array  # (n, 2): each one's row and column.
    values: Array  # (n, side, side)
    pitch_x_m: float

    def marked(self) -> tuple[Array, Array, Array]:
        """The lattice column, lattice row and value of all that is not zero."""
        page, row, column = np.nonzero(self.values)
        corners = self.places * self.values.shape[-1]
        return corners[page, 1] + column, corners[page, 0] + row, self.values[page, row, column]

    def points(self) -> tuple[Array, Array, Array]:
        """Like `marked`, with the centres in metres."""
        columns, rows, values = self.marked()
        return (columns + 0.5) * self.pitch_x_m, (rows + 0.5) * CELL_M, values


def bit_tiles(marks: FarmSnapshot, layer: int, plane: int) -> Tiles:
    """One plane of CROP, SAMPLES_WORKED or CELLS_WORKED."""
    places, words = marks.layer(layer + (plane >> 1))
    bits = unpacked(words[:, (plane & 1) * PAGE :][:, :PAGE])
    return Tiles(places, bits, CELL_M if layer == CELLS_WORKED else SAMPLE_X_M)


def rut_tiles(marks: FarmSnapshot) -> Tiles:
    """A view of the depths in millimetres."""
    places, words = marks.layer(RUTS)
    return Tiles(places, words.view(np.uint8).reshape(-1, RUT_PAGE, RUT_PAGE), CELL_M)


def height_tiles(marks: FarmSnapshot) -> Tiles:
    """A view of the pits and spoil in metres."""
    places, words = marks.layer(HEIGHTS)
    return Tiles(places, words.view(np.float32).reshape(-1, HEIGHT_PAGE, HEIGHT_PAGE), CELL_M)


def patch_masks(marks: FarmSnapshot, cells: Array) -> tuple[Array, Array]:
    """The crushed and harvested masks of the patches at (column, row) `cells` of the lattice."""
    places, contents = marks.layer(CROP)
    crushed, harvested = np.zeros(len(cells), np.uint16), np.zeros(len(cells), np.uint16)
    if len(places):
        keys, wanted = (
            places[:, 0] << 32 | places[:, 1],
            (cells[:, 1] >> 3).astype(np.int64) << 32 | cells[:, 0] >> 3,
        )
        pages = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        touched = np.flatnonzero(keys[pages] == wanted)
        column, row = (cells[touched] & 7).T
        rows = contents.reshape(-1, 2, 8, 4)[pages[touched], :, row]
        gone, flat = ((rows >> 4 * column[:, None, None] & 15) << 4 * np.arange(4)).sum(axis=2).T
        crushed[touched], harvested[touched] = flat, gone & ~flat
    return crushed, harvested
