"""The cost of reaching a goal from anywhere near, on a coarse grid, by fast marching."""

import math

from acres_env.compiled.jit import device_function, inline
from acres_env.compiled.simd import LANES, andnot, any_bit, popcount
from acres_env.policies.planning.heap import pop, push
from acres_env.policies.planning.reactive.collision import block_at
from acres_env.policies.planning.reactive.records import BLACKLIST_SIZE, MAP_CELLS, PlannerContext
from acres_env.world.lattice import PAGE, PAGE_X_M, PAGE_Y_M, SAMPLE_M2, SAMPLE_X_M, SAMPLE_Y_M

_FAR_M = 1e6
FULL_RUN_M = 40.0  # A run of work this long is as good as any longer one.
_SCARCITY_M = 25.0  # The detour that is worth e times as much work.
_FINEST_SHIFT = 3
_BARRIER_M, _SOLID_COST = 25.0, 300.0  # For crossing a cell with any obstacle, and a metre of a solid one.
_BLACKLIST_M = 5.0
_DESCENT_STEPS = 3
_CELLS_PER_EXPANSION = 40  # Mapping these takes about as long as one expansion of the search.


@inline
def scarcity_m(context: PlannerContext, work_m2: float) -> float:
    """How much farther a full run of work may be than a scrap, and still be the better choice."""
    return _SCARCITY_M * max(math.log(FULL_RUN_M * context.params.swath_m / work_m2), 0.0)


@inline
def cell_m(context: PlannerContext) -> tuple[float, float]:
    samples = 1 << context.state.map_shift
    return samples * SAMPLE_X_M, samples * SAMPLE_Y_M


@inline
def _in_cells(context: PlannerContext, x_m: float, y_m: float) -> tuple[float, float]:
    """A place as a column and a row, whole at the middles of cells."""
    state, (wide_m, high_m) = context.state, cell_m(context)
    return (x_m - state.map_column * PAGE_X_M) / wide_m - 0.5, (y_m - state.map_row * PAGE_Y_M) / high_m - 0.5


@inline
def on_cost_map(context: PlannerContext, x_m: float, y_m: float) -> bool:
    column, row = _in_cells(context, x_m, y_m)
    return 2 < column < context.state.map_columns - 3 and 2 < row < context.state.map_rows - 3


@device_function
def to_go_m(context: PlannerContext, x_m: float, y_m: float) -> float:
    """The cost map's value at a place; beyond its border, the border's and the way there."""
    state, cost_map, (across, up) = context.state, context.cost_map, _in_cells(context, x_m, y_m)
    column = min(max(across, 1.0), state.map_columns - 2.001)
    row = min(max(up, 1.0), state.map_rows - 2.001)
    at, east, north = int(row) * state.map_columns + int(column), column - int(column), row - int(row)
    below = cost_map[at] + east * (cost_map[at + 1] - cost_map[at])
    at += state.map_columns
    above = cost_map[at] + east * (cost_map[at + 1] - cost_map[at])
    return float(
        below + north * (above - below) + (abs(across - column) + abs(up - row)) * cell_m(context)[0]
    )


@device_function
def descend(context: PlannerContext, x_m: float, y_m: float, length_m: float) -> tuple[float, float]:
    """Where the steepest descent from a place is after `length_m`."""
    for _ in range(_DESCENT_STEPS):
        east = to_go_m(context, x_m - 1.0, y_m) - to_go_m(context, x_m + 1.0, y_m)
        north = to_go_m(context, x_m, y_m - 1.0) - to_go_m(context, x_m, y_m + 1.0)
        scale = length_m / _DESCENT_STEPS / (math.sqrt(east**2 + north**2) + 1e-9)
        x_m, y_m = x_m + east * scale, y_m + north * scale
    return x_m, y_m


@device_function
def build_cost_map(
    context: PlannerContext, box_m: tuple[float, float, float, float], margin_m: float, seeks_work: bool
) -> bool:
    """Lay the cost map over a box (west, south, east, north) and price its cells.

    With `seeks_work`, each cell that has any becomes a source, and the result says whether one did.
    """
    state, params, cell_costs, cost_map = (
        context.state,
        context.params,
        context.workspace.cell_costs,
        context.cost_map,
    )
    west, south = math.floor((box_m[0] - margin_m) / PAGE_X_M), math.floor((box_m[1] - margin_m) / PAGE_Y_M)
    columns = math.ceil((box_m[2] + margin_m) / PAGE_X_M) - west
    rows = math.ceil((box_m[3] + margin_m) / PAGE_Y_M) - south
    shift = _FINEST_SHIFT
    while max((columns * PAGE >> shift) + 1, 4) * max((rows * PAGE >> shift) + 1, 4) > MAP_CELLS:
        shift += 1
    state.map_column, state.map_row, state.map_shift = west, south, shift
    state.map_columns = max((columns * PAGE - 1 >> shift) + 1, 4)
    state.map_rows = max((rows * PAGE - 1 >> shift) + 1, 4)
    for cell in range(state.map_columns * state.map_rows):
        cell_costs[cell], cost_map[cell] = 1.0, _FAR_M
    share = 1 / (1 << 2 * shift)
    crush = share * context.machine.body_width_m * state.damage_scale
    barrier, found = _BARRIER_M / cell_m(context)[1] * 64 * share, False
    for page in range(columns * rows):
        page_column, first_row = page % columns, page // columns * PAGE
        work = 0
        for row in range(first_row, first_row + PAGE if seeks_work else 0, LANES):
            work += popcount(block_at(context, west + page_column, south * PAGE + row)[1])
        source_m = scarcity_m(context, work * SAMPLE_M2) if work else _FAR_M
        for row in range(first_row, first_row + PAGE, LANES):
            plants, left, blocked = block_at(context, west + page_column, south * PAGE + row)
            for column in range(0, PAGE if any_bit(plants | left | blocked) else 0, LANES):
                cell = (row >> shift) * state.map_columns + (page_column * PAGE + column >> shift)
                mask = 0xFF << column
                solid = popcount(blocked & mask)
                cell_costs[cell] += (barrier + solid * share * _SOLID_COST if solid else 0.0) + crush * (
                    popcount(plants & left & mask) * params.own_m_per_m2
                    + popcount(andnot(plants, left) & mask) * params.other_m_per_m2
                )
                if work and any_bit(left & mask):
                    x_m = ((west + page_column) * PAGE + column + LANES / 2) * SAMPLE_X_M
                    if not _blacklisted(context, x_m, (south * PAGE + row + LANES / 2) * SAMPLE_Y_M):
                        cost_map[cell], found = min(cost_map[cell], source_m), True
    return found


