"""Each tyre's contact with the farm's ground, kept until its load or the ground changes."""

from acres_env.compiled.jit import device_function, inline
from acres_env.driving.records import Rig
from acres_env.farm.stamps.ground import contact_on
from acres_env.vehicle.dynamics import GRAVITY_MPS2
from acres_env.vehicle.records import (
    LOAD_STEP_KG,
    VehicleState,
)
from acres_env.vehicle.tyres import footprint_length_m, rut_depth_m

TILLED_KEY = 1 << 16


@inline
def load_key(vehicle: VehicleState) -> int:
    """A contact's key is this, the row of `world.grounds`, and TILLED_KEY on tilled soil.

    Its 31 bits have room for 1,600 t.
    """
    return int(vehicle.bunker_kg * (1 / LOAD_STEP_KG) + 0.5) << 17


@device_function
def update_contact(rig: Rig, wheel: int, key: int) -> None:
    """Work out a tyre's contact for the load and the ground that `key` names."""
    machine, vehicle = rig.machine, rig.vehicle
    vehicle.contact_key[wheel], other = key, wheel ^ 1
    if vehicle.contact_key[other] == key:  # The other wheel of the axle has met the same ground.
        vehicle.contact_m[wheel], vehicle.pressure_pa[wheel] = (
            vehicle.contact_m[other],
            vehicle.pressure_pa[other],
        )
        vehicle.rut_m[wheel], vehicle.grip_n[wheel] = vehicle.rut_m[other], vehicle.grip_n[other]
        vehicle.rolling_n[wheel], vehicle.pressing_n[wheel] = (
            vehicle.rolling_n[other],
            vehicle.pressing_n[other],
        )
        return
    own_kg = machine.mass_kg * vehicle.mass_scale * machine.mass_share[wheel]
    load_n = (own_kg + (key >> 17) * LOAD_STEP_KG * machine.bunker_share[wheel]) * GRAVITY_MPS2
    width_m, diameter_m = machine.tyre_width_m[wheel], machine.tyre_diameter_m[wheel]
    area_m2, pressure_pa, sinkage_m, rolling, pressing, grip = contact_on(
        rig.world,
        rig.soils,
        rig.pool,
        rig.farm,
        key & 0xFFFF,
        key & TILLED_KEY != 0,
        load_n,
        width_m,
        diameter_m,
    )
    vehicle.pressure_pa[wheel] = pressure_pa
    vehicle.contact_m[wheel] = footprint_length_m(area_m2, width_m, 0.0, 0.0)
    vehicle.rut_m[wheel], vehicle.grip_n[wheel] = rut_depth_m(sinkage_m), grip * load_n
    vehicle.rolling_n[wheel], vehicle.pressing_n[wheel] = rolling * load_n, pressing * load_n
