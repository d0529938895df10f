"""A farm's marks as a GeoTIFF."""

from pathlib import Path

import numpy as np

from acres_env.farm.limits import Bounds
from acres_env.farm.queries.window import grid_over
from acres_env.farm.state import FarmState
from acres_env.typing import Array
from acres_env.world.lattice import CELL_M
from acres_env.world.layout import Place

BANDS = ("crushed", "harvested", "worked", "rut_mm")
_TILE = 512  # Pixels along each side.


def write_marks(path: Path, farm: FarmState, place: Place, bounds: Bounds) -> None:
    """The pixels are the soil's cells, in the place's own projection, so nothing is warped."""
    import rasterio

    grid = grid_over(bounds, CELL_M, CELL_M)
    west_m, north_m = grid.column * CELL_M, (grid.row + grid.rows) * CELL_M
    profile = {
        "width": grid.columns,
        "height": grid.rows,
        "count": len(BANDS),
        "dtype": "uint8",
        "crs": place.crs,
        "transform": rasterio.Affine(
            CELL_M, 0, west_m + place.offset_m[0], 0, -CELL_M, north_m + place.offset_m[1]
        ),
        "photometric": "minisblack",  # Four bands of bytes would otherwise be a picture, with ruts as alpha.
        "interleave": "band",
        "compress": "deflate",
        "tiled": True,
        "blockxsize": _TILE,
        "blockysize": _TILE,
    }
    with rasterio.open(path, "w", "GTiff", **profile) as raster:
        raster.descriptions = BANDS
        for _, tile in raster.block_windows(1):
            left_m, top_m = west_m + tile.col_off * CELL_M, north_m - tile.row_off * CELL_M
            edges = left_m, top_m - tile.height * CELL_M, left_m + tile.width * CELL_M, top_m
            raster.write(_bands(farm, edges), window=tile)


def _bands(farm: FarmState, edges: Bounds) -> Array:
    window = farm.window(*edges)
    samples = window.samples.index(window.cells.x_m, window.cells.y_m[:, np.newaxis])
    worked = window.tilled | window.seeded | window.sprayed
    return np.stack([window.crushed[samples], window.harvested[samples], worked, window.rut_mm])[:, ::-1]
