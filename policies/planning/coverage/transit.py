"""Getting from one pose to another: a turn in closed form where that is clean, and else hybrid A*."""

import functools
import math
import threading
from typing import NamedTuple

import numpy as np

from acres_env.compiled.jit import device_function, inline, kernel
from acres_env.compiled.numba_internals.by_reference import by_reference
from acres_env.compiled.records import F64, I64, Record
from acres_env.policies.planning.coverage.geometry import STEP_M
from acres_env.policies.planning.coverage.maps import (
    MARGIN_M,
    TIGHT_MARGIN_M,
    Maps,
    Pose,
    clearance_at,
    is_free,
    place_of,
    pose_at,
    price_at,
)
from acres_env.policies.planning.coverage.turns import (
    MAX_TURNS,
    TURN_VALUES,
    advance,
    best_turn,
    damage_s,
    gear_after,
    segment_s,
)
from acres_env.policies.planning.heap import pop, push
from acres_env.typing import Array, Table
from acres_env.world.lattice import GROUND_M

_CELL_M, _FAR_M = 1.5, 300.0  # Of the cost-to-go map. For a goal that far, it is first tried twice as coarse.
_MOVE_M = 2.0
_STEERS = (0.0, 1.0, -1.0, 0.35, -0.35, 0.0, 1.0, -1.0)  # Shares of the tightest curvature; three reverse.
_FORWARD_MOVES = 5
_STEERING_S = 0.3  # The price of going from straight to full lock.
_GREEDS = (1.3, 2.5)  # Weights of the heuristic, of which the second is tried if the first finds nothing.
_DEAR_S = 150.0  # A dearer one is worth a full search.
_CLEAN_S = 1.0  # A turn with less damage needs no search.
_ESCAPE_MOVES = 4  # From a tight spot, this many may keep less room.
_PATIENCE = 500  # Expansions after the first way is found.
_MAX_NODES, _MAX_SEGMENTS = 1 << 18, 1 << 13


class _Node(Record):
    x_m: F64
    y_m: F64
    cosine: F64
    sine: F64
    curvature: F64  # Of the move that led here.
    length_m: F64
    cost_s: F64
    parent: I64
    depth: I64


class _Scratch(NamedTuple):
    nodes: Table
    heap: Array
    visits: Array  # A hash set of poses. Item 0 numbers the search.
    turns: Array
    chain: Array  # The nodes of the way found.
    segments: Array  # (n, 2): the result.


class Goal(NamedTuple):
    x_m: float
    y_m: float
    heading_rad: float
    radius_m: float = 0.0  # Above 0: any heading will do, with the middle of the wheelbase this near.


class Transit(NamedTuple):
    poses: Array  # (n, 4): x, y, heading and gear, without the start.
    cost_s: float


@functools.lru_cache(maxsize=8)
def _scratch(thread: int) -> _Scratch:
    heap, visits = np.zeros(1 << 20, np.int64), np.zeros(1 + (1 << 19), np.int64)
    turns, segments = np.zeros((MAX_TURNS, TURN_VALUES)), np.zeros((_MAX_SEGMENTS, 2))
    return _Scratch(_Node.table(_MAX_NODES), heap, visits, turns, np.zeros(_MAX_SEGMENTS, np.int64), segments)


def turn_costs_s(maps: Maps, start: Array, gear: int, goals: Array) -> Array:
    """The cost of the best turn in closed form to each row of `goals`; infinite where none is free."""
    costs_s = np.empty(len(goals))
    _turn_costs(maps, start[np.newaxis, :3].copy(), gear, goals, np.zeros((MAX_TURNS, TURN_VALUES)), costs_s)
    return costs_s


@kernel
def _turn_costs(maps: Maps, start: Array, gear: int, goals: Array, turns: Array, costs_s: Array) -> None:
    maps = by_reference(maps)
    for index in range(len(goals)):
        found, cost_s = best_turn(
            maps, pose_at(start, 0), gear, pose_at(goals, index), 1, MARGIN_M, 1e6, turns
        )
        costs_s[index] = cost_s if found >= 0 else math.inf


