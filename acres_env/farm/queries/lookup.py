"""Finding a farm's pages and the world's patches from NumPy, without copying the state."""

from typing import TYPE_CHECKING

import numpy as np

from acres_env.compiled.jit import unchecked_kernel
from acres_env.compiled.records import Record
from acres_env.farm.layers import LAYERS, PASSES, locate_plane, unpacked
from acres_env.farm.memory.page_table import find_page
from acres_env.farm.memory.pool import as_records
from acres_env.farm.memory.records import PAGE_BYTES, Pass, Pool
from acres_env.typing import Array, Table
from acres_env.world.arrays import WorldArrays
from acres_env.world.lattice import CELL_M, PAGE
from acres_env.world.terrain import height_m

if TYPE_CHECKING:
    from acres_env.farm.state import FarmState


@unchecked_kernel
def terrain_height_m(world: WorldArrays, x_m: float, y_m: float) -> float:
    return height_m(world, x_m, y_m)


@unchecked_kernel
def _find_pages(pool: Pool, index: int, layer: int, columns: Array, rows: Array, pages: Array) -> None:
    for item in range(len(pages)):
        pages[item] = find_page(pool, pool.farms[index], layer, columns[item], rows[item])


def page_numbers(farm: "FarmState", layer: int, columns: Array, rows: Array) -> Array:
    """The rows of the pool's words that hold a layer's pages; 0, the blank page, where it has none."""
    columns, rows = np.broadcast_arrays(columns, rows)
    pages = np.empty(columns.size, np.int64)
    flat = [np.array(places, np.int64, order="C").reshape(-1) for places in (columns, rows)]
    _find_pages(farm.pool.arrays, int(farm.index), layer, flat[0], flat[1], pages)
    return pages.reshape(columns.shape)


def read_pages(farm: "FarmState", layer: int, columns: Array, rows: Array) -> Array:
    """uint32 (..., 64): copies of a layer's pages."""
    return farm.pool.arrays.words.take(page_numbers(farm, layer, columns, rows), axis=0)


def values_at(farm: "FarmState", layer: int, x_m: Array, y_m: Array, plane: int = 0) -> Array:
    """The values of a raster, or the bits of one of its planes, at points."""
    layer, first_word = locate_plane(layer, plane)
    dtype, side, words = LAYERS[layer].dtype, LAYERS[layer].side, farm.pool.arrays.words
    columns, rows = (np.floor(at).astype(np.int64) for at in (x_m / LAYERS[layer].pitch_x_m, y_m / CELL_M))
    pages = page_numbers(farm, layer, columns // side, rows // side)
    if dtype is bool:
        return np.asarray(words[pages, first_word + rows % side] >> columns % side & 1 == 1)
    return np.asarray(words.view(dtype)[pages, rows % side * side + columns % side])


def read_list(farm: "FarmState", layer: int, layout: type[Record], count: int) -> Table:
    """The first `count` records of a list layer, whose pages lie eight to a row."""
    numbers = np.arange(-(-count // (PAGE_BYTES // layout.dtype.itemsize)))
    return as_records(read_pages(farm, layer, numbers % 8, numbers // 8), layout).reshape(-1)[:count]


def all_passes(farm: "FarmState") -> Table:
    return read_list(farm, PASSES, Pass, int(farm.record.passes))


def patch_fields(world: WorldArrays, columns: Array, rows: Array) -> Array:
    """int32 (..., 8, 8): the field that owns each patch of these pages, or 0."""
    columns, rows = np.broadcast_arrays(columns, rows)
    row_count, column_count = world.page_planes.shape[:2]
    inside = (columns >= 0) & (columns < column_count) & (rows >= 0) & (rows < row_count)
    fields, items = np.zeros((columns.size, 64), np.int32), np.flatnonzero(inside)
    parts = world.parts[(rows * column_count + columns).reshape(-1)[items]]
    while len(items):
        fields[items] += unpacked(parts["patches"]) * parts["field"][:, np.newaxis]
        more = parts["more"] > 0
        items, parts = items[more], world.parts[parts["more"][more]]
    return fields.reshape(*columns.shape, 8, 8)


def sample_fields(world: WorldArrays, columns: Array, rows: Array) -> Array:
    """The field whose patch holds each of a list of samples, or 0."""
    _, first, page = np.unique((rows // PAGE << 32) + columns // PAGE, return_index=True, return_inverse=True)
    patches = patch_fields(world, columns[first] // PAGE, rows[first] // PAGE)
    return np.asarray(patches[page, rows % PAGE // 4, columns % PAGE // 4])
