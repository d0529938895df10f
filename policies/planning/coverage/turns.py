"""Turns in closed form: an arc, a straight or an arc, and an arc, each driven ahead or in reverse.

These are Dubins' words with any gears, which include the three-part paths of Reeds and Shepp.
A segment is a curvature and a length, which is negative in reverse.
"""

import math

from acres_env.compiled.jit import device_function, inline
from acres_env.policies.planning.coverage.geometry import STEP_M, Geometry
from acres_env.policies.planning.coverage.maps import Maps, Pose, damage_s_per_m, is_free
from acres_env.typing import Array

MAX_TURNS = 64
TURN_VALUES = 7  # Three segments, and the time.
_SHORTEST_M = 0.05  # A shorter segment needs no change of gear.
_REVERSE_PRICE = 1.6  # Over its time: drivers reverse only in turning.
_STEERING_S = 0.25  # The price of an arc, beyond its time.


@inline
def advance(pose: Pose, curvature: float, length_m: float) -> Pose:
    half_rad = curvature * length_m / 2
    cosine, sine = math.cos(half_rad), math.sin(half_rad)
    chord_m = 2 * sine / curvature if curvature else length_m
    mid_x, mid_y = pose[2] * cosine - pose[3] * sine, pose[3] * cosine + pose[2] * sine
    along = mid_x * cosine - mid_y * sine, mid_y * cosine + mid_x * sine
    return pose[0] + chord_m * mid_x, pose[1] + chord_m * mid_y, along[0], along[1]


@inline
def segment_s(own: Geometry, length_m: float, gear: int) -> float:
    """The time for a segment that follows one in `gear`, which is 0 for a vehicle that stands."""
    if length_m < -_SHORTEST_M:
        return float(-length_m * _REVERSE_PRICE / max(own.reverse_mps, 1e-9) + own.cusp_s * (gear > 0))
    return float(abs(length_m) / own.speed_mps + own.cusp_s * (gear < 0 and length_m > _SHORTEST_M))


@inline
def gear_after(length_m: float, gear: int) -> int:
    return gear if abs(length_m) <= _SHORTEST_M else 1 if length_m > 0 else -1


@inline
def _arc_m(radius_m: float, side: int, from_rad: float, to_rad: float, reverse: int) -> float:
    """The length of the arc between two headings, on the circle to the left (1) or the right (-1)."""
    turn_rad = (side * (to_rad - from_rad) + 1e-6) % math.tau - 1e-6
    return radius_m * (turn_rad - math.tau * reverse)


@device_function
def list_turns(own: Geometry, start: Pose, gear: int, goal: Pose, goal_gear: int, turns: Array) -> int:
    """Fill rows of `turns` with each way from `start` to `goal`, obstacles aside; count them."""
    radius_m, count = own.radius_m, 0
    from_rad, to_rad = math.atan2(start[3], start[2]), math.atan2(goal[3], goal[2])
    for word in range(12):
        first, branch, three_arcs = 1 - 2 * (word & 1), 1 - (word & 2), word >= 8
        last = -first if 4 <= word < 8 else first
        east_m = goal[0] - start[0] - radius_m * (last * goal[3] - first * start[3])
        north_m = goal[1] - start[1] + radius_m * (last * goal[2] - first * start[2])
        apart_m, line_rad = math.sqrt(east_m**2 + north_m**2), math.atan2(north_m, east_m)  # Of the centres.
        if three_arcs:
            if apart_m > 4 * radius_m:
                continue
            spread_rad, straight_m = branch * math.acos(apart_m / (4 * radius_m)), 0.0
            leave_rad = line_rad + spread_rad + first * math.pi / 2
            join_rad = line_rad - spread_rad - first * math.pi / 2
        else:
            aside_m = (last - first) * radius_m
            if apart_m < abs(aside_m):
                continue
            straight_m = branch * math.sqrt(apart_m**2 - aside_m**2)
            leave_rad = join_rad = line_rad - math.atan2(aside_m, straight_m)
        for gears in range(8 if three_arcs else 4):
            turn = turns[count]
            turn[0], turn[1] = first / radius_m, _arc_m(radius_m, first, from_rad, leave_rad, gears & 1)
            turn[2] = -first / radius_m if three_arcs else 0.0
            turn[3] = _arc_m(radius_m, -first, leave_rad, join_rad, gears >> 2) if three_arcs else straight_m
            turn[4], turn[5] = last / radius_m, _arc_m(radius_m, last, join_rad, to_rad, gears >> 1 & 1)
            turn[6], now = _STEERING_S * three_arcs, gear
            for part in (1, 3, 5):
                turn[6] += segment_s(own, turn[part], now)
                now = gear_after(turn[part], now)
            turn[6] += own.cusp_s * (now * goal_gear < 0)
            count += 1
    return count


@device_function
def damage_s(
    maps: Maps, pose: Pose, curvature: float, length_m: float, margin_m: float, most_s: float
) -> float:
    """The price of the crop that a segment crushes; infinite if it is blocked, or over `most_s`."""
    steps, total_s = max(math.ceil(abs(length_m) / STEP_M), 1), 0.0
    step = advance((0.0, 0.0, 1.0, 0.0), curvature, length_m / steps)
    for _ in range(steps):
        x_m, y_m, cosine, sine = pose
        x_m, y_m = x_m + step[0] * cosine - step[1] * sine, y_m + step[0] * sine + step[1] * cosine
        pose = x_m, y_m, cosine * step[2] - sine * step[3], sine * step[2] + cosine * step[3]
        total_s += damage_s_per_m(maps, pose, length_m > 0) * abs(length_m) / steps
        if total_s > most_s or not is_free(maps, pose, margin_m):
            return math.inf
    return total_s


@device_function
def best_turn(
    maps: Maps,
    start: Pose,
    gear: int,
    goal: Pose,
    goal_gear: int,
    margin_m: float,
    most_s: float,
    turns: Array,
) -> tuple[int, float]:
    """The row of `turns` that is free and cheapest, and its cost; -1 if none is below `most_s`."""
    count, best = list_turns(maps.geometry[0], start, gear, goal, goal_gear, turns), -1
    for _ in range(16):
        quickest, time_s = -1, most_s
        for index in range(count):
            if 0 <= turns[index, 6] < time_s:
                quickest, time_s = index, turns[index, 6]
        if quickest < 0:
            break
        turn, pose, cost_s = turns[quickest], start, time_s
        turn[6] = -time_s - 1e-9  # Tried.
        for part in (0, 2, 4):
            cost_s += damage_s(maps, pose, turn[part], turn[part + 1], margin_m, most_s - cost_s)
            pose = advance(pose, turn[part], turn[part + 1])
            if cost_s >= most_s:
                break
        if cost_s < most_s:
            best, most_s = quickest, cost_s
    return best, most_s
