"""The cost of reaching an aim from anywhere near, on a coarse grid, by fast marching."""

import math

from acres_env.compiled.jit import device_function, inline
from acres_env.compiled.simd import LANES, andnot, any_bit, popcount
from acres_env.policies.planning.ground import block_at
from acres_env.policies.planning.heap import pop, push
from acres_env.policies.planning.records import CHART_CELLS, SHUNNED, Scene
from acres_env.world.lattice import PAGE, PAGE_X_M, PAGE_Y_M, SAMPLE_M2, SAMPLE_X_M, SAMPLE_Y_M

_FAR_M = 1e6
FULL_RUN_M = 40.0  # A run of work this long is as good as any longer one.
_SCARCITY_M = 25.0  # The detour that is worth e times as much work.
_FINEST_SHIFT = 3
_BARRIER_M, _SOLID_TOLL = 25.0, 300.0  # For crossing a cell with any obstacle, and a metre of a solid one.
_SHUN_M = 5.0
_DESCENT_STEPS = 3
_CELLS_PER_CREDIT = 40  # Charting these takes about as long as one expansion of the search.


@inline
def scarcity_m(scene: Scene, work_m2: float) -> float:
    """How much farther a full run of work may be than a scrap, and still be the better choice."""
    return _SCARCITY_M * max(math.log(FULL_RUN_M * scene.style.swath_m / work_m2), 0.0)


@inline
def cell_m(scene: Scene) -> tuple[float, float]:
    samples = 1 << scene.mind.chart_shift
    return samples * SAMPLE_X_M, samples * SAMPLE_Y_M


@inline
def _in_cells(scene: Scene, x_m: float, y_m: float) -> tuple[float, float]:
    """A place as a column and a row, whole at the middles of cells."""
    mind, (wide_m, high_m) = scene.mind, cell_m(scene)
    return (x_m - mind.chart_column * PAGE_X_M) / wide_m - 0.5, (
        y_m - mind.chart_row * PAGE_Y_M
    ) / high_m - 0.5


@inline
def on_chart(scene: Scene, x_m: float, y_m: float) -> bool:
    column, row = _in_cells(scene, x_m, y_m)
    return 2 < column < scene.mind.chart_columns - 3 and 2 < row < scene.mind.chart_rows - 3


@device_function
def to_go_m(scene: Scene, x_m: float, y_m: float) -> float:
    """The chart's value at a place; beyond its border, the border's and the way there."""
    mind, chart, (across, up) = scene.mind, scene.chart, _in_cells(scene, x_m, y_m)
    column = min(max(across, 1.0), mind.chart_columns - 2.001)
    row = min(max(up, 1.0), mind.chart_rows - 2.001)
    at, east, north = int(row) * mind.chart_columns + int(column), column - int(column), row - int(row)
    below = chart[at] + east * (chart[at + 1] - chart[at])
    at += mind.chart_columns
    above = chart[at] + east * (chart[at + 1] - chart[at])
    return float(below + north * (above - below) + (abs(across - column) + abs(up - row)) * cell_m(scene)[0])


@device_function
def downhill(scene: Scene, x_m: float, y_m: float, length_m: float) -> tuple[float, float]:
    """Where the steepest descent from a place is after `length_m`."""
    for _ in range(_DESCENT_STEPS):
        east = to_go_m(scene, x_m - 1.0, y_m) - to_go_m(scene, x_m + 1.0, y_m)
        north = to_go_m(scene, x_m, y_m - 1.0) - to_go_m(scene, x_m, y_m + 1.0)
        scale = length_m / _DESCENT_STEPS / (math.sqrt(east**2 + north**2) + 1e-9)
        x_m, y_m = x_m + east * scale, y_m + north * scale
    return x_m, y_m


@device_function
def survey(scene: Scene, box_m: tuple[float, float, float, float], margin_m: float, seeks_work: bool) -> bool:
    """Lay the chart over a box (west, south, east, north) and price its cells.

    With `seeks_work`, each cell that has any becomes a source, and the result says whether one did.
    """
    mind, style, tolls, chart = scene.mind, scene.style, scene.desk.tolls, scene.chart
    west, south = math.floor((box_m[0] - margin_m) / PAGE_X_M), math.floor((box_m[1] - margin_m) / PAGE_Y_M)
    columns = math.ceil((box_m[2] + margin_m) / PAGE_X_M) - west
    rows = math.ceil((box_m[3] + margin_m) / PAGE_Y_M) - south
    shift = _FINEST_SHIFT
    while max((columns * PAGE >> shift) + 1, 4) * max((rows * PAGE >> shift) + 1, 4) > CHART_CELLS:
        shift += 1
    mind.chart_column, mind.chart_row, mind.chart_shift = west, south, shift
    mind.chart_columns = max((columns * PAGE - 1 >> shift) + 1, 4)
    mind.chart_rows = max((rows * PAGE - 1 >> shift) + 1, 4)
    for cell in range(mind.chart_columns * mind.chart_rows):
        tolls[cell], chart[cell] = 1.0, _FAR_M
    share = 1 / (1 << 2 * shift)
    crush = share * scene.machine.body_width_m * mind.lenience
    barrier, found = _BARRIER_M / cell_m(scene)[1] * 64 * share, False
    for page in range(columns * rows):
        page_column, first_row = page % columns, page // columns * PAGE
        work = 0
        for row in range(first_row, first_row + PAGE if seeks_work else 0, LANES):
            work += popcount(block_at(scene, west + page_column, south * PAGE + row)[1])
        source_m = scarcity_m(scene, work * SAMPLE_M2) if work else _FAR_M
        for row in range(first_row, first_row + PAGE, LANES):
            plants, left, blocked = block_at(scene, west + page_column, south * PAGE + row)
            for column in range(0, PAGE if any_bit(plants | left | blocked) else 0, LANES):
                cell = (row >> shift) * mind.chart_columns + (page_column * PAGE + column >> shift)
                mask = 0xFF << column
                solid = popcount(blocked & mask)
                tolls[cell] += (barrier + solid * share * _SOLID_TOLL if solid else 0.0) + crush * (
                    popcount(plants & left & mask) * style.own_m_per_m2
                    + popcount(andnot(plants, left) & mask) * style.other_m_per_m2
                )
                if work and any_bit(left & mask):
                    x_m = ((west + page_column) * PAGE + column + LANES / 2) * SAMPLE_X_M
                    if not _shunned(scene, x_m, (south * PAGE + row + LANES / 2) * SAMPLE_Y_M):
                        chart[cell], found = min(chart[cell], source_m), True
    return found


