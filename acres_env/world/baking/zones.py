"""Zones, surfaces and soils at 0.5 m, packed into shared pages and bit planes."""

import math
from typing import Any, NamedTuple

import numpy as np
import shapely

from acres_env.typing import Array, Table
from acres_env.world import lattice
from acres_env.world.arrays import Ground
from acres_env.world.baking import rasterise
from acres_env.world.baking.rasterise import RasterGrid, Runs, align_runs, all_touched, inside, topmost
from acres_env.world.baking.surfaces import surface_runs
from acres_env.world.lattice import GROUND_M, GROUND_PAGE, PAGE, SAMPLE_X_M, SURFACES, ZONE_OBSTACLE, ZONES
from acres_env.world.layout import Layout

EDGE_BAND_M = 3.0
_PLANE_ROWS = PAGE // 2  # Two rows of samples share each row of ground cells.


class LandCoverRuns(NamedTuple):
    """Runs of ground cells, and what lies on each."""

    starts: Array
    land: Array
    field: Array
    zone: Array
    surface: Array
    unit: Array  # One plus the index in `Layout.soil_units`; 0 where there is none.


def ground_grid(size_m: tuple[float, float]) -> RasterGrid:
    columns, rows = (GROUND_PAGE * math.ceil(side / (GROUND_M * GROUND_PAGE)) for side in size_m)
    return RasterGrid(rows, columns, GROUND_M, GROUND_M)


def land_cover(layout: Layout) -> LandCoverRuns:
    grid = ground_grid(layout.size_m)
    polygons = [field.polygon for field in layout.fields]
    cores = shapely.buffer(np.array(polygons, dtype=object), -EDGE_BAND_M, quad_segs=4)
    starts, (land, field, core, surface, obstacle, unit, given) = align_runs(
        topmost(inside([place.land for place in layout.places], grid)),
        topmost(inside(polygons, grid)),
        topmost(inside(list(cores), grid)),
        surface_runs(layout.surfaces, grid),
        topmost(all_touched(layout.obstacles, grid)),
        topmost(inside([unit.polygon for unit in layout.soil_units], grid)),
        _given_zones(layout, grid),
    )
    planted = np.array([False, *(each.crop != "empty" for each in layout.fields)])[field]
    rules: list[tuple[Array, Any]] = [
        ((land == 0) | (obstacle > 0), ZONE_OBSTACLE),
        (given >= 0, given),
        (surface == SURFACES.index("grass"), lattice.ZONE_VERGE),
        (surface != SURFACES.index("field"), lattice.ZONE_LANE),
        (planted & (core == field), lattice.ZONE_CROP),
        (planted, lattice.ZONE_EDGE_BAND),
    ]
    zone = np.select([where for where, _ in rules], [code for _, code in rules], lattice.ZONE_OTHER)
    return LandCoverRuns(starts, land > 0, field, zone, surface, unit)


def _given_zones(layout: Layout, grid: RasterGrid) -> Runs:
    """The layout's own map of zones; -1 where it has none."""
    if layout.zones is None:
        return rasterise.run_length_encode(np.array([-1]))
    rows, columns = layout.zones.shape
    padding = ((0, grid.rows - rows), (0, grid.columns - columns))
    return rasterise.run_length_encode(np.pad(layout.zones.astype(np.int8), padding, constant_values=-1))


class _UniquePages:
    """Numbers pages in their order of arrival, giving equal pages one number."""

    def __init__(self, first: Array) -> None:
        self._dtype, self._width = first.dtype, first.shape[1]
        self._numbers = {page.tobytes(): number for number, page in enumerate(first)}

    def add(self, pages: Array) -> Array:
        rows = pages.reshape(len(pages), -1)
        # Viewed as one opaque value, each page becomes bytes, which can be a key.
        keys = rows.view(f"V{rows[0].nbytes}").ravel().tolist()
        return np.array([self._numbers.setdefault(key, len(self._numbers)) for key in keys], np.int32)

    def pages(self) -> Array:
        return np.frombuffer(b"".join(self._numbers), self._dtype).reshape(-1, self._width)


def bake_ground(cover: LandCoverRuns, soil: Array, grid: RasterGrid) -> tuple[Table, Array, Array]:
    """`grounds`, `ground_index` and `ground_pages`, given the soil class of each run of `cover`."""
    shape = (cover.field.max() + 1, len(ZONES), len(SURFACES), soil.max() + 1)
    codes = (1 + np.ravel_multi_index((cover.field, cover.zone, cover.surface, soil), shape)) * cover.land
    kinds = rasterise.sorted_union(np.zeros(1, np.int64), codes)
    if len(kinds) > 1 << 16:
        raise ValueError(
            f"the world has {len(kinds):,} combinations of field, zone, surface and soil, "
            f"and the limit is {1 << 16:,}; split it into smaller worlds"
        )
    grounds = Ground.table(len(kinds))
    grounds["zone"][0] = ZONE_OBSTACLE
    for name, values in zip(grounds.dtype.names, np.unravel_index(kinds[1:] - 1, shape), strict=True):
        grounds[name][1:] = values
    runs = Runs(cover.starts, np.searchsorted(kinds, codes).astype(np.uint16)).merged()
    pool = _UniquePages(np.zeros((1, GROUND_PAGE**2), np.uint16))
    bands = runs.pages(grid, GROUND_PAGE, GROUND_PAGE)
    index = np.concatenate([pool.add(pages)[places] for pages, places in bands])
    pages = pool.pages().reshape(-1, GROUND_PAGE, GROUND_PAGE)
    return grounds, index.reshape(grid.rows // GROUND_PAGE, -1), pages


def _sample_zones(cover: LandCoverRuns, grid: RasterGrid, columns: int) -> Runs:
    """The zones in rows of ground cells and `columns` columns of samples."""

    def first_sample(cell: Any) -> Array:
        return np.asarray(np.minimum(np.ceil(cell * GROUND_M / SAMPLE_X_M - 0.5), columns), np.int64)

    zones = Runs(cover.starts, cover.zone).merged()
    row, column = np.divmod(zones.starts, grid.columns)
    # The last page may reach past the last ground cell.
    ends = (np.arange(grid.rows)[:, None] * columns + np.array([0, first_sample(grid.columns)])).ravel()
    starts, (zone, beyond) = align_runs(
        Runs(row * columns + first_sample(column), zones.values), Runs(ends, np.arange(len(ends)) % 2)
    )
    return Runs(starts, np.where(beyond, ZONE_OBSTACLE, zone).astype(np.uint8)).merged()


def bake_planes(cover: LandCoverRuns, grid: RasterGrid, page_columns: int) -> tuple[Array, Array]:
    """`page_planes` and `planes`: the zone of the ground cell that holds each sample."""
    samples = grid._replace(columns=page_columns * PAGE, pitch_x_m=SAMPLE_X_M)
    pool = _UniquePages(np.array([[0], [0xFFFFFFFF]], np.uint32).repeat(_PLANE_ROWS, axis=1))
    index = []
    for zones, places in _sample_zones(cover, grid, samples.columns).pages(samples, _PLANE_ROWS, PAGE):
        # A plane holds one bit of the zone code, and a row of 32 samples packs into one word.
        planes = (zones & 1, zones & 2, zones & 4, zones == ZONE_OBSTACLE)
        words = (
            np.packbits(plane, bitorder="little").view("<u4").reshape(-1, _PLANE_ROWS) for plane in planes
        )
        index.append(np.stack([pool.add(each) for each in words], axis=1)[places])
    return np.concatenate(index).reshape(-1, page_columns, 4), pool.pages().repeat(2, axis=1)
