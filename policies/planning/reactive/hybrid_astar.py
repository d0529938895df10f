"""Hybrid A*: a best-first search over motion primitives, guided by the cost-to-go map."""

import math

from acres_env.compiled.jit import device_function, inline
from acres_env.policies.planning.heap import pop, push
from acres_env.policies.planning.reactive.cost_map import FULL_RUN_M, descend, scarcity_m, to_go_m
from acres_env.policies.planning.reactive.edge_follower import follow_rad, try_following
from acres_env.policies.planning.reactive.motion_primitives import (
    may_roll_on,
    move,
    offset_to,
    place,
    pose_of,
    set_root,
)
from acres_env.policies.planning.reactive.records import PLAN_NODES, SEARCH_NODES, WORK, Node, PlannerContext
from acres_env.vehicle.dynamics import toward

ARRIVES, APPROACHES, FAILS = range(3)

# The moves: two that steer by feedback, then fixed shares of the lock, ahead and in reverse.
_FOLLOW, _DESCEND, _FIRST_REVERSE, _MOVES = 0, 1, 7, 10
_STEERS = (0.0, 0.0, 0.0, -1.0, 1.0, -0.4, 0.4, 0.0, -1.0, 1.0)
_FIXED_MOVE_M = 0.3  # Favours the feedback moves, which are smooth.
_LOOKOUT_M, _PURSUIT_M, _DESCENT_M = 2.0, 3.0, 7.0
_GREED = 1.2  # Weighs the work gained and the cost to go against the cost so far.
_BRAKING_M = 10.0  # The cost of arriving so that the vehicle must stop.
_CELLS_PER_MOVE, _HEADING_CELLS = 1.6, 3.4
_LEG_M = 30.0  # A search toward a distant goal ends after this much of the way.
_LONGEST_RUN_M = 60.0
_TRIAL_EVERY, _TRIAL_WEIGHT, _MIN_TRIAL_M = 8, 0.4, 6.0  # Of long trials of following the edge.
_MIN_APPROACH_M = 4.0


@inline
def lookahead_point(context: PlannerContext, node: Node) -> tuple[float, float]:
    """The place whose value on the cost map stands for a node's."""
    if context.state.goal == WORK:
        return place(pose_of(node), _LOOKOUT_M, context.machine.tool_y_m)
    return place(pose_of(node), node.gear * _LOOKOUT_M - context.machine.pivot_x_m, 0.0)


@inline
def _value(context: PlannerContext, node: Node) -> None:
    x_m, y_m = lookahead_point(context, node)
    node.to_go_m = to_go_m(context, x_m, y_m)


@inline
def _at_goal(context: PlannerContext, node: Node) -> bool:
    """Whether the middle of the wheelbase came within reach of a point or the gate, in the move to a node."""
    state = context.state
    ahead_m, left_m = offset_to(pose_of(node), state.goal_x_m, state.goal_y_m)
    ahead_m = node.gear * (ahead_m + context.machine.pivot_x_m)
    away_m2 = max(ahead_m, -ahead_m - state.step_m / 2, 0.0) ** 2 + left_m**2
    return state.goal != WORK and node.depth > 0 and away_m2 <= state.goal_m**2


@inline
def _allowed(context: PlannerContext, parent: Node, choice: int, gear: int) -> bool:
    if parent.depth == 0 and (gear * parent.gear < 0 or context.state.blocked_moves >> choice & 1):
        return False
    if gear < 0:  # After reversing, work could be counted twice.
        return not parent.working and context.machine.reverse_speed_mps > 0
    return context.state.goal == WORK if choice == _FOLLOW else not (choice == _DESCEND and parent.working)


@inline
def _steering_rad(context: PlannerContext, node: Node, choice: int) -> float:
    pose, params = pose_of(node), context.params
    if choice == _FOLLOW:
        return follow_rad(context, pose)
    if choice != _DESCEND:
        return params.lock_rad * _STEERS[choice]
    x_m, y_m = place(pose, _PURSUIT_M, 0.0)
    x_m, y_m = descend(context, x_m, y_m, _DESCENT_M)
    ahead_m, left_m = offset_to(pose, x_m, y_m)
    pursuit_rad = 2 * context.machine.wheelbase_m * left_m / (ahead_m**2 + left_m**2 + 1e-9)
    return toward(0.0, pursuit_rad if ahead_m > 0 else math.copysign(1.0, left_m), params.lock_rad)


