"""Beginning an episode: the field, the day, the vehicles' places and the points to inspect."""

import math

from acres_env.compiled.jit import device_function, inline
from acres_env.compiled.rng import random_bits, random_index, uniform, uniform_between
from acres_env.driving.drive import reset_vehicle
from acres_env.envs.records import TERM_COUNT, AgentStats, Batch, Episode, Task
from acres_env.farm.memory.page_table import clear_layer, invalidate_caches
from acres_env.farm.memory.records import COUNTS, COVERAGE, Farm, Pool, Soils
from acres_env.farm.stamps.clearing import clear_farm
from acres_env.farm.stamps.coverage import cover_outside, nearest_work, recount
from acres_env.farm.stamps.crop import occupied
from acres_env.farm.stamps.field_state import writable_field
from acres_env.farm.stamps.ground import ground_at
from acres_env.vehicle.geometry import Rectangle, body_rectangle, overlaps_neighbour
from acres_env.vehicle.records import ACTION_S, WORKING_RPM, VehicleState
from acres_env.vehicle.tools import CUTTER, DIGGER, DISC, DRILL, NO_TOOL, TINE
from acres_env.world.arrays import SpawnPoint, WorldArrays
from acres_env.world.lattice import NO_CROP, SAMPLE_M2, ZONE_CROP, ZONE_EDGE_BAND, ZONE_OBSTACLE

_TRIES = 400
_ROOM_M = 0.5  # Free ground round a vehicle at its start.
_POINT_INSIDE_M = 1.0  # An edge point lies this far inside the boundary.
_POINTS_APART_M = 20.0


@device_function
def begin(world: WorldArrays, soils: Soils, pool: Pool, batch: Batch, index: int) -> None:
    task, episode, farm = batch.task[0], batch.episodes[index], pool.farms[index]
    drawn = batch.field_pool[random_index(episode, len(batch.field_pool))]
    episode.field = episode.requested_field if episode.requested_field else drawn
    episode.noise_seed, episode.steps = random_bits(episode), 0
    episode.samples = 16 * world.fields[episode.field].patches
    limit_s = task.base_time_s + task.time_s_per_m2 * episode.samples * SAMPLE_M2
    episode.max_steps = min(math.ceil(limit_s / ACTION_S), task.max_steps)
    _prepare_farm(world, pool, task, episode, farm, batch.machine[0].tool)
    first = index * task.vehicles
    for own in range(first, first + task.vehicles):
        _place(world, pool, batch, episode, farm, first, own)
        _equip(world, soils, pool, batch, episode, farm, own)
    episode.gate_x_m, episode.gate_y_m = batch.vehicles[first].x_m, batch.vehicles[first].y_m
    episode.unreached = (1 << task.points) - 1
    for point in range(task.points):
        _choose_point(world, task, episode, point)
    episode.over = episode.chosen = episode.fresh = episode.jobless = False
    episode.requested_field, episode.requested_pose[0] = 0, math.nan


@inline
def _prepare_farm(
    world: WorldArrays, pool: Pool, task: Task, episode: Episode, farm: Farm, tool: int
) -> None:
    day, wetness = uniform_between(episode, task.days), uniform_between(episode, task.wetness)
    farm.coverage.repeats = task.keep_marks and not episode.fresh
    if farm.coverage.repeats:
        clear_layer(pool, farm, COVERAGE)
    else:
        if tool in (CUTTER, DIGGER) and task.growth < 0:
            day = _ripe_day(world, task, episode, day)
        clear_farm(pool, farm)
        farm.day, farm.wetness, farm.growth = int(day), wetness, task.growth
    farm.coverage.tool, farm.coverage.field = tool, 0 if tool == NO_TOOL else episode.field
    invalidate_caches(farm)
    if (
        tool in (TINE, DISC, DRILL) and not farm.coverage.repeats
    ):  # Else `FieldPool.prepare` has cleared the crop.
        state = writable_field(world, pool, farm, episode.field)
        state.crop, state.gdd_c, state.drilled = (
            task.sown_crop if tool == DRILL else NO_CROP,
            0.0,
            tool == DRILL,
        )
    if farm.coverage.field and uniform(episode) < task.partly_worked and not episode.jobless:
        field = world.fields[episode.field]
        site = world.sites[field.inner_first + random_index(episode, field.inner_count)]
        heading_rad, length_m = uniform(episode) * math.tau, 10 + 90 * uniform(episode)
        width_m = 3 + (length_m - 3) * uniform(episode) ** 2
        kept = Rectangle(site.x_m, site.y_m, math.cos(heading_rad), math.sin(heading_rad), length_m, width_m)
        cover_outside(world, pool, farm, kept)
    recount(world, pool, farm)
    episode.job_samples, episode.done_before = (
        0 if episode.jobless else farm.coverage.remaining,
        farm.coverage.done,
    )


