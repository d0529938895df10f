"""Writing one vehicle's observation. `layout.py` names the same readings in the same order."""

import math

import numpy as np

from acres_env.compiled.jit import device_function, inline
from acres_env.compiled.rng import splitmix64
from acres_env.compiled.simd import (
    LANES,
    Lanes,
    bitcast_i32,
    floats,
    floor,
    iota,
    load,
    maximum,
    minimum,
    reduce_min,
    store,
    where,
    words,
)
from acres_env.envs.ground_sensors import mask_mate, read_far, read_image, read_near, show_goal
from acres_env.envs.records import (
    DETAILED_POINTS,
    MAX_NEIGHBOURS,
    MAX_POINTS,
    AgentStats,
    Batch,
    Episode,
    StepOutput,
    Task,
)
from acres_env.farm.memory.records import Farm, Pool
from acres_env.farm.stamps.local_cache import CACHE_RADIUS_M, load_cache
from acres_env.typing import Array
from acres_env.vehicle.geometry import to_body_frame
from acres_env.vehicle.records import IDLE_RPM, WORKING_RPM, VehicleParams, VehicleState
from acres_env.vehicle.tools import DIGGER
from acres_env.world.arrays import WorldArrays

HALF_WAY_M, HALF_WAY_S = 20.0, 20.0  # The distance and the time that read 0.5.
_FULL_SLOPE, _FULL_RUT_M = 0.2, 0.1
_REACHED = 2**31 - 1
_FULL_KG = 0.5  # A bunker with less room than this reads as full.


@inline
def observe(
    world: WorldArrays, pool: Pool, batch: Batch, index: int, own: int, outputs: StepOutput, row: int
) -> None:
    task, episode, farm, vehicle = (
        batch.task[0],
        batch.episodes[index],
        pool.farms[index],
        batch.vehicles[own],
    )
    load_cache(world, pool, farm, vehicle.x_m, vehicle.y_m, task.cache_radius_m)
    vector = outputs.vectors[row]
    at = _read_self(batch.machine[0], vehicle, batch.scores[own], vector)
    if task.points:
        at = _read_points(task, episode, vehicle, vector, at)
    else:
        at = _read_job(batch, episode, farm, own, vector, at)
    near, far = at, at + batch.near_points.shape[1]
    read_near(task, pool.wishes[0], farm, vehicle, batch.near_points, vector, near)
    read_far(world, pool, batch, farm, vehicle, vector, far)
    if not task.points:
        show_goal(batch.far_points, vehicle, batch.scores[own], vector, far)
    at = far + batch.far_points.shape[1]
    after = _read_place(vehicle, episode.gate_x_m, episode.gate_y_m, vector, at) if task.gate_m else at
    if task.vehicles > 1:
        _read_mates(batch, index * task.vehicles, own, vector, near, after)
    if task.noise:
        _add_noise(task, episode, own - index * task.vehicles, vector, near, at)
    if outputs.images.shape[1]:
        load_cache(world, pool, farm, vehicle.x_m, vehicle.y_m, CACHE_RADIUS_M)
        read_image(farm, vehicle, batch.image_points, outputs.images[row], 0)


@inline
def _bounded(value: float) -> float:
    return min(max(value, -1.0), 1.0)


@inline
def _read_self(machine: VehicleParams, vehicle: VehicleState, score: AgentStats, vector: Array) -> int:
    vector[0] = _bounded(vehicle.speed_mps / machine.top_speed_mps)
    vector[1] = vehicle.steer_rad / machine.steer_rad
    vector[2] = vehicle.blocked
    vector[3] = _bounded(vehicle.pitch * (1 / _FULL_SLOPE))
    vector[4] = _bounded((vehicle.rut_m[2] + vehicle.rut_m[3]) * (0.5 / _FULL_RUT_M))
    vector[5] = score.time_since_progress_s / (score.time_since_progress_s + HALF_WAY_S)
    return 6


@inline
def _read_place(vehicle: VehicleState, x_m: float, y_m: float, vector: Array, at: int) -> int:
    """The direction to a place, as its cosine and sine, and its distance squeezed below 1."""
    ahead_m, left_m = to_body_frame(vehicle, x_m, y_m)
    away_m = math.sqrt(ahead_m**2 + left_m**2) + 1e-9
    scale = 1 / (away_m * (away_m + HALF_WAY_M))  # One division for all three.
    per_m = scale * (away_m + HALF_WAY_M)
    vector[at], vector[at + 1], vector[at + 2] = ahead_m * per_m, left_m * per_m, away_m**2 * scale
    return at + 3


