"""One action for each vehicle: unload, keep to the plan, follow the edge of the work, or search."""

import math

from acres_env.compiled.jit import device_function, inline, unchecked_kernel
from acres_env.compiled.numba_internals.by_reference import by_reference
from acres_env.envs.kernel.actions import speed_action
from acres_env.envs.records import AgentStats, Batch, EpisodeParams
from acres_env.farm.memory.records import Pool
from acres_env.policies.planning.reactive.cost_map import blacklist_source
from acres_env.policies.planning.reactive.edge_follower import follow_rad, following_pays
from acres_env.policies.planning.reactive.goals import map_job, map_points
from acres_env.policies.planning.reactive.hybrid_astar import (
    APPROACHES,
    ARRIVES,
    FAILS,
    lookahead_point,
    search,
)
from acres_env.policies.planning.reactive.motion_primitives import present_pose, set_root
from acres_env.policies.planning.reactive.path_tracking import keep_plan, track
from acres_env.policies.planning.reactive.records import GATE, NOTHING, WORK, Node, PlannerContext, Workspace
from acres_env.policies.planning.reactive.tool_control import nearly_full, should_unload, tool_pays
from acres_env.typing import Array
from acres_env.world.arrays import WorldArrays

# In expansions of the search. The saved budget bounds the mean cost of a step, even where there is no way on.
_BUDGET, _MIN_BUDGET, _MAX_BUDGET = 500, 80, 4000
_BUDGET_PER_STEP, _MAX_SAVED_BUDGET = 40, 20_000
_STEP_SHARES = (1.0, 0.75, 1.0, 0.5, 0.3)  # Of the usual move, after each failure in turn.
_FREED_M, _BLOCKED_FAILURES = 0.2, 16  # Blocked moves are tried again after this far, or this many failures.
_HEADWAY_M = 20.0
_SURE_GATE = 0.7  # The share of the gate's radius to aim within.


@unchecked_kernel
def decide(
    world: WorldArrays,
    pool: Pool,
    batch: Batch,
    workspace: Workspace,
    active: Array,
    actions: Array,
    offset: int,
) -> None:
    """Write the actions of the batch's `active` rows; `offset` is its first row of the whole."""
    world, pool, workspace, task = (
        by_reference(world),
        by_reference(pool),
        by_reference(workspace),
        batch.params[0],
    )
    for own in range(len(batch.vehicles)):
        row, index = offset + own, own // task.vehicles
        if active[row] and not batch.episodes[index].over:
            context = PlannerContext(
                world,
                pool,
                workspace,
                pool.farms[index],
                batch.episodes[index],
                batch.machine[0],
                workspace.params[0],
                batch.vehicles[own],
                workspace.states[row],
                workspace.plans[row],
                workspace.cost_maps[row],
                batch.task_states[index].waypoints,
                batch.task_params[0].waypoints,
                batch.vehicles[index * task.vehicles : (index + 1) * task.vehicles],
                own % task.vehicles,
            )
            _act(by_reference(context), task, batch.stats[own], actions[row])


@inline
def _act(context: PlannerContext, task: EpisodeParams, stats: AgentStats, action: Array) -> None:
    state, episode, vehicle = context.state, context.episode, context.vehicle
    if episode.steps == 0 or episode.noise_seed != state.noise_seed or episode.steps < state.steps:
        _begin(context)
    state.steps = episode.steps
    _choose_goal(context, task, stats)
    unloads = not context.point_params.count and should_unload(context, task)
    steer_rad, speed_mps = (vehicle.steer_rad, 0.0) if unloads else _drive(context, task)
    action[0], action[1] = steer_rad / context.machine.steer_rad, speed_action(context.machine, speed_mps)
    if not context.point_params.count:
        works = state.goal == WORK and tool_pays(context, steer_rad)
        action[2] = 1.0 if works else -1.0


@inline
def _begin(context: PlannerContext) -> None:
    state = context.state
    state.noise_seed, state.map_goal, state.knows_legs = context.episode.noise_seed, NOTHING, False
    state.unreached = state.job_left = state.blacklisted = state.blocked_moves = 0
    state.damage_scale, state.search_budget = 1.0, _MAX_SAVED_BUDGET
    _set_goal(context, NOTHING)


