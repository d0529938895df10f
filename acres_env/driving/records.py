"""What the driving kernels work on."""

from typing import Annotated, NamedTuple

import numpy as np

from acres_env.compiled.jit import inline
from acres_env.compiled.records import Record
from acres_env.compiled.simd import LANES, Lanes, load
from acres_env.farm.memory.records import Farm, Pool, Scratch, Soils
from acres_env.typing import Array, Table
from acres_env.vehicle.records import VehicleParams, VehicleState
from acres_env.world.arrays import WorldArrays

_Floats = Annotated[Array, (np.float32, LANES)]
_Doubles = Annotated[Array, (np.float64, LANES)]


class Path(Record):
    """Where a vehicle was in each physics step of one action, a lane for each. It is scratch."""

    x_m: _Doubles
    y_m: _Doubles
    speed_mps: _Doubles
    along_x: _Floats
    along_y: _Floats
    steer_cosine: _Floats
    steer_sine: _Floats
    tool_works: _Floats  # 1 or 0.
    grounds: Annotated[Array, (np.uint32, 4 * LANES)]  # The row of `world.grounds` under each wheel.


class Rig(NamedTuple):
    """One vehicle with its tool, on its farm."""

    world: WorldArrays
    soils: Soils
    pool: Pool
    farm: Farm
    machine: VehicleParams
    vehicle: VehicleState
    fleet: Table  # All the vehicles of the farm,
    number: int  # and this one's place among them.
    path: Path
    scratch: Scratch


@inline
def track_of(path: Path, ahead_m: float, left_m: float) -> tuple[Lanes, Lanes]:
    """Where a point of the vehicle was in each step."""
    along_x, along_y = load(path.along_x, 0), load(path.along_y, 0)
    return (
        load(path.x_m, 0) + (along_x * ahead_m - along_y * left_m),
        load(path.y_m, 0) + (along_y * ahead_m + along_x * left_m),
    )