@inline
def _read_job(batch: Batch, episode: Episode, farm: Farm, own: int, vector: Array, at: int) -> int:
    machine, vehicle, score = batch.machine[0], batch.vehicles[own], batch.scores[own]
    vector[at] = (vehicle.engine_rpm - IDLE_RPM) * (1 / (WORKING_RPM - IDLE_RPM))
    vector[at + 1] = farm.coverage.remaining / episode.samples
    at = _read_place(vehicle, score.goal_x_m, score.goal_y_m, vector, at + 2)
    if machine.tool <= DIGGER:
        vector[at] = min(vehicle.bunker_kg / machine.bunker_kg, 1.0)
        vector[at + 1] = vehicle.bunker_kg > machine.bunker_kg - _FULL_KG
        at += 2
    return at


@inline
def _read_points(task: Task, episode: Episode, vehicle: VehicleState, vector: Array, at: int) -> int:
    """The points not yet reached, nearest first; zeros stand for the rest."""
    low, high = _ranks(episode, vehicle, 0), _ranks(episode, vehicle, LANES)
    for rank in range(task.sensed_points):
        nearest, end = reduce_min(minimum(low, high)), at + (6 if rank < DETAILED_POINTS else 3)
        low, high = where(low == nearest, _REACHED, low), where(high == nearest, _REACHED, high)
        point = nearest & MAX_POINTS - 1
        if nearest == _REACHED:
            for place in range(at, end):
                vector[place] = 0.0
        else:
            _read_place(vehicle, episode.point_x_m[point], episode.point_y_m[point], vector, at)
            if rank < DETAILED_POINTS:
                _read_place(vehicle, episode.entry_x_m[point], episode.entry_y_m[point], vector, at + 3)
        at = end
    return at


@inline
def _ranks(episode: Episode, vehicle: VehicleState, first: int) -> Lanes:
    """For eight points, integers that sort by distance and end in the point's number."""
    points = floor(iota()) + first
    if not episode.unreached >> first:
        return points * 0 + _REACHED
    east_m, north_m = (
        floats(load(episode.point_x_m, first) - vehicle.x_m),
        floats(load(episode.point_y_m, first) - vehicle.y_m),
    )
    ranks = bitcast_i32(east_m * east_m + north_m * north_m) & -MAX_POINTS | points
    return where(words(episode.unreached) >> words(points) & 1 == 0, _REACHED, ranks)


@device_function
def _read_mates(batch: Batch, first: int, own: int, vector: Array, near: int, at: int) -> None:
    """The nearest other vehicles: the place, the heading and the speed of each."""
    vehicle, count, seen = batch.vehicles[own], batch.task[0].vehicles, 1 << own - first
    for _ in range(min(count - 1, MAX_NEIGHBOURS)):
        nearest, nearest_m2 = 0, math.inf
        for other in range(count):
            mate = batch.vehicles[first + other]
            away_m2 = (mate.x_m - vehicle.x_m) ** 2 + (mate.y_m - vehicle.y_m) ** 2
            if not seen >> other & 1 and away_m2 < nearest_m2:
                nearest, nearest_m2 = other, away_m2
        seen |= 1 << nearest
        mate = batch.vehicles[first + nearest]
        mask_mate(batch, vehicle, mate, vector, near)
        at = _read_place(vehicle, mate.x_m, mate.y_m, vector, at)
        vector[at] = _bounded(mate.along_x * vehicle.along_x + mate.along_y * vehicle.along_y)
        vector[at + 1] = _bounded(mate.along_y * vehicle.along_x - mate.along_x * vehicle.along_y)
        vector[at + 2] = _bounded(mate.speed_mps / batch.machine[0].top_speed_mps)
        at += 3


@device_function
def _add_noise(task: Task, episode: Episode, agent: int, vector: Array, start: int, end: int) -> None:
    """Uniform noise on the ground readings. It follows from the step's number, so observing twice agrees."""
    seed = splitmix64(episode.noise_seed ^ np.uint64(episode.steps << 8 | agent))
    for first in range(start, end, LANES):
        bits = (words(floor(iota() + first)) + words(seed)) * 0x7FEB352D
        bits = (bits ^ bits >> 15) * 0x846CA68B
        bits = (bits ^ bits >> 16) * 0x7FEB352D
        noise = (floats(bits >> 8) * 2.0**-23 - 1.0) * (task.noise * math.sqrt(3))
        store(vector, first, minimum(maximum(load(vector, first) + noise, -1.0), 1.0))
