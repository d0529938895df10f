"""One action for each vehicle: unload, keep to the plan, follow the edge of the work, or search."""

import math

from acres_env.compiled.jit import device_function, inline, unchecked_kernel
from acres_env.compiled.numba_internals.by_reference import by_reference
from acres_env.envs.kernel.actions import speed_action
from acres_env.envs.records import AgentStats, Batch, EpisodeParams
from acres_env.farm.memory.records import Pool
from acres_env.policies.planning.aims import chart_job, chart_points
from acres_env.policies.planning.chart import shun_source
from acres_env.policies.planning.follower import follow_rad, following_pays
from acres_env.policies.planning.handling import CRAWL_MPS, bogs_down, nearly_full, should_unload, tool_pays
from acres_env.policies.planning.moves import present_pose, set_root
from acres_env.policies.planning.records import GATE, NOTHING, WORK, Desk, Node, Scene
from acres_env.policies.planning.search import APPROACHES, ARRIVES, FAILS, lookout, search
from acres_env.policies.planning.tracking import keep_plan, track
from acres_env.typing import Array
from acres_env.world.arrays import WorldArrays

# In expansions of the search. Credit bounds the mean cost of a step, even where there is no way on.
_BUDGET, _MIN_BUDGET, _MAX_BUDGET = 500, 80, 4000
_CREDIT_PER_STEP, _MAX_CREDIT = 40, 20_000
_STEP_SHARES = (1.0, 0.75, 1.0, 0.5, 0.3)  # Of the usual move, after each failure in turn.
_FREED_M, _BARRED_FAILURES = 0.2, 16  # Blocked moves are tried again after this far, or this many failures.
_HEADWAY_M = 20.0
_SURE_GATE = 0.7  # The share of the gate's radius to aim within.


@unchecked_kernel
def decide(
    world: WorldArrays, pool: Pool, batch: Batch, desk: Desk, active: Array, actions: Array, offset: int
) -> None:
    """Write the actions of the batch's `active` rows; `offset` is its first row of the whole."""
    world, pool, desk, task = by_reference(world), by_reference(pool), by_reference(desk), batch.params[0]
    for own in range(len(batch.vehicles)):
        row, index = offset + own, own // task.vehicles
        if active[row] and not batch.episodes[index].over:
            scene = Scene(
                world,
                pool,
                desk,
                pool.farms[index],
                batch.episodes[index],
                batch.machine[0],
                desk.style[0],
                batch.vehicles[own],
                desk.minds[row],
                desk.plans[row],
                desk.charts[row],
                batch.task_states[index].waypoints,
                batch.task_params[0].waypoints,
                batch.vehicles[index * task.vehicles : (index + 1) * task.vehicles],
                own % task.vehicles,
            )
            _act(by_reference(scene), task, batch.stats[own], actions[row])


@inline
def _act(scene: Scene, task: EpisodeParams, score: AgentStats, action: Array) -> None:
    mind, episode, vehicle = scene.mind, scene.episode, scene.vehicle
    if episode.steps == 0 or episode.noise_seed != mind.noise_seed or episode.steps < mind.steps:
        _begin(scene)
    mind.steps = episode.steps
    _choose_aim(scene, task, score)
    unloads = not scene.point_params.count and should_unload(scene, task)
    steer_rad, speed_mps = (vehicle.steer_rad, 0.0) if unloads else _drive(scene, task)
    action[0], action[1] = steer_rad / scene.machine.steer_rad, speed_action(scene.machine, speed_mps)
    if not scene.point_params.count:
        works = mind.aim == WORK and not bogs_down(scene) and tool_pays(scene, steer_rad)
        action[2] = 1.0 if works else -1.0
    mind.pulling_mps = vehicle.speed_mps if speed_mps > CRAWL_MPS else -math.inf


@inline
def _begin(scene: Scene) -> None:
    mind = scene.mind
    mind.noise_seed, mind.chart_aim, mind.knows_legs = scene.episode.noise_seed, NOTHING, False
    mind.unreached = mind.job_left = mind.shunned = mind.barred = 0
    mind.lenience, mind.credit, mind.pulling_mps = 1.0, _MAX_CREDIT, -math.inf
    _take_aim(scene, NOTHING)


