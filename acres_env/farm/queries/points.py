"""What a farm holds at single points."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from acres_env.farm.layers import CELLS_WORKED, CROP, CRUSHED, GONE, HEIGHTS, RUTS, SAMPLES_WORKED
from acres_env.farm.limits import checked_points
from acres_env.farm.queries.fields import growth_of
from acres_env.farm.queries.lookup import sample_fields, values_at
from acres_env.farm.queries.worked_surface import WorkedSurface
from acres_env.vehicle.tools import SEEDED, SPRAYED, TILLED
from acres_env.world.crops import plant_height_m
from acres_env.world.lattice import CELL_M, NO_CROP, SAMPLE_X_M

if TYPE_CHECKING:
    from acres_env.farm.state import FarmState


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


def query(farm: "FarmState", x: ArrayLike, y: ArrayLike) -> PointState:
    world, points = farm.world, checked_points(x, y)
    x_m, y_m = (values.reshape(-1) for values in points)
    sample, row = (np.floor(place).astype(np.int64) for place in (x_m / SAMPLE_X_M, y_m / CELL_M))
    state = farm.field_states().take(sample_fields(world.arrays, sample, row))
    surface = WorkedSurface(farm, x_m, y_m)
    gone, crushed = (values_at(farm, CROP, x_m, y_m, plane) for plane in (GONE, CRUSHED))
    sown = ~state["drilled"] | gone | values_at(farm, SAMPLES_WORKED, x_m, y_m, SEEDED)
    crop, growth = np.where(sown, state["crop"], NO_CROP), growth_of(world, state) * sown
    standing = (crop != NO_CROP) & ~gone
    tilled, seeded, sprayed = (values_at(farm, CELLS_WORKED, x_m, y_m, w) for w in (TILLED, SEEDED, SPRAYED))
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
        rut_m=values_at(farm, RUTS, x_m, y_m) / 1000,
        height_m=values_at(farm, HEIGHTS, x_m, y_m).astype(np.float64),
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
