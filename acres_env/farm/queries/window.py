"""Any rectangle of a farm's layers as dense arrays. The cost follows the rectangle, not the farm."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from acres_env.checks import number_within
from acres_env.compiled.records import Record
from acres_env.farm.core import FarmCore
from acres_env.farm.memory.pool import as_records
from acres_env.farm.memory.records import (
    CELLS_WORKED,
    CROP,
    HEIGHTS,
    PAGE_BYTES,
    PAGE_WORDS,
    PASSES,
    PRINTS,
    RUTS,
    SAMPLES_WORKED,
    Pass,
    Print,
)
from acres_env.farm.queries.lookup import page_numbers, patch_fields, read_pages, unpacked
from acres_env.typing import Array, Table
from acres_env.vehicle.tools import SEEDED, SPRAYED, TILLED
from acres_env.world.lattice import CELL_M, NO_CROP, PAGE, SAMPLE_X_M, SAMPLE_Y_M

FARTHEST_M = 1e6
LARGEST_WINDOW_M2 = 2.5e7
RUT_PAGE, HEIGHT_PAGE = 16, 8  # Cells along each side of a page.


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
        whole, row, column = (
            pages.swapaxes(1, 2).reshape(rows * side, -1),
            self.row % side,
            self.column % side,
        )
        return whole[row : row + self.rows, column : column + self.columns]


Bounds = tuple[float, float, float, float]  # West, south, east and north, in metres.


def checked_bounds(west: float, south: float, east: float, north: float) -> Bounds:
    edges = {"west": west, "south": south, "east": east, "north": north}
    west, south, east, north = (number_within(*edge, -FARTHEST_M, FARTHEST_M) for edge in edges.items())
    if not (west < east and south < north):
        raise ValueError(f"a window needs west < east and south < north, got {edges}")
    if max(east - west, 8) * max(north - south, 8) > LARGEST_WINDOW_M2:
        raise ValueError(f"a window covers at most {LARGEST_WINDOW_M2 / 1e6:g} km2, got {edges}")
    return west, south, east, north


def grid_over(bounds: Bounds, pitch_x_m: float, pitch_y_m: float) -> WindowGrid:
    west, south, east, north = bounds
    column, row = math.floor(west / pitch_x_m), math.floor(south / pitch_y_m)
    columns, rows = math.ceil(east / pitch_x_m) - column, math.ceil(north / pitch_y_m) - row
    return WindowGrid(column, row, max(columns, 1), max(rows, 1), pitch_x_m, pitch_y_m)


class Window:
    """A farm's layers between four edges, as they were when it was made. Each is unpacked when first used.

    `field` and the crop's layers lie on the grid `samples`, and the soil's on `cells`.
    """

    def __init__(self, farm: FarmCore, west: float, south: float, east: float, north: float) -> None:
        self._world, self.bounds = farm.world.arrays, checked_bounds(west, south, east, north)
        self.samples = grid_over(self.bounds, SAMPLE_X_M, SAMPLE_Y_M)
        self.cells = grid_over(self.bounds, CELL_M, CELL_M)
        self.field_states = farm.field_states()
        places = {
            **dict.fromkeys((CROP, SAMPLES_WORKED), self.samples.pages(PAGE)),
            **dict.fromkeys((CELLS_WORKED, CELLS_WORKED + 1), self.cells.pages(PAGE)),
            RUTS: self.cells.pages(RUT_PAGE),
            HEIGHTS: self.cells.pages(HEIGHT_PAGE),
        }
        self._copies: dict[int, tuple[Array, Array]] = {}  # Which pages a layer has, and their words.
        for layer, (columns, rows) in places.items():
            numbers = page_numbers(farm, layer, columns, rows)
            self._copies[layer] = numbers > 0, farm.pool.arrays.words[numbers[numbers > 0]]

    def _pages(self, layer: int) -> Array:
        present, contents = self._copies[layer]
        words = np.zeros((*present.shape, PAGE_WORDS), np.uint32)
        words[present] = contents
        return words

    def _plane(self, grid: WindowGrid, layer: int, plane: int) -> Array:
        words = self._pages(layer + (plane >> 1))
        return grid.joined(unpacked(words[..., (plane & 1) * PAGE :][..., :PAGE]))

    @cached_property
    def field(self) -> Array:
        """The field whose patch slot holds each sample, planted or not; 0 elsewhere."""
        slots = patch_fields(self._world, *self.samples.pages(PAGE))
        return self.samples.joined(slots.repeat(4, axis=2).repeat(4, axis=3))

    @cached_property
    def planted(self) -> Array:
        """Samples that hold a plant, or did until it was crushed or harvested."""
        planted: Array = (self.field_states["crop"] != NO_CROP)[self.field]
        if self.field_states["drilled"].any():
            sown = self._plane(self.samples, SAMPLES_WORKED, SEEDED) | self._gone
            planted &= sown | ~self.field_states["drilled"][self.field]
        return planted

    @cached_property
    def _gone(self) -> Array:
        return self._plane(self.samples, CROP, 0)

    @cached_property
    def standing(self) -> Array:
        return self.planted & ~self._gone

    @cached_property
    def crushed(self) -> Array:
        return self._plane(self.samples, CROP, 1)

    @cached_property
    def harvested(self) -> Array:
        return self._gone & ~self.crushed

    @cached_property
    def tilled(self) -> Array:
        return self._plane(self.cells, CELLS_WORKED, TILLED)

    @cached_property
    def seeded(self) -> Array:
        return self._plane(self.cells, CELLS_WORKED, SEEDED)

    @cached_property
    def sprayed(self) -> Array:
        return self._plane(self.cells, CELLS_WORKED, SPRAYED)

    @cached_property
    def rut_mm(self) -> Array:
        """uint8"""
        words = self._pages(RUTS)
        return self.cells.joined(words.view(np.uint8).reshape(*words.shape[:2], RUT_PAGE, RUT_PAGE))

    @cached_property
    def height_m(self) -> Array:
        """float32: negative in pits and positive on spoil."""
        words = self._pages(HEIGHTS)
        return self.cells.joined(words.view(np.float32).reshape(*words.shape[:2], HEIGHT_PAGE, HEIGHT_PAGE))


def _listed(farm: FarmCore, layer: int, layout: type[Record], count: int) -> Table:
    numbers = np.arange(-(-count // (PAGE_BYTES // layout.dtype.itemsize)))
    return as_records(read_pages(farm, layer, numbers & 7, numbers >> 3), layout).reshape(-1)[:count]


def all_passes(farm: FarmCore) -> Table:
    return _listed(farm, PASSES, Pass, int(farm.record.passes))


def all_prints(farm: FarmCore) -> Table:
    return _listed(farm, PRINTS, Print, int(farm.record.prints))
