"""The specification's 16-bit patch masks, as a view of the sample pages."""

import numpy as np

from acres_env.compiled.records import Array
from acres_env.farm.pool import Marks
from acres_env.farm.records import CROP


def patch_masks(marks: Marks, cells: Array) -> tuple[Array, Array]:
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