@inline
def _blacklisted(context: PlannerContext, x_m: float, y_m: float) -> bool:
    places_m = context.state.blacklist_m
    for place in range(min(context.state.blacklisted, BLACKLIST_SIZE)):
        if (places_m[place, 0] - x_m) ** 2 + (places_m[place, 1] - y_m) ** 2 < _BLACKLIST_M**2:
            return True
    return False


@device_function
def blacklist_source(context: PlannerContext, x_m: float, y_m: float) -> None:
    """Leave out of later cost maps the work to which this one leads from a place."""
    state, cost_map, (across, up) = context.state, context.cost_map, _in_cells(context, x_m, y_m)
    columns, (wide_m, high_m) = state.map_columns, cell_m(context)
    cell = min(max(round(up), 1), state.map_rows - 2) * columns + min(max(round(across), 1), columns - 2)
    before = -1
    while cell != before:
        before = cell
        for neighbour in (before - 1, before + 1, before - columns, before + columns):
            cell = neighbour if cost_map[neighbour] < cost_map[cell] else cell
    state.blacklist_m[state.blacklisted % BLACKLIST_SIZE, 0] = (
        state.map_column * PAGE_X_M + (cell % columns + 0.5) * wide_m
    )
    state.blacklist_m[state.blacklisted % BLACKLIST_SIZE, 1] = (
        state.map_row * PAGE_Y_M + (cell // columns + 0.5) * high_m
    )
    state.blacklisted += 1


@device_function
def set_source(context: PlannerContext, x_m: float, y_m: float, radius_m: float) -> None:
    """Make a disc the cost map's only source."""
    state, (wide_m, high_m), (across, up) = context.state, cell_m(context), _in_cells(context, x_m, y_m)
    for row in range(state.map_rows):
        for column in range(state.map_columns):
            cell = row * state.map_columns + column
            away_m = math.sqrt(((column - across) * wide_m) ** 2 + ((row - up) * high_m) ** 2)
            near = away_m < max(radius_m, wide_m)
            context.cost_map[cell] = max(away_m - radius_m, 0.0) + 0.01 * away_m if near else _FAR_M


@device_function
def fast_march(context: PlannerContext) -> None:
    """Spread the cost outward from the sources. A cell's cost is negative while its cell is settled."""
    cost_map, cell_costs, heap = context.cost_map, context.workspace.cell_costs, context.workspace.heap
    columns, rows, (wide_m, high_m) = context.state.map_columns, context.state.map_rows, cell_m(context)
    heap[0] = 0
    context.state.search_budget -= columns * rows // _CELLS_PER_EXPANSION if context.state.failures else 0
    for row in range(rows):
        for column in range(columns):
            cell = row * columns + column
            if row in (0, rows - 1) or column in (0, columns - 1):
                cell_costs[cell], cost_map[cell] = -cell_costs[cell], _FAR_M
            elif cost_map[cell] < _FAR_M:
                push(heap, cost_map[cell], cell)
    while heap[0]:
        settled = pop(heap)
        if cell_costs[settled] < 0:
            continue
        cell_costs[settled] = -cell_costs[settled]
        for cell in (settled - 1, settled + 1, settled - columns, settled + columns):
            if cell_costs[cell] > 0 and cost_map[cell] > cost_map[settled]:
                value_m = _arrival_m(
                    min(cost_map[cell - 1], cost_map[cell + 1]),
                    min(cost_map[cell - columns], cost_map[cell + columns]),
                    wide_m * cell_costs[cell],
                    high_m * cell_costs[cell],
                )
                if value_m < cost_map[cell] - 0.01:
                    cost_map[cell] = value_m
                    push(heap, value_m, cell)
    for cell in range(columns * rows):
        cell_costs[cell] = abs(cell_costs[cell])


@inline
def _arrival_m(beside_m: float, above_m: float, across_m: float, up_m: float) -> float:
    """The eikonal update, from the lower neighbour on each axis and the cost of a step along each."""
    if beside_m + across_m <= above_m or above_m + up_m <= beside_m:
        return min(beside_m + across_m, above_m + up_m)
    both = across_m**2 + up_m**2
    root = math.sqrt(max(both - (beside_m - above_m) ** 2, 0.0))
    return (beside_m * up_m**2 + above_m * across_m**2 + across_m * up_m * root) / both