@inline
def _first_visit(context: PlannerContext, node: Node) -> bool:
    """Whether this search has not yet gone on from a pose like the node's; it now has."""
    visits, scale = context.workspace.visits, _CELLS_PER_MOVE / context.state.step_m
    key = math.floor(node.x_m * scale) * 73856093 + math.floor(node.y_m * scale) * 19349663
    key += round(node.along_x * _HEADING_CELLS) * 83492791 + round(node.along_y * _HEADING_CELLS) * 2654435761
    key += node.gear * 40503 + (node.working > 0) * 7919
    slot = (key ^ key >> 15) % (len(visits) - 1) + 1
    first = visits[slot] != visits[0]
    visits[slot] = visits[0]
    return bool(first)


@inline
def _waste_m(context: PlannerContext, cost_m: float, gain_m2: float) -> float:
    return cost_m - _GREED * gain_m2 / context.params.swath_m


@inline
def _rest_m(context: PlannerContext, node: Node) -> float:
    """An estimate of what is still to pay after a node."""
    if node.working:
        return min(node.to_go_m, scarcity_m(context, node.gain_m2))
    if _at_goal(context, node):
        return 0.0 if may_roll_on(context, node) else _BRAKING_M
    return node.to_go_m


@inline
def _handover_m(context: PlannerContext, node: Node) -> float:
    """The cost of a plan that ends at a node and leaves the rest to the follower."""
    gain_m2, cost_m = try_following(context, node, FULL_RUN_M * context.params.swath_m)
    if gain_m2 < _MIN_TRIAL_M * context.params.swath_m:
        return math.inf
    return node.cost_m + _TRIAL_WEIGHT * _waste_m(context, cost_m, gain_m2) + scarcity_m(context, gain_m2)


@inline
def _expand(context: PlannerContext, index: int, count: int) -> int:
    """Add a node's children after the `count` nodes so far; return the new count."""
    parent: Node = context.workspace.nodes[index]
    for choice in range(_MOVES):
        gear = 1 if choice < _FIRST_REVERSE else -1
        child: Node = context.workspace.nodes[count]
        if _allowed(context, parent, choice, gear) and move(
            context, parent, child, _steering_rad(context, parent, choice), gear, choice == _FOLLOW
        ):
            child.parent, child.choice = index, choice
            child.cost_m += _FIXED_MOVE_M if choice > _DESCEND else 0.0
            _value(context, child)
            count += 1
    return count


@inline
def _cheaper(one: int, one_m: float, other: int, other_m: float) -> tuple[int, float]:
    return (other, other_m) if other_m < one_m else (one, one_m)


@device_function
def search(context: PlannerContext, budget: int) -> tuple[int, int]:
    """The last node of the best path found within `budget` expansions, and what that path does."""
    nodes, heap, state = context.workspace.nodes, context.workspace.heap, context.state
    root: Node = nodes[0]
    set_root(context, root)
    _value(context, root)
    context.workspace.visits[0] += 1
    heap[0], count = 0, 1
    push(heap, 0.0, 0)
    best, best_m = 0, math.inf  # Of the paths that lead to work.
    nearest, nearest_m = 0, math.inf  # Of all, in case none does.
    while heap[0] and budget and count < SEARCH_NODES - _MOVES - 2:  # The last two nodes are for trials.
        index = pop(heap)
        node: Node = nodes[index]
        if _at_goal(context, node):
            return index, ARRIVES
        if (
            node.gain_m2 >= FULL_RUN_M * context.params.swath_m
            or node.working * state.step_m >= _LONGEST_RUN_M
        ):
            break
        if not _first_visit(context, node) or node.depth == PLAN_NODES - 1:
            continue
        if (
            not node.working
            and node.depth * state.step_m >= _LEG_M
            and node.to_go_m < root.to_go_m - _LEG_M / 2
        ):
            if node.cost_m + node.to_go_m < best_m:
                return index, APPROACHES
            break
        budget, state.search_budget = budget - 1, state.search_budget - 1
        if (
            state.goal == WORK
            and node.depth > 1
            and not (node.working or state.failures or budget % _TRIAL_EVERY)
        ):
            best, best_m = _cheaper(best, best_m, index, _handover_m(context, node))
        first, count = count, _expand(context, index, count)
        for born in range(first, count):
            child: Node = nodes[born]
            waste_m, rest_m = _waste_m(context, child.cost_m, child.gain_m2), _rest_m(context, child)
            push(heap, waste_m + _GREED * rest_m, born)
            if child.working:
                best, best_m = _cheaper(best, best_m, born, waste_m + scarcity_m(context, child.gain_m2))
            if child.depth > 1:
                nearest, nearest_m = _cheaper(nearest, nearest_m, born, rest_m + child.cost_m / 4)
    if best:
        return best, ARRIVES
    return nearest, APPROACHES if nearest and nodes[
        nearest
    ].to_go_m < root.to_go_m - _MIN_APPROACH_M else FAILS