def plan_transit(maps: Maps, start: Array, gear: int, goal: Goal) -> Transit | None:
    """The cheapest way that was found from x, y and heading."""
    scratch, ends = _scratch(threading.get_ident()), np.array([start[:3], goal[:3]], np.float64)
    far = math.dist(start[:2], goal[:2]) > _FAR_M
    for cell_m in (2 * _CELL_M, _CELL_M) if far else (_CELL_M,):
        maps.prices[0].cell_m, shape = cell_m, np.array(maps.clearance_m.shape) * GROUND_M // cell_m
        count, cost_s = _plan(
            maps, scratch, np.empty(shape.astype(int), np.float32), ends, gear, goal.radius_m
        )
        if cost_s < math.inf:
            return Transit(_poses_along(ends[0], scratch.segments[:count]), cost_s)
    return None


def _poses_along(start: Array, segments: Array) -> Array:
    segments = segments[np.abs(segments[:, 1]) > 1e-3]
    counts = np.ceil(np.abs(segments[:, 1]) / STEP_M).astype(int)
    curvatures, lengths_m = segments[:, 0].repeat(counts), (segments[:, 1] / counts).repeat(counts)
    headings = start[2] + np.cumsum(curvatures * lengths_m)
    chords = (
        lengths_m
        * np.sinc(curvatures * lengths_m / math.tau)
        * np.exp(1j * (headings - curvatures * lengths_m / 2))
    )
    places = complex(*start[:2]) + np.cumsum(chords)
    poses = np.column_stack([places.real, places.imag, headings, np.sign(lengths_m)])
    return np.asarray(poses[np.abs(segments[:, 1]).repeat(counts) > 0.05])  # Too short to change gear for.


@kernel
def _plan(
    maps: Maps, scratch: _Scratch, to_go_s: Array, ends: Array, gear: int, radius_m: float
) -> tuple[int, float]:
    """The number of `scratch.segments`, and their cost."""
    maps, scratch = by_reference(maps), by_reference(scratch)
    start, goal, direct, best_s = pose_at(ends, 0), pose_at(ends, 1), -1, math.inf
    if not radius_m:
        direct, cost_s = best_turn(maps, start, gear, goal, 1, MARGIN_M, 1e6, scratch.turns)
        if direct >= 0:
            best_s = cost_s
            _add_turn(scratch, direct, 0)
            if cost_s + scratch.turns[direct, 6] < _CLEAN_S:
                return 3, cost_s
    if _map_costs(maps, scratch.heap, to_go_s, start, goal, radius_m):
        for greed in _GREEDS:
            last, cost_s = _search(maps, scratch, to_go_s, start, gear, goal, radius_m, best_s, greed)
            if last >= 0:
                return _smooth(maps, scratch, last, gear, goal, radius_m), cost_s
            if best_s < _DEAR_S:
                break
    return 3, best_s


