"""The one step function, behind the single environment, the batches and the fleets."""

import math

from acres_env.compiled.jit import device_function, inline, unchecked_kernel
from acres_env.compiled.numba_internals.by_reference import by_reference
from acres_env.driving.drive import Controls, FleetSlice, drive
from acres_env.envs.kernel.prefetch import look_ahead
from acres_env.envs.kernel.reset import begin
from acres_env.envs.kernel.rewards import (
    charge_diggers,
    close_books,
    follow_goal,
    open_books,
    pay,
    report_totals,
    score_job,
    score_points,
    standing,
)
from acres_env.envs.records import (
    BEGIN_CHOSEN,
    BEGIN_ENDED,
    STEP,
    STEP_OR_BEGIN,
    STEP_UNENDED,
    Batch,
    Episode,
    StepOutput,
    Task,
)
from acres_env.envs.sensors import observe
from acres_env.farm.memory.records import PATH, Pool, Soils
from acres_env.farm.stamps.coverage import recount
from acres_env.farm.stamps.local_cache import load_cache
from acres_env.typing import Array
from acres_env.vehicle.records import VehicleParams, VehicleState
from acres_env.vehicle.tools import DIGGER, NO_TOOL
from acres_env.world.arrays import WorldArrays

STAND_FROM, STAND_TO = -0.8, -0.3  # Speed actions between these mean stand.
NOT_FINITE = -1


@unchecked_kernel
def advance(
    world: WorldArrays,
    soils: Soils,
    pool: Pool,
    batch: Batch,
    actions: Array,
    outputs: StepOutput,
    order: int,
    offset: int,
    done: int,
) -> int:
    """Carry out `order` on the batch's episodes but the first `done`; `offset` is its first row of the whole.

    Returns how far it got before pages ran short, or NOT_FINITE with nothing changed.
    """
    world, soils, pool = by_reference(world), by_reference(soils), by_reference(pool)
    batch, outputs = by_reference(batch), by_reference(outputs)
    if done == 0 and not _finite(actions):
        return NOT_FINITE
    count, cursor = len(batch.episodes), pool.cursor[0]
    # Turning back at each end begins with the episodes that are still in the caches.
    cursor.backward ^= done == 0
    stride = -1 if cursor.backward else 1
    for turn in range(done, count):
        if cursor.free < batch.task[0].spare_pages:
            return turn
        index = count - 1 - turn if cursor.backward else turn
        episode = batch.episodes[index]
        if order == (STEP_UNENDED if episode.over else BEGIN_ENDED):
            continue
        if pool.farms[index].coverage.stale:
            _catch_up(world, pool, batch, index)
        stepping = order in (STEP, STEP_UNENDED) or (order == STEP_OR_BEGIN and not episode.over)
        if stepping:
            if count - turn > 3:
                look_ahead(world, pool, batch, index, stride)
            _step(world, soils, pool, batch, index, actions, offset)
        elif order in (STEP_OR_BEGIN, BEGIN_ENDED) or (order == BEGIN_CHOSEN and episode.chosen):
            begin(world, soils, pool, batch, index)
        _report(world, pool, batch, index, stepping, outputs, offset)
    return count


@inline
def _finite(actions: Array) -> bool:
    good = True
    for action in actions.flat:
        good &= abs(action) < math.inf
    return good


@device_function
def _catch_up(world: WorldArrays, pool: Pool, batch: Batch, index: int) -> None:
    """The farm was changed from outside, so what was worked out from it no longer holds."""
    farm, episode = pool.farms[index], batch.episodes[index]
    recount(world, pool, farm)
    episode.done_before = min(episode.done_before, farm.coverage.done)
    in_job = farm.coverage.remaining + farm.coverage.done - episode.done_before
    episode.job_samples = max(episode.job_samples, in_job if episode.job_samples else 0)
    for own in range(index * batch.task[0].vehicles, (index + 1) * batch.task[0].vehicles):
        for wheel in range(4):
            batch.vehicles[own].contact_key[wheel] = -1


@inline
def _controls(
    task: Task, machine: VehicleParams, episode: Episode, vehicle: VehicleState, action: Array
) -> Controls:
    steer, speed = min(max(action[0], -1.0), 1.0), min(max(action[1], -1.0), 1.0)
    ahead = max(speed - STAND_TO, 0.0) / (1 - STAND_TO)
    back = max(STAND_FROM - speed, 0.0) / (STAND_FROM + 1)
    from_gate_m2 = (vehicle.x_m - episode.gate_x_m) ** 2 + (vehicle.y_m - episode.gate_y_m) ** 2
    return Controls(
        steer * machine.steer_rad,
        ahead * machine.top_speed_mps - back * machine.reverse_speed_mps,
        machine.tool != NO_TOOL and action[2] > 0,
        task.gate_m == 0 or from_gate_m2 <= task.gate_m**2,
        task.leaves_marks,
    )


@device_function
def _step(
    world: WorldArrays, soils: Soils, pool: Pool, batch: Batch, index: int, actions: Array, offset: int
) -> None:
    """Each of the farm's vehicles in turn drives through the same half second."""
    task, machine, episode, farm = batch.task[0], batch.machine[0], batch.episodes[index], pool.farms[index]
    first, started = index * task.vehicles, (farm.clock_s, farm.physics_step)
    episode.steps += 1
    for agent in range(task.vehicles):
        own = first + agent
        vehicle, score = batch.vehicles[own], batch.scores[own]
        from_m = vehicle.x_m, vehicle.y_m
        farm.agent, (farm.clock_s, farm.physics_step) = agent, started
        load_cache(world, pool, farm, vehicle.x_m, vehicle.y_m, task.cache_radius_m)
        open_books(farm, score)
        controls = _controls(task, machine, episode, vehicle, actions[offset + own])
        drive(
            world,
            soils,
            pool,
            farm,
            machine,
            FleetSlice(batch.vehicles, first, first + task.vehicles, own),
            controls,
        )
        close_books(farm, vehicle, score)
        if task.points:
            score_points(task, pool.strokes[PATH], episode, vehicle, score, from_m)
        else:
            score_job(world, soils, pool, farm, machine, vehicle, score)
            follow_goal(world, pool, farm, episode.steps, vehicle, score, from_m)


@device_function
def _report(
    world: WorldArrays, pool: Pool, batch: Batch, index: int, stepped: bool, outputs: StepOutput, offset: int
) -> None:
    task, episode = batch.task[0], batch.episodes[index]
    share, finished, success = standing(task, episode, pool.farms[index])
    terminated, truncated = stepped and finished, stepped and episode.steps >= episode.max_steps
    if stepped and batch.machine[0].tool == DIGGER:
        ends = (terminated or truncated) and not episode.over
        charge_diggers(batch.scores, index * task.vehicles, (index + 1) * task.vehicles, ends)
    for own in range(index * task.vehicles, (index + 1) * task.vehicles):
        report, score = outputs.reports[offset + own], batch.scores[own]
        report.reward = pay(task, score, terminated and success and not episode.over) if stepped else 0.0
        report.terminated, report.truncated = terminated, truncated
        report.done_share, report.is_success = share, success
        report_totals(episode, score, report)
        observe(world, pool, batch, index, own, outputs, offset + own)
    episode.over |= terminated or truncated
