"""What a farm holds at single points."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from acres_env.farm.core import FarmCore
from acres_env.farm.memory.records import CELLS_WORKED, CROP, HEIGHTS, RUTS, SAMPLES_WORKED
from acres_env.farm.operations.growth import growth_of
from acres_env.farm.queries.lookup import page_numbers, sample_fields
from acres_env.farm.queries.window import FARTHEST_M, HEIGHT_PAGE, RUT_PAGE
from acres_env.farm.queries.worked_surface import WorkedSurface
from acres_env.typing import Array
from acres_env.vehicle.tools import SEEDED, SPRAYED, TILLED
from acres_env.world.crops import plant_height_m
from acres_env.world.lattice import CELL_M, NO_CROP, PAGE, SAMPLE_X_M


class PointState(NamedTuple):
    """Each value is a scalar, or an array shaped like the points."""

    field: Any  # 0 outside the fields.
    zone: Any
    crop: Any  # The kind that the point's sample was planted with, or NO_CROP.
    growth: Any
    plant_height_m: Any  # 0 where no plant stands.
    standing: Any
    crushed: Any
    harvested: Any
    theta: Any
    pond_m: Any
    rut_m: Any
    height_m: Any  # Of spoil; negative in a pit.
    tilled: Any
    seeded: Any
    sprayed: Any
    clod_m: Any
    saturation: Any  # Of the surface.
    spray_film_m: Any
    emergence: Any


def _checked_points(x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    try:
        x_m, y_m = np.broadcast_arrays(np.asarray(x, np.float64), np.asarray(y, np.float64))
    except (TypeError, ValueError):
        raise ValueError(f"x and y must be numbers of matching shapes, got {x!r:.40} and {y!r:.40}") from None
    if not ((np.abs(x_m) <= FARTHEST_M) & (np.abs(y_m) <= FARTHEST_M)).all():
        raise ValueError(f"x and y must be finite and within {FARTHEST_M:g} m of the world's corner")
    return x_m, y_m


def _bits(farm: FarmCore, layer: int, plane: int, columns: Array, rows: Array) -> Array:
    pages = page_numbers(farm, layer + (plane >> 1), columns // PAGE, rows // PAGE)
    bits: Array = farm.pool.arrays.words[pages, (plane & 1) * PAGE + rows % PAGE] >> columns % PAGE & 1 == 1
    return bits


def _cells(farm: FarmCore, layer: int, side: int, dtype: Any, columns: Array, rows: Array) -> Array:
    pages = page_numbers(farm, layer, columns // side, rows // side)
    values: Array = farm.pool.arrays.words.view(dtype)[pages, rows % side * side + columns % side]
    return values


def query(farm: FarmCore, x: ArrayLike, y: ArrayLike) -> PointState:
    world, points = farm.world, _checked_points(x, y)
    x_m, y_m = (values.reshape(-1) for values in points)
    sample, cell, row = (
        np.floor(place).astype(np.int64) for place in (x_m / SAMPLE_X_M, x_m / CELL_M, y_m / CELL_M)
    )
    state, surface = (
        farm.field_states().take(sample_fields(world.arrays, sample, row)),
        WorkedSurface(farm, x_m, y_m),
    )
    gone, crushed = _bits(farm, CROP, 0, sample, row), _bits(farm, CROP, 1, sample, row)
    sown = ~state["drilled"] | gone | _bits(farm, SAMPLES_WORKED, SEEDED, sample, row)
    crop, growth = np.where(sown, state["crop"], NO_CROP), growth_of(world, state) * sown
    standing = (crop != NO_CROP) & ~gone
    tilled, seeded, sprayed = (
        _bits(farm, CELLS_WORKED, work, cell, row) for work in (TILLED, SEEDED, SPRAYED)
    )
    saturation, nothing = surface.crust_saturation, np.zeros((3, len(x_m)))
    found = PointState(
        field=world.field_at(x_m, y_m),
        zone=world.zone_at(x_m, y_m),
        crop=crop,
        growth=growth,
        plant_height_m=plant_height_m(world.arrays.crops["height_m"][crop], growth) * standing,
        standing=standing,
        crushed=crushed,
        harvested=gone & ~crushed,
        theta=surface.state["theta"],
        pond_m=surface.state["pond_m"],
        rut_m=_cells(farm, RUTS, RUT_PAGE, np.uint8, cell, row) / 1000,
        height_m=_cells(farm, HEIGHTS, HEIGHT_PAGE, np.float32, cell, row).astype(np.float64),
        tilled=tilled,
        seeded=seeded,
        sprayed=sprayed,
        clod_m=surface.seedbed.clod_m * tilled if tilled.any() else nothing[0],
        saturation=np.where(tilled, surface.turned_saturation, saturation) if tilled.any() else saturation,
        spray_film_m=surface.spray_film_m * sprayed if sprayed.any() else nothing[1],
        emergence=surface.emergence * seeded if seeded.any() else nothing[2],
    )
    shape = points[0].shape
    return PointState(*(values.reshape(shape) if shape else values.item() for values in found))
