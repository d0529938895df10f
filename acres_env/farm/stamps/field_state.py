"""A field's crop and water in one farm state: the farm's override, or else what the world says."""

from acres_env.compiled.jit import entry, inline, kernel
from acres_env.compiled.numba_internals.by_reference import by_reference
from acres_env.farm.memory.page_table import find_page, forget, own_page
from acres_env.farm.memory.records import FIELD_STATES, FIELD_STATES_PER_PAGE, Farm, FieldState, Pool
from acres_env.typing import Array, Table
from acres_env.world.arrays import WorldArrays
from acres_env.world.crops import growth
from acres_env.world.lattice import NO_CROP
from acres_env.world.soils import theta_at_wetness


@kernel
def _override(pool: Pool, farm: Farm, field: int) -> FieldState:
    """The field's override; one that is not `present` if it has none."""
    number, page = field // FIELD_STATES_PER_PAGE, 0
    if farm.overridden:
        page = find_page(pool, farm, FIELD_STATES, number & 7, number >> 3)
    state: FieldState = pool.field_states[page, field % FIELD_STATES_PER_PAGE]
    return state


@inline
def know_field(world: WorldArrays, pool: Pool, farm: Farm, field: int) -> None:
    """Make the farm's `known_` values describe `field`."""
    if farm.known_field != field:
        _learn_field(world, pool, farm, field)


@kernel
def _learn_field(world: WorldArrays, pool: Pool, farm: Farm, field: int) -> None:
    state = _override(pool, farm, field)
    farm.known_field, farm.known_drilled = field, state.drilled
    farm.known_crop = state.crop if state.present else world.fields[field].crop
    if farm.known_crop == NO_CROP:
        farm.known_growth = 0.0
    elif state.present:
        farm.known_growth = growth(state.gdd_c, world.crops[farm.known_crop].maturity_gdd_c)
    else:
        farm.known_growth = farm.growth if farm.growth >= 0 else world.days[farm.day, field].growth


@inline
def water_and_warmth(world: WorldArrays, pool: Pool, farm: Farm, field: int) -> tuple[float, float, float]:
    """Water content, pond depth in metres, and thermal time."""
    values = farm.wet_values
    if farm.wet_field != field:
        farm.wet_field = field
        values[0], values[1], values[2] = _water_and_warmth(world, pool, farm, field)
    return values[0], values[1], values[2]


@kernel
def _water_and_warmth(world: WorldArrays, pool: Pool, farm: Farm, field: int) -> tuple[float, float, float]:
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


@kernel
def _read_field(world: WorldArrays, pool: Pool, farm: Farm, field: int, state: FieldState) -> None:
    override = _override(pool, farm, field)
    if override.present:
        _copy(override, state)
    else:
        _learn_field(world, pool, farm, field)
        state.theta, state.pond_m, state.thermal_c = water_and_warmth(world, pool, farm, field)
        state.crop = farm.known_crop
        state.gdd_c = farm.known_growth * world.crops[max(state.crop, 0)].maturity_gdd_c


@kernel
def own_field(world: WorldArrays, pool: Pool, farm: Farm, field: int) -> FieldState:
    """The field's override, to write to; a new one starts from the field as it is."""
    number = field // FIELD_STATES_PER_PAGE
    page = own_page(pool, farm, FIELD_STATES, number & 7, number >> 3)
    state: FieldState = pool.field_states[page, field % FIELD_STATES_PER_PAGE]
    _read_field(world, pool, farm, field, state)
    state.present = farm.overridden = True
    forget(farm)
    return state


@entry
def exchange_fields(
    world: WorldArrays, pool: Pool, index: int, fields: Array, states: Table, write: bool
) -> None:
    """Read the state of each of `fields` into `states`, or write it from them."""
    world, pool = by_reference(world), by_reference(pool)
    farm = pool.farms[index]
    for item in range(len(fields)):
        if write:
            _copy(states[item], own_field(world, pool, farm, fields[item]))
        else:
            _read_field(world, pool, farm, fields[item], states[item])
