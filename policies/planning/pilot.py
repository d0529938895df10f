"""One action for each vehicle: unload, keep to the plan, follow the edge of the work, or search."""

import math

from acres_env.compiled.jit import fixed_entry, inline, kernel
from acres_env.compiled.records import Array
from acres_env.compiled.reference import by_reference
from acres_env.envs.records import Batch, Score, Task
from acres_env.envs.step import STAND_FROM, STAND_TO
from acres_env.farm.records import DIGGER, Pool
from acres_env.policies.planning.aims import chart_job, chart_points
from acres_env.policies.planning.chart import shun_source
from acres_env.policies.planning.ground import under_tool
from acres_env.policies.planning.moves import (
    follow_rad,
    glide,
    move,
    pose_of,
    present_pose,
    set_root,
    strip_at,
)
from acres_env.policies.planning.records import GATE, NOTHING, WORK, Desk, Node, Scene
from acres_env.policies.planning.search import APPROACHES, ARRIVES, FAILS, lookout, search
from acres_env.policies.planning.tracking import keep_plan, track
from acres_env.vehicle.records import ACTION_S, CREEP_MPS
from acres_env.world.arrays import WorldArrays

_FOLLOW_M = 30.0  # How far ahead following the edge is tried out.
_INCH_M = 0.2
# In expansions of the search. Credit bounds the mean cost of a step, even where there is no way on.
_LEAST_BUDGET, _CREDIT_PER_STEP, _MOST_CREDIT = 80, 40, 20_000
_STEP_SHARES = (1.0, 0.75, 1.0, 0.5, 0.3)  # Of the usual move, after each failure in turn.


@fixed_entry
def decide(
    world: WorldArrays, pool: Pool, batch: Batch, desk: Desk, active: Array, actions: Array, offset: int
) -> None:
    """Write the actions of the batch's `active` rows; `offset` is its first row of the whole."""
    world, pool, desk, task = by_reference(world), by_reference(pool), by_reference(desk), batch.task[0]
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
                batch.vehicles[index * task.vehicles : (index + 1) * task.vehicles],
                own % task.vehicles,
            )
            _act(by_reference(scene), task, batch.scores[own], actions[row])


@inline
def _act(scene: Scene, task: Task, score: Score, action: Array) -> None:
    mind, machine, episode = scene.mind, scene.machine, scene.episode
    if episode.steps == 0 or episode.noise_seed != mind.noise_seed or episode.steps < mind.steps:
        _begin(scene)
    mind.steps = episode.steps
    unloads = False
    if not task.points:
        unloads = _choose_job_aim(scene, task, score)
    elif episode.unreached != mind.unreached:
        mind.aim, mind.unreached, mind.until, mind.failures = NOTHING, episode.unreached, 0, 0
    steer_rad, speed_mps = (scene.vehicle.steer_rad, 0.0) if unloads else _drive(scene, task)
    action[0] = steer_rad / machine.steer_rad
    if speed_mps > 0:
        action[1] = STAND_TO + (1 - STAND_TO) * speed_mps / machine.top_speed_mps
    elif speed_mps < 0:
        action[1] = STAND_FROM + (1 + STAND_FROM) * speed_mps / machine.reverse_speed_mps
    else:
        action[1] = (STAND_FROM + STAND_TO) / 2
    if len(action) > 2:
        action[2] = 1.0 if mind.aim == WORK and _tool_pays(scene, steer_rad) else -1.0


@inline
def _begin(scene: Scene) -> None:
    mind = scene.mind
    mind.noise_seed, mind.aim, mind.chart_aim = scene.episode.noise_seed, NOTHING, NOTHING
    mind.unreached = mind.job_left = mind.failures = mind.shunned = mind.at = mind.until = mind.barred = 0
    mind.lenience, mind.knows_legs, mind.expects_work = 1.0, False, False
    mind.credit = _MOST_CREDIT


@inline
def _choose_job_aim(scene: Scene, task: Task, score: Score) -> bool:
    """Aim for the work, or for the gate with a full bunker. True if the vehicle should stand and unload."""
    mind, machine, vehicle, episode = scene.mind, scene.machine, scene.vehicle, scene.episode
    full = False
    if machine.tool <= DIGGER:
        speed_mps, crop = scene.style.speed_mps, scene.world.fields[episode.field].crop
        stopping_m = speed_mps * ACTION_S + speed_mps**2 / (2 * machine.braking_mps2)
        spare_kg = stopping_m * machine.tool_width_m * scene.world.crops[max(crop, 0)].yield_kg_m2
        full = vehicle.bunker_kg > max(machine.bunker_kg - spare_kg, machine.bunker_kg / 2)
    aim = GATE if full and task.gate_m else WORK
    if aim != mind.aim:
        mind.aim, mind.until, mind.failures, mind.expects_work = aim, 0, 0, False
    mind.goal_x_m, mind.goal_y_m = (
        (episode.gate_x_m, episode.gate_y_m) if aim == GATE else (score.goal_x_m, score.goal_y_m)
    )
    mind.goal_m = 0.7 * task.gate_m
    gate_m = math.sqrt((vehicle.x_m - episode.gate_x_m) ** 2 + (vehicle.y_m - episode.gate_y_m) ** 2)
    if abs(vehicle.speed_mps) <= CREEP_MPS:
        return vehicle.bunker_kg > 0 and (task.gate_m == 0 or gate_m <= task.gate_m)
    return full and (task.gate_m == 0 or gate_m <= 0.95 * task.gate_m)