@inline
def _set_goal(context: PlannerContext, goal: int) -> None:
    state = context.state
    state.goal, state.least_to_go_m, state.expects_work = goal, math.inf, False
    state.at = state.until = state.failures = 0


@inline
def _choose_goal(context: PlannerContext, task: EpisodeParams, stats: AgentStats) -> None:
    state, episode = context.state, context.episode
    if context.point_params.count:
        if context.points.unreached != state.unreached:
            _set_goal(context, NOTHING)  # The next search picks a point.
            state.unreached = context.points.unreached
            # Detours are worth less once a third of the time is gone.
            state.damage_scale = min(max(2 - 3 * episode.steps / episode.max_steps, 0.05), 1.0)
        return
    goal = GATE if task.gate_m and nearly_full(context) else WORK
    if goal != state.goal:
        _set_goal(context, goal)
    state.goal_x_m = episode.gate_x_m if goal == GATE else stats.goal_x_m
    state.goal_y_m = episode.gate_y_m if goal == GATE else stats.goal_y_m
    state.goal_m = _SURE_GATE * task.gate_m


@inline
def _drive(context: PlannerContext, task: EpisodeParams) -> tuple[float, float]:
    """The steering and the speed."""
    state, vehicle = context.state, context.vehicle
    state.search_budget = min(
        max(state.search_budget, -_MAX_SAVED_BUDGET) + _BUDGET_PER_STEP, _MAX_SAVED_BUDGET
    )
    if vehicle.moved_m > _FREED_M or state.failures % _BLOCKED_FAILURES == 0:
        state.blocked_moves = 0
    if vehicle.blocked:
        state.blocked_moves |= 1 << context.plan[1].choice if state.until and state.at == 0 else 0
        state.until, state.failures = 0, state.failures + 1
    holds, steer_rad, speed_mps = track(context)
    if holds:
        return steer_rad, speed_mps
    state.expects_work |= state.at >= state.until > 0 and state.promises_work
    state.until = 0
    if state.goal == WORK and not (vehicle.blocked or state.blocked_moves) and following_pays(context):
        return follow_rad(context, present_pose(context)), context.params.speed_mps
    _plan(context, task)
    holds, steer_rad, speed_mps = track(context)
    return steer_rad if holds else vehicle.steer_rad, speed_mps


@device_function
def _plan(context: PlannerContext, task: EpisodeParams) -> None:
    state = context.state
    if (
        context.farm.coverage.remaining != state.job_left
        and state.goal == WORK
        and not context.vehicle.blocked
    ):
        _set_goal(context, WORK)
    elif state.expects_work:
        _fail(context)
    if context.point_params.count:
        map_points(context, task)
    else:
        map_job(context)
    state.job_left = context.farm.coverage.remaining
    state.step_m = context.params.step_m * _STEP_SHARES[state.failures % len(_STEP_SHARES)]
    budget = min(_BUDGET * (1 + state.failures), _MAX_BUDGET, max(state.search_budget, _MIN_BUDGET))
    last, outcome = search(context, budget)
    root: Node = context.workspace.nodes[0]
    state.promises_work, state.expects_work = outcome == ARRIVES and state.goal == WORK, False
    if last:
        keep_plan(context, last, outcome != APPROACHES)
    if outcome == FAILS and (last or root.gear == 0):  # Standing may open a way that moving does not have.
        _fail(context)
    elif outcome == APPROACHES and root.to_go_m < state.least_to_go_m - _HEADWAY_M:
        state.failures = 0 if state.least_to_go_m < math.inf else state.failures
        state.least_to_go_m = root.to_go_m


@device_function
def _fail(context: PlannerContext) -> None:
    """Try harder next time, on a wider cost map; and after the first failure, try other work."""
    state, root = context.state, context.workspace.nodes[0]
    state.failures += 1
    if state.map_goal == WORK and state.failures > 1:
        set_root(context, root)
        x_m, y_m = lookahead_point(context, root)
        blacklist_source(context, x_m, y_m)
        state.least_to_go_m = math.inf
    if state.search_budget > 0:
        state.map_goal = NOTHING
