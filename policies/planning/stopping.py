"""When a vehicle has to begin to stop: for a place, or for its bunker."""

import math

from acres_env.compiled.jit import inline
from acres_env.farm.memory.records import Farm, Pool
from acres_env.farm.stamps.field_state import cache_field
from acres_env.vehicle.records import ACTION_S, VehicleParams
from acres_env.world.arrays import WorldArrays


@inline
def approach_mps(machine: VehicleParams, room_m: float) -> float:
    """The speed that can be held for one action, and then braked away, within a distance."""
    lost_mps = machine.braking_mps2 * ACTION_S
    return math.sqrt(lost_mps**2 + 2 * machine.braking_mps2 * room_m) - lost_mps


@inline
def stopping_load_kg(world: WorldArrays, pool: Pool, farm: Farm, field: int, machine: VehicleParams) -> float:
    """With more in its bunker, a harvester could overflow in one more action and the braking after it."""
    cache_field(world, pool, farm, field)
    stopping_m = machine.top_speed_mps * ACTION_S + machine.top_speed_mps**2 / (2 * machine.braking_mps2)
    spare_kg = stopping_m * machine.tool_width_m * world.crops[max(farm.cache.crop, 0)].yield_kg_m2
    return float(max(machine.bunker_kg - spare_kg, machine.bunker_kg / 2))
