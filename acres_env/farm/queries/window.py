"""Any rectangle of a farm's layers as dense arrays. The cost follows the rectangle, not the farm."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from acres_env.farm import layers
from acres_env.farm.limits import Bounds, checked_bounds
from acres_env.farm.memory.records import PAGE_WORDS
from acres_env.farm.queries.lookup import page_numbers, patch_fields
from acres_env.typing import Array
from acres_env.vehicle.tools import SEEDED, SPRAYED, TILLED
from acres_env.world.lattice import CELL_M, NO_CROP, PAGE, SAMPLE_X_M, SAMPLE_Y_M

if TYPE_CHECKING:
    from acres_env.farm.state import FarmState


@dataclass(frozen=True)
class WindowGrid:
    """The samples or cells that a window meets. Rows run south to north."""

    column: int  # Of the first, counted from the world's south-west corner.
    row: int
    columns: int
    rows: int
    pitch_x_m: float
    pitch_y_m: float

    @property
    def x_m(self) -> Array:
        """The centre of each column."""
        return (np.arange(self.columns) + self.column + 0.5) * self.pitch_x_m

    @property
    def y_m(self) -> Array:
        return (np.arange(self.rows) + self.row + 0.5) * self.pitch_y_m

    def index(self, x_m: ArrayLike, y_m: ArrayLike) -> tuple[Array, Array]:
        """The (row, column) that holds each point, or the nearest on the rim."""
        row = np.floor(np.divide(y_m, self.pitch_y_m)).astype(np.intp) - self.row
        column = np.floor(np.divide(x_m, self.pitch_x_m)).astype(np.intp) - self.column
        return np.clip(row, 0, self.rows - 1), np.clip(column, 0, self.columns - 1)

    def pages(self, side: int) -> tuple[Array, Array]:
        """The columns and the rows, which broadcast, of the pages of `side` x `side` that it meets."""
        columns = np.arange(self.column // side, (self.column + self.columns - 1) // side + 1)
        rows = np.arange(self.row // side, (self.row + self.rows - 1) // side + 1)
        return columns, rows[:, np.newaxis]

    def joined(self, pages: Array) -> Array:
        """(page rows, page columns, side, side) of `pages(side)` as one (rows, columns) array."""
        rows, _, side, _ = pages.shape
        whole = pages.swapaxes(1, 2).reshape(rows * side, -1)
        row, column = self.row % side, self.column % side
        return whole[row : row + self.rows, column : column + self.columns]


def grid_over(bounds: Bounds, pitch_x_m: float, pitch_y_m: float) -> WindowGrid:
    west, south, east, north = bounds
    column, row = math.floor(west / pitch_x_m), math.floor(south / pitch_y_m)
    columns, rows = math.ceil(east / pitch_x_m) - column, math.ceil(north / pitch_y_m) - row
    return WindowGrid(column, row, max(columns, 1), max(rows, 1), pitch_x_m, pitch_y_m)


def _raster(layer: int, plane: int = 0) -> "cached_property[Array]":
    return cached_property(lambda window: window.raster(layer, plane))


class Window:
    """A farm's layers between four edges, as they were when it was made. Each is unpacked when first used.

    `field` and the crop's layers lie on the grid `samples`, and the soil's on `cells`.
    """

    _gone, crushed = _raster(layers.CROP, layers.GONE), _raster(layers.CROP, layers.CRUSHED)
    tilled, seeded, sprayed = (_raster(layers.CELLS_WORKED, work) for work in (TILLED, SEEDED, SPRAYED))
    rut_mm = _raster(layers.RUTS)  # uint8
    height_m = _raster(layers.HEIGHTS)  # float32: negative in pits and positive on spoil.

    def __init__(self, farm: "FarmState", west: float, south: float, east: float, north: float) -> None:
        self._world, self.bounds = farm.world.arrays, checked_bounds(west, south, east, north)
        self.samples = grid_over(self.bounds, SAMPLE_X_M, SAMPLE_Y_M)
        self.cells = grid_over(self.bounds, CELL_M, CELL_M)
        self.field_states = farm.field_states()
        self._copies: dict[int, tuple[WindowGrid, Array, Array]] = {}  # With the pages that exist, and words.
        for number, layer in layers.RASTERS.items():
            grid = grid_over(self.bounds, layer.pitch_x_m, CELL_M)
            pages = page_numbers(farm, number, *grid.pages(layer.side))
            self._copies[number] = grid, pages > 0, farm.pool.arrays.words[pages[pages > 0]]

    def raster(self, layer: int, plane: int = 0) -> Array:
        """Any raster of `farm.layers`, or one of its bit planes."""
        layer, first_word = layers.locate_plane(layer, plane)
        grid, present, contents = self._copies[layer]
        words = np.zeros((*present.shape, PAGE_WORDS), np.uint32)
        words[present] = contents
        return grid.joined(layers.page_values(words, layer, first_word))

    @cached_property
    def field(self) -> Array:
        """The field whose patch holds each sample, planted or not; 0 elsewhere."""
        patches = patch_fields(self._world, *self.samples.pages(PAGE))
        return self.samples.joined(patches.repeat(4, axis=2).repeat(4, axis=3))

    @cached_property
    def planted(self) -> Array:
        """Samples that hold a plant, or did until it was crushed or harvested."""
        planted: Array = (self.field_states["crop"] != NO_CROP)[self.field]
        if self.field_states["drilled"].any():
            sown = self.raster(layers.SAMPLES_WORKED, SEEDED) | self._gone
            planted &= sown | ~self.field_states["drilled"][self.field]
        return planted

    @cached_property
    def standing(self) -> Array:
        return np.asarray(self.planted & ~self._gone)

    @cached_property
    def harvested(self) -> Array:
        return np.asarray(self._gone & ~self.crushed)
