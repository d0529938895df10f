"""Short moves in the mind: where they end, what they gain and what they harm."""

from collections.abc import Callable
from typing import cast

from acres_env.compiled.jit import device_function, inline
from acres_env.policies.planning.ground import under_body, under_tool, widened
from acres_env.policies.planning.records import WORK, Node, Pose, Scene
from acres_env.vehicle.dynamics import cosine_sine, toward
from acres_env.vehicle.geometry import Rectangle, overlaps_neighbour, to_body_frame, to_world_frame

_GENTLE_RAD = 0.12  # A move that steers less is judged in one piece, any other in two.
_MARGIN_M, _NEAR_MISS_M = 0.35, 3.0  # The room to keep round the body, and the cost of a piece without it.
_FINE_PARTS = 4  # Of a piece near an obstacle.
_HARMLESS_M = 3.0
_GEAR_CHANGE_M, _STEERING_M_PER_RAD = 8.0, 1.0
_TOOL_SLACK_M = 0.1  # Work this near the tool's end may be missed.
_MOVING_MPS = 0.7

# Greedy nibbling leaves ragged scraps that are slow to collect. So work counts for less when it cuts
# other work off, is done at full lock, or does not follow an edge.
_FLANK_WEIGHT, _MIN_WORTH = 2.0, 0.2
_LOCK_DISCOUNT, _FREEHAND_WORTH = 0.7, 0.3

# These two read only a place and a heading, which a `Pose` has as a `Vehicle` does.
place = cast(Callable[[Pose, float, float], tuple[float, float]], to_world_frame)
offset_to = cast(Callable[[Pose, float, float], tuple[float, float]], to_body_frame)


@inline
def pose_of(node: Node) -> Pose:
    return Pose(node.x_m, node.y_m, node.along_x, node.along_y, node.steer_rad)


@inline
def present_pose(scene: Scene) -> Pose:
    vehicle, back_m = scene.vehicle, scene.machine.wheelbase_m / 2
    x_m, y_m = vehicle.x_m - back_m * vehicle.along_x, vehicle.y_m - back_m * vehicle.along_y
    return Pose(x_m, y_m, vehicle.along_x, vehicle.along_y, vehicle.steer_rad)


@device_function
def set_root(scene: Scene, root: Node) -> None:
    root.x_m, root.y_m, root.along_x, root.along_y, root.steer_rad = present_pose(scene)
    speed_mps = scene.vehicle.speed_mps
    root.gear = int(speed_mps > _MOVING_MPS) - int(speed_mps < -_MOVING_MPS)
    root.depth = root.working = 0
    root.cost_m = root.harm_m = root.gain_m2 = 0.0
    body = body_at(scene, pose_of(root))
    root.follows, root.tight = False, under_body(scene, body, body, _MARGIN_M)[2] > 0


@device_function
def glide(scene: Scene, pose: Pose, aim_rad: float, length_m: float) -> Pose:
    """Drive `length_m` (negative: in reverse) while steering toward `aim_rad` as fast as at top speed."""
    machine = scene.machine
    rate_rad_m = machine.steer_rate_rad_s * scene.vehicle.steer_scale / scene.style.speed_mps
    most_rad = rate_rad_m * abs(length_m) + 1e-9
    steer_rad = toward(pose.steer_rad, aim_rad, most_rad)
    change_rad = steer_rad - pose.steer_rad
    cosine, sine = cosine_sine(steer_rad - 0.4 * change_rad * abs(change_rad) / most_rad)
    cosine, sine = cosine_sine(length_m * sine / (2 * machine.wheelbase_m * cosine))
    mid_x, mid_y = pose.along_x * cosine - pose.along_y * sine, pose.along_y * cosine + pose.along_x * sine
    return Pose(
        pose.x_m + length_m * mid_x,
        pose.y_m + length_m * mid_y,
        mid_x * cosine - mid_y * sine,
        mid_y * cosine + mid_x * sine,
        steer_rad,
    )


@inline
def setting_off(parent: Node, aim_rad: float, gear: int) -> Pose:
    """The pose in which a move begins: a vehicle that has had to stand has steered meanwhile."""
    steer_rad = parent.steer_rad if gear == parent.gear else aim_rad
    return Pose(parent.x_m, parent.y_m, parent.along_x, parent.along_y, steer_rad)


@inline
def body_at(scene: Scene, pose: Pose) -> Rectangle:
    machine = scene.machine
    length_m = machine.wheelbase_m + machine.overhang_m
    x_m, y_m = place(pose, length_m / 2, 0.0)
    return Rectangle(x_m, y_m, pose.along_x, pose.along_y, length_m, machine.body_width_m)


