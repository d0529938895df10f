"""Scanline rasterisation of polygons into run-length encoded rasters.

Its cost follows the length of the outlines, and not the area.
A cell's key is row * columns + column, with row 0 in the south.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from acres_env.typing import Array

MAX_CROSSINGS = 50_000_000  # Of outlines with rows; some 40,000 km of ordinary outline at 0.5 m.
_BAND_PAGES = 1 << 15


class RasterGrid(NamedTuple):
    """The point of column c, row r is ((c + 0.5) * pitch_x_m + shift_x_m, likewise for y)."""

    rows: int
    columns: int
    pitch_x_m: float
    pitch_y_m: float
    shift_x_m: float = 0.0
    shift_y_m: float = 0.0

    def keys(self, x_m: Array, y_m: Array) -> Array:
        """The cells that hold these points; -1 off the grid."""
        column, row = np.floor(x_m / self.pitch_x_m), np.floor(y_m / self.pitch_y_m)
        inside = (column >= 0) & (column < self.columns) & (row >= 0) & (row < self.rows)
        return np.asarray(np.where(inside, row, 0) * self.columns + np.where(inside, column, -1), np.int64)


class Spans(NamedTuple):
    """Ranges of keys, each within one row, and the index of the shape that covers each."""

    starts: Array
    stops: Array
    shapes: Array


class Runs(NamedTuple):
    """`values[i]` holds from key `starts[i]` up to the next start. The first start is 0."""

    starts: Array
    values: Array

    def at(self, keys: Array) -> Array:
        return self.values[np.searchsorted(self.starts, keys, side="right") - 1]

    def merged(self) -> "Runs":
        runs = run_length_encode(self.values)
        return Runs(self.starts[runs.starts], runs.values)

    def cells(self, grid: RasterGrid, first_row: int, stop_row: int) -> Array:
        low, high = first_row * grid.columns, stop_row * grid.columns
        first, stop = np.searchsorted(self.starts, [low + 1, high])
        lengths = np.diff(self.starts[first:stop], prepend=low, append=high)
        return np.repeat(self.values[first - 1 : stop], lengths).reshape(-1, grid.columns)

    def pages(self, grid: RasterGrid, height: int, width: int) -> Iterator[tuple[Array, Array]]:
        """Bands from south to north, each as some pages (n, height, width) and the one at each place.

        Most pages hold no start of a run, and repeat their western neighbour. Those are never written out.
        """
        columns = grid.columns // width
        step = height * max(1, _BAND_PAGES // columns)
        for low in range(0, grid.rows, step):
            high = min(low + step, grid.rows)
            first, stop = np.searchsorted(self.starts, [low * grid.columns + 1, high * grid.columns])
            row, column = np.divmod(self.starts[first:stop] - low * grid.columns, grid.columns)
            page = row // height * columns + column // width
            written = np.zeros((high - low) // height * columns + 1, bool)
            written[page] = written[page + 1] = written[::columns] = True
            written = written[:-1]
            index = np.cumsum(written) - 1
            # Close up the written pages of each row of pages, and find where their lines then lie.
            before, counts = index[::columns], written.reshape(-1, columns).sum(axis=1)
            west, count = np.repeat(before, counts), np.repeat(counts, counts)
            lines = (np.arange(len(west)) + west * (height - 1))[:, None] + count[:, None] * np.arange(height)
            starts = lines[index[page], row % height] * width + column % width
            cells = np.repeat(
                self.values[first - 1 : stop], np.diff(starts, prepend=0, append=lines.size * width)
            )
            yield cells.reshape(-1, width).take(lines, axis=0), index


def run_length_encode(cells: Array) -> Runs:
    flat = cells.ravel()
    starts = np.flatnonzero(np.concatenate([[True], flat[1:] != flat[:-1]]))
    return Runs(starts, flat[starts])


def sorted_union(*keys: Array) -> Array:
    """The sorted union of `keys`; several times as fast as `np.unique`, which hashes."""
    joined = np.sort(np.concatenate(keys))
    return np.asarray(joined[np.diff(joined, prepend=-1) != 0])


def expand_ranges(starts: Array, stops: Array) -> tuple[Array, Array]:
    """Every integer of every range, and the index of its range."""
    lengths = np.maximum(stops - starts, 0)
    if lengths.sum() > MAX_CROSSINGS:
        raise ValueError("the outlines are too long or overlap too often; simplify or split the polygons")
    index = np.repeat(np.arange(len(starts)), lengths)
    return np.arange(len(index)) + (starts - np.cumsum(lengths) + lengths)[index], index


def _edges(shapes: Sequence[BaseGeometry], grid: RasterGrid) -> tuple[Array, Array, Array]:
    """The southern and northern end of each sloping or level edge, in cells, and its shape."""
    parts, shape_of_part = shapely.get_parts(np.array(shapes, dtype=object), return_index=True)
    rings, part_of_ring = shapely.get_rings(parts, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    points = (points - (grid.shift_x_m, grid.shift_y_m)) / (grid.pitch_x_m, grid.pitch_y_m)
    first = np.flatnonzero(ring[1:] == ring[:-1])
    falls = points[first, 1] > points[first + 1, 1]
    return points[first + falls], points[first + ~falls], shape_of_part[part_of_ring[ring[first]]]


def _index(cells: Array, limit: int) -> Array:
    return np.asarray(np.clip(cells, 0, limit), dtype=np.int64)


def _x_at(south: Array, north: Array, edge: Array, y: Array) -> Array:
    rise = north[:, 1] - south[:, 1]
    slope = (north[:, 0] - south[:, 0]) / np.where(rise > 0, rise, 1.0)
    return np.asarray(south[edge, 0] + (y - south[edge, 1]) * slope[edge])


def inside(shapes: Sequence[BaseGeometry], grid: RasterGrid) -> Spans:
    """The cells whose points lie in each shape, by the even-odd rule."""
    south, north, shape = _edges(shapes, grid)
    row, edge = expand_ranges(*(_index(np.ceil(end[:, 1] - 0.5), grid.rows) for end in (south, north)))
    column = _index(np.ceil(_x_at(south, north, edge, row + 0.5) - 0.5), grid.columns)
    # One sort orders the crossings by shape, row and column; they then alternate between entry and exit.
    stride = grid.rows * grid.columns + 1
    crossings = np.sort(shape[edge] * stride + row * grid.columns + column)
    owner, starts = np.divmod(crossings[::2], stride)
    return Spans(starts, crossings[1::2] - owner * stride, owner)


def all_touched(shapes: Sequence[BaseGeometry], grid: RasterGrid) -> Spans:
    """The cells of which each shape covers any part."""
    south, north, shape = _edges(shapes, grid)
    row, edge = expand_ranges(
        _index(np.floor(south[:, 1]), grid.rows), _index(np.ceil(north[:, 1]), grid.rows)
    )
    enters = _x_at(south, north, edge, np.maximum(row, south[edge, 1]))
    leaves = np.where(north[edge, 1] <= row + 1, north[edge, 0], _x_at(south, north, edge, row + 1.0))
    outline = Spans(
        row * grid.columns + _index(np.floor(np.minimum(enters, leaves)), grid.columns),
        row * grid.columns + _index(np.ceil(np.maximum(enters, leaves)), grid.columns),
        shape[edge],
    )
    return Spans(*map(np.concatenate, zip(inside(shapes, grid), outline, strict=True)))


def overlay(spans: Spans) -> tuple[Array, Array, Array]:
    """The starts of the runs that no span ends within, then each (run, shape) pair of cover."""
    starts = sorted_union(np.zeros(1, np.int64), spans.starts, spans.stops)
    run, span = expand_ranges(np.searchsorted(starts, spans.starts), np.searchsorted(starts, spans.stops))
    return starts, run, spans.shapes[span]


def topmost(spans: Spans) -> Runs:
    """One plus the index of the last shape that covers each cell; 0 where none does."""
    starts, run, shape = overlay(spans)
    values = np.zeros(len(starts), np.int32)
    np.maximum.at(values, run, shape.astype(np.int32) + 1)
    return Runs(starts, values).merged()


def align_runs(*layers: Runs) -> tuple[Array, list[Array]]:
    """Starts that all `layers` share, and each layer's values there."""
    starts = sorted_union(*(layer.starts for layer in layers))
    lengths = (np.diff(np.searchsorted(starts, layer.starts), append=len(starts)) for layer in layers)
    return starts, [np.repeat(layer.values, n) for layer, n in zip(layers, lengths, strict=True)]
