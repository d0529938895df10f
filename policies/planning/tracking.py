"""Keeping a plan, and driving along it."""

import math

from acres_env.compiled.jit import device_function, inline
from acres_env.policies.planning.moves import (
    body_at,
    glide,
    may_roll_on,
    meets_mate,
    pose_of,
    present_pose,
    setting_off,
)
from acres_env.policies.planning.records import Node, Scene
from acres_env.vehicle.records import ACTION_S

_OFF_PLAN_M, _OFF_PLAN_RAD = 0.6, 0.3
_SETTLING_M = 4.0  # The distance over which an error is steered away.
_STOPPED_WITHIN_M = 0.3
_STEERED_WITHIN_RAD = 0.25
_HANDOVER_MOVES = 3


@device_function
def keep_plan(scene: Scene, last: int, whole: bool) -> None:
    """Copy the search's path to node `last`. Unless it is to be driven `whole`, its end is only a sketch."""
    mind, nodes, plan = scene.mind, scene.desk.nodes, scene.plan
    mind.at, mind.last = 0, nodes[last].depth
    for depth in range(mind.last, -1, -1):
        plan[depth] = nodes[last]
        last = nodes[last].parent
    mind.until = mind.last if whole else (3 * mind.last + 4) // 5
    # The follower does better with fresh eyes than a copy of its moves would.
    while mind.until > _HANDOVER_MOVES and plan[mind.until].follows:
        earlier: Node = plan[mind.until - _HANDOVER_MOVES]
        if not (earlier.follows and earlier.working):
            break
        mind.until -= 1
    mind.halts = not may_roll_on(scene, plan[mind.last])


@inline
def _stops_at(scene: Scene, node: int) -> bool:
    mind = scene.mind
    return mind.halts if node == mind.last else bool(scene.plan[node + 1].gear != scene.plan[node].gear)


@inline
def _short_of_m(scene: Scene, node: Node) -> float:
    pose = present_pose(scene)
    return node.gear * ((node.x_m - pose.x_m) * node.along_x + (node.y_m - pose.y_m) * node.along_y)


@device_function
def track(scene: Scene) -> tuple[bool, float, float]:
    """Whether the plan still holds and, if so, the steering and the speed that keep to it."""
    mind, plan, machine, pose = scene.mind, scene.plan, scene.machine, present_pose(scene)
    while mind.at < mind.until and _short_of_m(scene, plan[mind.at + 1]) <= _STOPPED_WITHIN_M:
        mind.at += 1
    if mind.at >= mind.until:
        return False, 0.0, 0.0
    node: Node = plan[mind.at + 1]
    short_m, start = _short_of_m(scene, node), setting_off(plan[mind.at], node.aim_rad, node.gear)
    done_m, speed_mps = mind.step_m - short_m, scene.vehicle.speed_mps * node.gear
    wanted = glide(scene, start, node.aim_rad, node.gear * done_m)
    left_m = (pose.y_m - wanted.y_m) * wanted.along_x - (pose.x_m - wanted.x_m) * wanted.along_y
    turned = pose.along_y * wanted.along_x - pose.along_x * wanted.along_y
    if abs(left_m) > _OFF_PLAN_M or abs(turned) > _OFF_PLAN_RAD or done_m < -mind.step_m:
        return False, 0.0, 0.0

    stop, room_m = mind.at + 1, short_m
    while stop < mind.last and not _stops_at(scene, stop):
        stop, room_m = stop + 1, room_m + mind.step_m
    for ahead in range(mind.at + 1, min(mind.at + 4, stop + 1)):
        if meets_mate(scene, body_at(scene, pose_of(plan[ahead]))):
            return False, 0.0, 0.0
    lead_m = done_m + 0.75 * ACTION_S * max(speed_mps, 1.0)
    if lead_m > mind.step_m and stop > mind.at + 1:
        steer_rad = glide(scene, pose_of(node), plan[mind.at + 2].aim_rad, lead_m - mind.step_m).steer_rad
    else:
        steer_rad = glide(scene, start, node.aim_rad, lead_m).steer_rad
    steer_rad -= machine.wheelbase_m * (left_m / _SETTLING_M + 1.8 * node.gear * turned) / _SETTLING_M
    steer_rad = min(max(steer_rad, -machine.steer_rad), machine.steer_rad)

    within_rad = _STEERED_WITHIN_RAD / 8 if plan[mind.at].tight else _STEERED_WITHIN_RAD
    sets_off = node.gear != plan[mind.at].gear and speed_mps < 0.5
    if sets_off and abs(steer_rad - pose.steer_rad) > within_rad:
        return True, steer_rad, 0.0
    top_mps = scene.style.speed_mps if node.gear > 0 else machine.reverse_speed_mps
    if _stops_at(scene, stop):
        top_mps = min(top_mps, _approach_mps(scene, max(room_m - 0.1 * speed_mps, 0.2)))
    return True, steer_rad, node.gear * top_mps


@inline
def _approach_mps(scene: Scene, room_m: float) -> float:
    """The speed that can be held for one action, and then braked away, within a distance."""
    braking_mps2 = scene.machine.braking_mps2
    return math.sqrt((braking_mps2 * ACTION_S) ** 2 + 2 * braking_mps2 * room_m) - braking_mps2 * ACTION_S
