"""A best-first search over short moves, guided by the chart, for a manoeuvre toward the aim."""

import math

from acres_env.compiled.jit import inline, kernel
from acres_env.policies.planning.chart import scarcity_m, to_go_m
from acres_env.policies.planning.heap import pop, push
from acres_env.policies.planning.moves import follow_rad, move, place, pose_of, set_root
from acres_env.policies.planning.records import PLAN_NODES, SEARCH_NODES, WORK, Node, Scene

ARRIVES, APPROACHES, FAILS = range(3)

_STEERS = (0.0, -1.0, 1.0, -0.4, 0.4)  # Shares of the lock; reversing uses the first three.
_MOVES = len(_STEERS) + 4
_LEG_M = 30.0  # A search toward a distant aim ends after this much of the way.
_LONGEST_RUN_M = 28.0  # Of work, since a longer one could come round and count the same ground twice.


@inline
def lookout(scene: Scene, node: Node) -> tuple[float, float]:
    """The place whose value on the chart stands for a node's."""
    if scene.mind.aim == WORK:
        return place(pose_of(node), scene.style.k[4], scene.machine.tool_y_m)
    return place(pose_of(node), scene.machine.wheelbase_m / 2 + node.gear * scene.style.k[5], 0.0)


@inline
def _at_goal(scene: Scene, node: Node) -> bool:
    x_m, y_m = place(pose_of(node), scene.machine.wheelbase_m / 2, 0.0)
    return (x_m - scene.mind.goal_x_m) ** 2 + (y_m - scene.mind.goal_y_m) ** 2 <= scene.mind.goal_m**2


@inline
def _first_visit(scene: Scene, node: Node) -> bool:
    """Whether this search has not yet gone on from a pose like the node's; it now has."""
    visits, scale = scene.desk.visits, scene.style.k[6] / scene.mind.step_m
    key = math.floor(node.x_m * scale) * 73856093 + math.floor(node.y_m * scale) * 19349663
    key += round(node.along_x * 3.4) * 83492791 + round(node.along_y * 3.4) * 2654435761
    key += node.gear * 40503 + (node.working > 0) * 7919
    slot = (key ^ key >> 15) % (len(visits) - 1) + 1
    first = visits[slot] != visits[0]
    visits[slot] = visits[0]
    return bool(first)


@kernel
def search(scene: Scene, budget: int) -> tuple[int, int]:
    """The last node of the best path found within `budget` expansions, and what that path does."""
    nodes, heap, style, mind = scene.desk.nodes, scene.desk.heap, scene.style, scene.mind
    root: Node = nodes[0]
    set_root(scene, root)
    x_m, y_m = lookout(scene, root)
    root.to_go_m = to_go_m(scene, x_m, y_m)
    scene.desk.visits[0] += 1
    heap[0], count, seeks_work = 0, 1, mind.aim == WORK
    push(heap, 0.0, 0)
    best, best_m, nearest, nearest_m = 0, math.inf, 0, math.inf
    while heap[0] and budget and count < SEARCH_NODES - _MOVES:
        index = pop(heap)
        parent: Node = nodes[index]
        if not seeks_work and index and _at_goal(scene, parent):
            return index, ARRIVES
        if parent.gain_m2 >= style.k[20] * style.swath_m or parent.working * mind.step_m >= style.k[21]:
            break
        if not _first_visit(scene, parent) or parent.depth == PLAN_NODES - 1:
            continue
        if (
            not parent.working
            and parent.depth * mind.step_m >= _LEG_M
            and parent.to_go_m < root.to_go_m - _LEG_M / 2
        ):
            if parent.cost_m + parent.to_go_m < best_m:
                return index, APPROACHES
            break
        budget, mind.credit = budget - 1, mind.credit - 1
        mind.stat[1] += 1
        for choice in range(_MOVES):
            gear, follows = 1 if choice <= len(_STEERS) else -1, choice == len(_STEERS)
            if (
                (follows and not seeks_work)
                or (gear < 0 and (parent.working or scene.machine.reverse_speed_mps == 0))
                or (index == 0 and (gear * parent.gear < 0 or mind.barred >> choice & 1))
            ):
                continue
            aim_rad = (
                follow_rad(scene, pose_of(parent))
                if follows
                else style.lock_rad * _STEERS[choice % (len(_STEERS) + 1)]
            )
            child: Node = nodes[count]
            if not move(scene, parent, child, aim_rad, gear, follows):
                continue
            x_m, y_m = lookout(scene, child)
            child.parent, child.choice, child.to_go_m = index, choice, to_go_m(scene, x_m, y_m)
            spent_m, rest_m = child.cost_m - style.k[7] * child.gain_m2 / style.swath_m, child.to_go_m
            if child.working:
                short_m = scarcity_m(scene, child.gain_m2)
                rest_m = min(rest_m, short_m)
                if spent_m + short_m < best_m:
                    best, best_m = count, spent_m + short_m
            elif not seeks_work and _at_goal(scene, child):
                rest_m = 0.0
            if child.depth > 1 and rest_m + child.cost_m / 4 < nearest_m:
                nearest, nearest_m = count, rest_m + child.cost_m / 4
            push(heap, spent_m + style.k[8] * rest_m, count)
            count += 1
    if best:
        return best, ARRIVES
    return nearest, APPROACHES if nearest and nodes[nearest].to_go_m < root.to_go_m - 4 else FAILS