@inline
def _take_aim(scene: Scene, aim: int) -> None:
    mind = scene.mind
    mind.aim, mind.least_to_go_m, mind.expects_work = aim, math.inf, False
    mind.at = mind.until = mind.failures = 0


@inline
def _choose_aim(scene: Scene, task: EpisodeParams, score: AgentStats) -> None:
    mind, episode = scene.mind, scene.episode
    if scene.point_params.count:
        if scene.points.unreached != mind.unreached:
            _take_aim(scene, NOTHING)  # The next search picks a point.
            mind.unreached = scene.points.unreached
            # Detours are worth less once a third of the time is gone.
            mind.lenience = min(max(2 - 3 * episode.steps / episode.max_steps, 0.05), 1.0)
        return
    aim = GATE if task.gate_m and nearly_full(scene) else WORK
    if aim != mind.aim:
        _take_aim(scene, aim)
    mind.goal_x_m = episode.gate_x_m if aim == GATE else score.goal_x_m
    mind.goal_y_m = episode.gate_y_m if aim == GATE else score.goal_y_m
    mind.goal_m = _SURE_GATE * task.gate_m


@inline
def _drive(scene: Scene, task: EpisodeParams) -> tuple[float, float]:
    """The steering and the speed."""
    mind, vehicle = scene.mind, scene.vehicle
    mind.credit = min(max(mind.credit, -_MAX_CREDIT) + _CREDIT_PER_STEP, _MAX_CREDIT)
    if vehicle.moved_m > _FREED_M or mind.failures % _BARRED_FAILURES == 0:
        mind.barred = 0
    if vehicle.blocked:
        mind.barred |= 1 << scene.plan[1].choice if mind.until and mind.at == 0 else 0
        mind.until, mind.failures = 0, mind.failures + 1
    holds, steer_rad, speed_mps = track(scene)
    if holds:
        return steer_rad, speed_mps
    mind.expects_work |= mind.at >= mind.until > 0 and mind.promises_work
    mind.until = 0
    if mind.aim == WORK and not (vehicle.blocked or mind.barred) and following_pays(scene):
        return follow_rad(scene, present_pose(scene)), scene.style.speed_mps
    _plan(scene, task)
    holds, steer_rad, speed_mps = track(scene)
    return steer_rad if holds else vehicle.steer_rad, speed_mps


@device_function
def _plan(scene: Scene, task: EpisodeParams) -> None:
    mind = scene.mind
    if scene.farm.coverage.remaining != mind.job_left and mind.aim == WORK and not scene.vehicle.blocked:
        _take_aim(scene, WORK)
    elif mind.expects_work:
        _fail(scene)
    if scene.point_params.count:
        chart_points(scene, task)
    else:
        chart_job(scene)
    mind.job_left = scene.farm.coverage.remaining
    mind.step_m = scene.style.step_m * _STEP_SHARES[mind.failures % len(_STEP_SHARES)]
    budget = min(_BUDGET * (1 + mind.failures), _MAX_BUDGET, max(mind.credit, _MIN_BUDGET))
    last, outcome = search(scene, budget)
    root: Node = scene.desk.nodes[0]
    mind.promises_work, mind.expects_work = outcome == ARRIVES and mind.aim == WORK, False
    if last:
        keep_plan(scene, last, outcome != APPROACHES)
    if outcome == FAILS and (last or root.gear == 0):  # Standing may open a way that moving does not have.
        _fail(scene)
    elif outcome == APPROACHES and root.to_go_m < mind.least_to_go_m - _HEADWAY_M:
        mind.failures = 0 if mind.least_to_go_m < math.inf else mind.failures
        mind.least_to_go_m = root.to_go_m


@device_function
def _fail(scene: Scene) -> None:
    """Try harder next time, on a wider chart; and after the first failure, try other work."""
    mind, root = scene.mind, scene.desk.nodes[0]
    mind.failures += 1
    if mind.chart_aim == WORK and mind.failures > 1:
        set_root(scene, root)
        x_m, y_m = lookout(scene, root)
        shun_source(scene, x_m, y_m)
        mind.least_to_go_m = math.inf
    if mind.credit > 0:
        mind.chart_aim = NOTHING