@inline
def _shunned(scene: Scene, x_m: float, y_m: float) -> bool:
    places_m = scene.mind.shunned_m
    for place in range(min(scene.mind.shunned, SHUNNED)):
        if (places_m[place, 0] - x_m) ** 2 + (places_m[place, 1] - y_m) ** 2 < _SHUN_M**2:
            return True
    return False


@device_function
def shun_source(scene: Scene, x_m: float, y_m: float) -> None:
    """Leave out of later charts the work to which this one leads from a place."""
    mind, chart, (across, up) = scene.mind, scene.chart, _in_cells(scene, x_m, y_m)
    columns, (wide_m, high_m) = mind.chart_columns, cell_m(scene)
    cell = min(max(round(up), 1), mind.chart_rows - 2) * columns + min(max(round(across), 1), columns - 2)
    before = -1
    while cell != before:
        before = cell
        for neighbour in (before - 1, before + 1, before - columns, before + columns):
            cell = neighbour if chart[neighbour] < chart[cell] else cell
    mind.shunned_m[mind.shunned % SHUNNED, 0] = mind.chart_column * PAGE_X_M + (cell % columns + 0.5) * wide_m
    mind.shunned_m[mind.shunned % SHUNNED, 1] = mind.chart_row * PAGE_Y_M + (cell // columns + 0.5) * high_m
    mind.shunned += 1


@device_function
def aim_at(scene: Scene, x_m: float, y_m: float, radius_m: float) -> None:
    """Make a disc the chart's only source."""
    mind, (wide_m, high_m), (across, up) = scene.mind, cell_m(scene), _in_cells(scene, x_m, y_m)
    for row in range(mind.chart_rows):
        for column in range(mind.chart_columns):
            cell = row * mind.chart_columns + column
            away_m = math.sqrt(((column - across) * wide_m) ** 2 + ((row - up) * high_m) ** 2)
            near = away_m < max(radius_m, wide_m)
            scene.chart[cell] = max(away_m - radius_m, 0.0) + 0.01 * away_m if near else _FAR_M


@device_function
def march(scene: Scene) -> None:
    """Spread the cost outward from the sources. A toll is negative while its cell is settled."""
    chart, tolls, heap = scene.chart, scene.desk.tolls, scene.desk.heap
    columns, rows, (wide_m, high_m) = scene.mind.chart_columns, scene.mind.chart_rows, cell_m(scene)
    heap[0] = 0
    scene.mind.credit -= columns * rows // _CELLS_PER_CREDIT if scene.mind.failures else 0
    for row in range(rows):
        for column in range(columns):
            cell = row * columns + column
            if row in (0, rows - 1) or column in (0, columns - 1):
                tolls[cell], chart[cell] = -tolls[cell], _FAR_M
            elif chart[cell] < _FAR_M:
                push(heap, chart[cell], cell)
    while heap[0]:
        settled = pop(heap)
        if tolls[settled] < 0:
            continue
        tolls[settled] = -tolls[settled]
        for cell in (settled - 1, settled + 1, settled - columns, settled + columns):
            if tolls[cell] > 0 and chart[cell] > chart[settled]:
                value_m = _arrival_m(
                    min(chart[cell - 1], chart[cell + 1]),
                    min(chart[cell - columns], chart[cell + columns]),
                    wide_m * tolls[cell],
                    high_m * tolls[cell],
                )
                if value_m < chart[cell] - 0.01:
                    chart[cell] = value_m
                    push(heap, value_m, cell)
    for cell in range(columns * rows):
        tolls[cell] = abs(tolls[cell])


@inline
def _arrival_m(beside_m: float, above_m: float, across_m: float, up_m: float) -> float:
    """The eikonal update, from the lower neighbour on each axis and the cost of a step along each."""
    if beside_m + across_m <= above_m or above_m + up_m <= beside_m:
        return min(beside_m + across_m, above_m + up_m)
    both = across_m**2 + up_m**2
    root = math.sqrt(max(both - (beside_m - above_m) ** 2, 0.0))
    return (beside_m * up_m**2 + above_m * across_m**2 + across_m * up_m * root) / both