@inline
def _ripe_day(world: WorldArrays, task: Task, episode: Episode, day: float) -> float:
    """`day`, or a later one of the task's range if the field is not ripe yet. It is ripe on the last."""
    first = int(day)
    while first < int(task.days[1]) and world.days[first, episode.field].growth < 1:
        first += 1
    return day if first == int(day) else first + uniform(episode) * (task.days[1] - first)


@inline
def _set_pose(vehicle: VehicleState, x_m: float, y_m: float, heading_rad: float) -> None:
    vehicle.x_m, vehicle.y_m = x_m, y_m
    vehicle.along_x, vehicle.along_y = math.cos(heading_rad), math.sin(heading_rad)


@inline
def _place(
    world: WorldArrays, pool: Pool, batch: Batch, episode: Episode, farm: Farm, first: int, own: int
) -> None:
    """Stand a vehicle on free ground beside the field, looking farther out where neighbours hem it in."""
    machine, vehicle, field = batch.machine[0], batch.vehicles[own], world.fields[episode.field]
    if own == first and not math.isnan(episode.requested_pose[0]):
        _set_pose(vehicle, episode.requested_pose[0], episode.requested_pose[1], episode.requested_pose[2])
        return
    for attempt in range(2 * _TRIES):
        site = world.sites[field.edge_first + random_index(episode, field.edge_count)]
        # After _TRIES no free ground is near, so crop will do.
        choosy, out_m = attempt < _TRIES, 2 + uniform(episode) * (4 + attempt % _TRIES / 2)
        out_m = out_m if choosy else -out_m
        _set_pose(
            vehicle, site.x_m + site.out_x * out_m, site.y_m + site.out_y * out_m, uniform(episode) * math.tau
        )
        ground = world.grounds[ground_at(world, vehicle.x_m, vehicle.y_m)]
        if choosy and (ground.field == episode.field or ground.zone in (ZONE_CROP, ZONE_EDGE_BAND)):
            continue
        area = body_rectangle(machine, vehicle, 4 * _ROOM_M, 2 * _ROOM_M)
        if not (
            occupied(world, pool, farm, area, choosy)
            or overlaps_neighbour(machine, area, batch.vehicles, first, own, own)
        ):
            return


@inline
def _equip(
    world: WorldArrays, soils: Soils, pool: Pool, batch: Batch, episode: Episode, farm: Farm, own: int
) -> None:
    task, vehicle = batch.task[0], batch.vehicles[own]
    vehicle.mass_scale = 1 + task.variation[0] * (2 * uniform(episode) - 1)
    vehicle.engine_scale = 1 + task.variation[1] * (2 * uniform(episode) - 1)
    vehicle.steer_scale = 1 + task.variation[2] * (2 * uniform(episode) - 1)
    reset_vehicle(world, soils, pool, farm, batch.machine[0], vehicle)
    if task.tool_on:
        vehicle.tool_on, vehicle.engine_rpm = True, WORKING_RPM
    score: AgentStats = batch.scores[own]
    score.goal_x_m, score.goal_y_m = nearest_work(world, pool, farm, vehicle.x_m, vehicle.y_m)
    score.harvested_kg = score.driven_m = score.time_since_progress_s = score.total = score.cost_m2 = 0.0
    for place in range(COUNTS):
        score.counts[place] = 0
    for term in range(TERM_COUNT):
        score.terms[term] = 0.0


@inline
def _choose_point(world: WorldArrays, task: Task, episode: Episode, point: int) -> None:
    """Draw sites until one is in range of the start and apart from the others; else keep the least bad."""
    field, inner = world.fields[episode.field], point < task.inner_points
    first, count = (field.inner_first, field.inner_count) if inner else (field.edge_first, field.edge_count)
    inside_m, least_fault_m = 0.0 if inner else _POINT_INSIDE_M, math.inf
    for _ in range(_TRIES // 10):
        site: SpawnPoint = world.sites[first + random_index(episode, count)]
        x_m, y_m = site.x_m - site.out_x * inside_m, site.y_m - site.out_y * inside_m
        from_start_m = math.sqrt((x_m - episode.gate_x_m) ** 2 + (y_m - episode.gate_y_m) ** 2)
        fault_m = max(from_start_m - task.range_m, _POINTS_APART_M - from_start_m, 0.0)
        for other in range(point):
            apart_m = math.sqrt((x_m - episode.point_x_m[other]) ** 2 + (y_m - episode.point_y_m[other]) ** 2)
            fault_m = max(fault_m, _POINTS_APART_M - apart_m)
        if world.grounds[ground_at(world, x_m, y_m)].zone == ZONE_OBSTACLE:
            fault_m += 1e6
        if fault_m < least_fault_m:
            least_fault_m, episode.point_x_m[point], episode.point_y_m[point] = fault_m, x_m, y_m
            episode.entry_x_m[point] = site.x_m + site.out_x * site.depth_m
            episode.entry_y_m[point] = site.y_m + site.out_y * site.depth_m
        if fault_m == 0:
            return
