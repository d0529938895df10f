"""Keeping a plan, and driving along it."""

from acres_env.compiled.jit import device_function, inline
from acres_env.policies.planning.reactive.motion_primitives import (
    body_at,
    may_roll_on,
    meets_neighbour,
    pose_of,
    present_pose,
    propagate,
    start_pose,
)
from acres_env.policies.planning.reactive.records import Node, PlannerContext
from acres_env.policies.planning.stopping import approach_mps
from acres_env.vehicle.records import ACTION_S

_OFF_PLAN_M, _OFF_PLAN_RAD = 0.6, 0.3
_SETTLING_M = 4.0  # The distance over which an error is steered away.
_STOPPED_WITHIN_M = 0.3
_STEERED_WITHIN_RAD = 0.25
_HANDOVER_MOVES = 3


@device_function
def keep_plan(context: PlannerContext, last: int, whole: bool) -> None:
    """Copy the search's path to node `last`. Unless it is to be driven `whole`, its end is only a sketch."""
    state, nodes, plan = context.state, context.workspace.nodes, context.plan
    state.at, state.last = 0, nodes[last].depth
    for depth in range(state.last, -1, -1):
        plan[depth] = nodes[last]
        last = nodes[last].parent
    state.until = state.last if whole else (3 * state.last + 4) // 5
    # The follower does better from the true pose than a copy of its moves would.
    while state.until > _HANDOVER_MOVES and plan[state.until].follows:
        earlier: Node = plan[state.until - _HANDOVER_MOVES]
        if not (earlier.follows and earlier.working):
            break
        state.until -= 1
    state.halts = not may_roll_on(context, plan[state.last])


@inline
def _stops_at(context: PlannerContext, node: int) -> bool:
    state = context.state
    return state.halts if node == state.last else bool(context.plan[node + 1].gear != context.plan[node].gear)


@inline
def _short_of_m(context: PlannerContext, node: Node) -> float:
    pose = present_pose(context)
    return node.gear * ((node.x_m - pose.x_m) * node.along_x + (node.y_m - pose.y_m) * node.along_y)


@device_function
def track(context: PlannerContext) -> tuple[bool, float, float]:
    """Whether the plan still holds and, if so, the steering and the speed that keep to it."""
    state, plan, machine, pose = context.state, context.plan, context.machine, present_pose(context)
    while state.at < state.until and _short_of_m(context, plan[state.at + 1]) <= _STOPPED_WITHIN_M:
        state.at += 1
    if state.at >= state.until:
        return False, 0.0, 0.0
    node: Node = plan[state.at + 1]
    short_m, start = _short_of_m(context, node), start_pose(plan[state.at], node.command_rad, node.gear)
    done_m, speed_mps = state.step_m - short_m, context.vehicle.speed_mps * node.gear
    wanted = propagate(context, start, node.command_rad, node.gear * done_m)
    left_m = (pose.y_m - wanted.y_m) * wanted.along_x - (pose.x_m - wanted.x_m) * wanted.along_y
    turned = pose.along_y * wanted.along_x - pose.along_x * wanted.along_y
    if abs(left_m) > _OFF_PLAN_M or abs(turned) > _OFF_PLAN_RAD or done_m < -state.step_m:
        return False, 0.0, 0.0

    stop, room_m = state.at + 1, short_m
    while stop < state.last and not _stops_at(context, stop):
        stop, room_m = stop + 1, room_m + state.step_m
    for ahead in range(state.at + 1, min(state.at + 4, stop + 1)):
        if meets_neighbour(context, body_at(context, pose_of(plan[ahead]))):
            return False, 0.0, 0.0
    lead_m = done_m + 0.75 * ACTION_S * max(speed_mps, 1.0)
    if lead_m > state.step_m and stop > state.at + 1:
        steer_rad = propagate(
            context, pose_of(node), plan[state.at + 2].command_rad, lead_m - state.step_m
        ).steer_rad
    else:
        steer_rad = propagate(context, start, node.command_rad, lead_m).steer_rad
    steer_rad -= machine.wheelbase_m * (left_m / _SETTLING_M + 1.8 * node.gear * turned) / _SETTLING_M
    steer_rad = min(max(steer_rad, -machine.steer_rad), machine.steer_rad)

    within_rad = _STEERED_WITHIN_RAD / 8 if plan[state.at].tight else _STEERED_WITHIN_RAD
    sets_off = node.gear != plan[state.at].gear and speed_mps < 0.5
    if sets_off and abs(steer_rad - pose.steer_rad) > within_rad:
        return True, steer_rad, 0.0
    top_mps = context.params.speed_mps if node.gear > 0 else machine.reverse_speed_mps
    if _stops_at(context, stop):
        top_mps = min(top_mps, approach_mps(machine, max(room_m - 0.1 * speed_mps, 0.2)))
    return True, steer_rad, node.gear * top_mps