@inline
def _drive(scene: Scene, task: Task) -> tuple[float, float]:
    """The steering and the speed."""
    mind, vehicle = scene.mind, scene.vehicle
    mind.credit = min(mind.credit + _CREDIT_PER_STEP, _MOST_CREDIT)
    if vehicle.moved_m > _INCH_M or mind.failures % 16 == 15:
        mind.barred = 0
    if vehicle.blocked:
        mind.barred |= 1 << scene.plan[1].choice if mind.until and mind.at == 0 else 0
        mind.until, mind.failures = 0, mind.failures + 1
    holds, steer_rad, speed_mps = track(scene)
    if holds:
        return steer_rad, speed_mps
    finished, mind.until = mind.at >= mind.until > 0, 0
    if mind.aim == WORK and not (vehicle.blocked or mind.barred) and _following_pays(scene):
        mind.expects_work, mind.failures = False, 0
        mind.stat[2] += 1
        return scene.desk.nodes[1].aim_rad, scene.style.speed_mps
    _plan(scene, task, finished)
    holds, steer_rad, speed_mps = track(scene)
    return steer_rad if holds else vehicle.steer_rad, speed_mps


@kernel
def _following_pays(scene: Scene) -> bool:
    """Whether following the edge does no harm for a while, and soon gains a fair amount of work."""
    nodes, style = scene.desk.nodes, scene.style
    scene.mind.step_m = style.step_m
    set_root(scene, nodes[0])
    if nodes[0].gear < 0:
        return False
    nodes[0].gear, turned = 1, 0.0
    for depth in range(1, int(style.k[18] / style.step_m) + 1):
        parent: Node = nodes[depth - 1]
        node: Node = nodes[depth]
        if not move(scene, parent, node, follow_rad(scene, pose_of(parent)), 1, True):
            return False
        if node.harm_m > style.k[10] + style.k[11] * max(depth * style.step_m, style.k[12]):
            return False
        turned += node.along_y * parent.along_x - node.along_x * parent.along_y
        if abs(turned) > style.k[26]:
            return False
        if depth * style.step_m >= style.k[12] and node.gain_m2 >= style.k[13] * style.swath_m:
            return True
    return False


@kernel
def _plan(scene: Scene, task: Task, finished: bool) -> None:
    mind, style = scene.mind, scene.style
    if mind.aim == WORK:
        if scene.farm.job_left != mind.job_left and not scene.vehicle.blocked:
            mind.failures = 0
        elif finished and mind.expects_work:
            _give_up(scene)
    if task.points:
        chart_points(scene, task)
    else:
        chart_job(scene)
    mind.job_left = scene.farm.job_left
    mind.step_m = style.step_m * _STEP_SHARES[mind.failures % len(_STEP_SHARES)]
    mind.stat[0] += 1
    budget = min(int(style.k[14]) * min(1 + mind.failures, 8), max(mind.credit, _LEAST_BUDGET))
    last, outcome = search(scene, budget)
    mind.credit = max(mind.credit, 0)
    mind.stat[3 + outcome] += 1
    mind.expects_work = outcome == ARRIVES and mind.aim == WORK
    if last:
        keep_plan(scene, last, outcome != APPROACHES)
    if outcome == FAILS and (last or scene.desk.nodes[0].gear == 0):
        _give_up(scene)
    elif outcome == APPROACHES and finished and mind.aim != WORK:
        mind.failures = 0


@kernel
def _give_up(scene: Scene) -> None:
    """Try harder next time and, if this is not the first failure, somewhere else."""
    scene.mind.failures += 1
    if scene.mind.aim == WORK and scene.mind.failures > 1:
        set_root(scene, scene.desk.nodes[0])
        x_m, y_m = lookout(scene, scene.desk.nodes[0])
        shun_source(scene, x_m, y_m)


@kernel
def _tool_pays(scene: Scene, steer_rad: float) -> bool:
    """Whether the work that the tool is about to meet outweighs the others' crop."""
    machine, pose = scene.machine, present_pose(scene)
    length_m = max(scene.vehicle.speed_mps, 1.0) * ACTION_S
    end = glide(scene, pose, steer_rad, length_m)
    swept = strip_at(scene, end, length_m + machine.tool_length_m, 0.0, machine.tool_width_m)
    nothing = strip_at(scene, pose, 0.0, 0.0, 0.0)
    work_m2, stray_m2 = under_tool(scene, swept, nothing)
    stray_m2 *= scene.style.stray_weight * scene.mind.lenience
    if stray_m2 or work_m2 or machine.tool <= DIGGER:
        return work_m2 >= stray_m2
    # The engine needs a moment to reach its working speed.
    soon = strip_at(scene, glide(scene, end, steer_rad, length_m), length_m, 0.0, machine.tool_width_m)
    return under_tool(scene, soon, nothing)[0] > 0
