"""Beginning an episode: the field, the day and the vehicles' places."""

import math

from acres_env.compiled.jit import device_function, inline
from acres_env.compiled.rng import random_bits, random_index, uniform, uniform_between
from acres_env.driving.collisions import has_room
from acres_env.driving.drive import reset_vehicle
from acres_env.envs import tasks
from acres_env.envs.kernel.gate_start import gate_position, stand_at_gate
from acres_env.envs.records import DAMAGE_COUNTS, TERM_COUNT, Agent, fellow, rig_of
from acres_env.envs.tasks.gate import is_enclosed
from acres_env.farm.layers import COVERAGE
from acres_env.farm.memory.page_table import clear_layer, invalidate_caches
from acres_env.farm.stamps.clearing import clear_farm
from acres_env.farm.stamps.coverage import recount
from acres_env.farm.stamps.ground import ground_at
from acres_env.vehicle.records import ACTION_S, WORKING_RPM, VehicleState
from acres_env.vehicle.tools import NO_TOOL, harvests
from acres_env.world.lattice import SAMPLE_M2, ZONE_CROP, ZONE_EDGE_BAND

_TRIES = 400
_ROOM_M = 0.5  # Free ground round a vehicle at its start.


@device_function
def reset_episode(first: Agent) -> None:
    params, episode, field_pool = first.params, first.episode, first.batch.field_pool
    drawn = field_pool[random_index(episode, len(field_pool))]
    episode.field = episode.requested_field if episode.requested_field else drawn
    episode.noise_seed, episode.steps = random_bits(episode), 0
    episode.samples = 16 * first.world.fields[episode.field].patches
    limit_s = params.base_time_s + params.time_s_per_m2 * episode.samples * SAMPLE_M2
    episode.max_steps = min(math.ceil(limit_s / ACTION_S), params.max_steps)
    _reset_farm(first)
    tasks.prepare(first)
    recount(first.world, first.pool, first.farm)
    for number in range(params.vehicles):
        _place(fellow(first, number))
        _reset_agent(fellow(first, number))
    episode.gate_x_m, episode.gate_y_m = first.vehicle.x_m, first.vehicle.y_m
    if is_enclosed(first):  # The gate stays where it is, even if the vehicle was asked to start elsewhere.
        episode.gate_x_m, episode.gate_y_m = gate_position(first)
    tasks.reset(first)
    episode.over = episode.chosen = episode.fresh = episode.jobless = False
    episode.requested_field, episode.requested_pose[0] = 0, math.nan


@inline
def _reset_farm(agent: Agent) -> None:
    params, episode, farm = agent.params, agent.episode, agent.farm
    day, wetness = uniform_between(episode, params.days), uniform_between(episode, params.wetness)
    farm.coverage.field, farm.coverage.tool = 0, NO_TOOL
    farm.coverage.repeats = params.keep_marks and not episode.fresh
    if farm.coverage.repeats:
        clear_layer(agent.pool, farm, COVERAGE)
    else:
        if harvests(agent.machine.tool) and params.growth < 0:
            day = _ripe_day(agent, day)
        clear_farm(agent.pool, farm)
        farm.day, farm.wetness, farm.growth = int(day), wetness, params.growth
    invalidate_caches(farm)


@inline
def _ripe_day(agent: Agent, day: float) -> float:
    """`day`, or a later one of the task's range if the field is not ripe yet. It is ripe on the last."""
    first, last = int(day), agent.params.days[1]
    while first < int(last) and agent.world.days[first, agent.episode.field].growth < 1:
        first += 1
    return day if first == int(day) else float(first + uniform(agent.episode) * (last - first))


@inline
def _set_pose(vehicle: VehicleState, x_m: float, y_m: float, heading_rad: float) -> None:
    vehicle.x_m, vehicle.y_m = x_m, y_m
    vehicle.along_x, vehicle.along_y = math.cos(heading_rad), math.sin(heading_rad)


@inline
def _place(agent: Agent) -> None:
    """Stand a vehicle on free ground beside the field, looking farther out where neighbours hem it in."""
    world, episode, vehicle, requested = (
        agent.world,
        agent.episode,
        agent.vehicle,
        agent.episode.requested_pose,
    )
    if agent.number == 0 and not math.isnan(requested[0]):
        _set_pose(vehicle, requested[0], requested[1], requested[2])
        return
    if is_enclosed(agent) and stand_at_gate(agent):
        return
    field = world.fields[episode.field]
    for attempt in range(2 * _TRIES):
        site = world.sites[field.edge_first + random_index(episode, field.edge_count)]
        # After _TRIES no free ground is near, so crop will do.
        avoids_crop, out_m = attempt < _TRIES, 2 + uniform(episode) * (4 + attempt % _TRIES / 2)
        out_m = out_m if avoids_crop else -out_m
        x_m, y_m = site.x_m + site.out_x * out_m, site.y_m + site.out_y * out_m
        _set_pose(vehicle, x_m, y_m, uniform(episode) * math.tau)
        ground = world.grounds[ground_at(world, x_m, y_m)]
        if avoids_crop and (ground.field == episode.field or ground.zone in (ZONE_CROP, ZONE_EDGE_BAND)):
            continue
        if has_room(rig_of(agent), 4 * _ROOM_M, 2 * _ROOM_M, avoids_crop):
            return


@inline
def _reset_agent(agent: Agent) -> None:
    episode, vehicle, stats, variation = agent.episode, agent.vehicle, agent.stats, agent.params.variation
    vehicle.mass_scale = 1 + variation[0] * (2 * uniform(episode) - 1)
    vehicle.engine_scale = 1 + variation[1] * (2 * uniform(episode) - 1)
    vehicle.steer_scale = 1 + variation[2] * (2 * uniform(episode) - 1)
    reset_vehicle(rig_of(agent))
    if agent.params.tool_on:
        vehicle.tool_on, vehicle.engine_rpm = True, WORKING_RPM
    stats.from_x_m, stats.from_y_m = vehicle.x_m, vehicle.y_m
    stats.harvested_kg = stats.driven_m = stats.time_since_progress_s = stats.total = stats.cost_m2 = 0.0
    stats.collisions = 0
    for place in range(DAMAGE_COUNTS):
        stats.counts[place] = 0
    for term in range(TERM_COUNT):
        stats.terms[term] = 0.0
