"""ground_classes.u8, cover.u8 and surfaces.u8: a byte for each cell, with row 0 in the north."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from acres_env.io.json_files import read_raster, write_raster
from acres_env.io.limits import require_within
from acres_env.typing import Array
from acres_env.world.baking.rasterise import RasterGrid, Runs, align_runs, inside, topmost
from acres_env.world.baking.surfaces import surface_runs
from acres_env.world.baking.zones import ground_grid, land_cover
from acres_env.world.crops import cover_codes
from acres_env.world.geometry import polygon_parts
from acres_env.world.lattice import CROPS, SURFACES, SURVEY_M, ZONES
from acres_env.world.layout import NO_ZONE, Layout, Surface, survey_shape, zone_shape

MAX_ZONE_CELLS = 1e9  # 250 km2.
_MAX_STRIPS = 200_000
# The class of each template code of surfaces.u8, in the order of the manual's table of templates.
_TEMPLATE_CLASSES = ("asphalt", "concrete", "gravel", "field", "grass_lane", "grass")
# By surface class. The file has six codes, so a dirt track is written as the like of it, a grass lane.
_SURFACE_CODES = [_TEMPLATE_CLASSES.index("grass_lane" if name == "dirt" else name) for name in SURFACES]
_SURFACE_COVERS = (0, 6, 7, 8, 4, 3, 5)


def _survey_cells(layout: Layout) -> RasterGrid:
    rows, columns = survey_shape(layout.size_m)
    return RasterGrid(rows - 1, columns - 1, SURVEY_M, SURVEY_M)


def _field_runs(layout: Layout, grid: RasterGrid) -> Runs:
    return topmost(inside([field.polygon for field in layout.fields], grid))


def _zones(layout: Layout) -> Array:
    rows, columns = zone_shape(layout.size_m)
    require_within(rows * columns, MAX_ZONE_CELLS, "cells of ground_classes.u8", "use a smaller world")
    cover = land_cover(layout)
    zones = Runs(cover.starts, cover.zone.astype(np.uint8))
    return zones.cells(ground_grid(layout.size_m), 0, rows)[:, :columns]


def write_ground_classes(path: Path, layout: Layout) -> None:
    write_raster(path, _zones(layout), np.uint8)


def with_ground_classes(layout: Layout, path: Path) -> Layout:
    """Keep the cells in which the file differs from the polygons; the others follow later changes of crop."""
    given = read_raster(path, zone_shape(layout.size_m), np.uint8, 0, len(ZONES) - 1)
    same = given == _zones(layout)
    return layout if same.all() else replace(layout, zones=np.where(same, np.uint8(NO_ZONE), given))


def write_cover(path: Path, layout: Layout) -> None:
    grid, codes = _survey_cells(layout), dict(zip(CROPS, cover_codes(), strict=True))
    starts, (field, surface) = align_runs(_field_runs(layout, grid), surface_runs(layout.surfaces, grid))
    crop = np.array([0, *(codes.get(each.crop, 0) for each in layout.fields)], np.uint8)[field]
    cover = np.where(surface > 0, np.array(_SURFACE_COVERS, np.uint8)[surface], crop)
    write_raster(path, Runs(starts, cover).cells(grid, 0, grid.rows), np.uint8)


def with_cover(layout: Layout, path: Path, field_ids: Iterable[int]) -> Layout:
    """Give these fields, as their surveyed crop, the code that most of their cells have."""
    grid = _survey_cells(layout)
    codes = read_raster(path, (grid.rows, grid.columns), np.uint8, 0, 9)
    pairs = _field_runs(layout, grid).cells(grid, 0, grid.rows) * 10 + codes
    counts = np.bincount(pairs.ravel(), minlength=10 * len(layout.fields) + 10)
    commonest = counts.reshape(-1, 10).argmax(axis=1)
    names, fields = {0: "unassigned", **dict(zip(cover_codes(), CROPS, strict=True))}, list(layout.fields)
    for number in field_ids:
        fields[number - 1] = replace(fields[number - 1], surveyed=names.get(commonest[number], "empty"))
    return replace(layout, fields=tuple(fields))


def write_surface_cells(path: Path, layout: Layout) -> None:
    grid = _survey_cells(layout)
    classes = surface_runs(layout.surfaces, grid).cells(grid, 0, grid.rows)
    write_raster(path, np.array(_SURFACE_CODES, np.uint8)[classes], np.uint8)


def read_surface_cells(path: Path, layout: Layout, class_codes: bool = False) -> tuple[Surface, ...]:
    """The cells of each class, joined into polygons."""
    grid = _survey_cells(layout)
    codes = read_raster(path, (grid.rows, grid.columns), np.uint8, 0, max(_SURFACE_CODES))
    if not class_codes:
        codes = np.array([SURFACES.index(name) for name in _TEMPLATE_CLASSES], np.uint8)[codes]
    changes = int(np.count_nonzero(np.diff(codes, axis=1)))
    require_within(changes, _MAX_STRIPS, f"{path}: changes of class along its rows", "give polygons instead")
    surfaces = []
    for code in range(1, max(_SURFACE_CODES) + 1):
        row, column = np.nonzero(np.diff(codes == code, axis=1, prepend=False, append=False))
        joined = shapely.union_all(shapely.box(column[::2], row[::2], column[1::2], row[::2] + 1))
        scaled = shapely.transform(joined.simplify(0), lambda nodes: (nodes * SURVEY_M).round(3))
        surfaces += [Surface(SURFACES[code], part) for part in polygon_parts(scaled)]
    return tuple(surfaces)
