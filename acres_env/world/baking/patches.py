"""Patch slots: which field, if any, has each patch of the lattice."""

import itertools
import math

import numpy as np

from acres_env.typing import Array, Table
from acres_env.world.arrays import PageOwner
from acres_env.world.baking.rasterise import RasterGrid, Runs, align_runs, inside, topmost
from acres_env.world.baking.surfaces import surface_runs
from acres_env.world.lattice import PAGE_X_M, PAGE_Y_M, PATCH_X_M, PATCH_Y_M
from acres_env.world.layout import Layout
from acres_env.world.lookup import part_pages

MARGIN_M = 0.38
_SIDE = 8  # Patches along each side of a page.


def patch_grid(size_m: tuple[float, float]) -> RasterGrid:
    rows, columns = math.ceil(size_m[1] / PAGE_Y_M), math.ceil(size_m[0] / PAGE_X_M)
    return RasterGrid(rows * _SIDE, columns * _SIDE, PATCH_X_M, PATCH_Y_M)


def slot_runs(layout: Layout) -> Runs:
    """A field has a patch if it holds its four widened corners, and its centre is open field soil."""
    grid = patch_grid(layout.size_m)
    polygons = [field.polygon for field in layout.fields]
    reach_x, reach_y = PATCH_X_M / 2 + MARGIN_M, PATCH_Y_M / 2 + MARGIN_M
    starts, (surface, obstacle, land, field, *others) = align_runs(
        surface_runs(layout.surfaces, grid),
        topmost(inside(layout.obstacles, grid)),
        topmost(inside([place.land for place in layout.places], grid)),
        *(
            topmost(inside(polygons, grid._replace(shift_x_m=x, shift_y_m=y)))
            for x, y in itertools.product((-reach_x, reach_x), (-reach_y, reach_y))
        ),
    )
    kept = (surface == 0) & (obstacle == 0) & (land > 0) & (np.array(others) == field).all(axis=0)
    return Runs(starts, field * kept).merged()


def _take_part(owners: Array) -> Table:
    """Take the slots of the last field out of each page of `owners`."""
    field = owners.max(axis=1)
    held = (owners == field[:, None]) & (owners > 0)
    owners[held] = 0
    parts = PageOwner.table(len(owners))
    # The 64 flags of a page become one word, with flag i in bit i.
    parts["field"], parts["patches"] = field, np.packbits(held, bitorder="little").view("<u8")
    return parts


def bake_parts(slots: Runs, grid: RasterGrid) -> Table:
    """A `PageOwner` row for each page, then linked overflow rows for the pages that several fields share."""
    heads, further, count = [], [(np.zeros(0, np.int64), PageOwner.table(0))], 0
    for pages, places in slots.pages(grid, _SIDE, _SIDE):
        owners = pages.reshape(len(pages), -1)
        heads.append(_take_part(owners)[places])
        while len(place := np.flatnonzero(owners.max(axis=1)[places])):
            further.append((count + place, _take_part(owners)[places[place]]))
        count += len(places)
    page, rest = map(np.concatenate, zip(*further, strict=True))
    order = np.argsort(page, kind="stable")
    page, row = page[order], count + np.arange(len(page))
    parts = PageOwner.table(count + len(page))
    np.concatenate([*heads, rest[order]], out=parts)
    parts["more"][np.where(np.diff(page, prepend=-1) == 0, row - 1, page)] = row
    return parts


def describe_slots(fields: Table, parts: Table, grid: RasterGrid) -> None:
    """Fill in each field's count of slots and its box of pages."""
    used = np.flatnonzero(parts["field"])
    field, pages = parts["field"][used], part_pages(parts, grid.rows * grid.columns // _SIDE**2)
    fields["patches"] = np.bincount(field, np.bitwise_count(parts["patches"][used]), len(fields))
    for axis, place in zip(("row", "column"), np.divmod(pages[used], grid.columns // _SIDE), strict=True):
        low, high = np.full(len(fields), np.iinfo(np.int32).max), np.zeros(len(fields), np.int64)
        np.minimum.at(low, field, place)
        np.maximum.at(high, field, place + 1)
        fields[f"page_{axis}"] = np.minimum(low, high)
        fields[f"page_{axis}s"] = high - fields[f"page_{axis}"]