@inline
def strip_at(scene: Scene, pose: Pose, length_m: float, left_m: float, width_m: float) -> Rectangle:
    """The ground from the tool's front edge to `length_m` behind it, `left_m` beside the tool's middle."""
    machine = scene.machine
    ahead_m = machine.wheelbase_m / 2 + machine.tool_x_m + (machine.tool_length_m - length_m) / 2
    x_m, y_m = place(pose, ahead_m, machine.tool_y_m + left_m)
    return Rectangle(x_m, y_m, pose.along_x, pose.along_y, length_m, width_m)


@inline
def _gain_m2(scene: Scene, start: Pose, end: Pose, length_m: float) -> float:
    """The work done between two poses, less what straying and cutting work off take from its worth."""
    style, width_m = scene.style, scene.machine.tool_width_m
    before = strip_at(scene, start, 4 * length_m, 0.0, width_m)
    swept = strip_at(scene, end, 1.5 * length_m, 0.0, width_m - 2 * _TOOL_SLACK_M)
    work_m2, stray_m2 = under_tool(scene, swept, before)
    work_m2 = max(work_m2 - style.stray_weight * scene.mind.lenience * stray_m2, 0.0)
    if work_m2 and style.flank_m:
        flank = strip_at(scene, end, length_m, (width_m + style.flank_m) / 2, style.flank_m)
        work_m2 = max(work_m2 - _FLANK_WEIGHT * under_tool(scene, flank, swept)[0], _MIN_WORTH * work_m2)
    return work_m2


@inline
def meets_mate(scene: Scene, body: Rectangle) -> bool:
    return len(scene.fleet) > 1 and overlaps_neighbour(scene.machine, body, scene.fleet, scene.own)


@device_function
def _grazes(scene: Scene, start: Pose, aim_rad: float, length_m: float) -> bool:
    """Whether a corner of the body hits something between the ends of a piece."""
    for part in range(1, _FINE_PARTS):
        body = body_at(scene, glide(scene, start, aim_rad, length_m * part / _FINE_PARTS))
        if under_body(scene, body, body, 0.0)[2]:
            return True
    return False


@device_function
def move(scene: Scene, parent: Node, child: Node, aim_rad: float, gear: int, follows: bool) -> bool:
    """Fill `child` with the result of one move from `parent`; False if the body would hit something."""
    style, mind = scene.style, scene.mind
    pose = setting_off(parent, aim_rad, gear)
    pieces = 1 if max(abs(pose.steer_rad), abs(aim_rad)) < _GENTLE_RAD else 2
    length_m, harm_m, gain_m2 = mind.step_m / pieces, 0.0, 0.0
    opening = follows and style.opens and aim_rad > -style.lock_rad
    tight = parent.tight
    for _ in range(pieces):
        start, pose = pose, glide(scene, pose, aim_rad, gear * length_m)
        body = body_at(scene, pose)
        own_m2, other_m2, danger = under_body(scene, body, body_at(scene, start), _MARGIN_M)
        if danger < 2 and meets_mate(scene, widened(body, _MARGIN_M / 2)):
            danger = 1 + meets_mate(scene, body)
        if danger == 2 or ((danger or tight) and _grazes(scene, start, aim_rad, gear * length_m)):
            return False
        tight = danger > 0
        crush_m = own_m2 * style.own_m_per_m2 + (0.0 if opening else other_m2 * style.other_m_per_m2)
        harm_m += crush_m * mind.lenience + danger * _NEAR_MISS_M
        if mind.aim == WORK and gear > 0:
            gain_m2 += _gain_m2(scene, start, pose, length_m)
    slowness = 1.0 if gear > 0 else style.speed_mps / scene.machine.reverse_speed_mps
    steering_m = _STEERING_M_PER_RAD * abs(pose.steer_rad - parent.steer_rad)
    fuss_m = _GEAR_CHANGE_M if gear * parent.gear < 0 else steering_m
    gain_m2 *= (1 - _LOCK_DISCOUNT * abs(pose.steer_rad) / style.lock_rad) * (
        1.0 if follows else _FREEHAND_WORTH
    )
    child.x_m, child.y_m, child.along_x, child.along_y, child.steer_rad = pose
    child.aim_rad, child.gear, child.follows, child.depth = aim_rad, gear, follows, parent.depth + 1
    child.cost_m = parent.cost_m + mind.step_m * slowness + fuss_m + harm_m
    child.tight = tight
    child.harm_m, child.gain_m2 = parent.harm_m + harm_m, parent.gain_m2 + gain_m2
    child.working = parent.working + (child.gain_m2 > 0)
    return True


@device_function
def may_roll_on(scene: Scene, end: Node) -> bool:
    """Whether two more moves like the last would be harmless, so that a plan need not brake for its end."""
    next_node: Node = scene.desk.nodes[-1]
    after: Node = scene.desk.nodes[-2]
    return (
        move(scene, end, next_node, end.aim_rad, end.gear, end.follows)
        and move(scene, next_node, after, end.aim_rad, end.gear, end.follows)
        and after.harm_m < end.harm_m + _HARMLESS_M
    )
