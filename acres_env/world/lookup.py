"""Reading a world's arrays from NumPy."""

import numpy as np

from acres_env.typing import Array, Table
from acres_env.world.arrays import WorldArrays
from acres_env.world.lattice import GROUND_M, GROUND_PAGE, NO_CROP


def ground_at(arrays: WorldArrays, x_m: Array, y_m: Array) -> Table:
    """The `Ground` row of the cell that holds each point; row 0 beyond the world's edge."""
    rows, columns = (pages * GROUND_PAGE for pages in arrays.ground_index.shape)
    within = (x_m >= 0) & (x_m < columns * GROUND_M) & (y_m >= 0) & (y_m < rows * GROUND_M)
    column, row = ((np.where(within, place, 0.0) / GROUND_M).astype(np.intp) for place in (x_m, y_m))
    page = arrays.ground_index[row // GROUND_PAGE, column // GROUND_PAGE] * within
    return arrays.grounds[arrays.ground_pages[page, row % GROUND_PAGE, column % GROUND_PAGE]]


def part_pages(parts: Table, page_count: int) -> Array:
    """The page, as row * columns + column, of each row of `parts`."""
    pages, more = np.arange(len(parts)), parts["more"]
    linked = np.flatnonzero(more[:page_count])
    while len(linked):
        pages[more[linked]] = pages[linked]
        linked = more[linked][more[more[linked]] > 0]
    return pages


def planted_patches(arrays: WorldArrays) -> tuple[Array, Array, Array]:
    """The field, lattice row and lattice column of each planted patch, sorted in that order."""
    rows, columns = arrays.page_planes.shape[:2]
    used = np.flatnonzero(arrays.fields["crop"][arrays.parts["field"]] != NO_CROP)
    row, column = np.divmod(part_pages(arrays.parts, rows * columns)[used], columns)
    shape = (len(arrays.fields), 8 * rows, 8 * columns)
    corners = np.ravel_multi_index((arrays.parts["field"][used], 8 * row, 8 * column), shape)
    # Each mask becomes 64 flags, one for each patch; `steps` are their offsets from the page's corner.
    held = np.unpackbits(arrays.parts["patches"][used].astype("<u8").view(np.uint8), bitorder="little")
    steps = (np.arange(8)[:, None] * shape[2] + np.arange(8)).ravel()
    keys = (corners[:, None] + steps).ravel()[held.view(bool)]
    keys.sort()
    field, rest = np.divmod(keys, shape[1] * shape[2])
    row, column = np.divmod(rest, shape[2])
    return field.astype(np.int32), row.astype(np.int32), column.astype(np.int32)
