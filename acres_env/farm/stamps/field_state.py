"""A field's crop and water in one farm state: the farm's override, or else what the world says."""

from acres_env.compiled.jit import device_function, inline, kernel
from acres_env.compiled.numba_internals.by_reference import by_reference
from acres_env.farm.layers import FIELD_STATES
from acres_env.farm.memory.page_table import find_page, invalidate_caches, writable_page
from acres_env.farm.memory.records import FIELD_STATES_PER_PAGE, Farm, FieldState, Pool
from acres_env.typing import Array, Table
from acres_env.world.arrays import WorldArrays
from acres_env.world.crops import growth
from acres_env.world.lattice import NO_CROP
from acres_env.world.soils import theta_at_wetness


@device_function
def _override(pool: Pool, farm: Farm, field: int) -> FieldState:
    """The field's override; one that is not `present` if it has none."""
    number, page = field // FIELD_STATES_PER_PAGE, 0
    if farm.overridden:
        page = find_page(pool, farm, FIELD_STATES, number & 7, number >> 3)
    state: FieldState = pool.field_states[page, field % FIELD_STATES_PER_PAGE]
    return state


@inline
def cache_field(world: WorldArrays, pool: Pool, farm: Farm, field: int) -> None:
    """Make the farm's `known_` values describe `field`."""
    if farm.cache.field != field:
        _load_field(world, pool, farm, field)


@device_function
def _load_field(world: WorldArrays, pool: Pool, farm: Farm, field: int) -> None:
    state = _override(pool, farm, field)
    farm.cache.field, farm.cache.drilled = field, state.drilled
    farm.cache.crop = state.crop if state.present else world.fields[field].crop
    if farm.cache.crop == NO_CROP:
        farm.cache.growth = 0.0
    elif state.present:
        farm.cache.growth = growth(state.gdd_c, world.crops[farm.cache.crop].maturity_gdd_c)
    else:
        farm.cache.growth = farm.growth if farm.growth >= 0 else world.days[farm.day, field].growth


@inline
def soil_water_and_thermal_time(
    world: WorldArrays, pool: Pool, farm: Farm, field: int
) -> tuple[float, float, float]:
    """Water content, pond depth in metres, and thermal time."""
    values = farm.cache.water
    if farm.cache.water_field != field:
        farm.cache.water_field = field
        values[0], values[1], values[2] = _soil_water_and_thermal_time(world, pool, farm, field)
    return values[0], values[1], values[2]


@device_function
def _soil_water_and_thermal_time(
    world: WorldArrays, pool: Pool, farm: Farm, field: int
) -> tuple[float, float, float]:
    state, row = _override(pool, farm, field), world.fields[field]
    if state.present:
        return state.theta, state.pond_m, state.thermal_c
    wetness = row.wetness if row.wetness >= 0 else farm.wetness
    if wetness >= 0:
        return theta_at_wetness(wetness, row.wilting, row.saturated), 0.0, 0.0
    today = world.days[farm.day, field]
    return today.theta * 1.0, today.pond_m * 1.0, 0.0


@inline
def _copy(source: FieldState, target: FieldState) -> None:
    target.gdd_c, target.thermal_c, target.theta = source.gdd_c, source.thermal_c, source.theta
    target.pond_m, target.crop, target.drilled = source.pond_m, source.crop, source.drilled
    target.cleared_crop = source.cleared_crop


@device_function
def _read_field(world: WorldArrays, pool: Pool, farm: Farm, field: int, state: FieldState) -> None:
    override = _override(pool, farm, field)
    if override.present:
        _copy(override, state)
    else:
        _load_field(world, pool, farm, field)
        state.theta, state.pond_m, state.thermal_c = soil_water_and_thermal_time(world, pool, farm, field)
        state.crop = farm.cache.crop
        state.gdd_c = farm.cache.growth * world.crops[max(state.crop, 0)].maturity_gdd_c


@device_function
def writable_field(world: WorldArrays, pool: Pool, farm: Farm, field: int) -> FieldState:
    """The field's override, to write to; a new one starts from the field as it is."""
    number = field // FIELD_STATES_PER_PAGE
    page = writable_page(pool, farm, FIELD_STATES, number & 7, number >> 3)
    state: FieldState = pool.field_states[page, field % FIELD_STATES_PER_PAGE]
    _read_field(world, pool, farm, field, state)
    state.present = farm.overridden = True
    invalidate_caches(farm)
    return state


@kernel
def exchange_fields(
    world: WorldArrays, pool: Pool, index: int, fields: Array, states: Table, write: bool
) -> None:
    """Read the state of each of `fields` into `states`, or write it from them."""
    world, pool = by_reference(world), by_reference(pool)
    farm = pool.farms[index]
    for item in range(len(fields)):
        if write:
            _copy(states[item], writable_field(world, pool, farm, fields[item]))
        else:
            _read_field(world, pool, farm, fields[item], states[item])