@inline
def _add_turn(scratch: _Scratch, turn: int, count: int) -> int:
    for value in range(6):
        scratch.segments[count + value // 2, value % 2] = scratch.turns[turn, value]
    return count + 3


@inline
def _cell_of(maps: Maps, to_go_s: Array, x_m: float, y_m: float) -> tuple[int, int]:
    prices, (rows, columns) = maps.prices[0], to_go_s.shape
    row, column = (
        int((y_m - prices.south_m) * (1 / prices.cell_m)),
        int((x_m - prices.west_m) * (1 / prices.cell_m)),
    )
    return min(max(row, 1), rows - 2), min(max(column, 1), columns - 2)


@inline
def _least_s(maps: Maps, start: tuple[int, int], row: int, column: int) -> float:
    cells = math.sqrt((row - start[0]) ** 2 + (column - start[1]) ** 2)
    return float(cells * maps.prices[0].cell_m / maps.geometry[0].speed_mps)


@device_function
def _map_costs(maps: Maps, heap: Array, to_go_s: Array, start: Pose, goal: Pose, radius_m: float) -> bool:
    """A* over cells, outward from the goal until well past the start; whether it got there."""
    own, prices, (rows, columns) = maps.geometry[0], maps.prices[0], to_go_s.shape
    width_m, aside_m = 2 * own.body_half_m if prices.body_crushes else own.tyres_m, 0.7 * own.body_half_m
    least_m = max(own.body_half_m, 0.8 * own.tool_half_m * own.solid, 1.2)
    first = _cell_of(maps, to_go_s, start[0], start[1])
    to_go_s[:], heap[0], limit_s = math.inf, 0, math.inf
    (row, column), reach = _cell_of(maps, to_go_s, goal[0], goal[1]), int(radius_m / prices.cell_m)
    for up in range(max(row - reach, 1), min(row + reach, rows - 2) + 1):
        for on in range(max(column - reach, 1), min(column + reach, columns - 2) + 1):
            x_m, y_m = prices.west_m + (on + 0.5) * prices.cell_m, prices.south_m + (up + 0.5) * prices.cell_m
            inside = (up - row) ** 2 + (on - column) ** 2 <= reach**2
            if inside and (not reach or clearance_at(maps, x_m, y_m) > least_m):
                to_go_s[up, on] = 0.0
                push(heap, _least_s(maps, first, up, on), up * columns + on)
    while heap[0] and heap[0] < len(heap) - 9:
        row, column = divmod(pop(heap), columns)
        cost_s = to_go_s[row, column]
        if cost_s + _least_s(maps, first, row, column) > limit_s:
            break
        if abs(row - first[0]) + abs(column - first[1]) <= 1:
            limit_s = min(limit_s, 1.03 * cost_s + 50)
        x_m, y_m = (
            prices.west_m + (column + 0.5) * prices.cell_m,
            prices.south_m + (row + 0.5) * prices.cell_m,
        )
        if cost_s and (
            clearance_at(maps, x_m, y_m) < least_m or not (0 < row < rows - 1 and 0 < column < columns - 1)
        ):
            continue
        price_s = 0.0
        for east_m, north_m in ((aside_m, 0.0), (-aside_m, 0.0), (0.0, aside_m), (0.0, -aside_m)):
            price_s += price_at(maps, x_m + east_m, y_m + north_m, True) * width_m / 4
        for side in range(9):
            up, on = row + side // 3 - 1, column + side % 3 - 1
            next_s = cost_s + (1 / own.speed_mps + price_s) * prices.cell_m * (1.0 if side & 1 else 1.4142)
            if next_s < to_go_s[up, on] - 1e-3:
                to_go_s[up, on] = next_s
                push(heap, next_s + _least_s(maps, first, up, on), up * columns + on)
    return limit_s < math.inf


@inline
def _to_go_s(maps: Maps, to_go_s: Array, pose: Pose) -> float:
    """The map's value at the axle, and the price of turning round if the vehicle faces away."""
    own, here_s = maps.geometry[0], to_go_s[_cell_of(maps, to_go_s, pose[0], pose[1])]
    (nose_x, nose_y), (tail_x, tail_y) = place_of(pose, 3.0, 0.0), place_of(pose, -3.0, 0.0)
    nose_s = min(to_go_s[_cell_of(maps, to_go_s, nose_x, nose_y)], here_s + 3 / own.speed_mps)
    tail_s = min(to_go_s[_cell_of(maps, to_go_s, tail_x, tail_y)], here_s + 3 / own.speed_mps)
    if here_s == math.inf:
        return math.inf
    facing = min(max((tail_s - nose_s) * own.speed_mps / 6, -1.0), 1.0)
    turn_s = min(1.5 * math.pi * own.radius_m / own.speed_mps + own.cusp_s, here_s)
    return float(here_s + turn_s * (1 - facing) ** 2 / 4)


@inline
def _first_visit(visits: Array, node: _Node) -> bool:
    heading = int((math.atan2(node.sine, node.cosine) + math.pi) * (36 / math.tau))
    # A spatial hash: each part of the pose is multiplied by a large odd number.
    key = int(node.x_m * 1.1) * 73856093 + int(node.y_m * 1.1) * 19349663 + heading * 83492791
    key += (node.length_m > 0) * 2654435761
    place = (key ^ key >> 15) % (len(visits) - 1) + 1
    first, visits[place] = visits[place] != visits[0], visits[0]
    return bool(first)


@inline
def _pose_of(node: _Node) -> Pose:
    return node.x_m, node.y_m, node.cosine, node.sine


@device_function
def _search(
    maps: Maps,
    scratch: _Scratch,
    to_go_s: Array,
    start: Pose,
    gear: int,
    goal: Pose,
    radius_m: float,
    best_s: float,
    greed: float,
) -> tuple[int, float]:
    """The last node of a way that is cheaper than `best_s`, or -1, and the cost with its final turn."""
    own, nodes, heap, best, count = maps.geometry[0], scratch.nodes, scratch.heap, -1, 1
    root = nodes[0]
    root.x_m, root.y_m, root.cosine, root.sine = start
    root.curvature, root.length_m, root.cost_s, root.depth = 0.0, gear, 0.0, 0
    escape_m, heap[0] = MARGIN_M, 0  # The room that there is at the start.
    while escape_m > 0 and not is_free(maps, start, escape_m + 0.02 * (escape_m < MARGIN_M)):
        escape_m = min(escape_m - 0.1, TIGHT_MARGIN_M)
    scratch.visits[0] += 1
    push(heap, 0.0, 0)
    budget = int(4000 + 60 * min(_to_go_s(maps, to_go_s, start), 400.0))
    budget = min(budget, 4 * _PATIENCE) if best_s < _DEAR_S else budget
    while heap[0] and budget > 0 and count < len(nodes) - len(_STEERS):
        index = pop(heap)
        node = nodes[index]
        if not _first_visit(scratch.visits, node):
            continue
        pose, now, budget = _pose_of(node), gear_after(node.length_m, 0), budget - 1
        x_m, y_m = place_of(pose, own.middle_m if radius_m else 0.0, 0.0)
        away_m = math.sqrt((x_m - goal[0]) ** 2 + (y_m - goal[1]) ** 2)
        if away_m < radius_m:
            return index, float(node.cost_s)
        left_s = _to_go_s(maps, to_go_s, pose)
        if node.cost_s + 0.9 * left_s > best_s:
            continue
        if not radius_m and index and budget % (2 if left_s * own.speed_mps < 30 else 24) == 0:
            most_s = min(best_s - node.cost_s, 2 * left_s + 40 + (greed > 2) * 1e6)
            turn, cost_s = best_turn(maps, pose, now, goal, 1, MARGIN_M, most_s, scratch.turns)
            if turn >= 0:
                best, best_s, budget = index, node.cost_s + cost_s, min(budget, _PATIENCE)
        margin_m = escape_m if node.depth < _ESCAPE_MOVES else MARGIN_M
        for move in range(len(_STEERS) if own.reverse_mps else _FORWARD_MOVES):
            curvature, length_m = _STEERS[move] / own.radius_m, _MOVE_M if move < _FORWARD_MOVES else -_MOVE_M
            end = advance(pose, curvature, length_m)
            left_s = _to_go_s(maps, to_go_s, end)
            if left_s < math.inf and node.depth < len(scratch.chain) - 4:
                cost_s = node.cost_s + segment_s(own, length_m, now)
                cost_s += _STEERING_S * abs(curvature - node.curvature) * own.radius_m
                cost_s += damage_s(maps, pose, curvature, length_m, margin_m, best_s - cost_s)
                if cost_s < best_s:
                    child = nodes[count]
                    child.x_m, child.y_m, child.cosine, child.sine = end
                    child.curvature, child.length_m, child.cost_s = curvature, length_m, cost_s
                    child.parent, child.depth = index, node.depth + 1
                    push(heap, cost_s + greed * left_s, count)
                    count += 1
    return best, best_s


@device_function
def _smooth(maps: Maps, scratch: _Scratch, last: int, gear: int, goal: Pose, radius_m: float) -> int:
    """Write the way to a node as segments, with turns in closed form wherever they are no dearer."""
    nodes, chain, depth, count, at = scratch.nodes, scratch.chain, scratch.nodes[last].depth, 0, 0
    for place in range(depth, -1, -1):
        chain[place], last = last, nodes[last].parent
    while at < depth:
        node, span, turn = nodes[chain[at]], depth - at, -1
        while span >= 3 and turn < 0 and count + 3 + depth - at < len(scratch.segments) - 3:
            end = nodes[chain[at + span]]
            gears, most_s = (
                (gear_after(node.length_m, 0), gear_after(end.length_m, 0)),
                end.cost_s - node.cost_s,
            )
            turn, _ = best_turn(
                maps, _pose_of(node), gears[0], _pose_of(end), gears[1], MARGIN_M, most_s, scratch.turns
            )
            span = span if turn >= 0 else min(span * 2 // 3, 100)
        if turn >= 0:
            count, at = _add_turn(scratch, turn, count), at + span
        else:
            at += 1
            scratch.segments[count, 0], scratch.segments[count, 1] = (
                nodes[chain[at]].curvature,
                nodes[chain[at]].length_m,
            )
            count += 1
    if radius_m:
        return count
    node = nodes[chain[depth]]
    turn, _ = best_turn(
        maps, _pose_of(node), gear_after(node.length_m, 0), goal, 1, MARGIN_M, 1e7, scratch.turns
    )
    return _add_turn(scratch, turn, count)
