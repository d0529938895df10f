"""Finding a farm's pages and the world's patch slots from NumPy, without copying the state."""

from typing import TYPE_CHECKING

import numpy as np

from acres_env.compiled.jit import unchecked_kernel
from acres_env.farm.memory.page_table import find_page
from acres_env.farm.memory.records import Pool
from acres_env.typing import Array
from acres_env.world.arrays import WorldArrays
from acres_env.world.lattice import PAGE
from acres_env.world.terrain import height_m

if TYPE_CHECKING:
    from acres_env.farm.core import FarmCore


@unchecked_kernel
def terrain_height_m(world: WorldArrays, x_m: float, y_m: float) -> float:
    return height_m(world, x_m, y_m)


@unchecked_kernel
def _find_pages(pool: Pool, index: int, layer: int, columns: Array, rows: Array, pages: Array) -> None:
    for item in range(len(pages)):
        pages[item] = find_page(pool, pool.farms[index], layer, columns[item], rows[item])


def page_numbers(farm: "FarmCore", layer: int, columns: Array, rows: Array) -> Array:
    """The rows of the pool's words that hold a layer's pages; 0, the blank page, where it has none."""
    columns, rows = np.broadcast_arrays(columns, rows)
    pages = np.empty(columns.size, np.int64)
    flat = [np.array(places, np.int64, order="C").reshape(-1) for places in (columns, rows)]
    _find_pages(farm.pool.arrays, int(farm.index), layer, flat[0], flat[1], pages)
    return pages.reshape(columns.shape)


def read_pages(farm: "FarmCore", layer: int, columns: Array, rows: Array) -> Array:
    """uint32 (..., 64): copies of a layer's pages."""
    words: Array = farm.pool.arrays.words[page_numbers(farm, layer, columns, rows)]
    return words


def unpacked(words: Array) -> Array:
    """bool (..., bits of a word): bit c of each word in column c."""
    octets = np.ascontiguousarray(words)[..., np.newaxis].view(np.uint8)
    return np.unpackbits(octets, axis=-1, bitorder="little").view(bool)


def packed(bits: Array) -> Array:
    """The inverse of `unpacked`, for 32 columns."""
    return np.packbits(np.ascontiguousarray(bits), axis=-1, bitorder="little").view(np.uint32)[..., 0]


def patch_fields(world: WorldArrays, columns: Array, rows: Array) -> Array:
    """int32 (..., 8, 8): the field that owns each patch slot of these pages, or 0."""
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
    """The field whose patch slot holds each of a list of samples, or 0."""
    _, first, page = np.unique((rows // PAGE << 32) + columns // PAGE, return_index=True, return_inverse=True)
    slots = patch_fields(world, columns[first] // PAGE, rows[first] // PAGE)
    fields: Array = slots[page, rows % PAGE // 4, columns % PAGE // 4]
    return fields
