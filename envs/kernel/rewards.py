"""Turning what a vehicle did into reward terms, and deciding when an episode ends."""

import math

from acres_env.compiled.jit import device_function, inline
from acres_env.envs.records import (
    CLOD,
    COLLISIONS,
    DONE,
    HARVESTED,
    OUTSIDE,
    OVERLAP,
    POINTS,
    PROGRESS,
    RUT,
    STRAY,
    SUCCESS,
    TERM_COUNT,
    TIME,
    UNLOADED,
    AgentStats,
    Episode,
    StepInfo,
    Task,
)
from acres_env.farm.memory.records import (
    COUNTS,
    FRESHLY_WORKED,
    JOB_DONE,
    RUT_CELLS,
    Farm,
    Pool,
    RectBatch,
    Soils,
)
from acres_env.farm.stamps.coverage import nearest_work
from acres_env.farm.stamps.field_state import cache_field, soil_water_and_thermal_time
from acres_env.farm.stamps.ground import ground_at, soil_of
from acres_env.fieldwork.tillage import TillagePattern, tillage_clod_diameter_m
from acres_env.typing import Table
from acres_env.vehicle.geometry import to_world_frame
from acres_env.vehicle.records import ACTION_S, PHYSICS_STEPS, VehicleParams, VehicleState
from acres_env.vehicle.tools import DIGGER, DISC, TINE
from acres_env.world.arrays import WorldArrays
from acres_env.world.lattice import CELL_M2, SAMPLE_M2, ZONES

_ZONES = len(ZONES)
_AT_WORK_M = 10.0  # Nearer than this to its goal, a vehicle earns no more for approaching it.
_GOAL_STEPS = 4  # Between searches for the nearest work.
_TINE_PATTERN, _DISC_PATTERN = int(TillagePattern.TINE), int(TillagePattern.DISC)


@inline
def open_books(farm: Farm, score: AgentStats) -> None:
    """Before a vehicle drives: note the farm's counts, so that `close_books` finds what it added."""
    for place in range(COUNTS):
        score.opening[place] = farm.counts[place]


@inline
def _added(farm: Farm, score: AgentStats, place: int) -> int:
    return int(farm.counts[place] - score.opening[place])


@inline
def close_books(farm: Farm, vehicle: VehicleState, score: AgentStats) -> None:
    """The terms that every task has."""
    for term in range(_ZONES, TERM_COUNT):
        score.terms[term] = 0.0
    score.cost_m2 = 0.0
    for zone in range(_ZONES):
        score.terms[zone] = _added(farm, score, zone) * SAMPLE_M2
        score.cost_m2 += score.terms[zone]
    for place in range(COUNTS):
        score.counts[place] += _added(farm, score, place)
    score.terms[RUT] = _added(farm, score, RUT_CELLS) * CELL_M2
    score.terms[TIME], score.terms[COLLISIONS] = ACTION_S, vehicle.blocked
    score.harvested_kg += vehicle.taken_kg
    score.driven_m += vehicle.moved_m


@inline
def score_points(
    task: Task,
    path: RectBatch,
    episode: Episode,
    vehicle: VehicleState,
    score: AgentStats,
    from_m: tuple[float, float],
) -> None:
    """Points reached in any physics step, and the approach to the nearest of the rest."""
    before_m2 = after_m2 = math.inf
    for point in range(task.points):
        x_m, y_m = episode.point_x_m[point], episode.point_y_m[point]
        away_m2 = (x_m - vehicle.x_m) ** 2 + (y_m - vehicle.y_m) ** 2
        if episode.unreached >> point & 1:
            before_m2 = min(before_m2, (x_m - from_m[0]) ** 2 + (y_m - from_m[1]) ** 2)
            after_m2 = min(after_m2, away_m2)
            if away_m2 <= (task.reach_m + 2 * vehicle.moved_m) ** 2 and _passed(path, x_m, y_m, task.reach_m):
                episode.unreached &= ~(1 << point)
                score.terms[POINTS] += 1
    if after_m2 < math.inf:
        score.terms[PROGRESS] = math.sqrt(before_m2) - math.sqrt(after_m2)


@inline
def _passed(path: RectBatch, x_m: float, y_m: float, reach_m: float) -> bool:
    nearest_m2 = math.inf
    for step in range(PHYSICS_STEPS):
        nearest_m2 = min(nearest_m2, (x_m - path.x_m[step]) ** 2 + (y_m - path.y_m[step]) ** 2)
    return nearest_m2 <= reach_m**2


