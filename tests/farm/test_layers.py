import numpy as np
import pytest

from acres_env import FarmState
from acres_env.farm.layers import RASTERS
from acres_env.farm.queries.lookup import values_at
from acres_env.farm.queries.tiles import Tiles
from acres_env.farm.queries.window import grid_over
from acres_env.world.lattice import CELL_M


@pytest.mark.parametrize("layer", RASTERS)
def test_windows_points_and_tiles_agree_on_every_raster_and_a_restore_clears_it(world, layer):
    farm, bounds = FarmState(world), (5, 10, 30, 30)
    farm.till(15, 20, 0.3)
    farm.spray(15, 20, 0.3, width=4)
    farm.wheel(18, 20, 0.3, rut=0.05)
    farm.dig(20, 20)
    grid = grid_over(bounds, RASTERS[layer].pitch_x_m, CELL_M)
    dense = farm.window(*bounds).raster(layer)
    x_m, y_m, values = Tiles(farm.marks(), layer).points()

    assert len(values) == np.count_nonzero(dense) > 0
    assert (dense[grid.index(x_m, y_m)] == values).all()
    assert (values_at(farm, layer, x_m, y_m) == values).all()
    farm.restore_field(1)
    assert not farm.window(*bounds).raster(layer).any()