@inline
def score_job(
    world: WorldArrays,
    soils: Soils,
    pool: Pool,
    farm: Farm,
    machine: VehicleParams,
    vehicle: VehicleState,
    score: AgentStats,
) -> None:
    """The work done in the field, and what was wasted on the way."""
    done_m2 = _added(farm, score, JOB_DONE) * SAMPLE_M2
    score.terms[DONE], score.terms[UNLOADED] = done_m2, vehicle.unloaded_kg
    if machine.tool > DIGGER:
        fresh_m2 = _added(farm, score, FRESHLY_WORKED) * SAMPLE_M2
        score.terms[OVERLAP], score.terms[OUTSIDE] = max(vehicle.swept_m2 - fresh_m2, 0.0), fresh_m2 - done_m2
        if done_m2 and machine.tool in (TINE, DISC):
            score.terms[CLOD] = done_m2 * _clod_m(world, soils, pool, farm, machine, vehicle)
    elif vehicle.taken_kg:
        cache_field(world, pool, farm, farm.coverage.field)
        own_kg = done_m2 * world.crops[max(farm.cache.crop, 0)].yield_kg_m2
        stray_kg = vehicle.taken_kg - own_kg
        score.terms[HARVESTED], score.terms[STRAY] = own_kg, stray_kg if stray_kg > 1e-6 else 0.0


@device_function
def _clod_m(
    world: WorldArrays, soils: Soils, pool: Pool, farm: Farm, machine: VehicleParams, vehicle: VehicleState
) -> float:
    x_m, y_m = to_world_frame(vehicle, machine.tool_x_m, machine.tool_y_m)
    theta, _, _ = soil_water_and_thermal_time(world, pool, farm, farm.coverage.field)
    pattern = _TINE_PATTERN if machine.tool == TINE else _DISC_PATTERN
    soil = soil_of(world, soils, ground_at(world, x_m, y_m))
    return float(tillage_clod_diameter_m(pattern, vehicle.moved_m / ACTION_S, soil, theta))


@inline
def follow_goal(
    world: WorldArrays,
    pool: Pool,
    farm: Farm,
    steps: int,
    vehicle: VehicleState,
    score: AgentStats,
    from_m: tuple[float, float],
) -> None:
    """Score the approach to the nearest work, and look for it anew every few steps."""
    before_m = math.sqrt((score.goal_x_m - from_m[0]) ** 2 + (score.goal_y_m - from_m[1]) ** 2)
    after_m = math.sqrt((score.goal_x_m - vehicle.x_m) ** 2 + (score.goal_y_m - vehicle.y_m) ** 2)
    score.terms[PROGRESS] = max(before_m, _AT_WORK_M) - max(after_m, _AT_WORK_M)
    if steps % _GOAL_STEPS == 0:
        score.goal_x_m, score.goal_y_m = nearest_work(world, pool, farm, vehicle.x_m, vehicle.y_m)


@inline
def standing(task: Task, episode: Episode, farm: Farm) -> tuple[float, bool, bool]:
    """The share of the job that is done, whether it is finished, and whether that is a success."""
    if task.points:
        left = 0
        for point in range(task.points):
            left += episode.unreached >> point & 1
        return 1 - left / task.points, left == 0, left == 0
    if not episode.job_samples:
        return 0.0, True, False
    share = (farm.coverage.done - episode.done_before) / episode.job_samples
    finished = farm.coverage.remaining == 0 or farm.coverage.remaining < task.end_share * episode.job_samples
    return share, finished, share >= task.success_share


@inline
def pay(task: Task, score: AgentStats, succeeded: bool) -> float:
    score.terms[SUCCESS] = succeeded
    score.time_since_progress_s = (
        0.0 if score.terms[DONE] + score.terms[POINTS] else score.time_since_progress_s + ACTION_S
    )
    reward = 0.0
    for term in range(TERM_COUNT):
        reward += task.weights[term] * score.terms[term]
    score.total += reward
    return reward


@device_function
def charge_diggers(scores: Table, first: int, last: int, ends: bool) -> None:
    """A crushed potato can still be lifted, so it is lost, and costs, only when the episode ends.

    A fleet's loss is shared among the vehicles that crushed more than they lifted.
    """
    lost = blamed = 0
    for own in range(first, last):
        crushed = 0
        for zone in range(_ZONES if ends else 0):
            crushed += scores[own].counts[zone]
        scores[own].cost_m2 = max(crushed, 0) * SAMPLE_M2
        lost, blamed = lost + crushed, blamed + max(crushed, 0)
    for own in range(first, last if blamed else first):
        scores[own].cost_m2 *= max(lost, 0) / blamed


@inline
def report_totals(episode: Episode, score: AgentStats, report: StepInfo) -> None:
    crushed = 0
    for zone in range(_ZONES):
        report.crushed_m2_by_zone[zone] = score.counts[zone] * SAMPLE_M2
        crushed += score.counts[zone]
    report.crushed_m2, report.cost = crushed * SAMPLE_M2, score.cost_m2
    report.field, report.harvested_kg, report.time_s = (
        episode.field,
        score.harvested_kg,
        episode.steps * ACTION_S,
    )
