"""Motion primitives: short simulated moves, with where they end, what they gain and what they harm."""

from collections.abc import Callable
from typing import cast

from acres_env.compiled.jit import device_function, inline
from acres_env.policies.planning.reactive.collision import under_body, under_tool, widened
from acres_env.policies.planning.reactive.records import WORK, Node, PlannerContext, Pose
from acres_env.vehicle.dynamics import cosine_sine, toward
from acres_env.vehicle.geometry import Rectangle, overlaps_neighbour, to_body_frame, to_world_frame

_GENTLE_RAD = 0.12  # A move that steers less is judged in one piece, any other in two.
_MARGIN_M, _NEAR_MISS_M = 0.35, 3.0  # The room to keep round the body, and the cost of a piece without it.
_FINE_PARTS = 4  # Of a piece near an obstacle.
_HARMLESS_M = 3.0
_GEAR_CHANGE_M, _STEERING_M_PER_RAD = 8.0, 1.0
_TOOL_SLACK_M = 0.1  # Work this near the tool's end may be missed.
_MOVING_MPS = 0.7

# Greedy nibbling leaves ragged scraps that are slow to collect. So work counts for less when it is done
# at full lock, or does not follow an edge.
_LOCK_DISCOUNT, _FREEHAND_WORTH = 0.7, 0.3

# These two read only a place and a heading, which a `Pose` has as a `Vehicle` does.
place = cast(Callable[[Pose, float, float], tuple[float, float]], to_world_frame)
offset_to = cast(Callable[[Pose, float, float], tuple[float, float]], to_body_frame)


@inline
def pose_of(node: Node) -> Pose:
    return Pose(node.x_m, node.y_m, node.along_x, node.along_y, node.steer_rad)


@inline
def present_pose(context: PlannerContext) -> Pose:
    vehicle, back_m = context.vehicle, -context.machine.pivot_x_m
    x_m, y_m = vehicle.x_m - back_m * vehicle.along_x, vehicle.y_m - back_m * vehicle.along_y
    return Pose(x_m, y_m, vehicle.along_x, vehicle.along_y, vehicle.steer_rad)


@device_function
def set_root(context: PlannerContext, root: Node) -> None:
    root.x_m, root.y_m, root.along_x, root.along_y, root.steer_rad = present_pose(context)
    speed_mps = context.vehicle.speed_mps
    root.gear = int(speed_mps > _MOVING_MPS) - int(speed_mps < -_MOVING_MPS)
    root.depth = root.working = 0
    root.cost_m = root.harm_m = root.gain_m2 = 0.0
    body = body_at(context, pose_of(root))
    root.follows, root.tight = False, under_body(context, body, body, _MARGIN_M)[2] > 0


@device_function
def propagate(context: PlannerContext, pose: Pose, command_rad: float, length_m: float) -> Pose:
    """Drive `length_m` (negative: in reverse) while steering toward `command_rad` as fast as at top speed."""
    machine = context.machine
    rate_rad_m = machine.steer_rate_rad_s * context.vehicle.steer_scale / context.params.speed_mps
    most_rad = rate_rad_m * abs(length_m) + 1e-9
    steer_rad = toward(pose.steer_rad, command_rad, most_rad)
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
def start_pose(parent: Node, command_rad: float, gear: int) -> Pose:
    """The pose in which a move begins: a vehicle that has had to stand has steered meanwhile."""
    steer_rad = parent.steer_rad if gear == parent.gear else command_rad
    return Pose(parent.x_m, parent.y_m, parent.along_x, parent.along_y, steer_rad)


@inline
def body_at(context: PlannerContext, pose: Pose) -> Rectangle:
    machine = context.machine
    length_m = machine.body_length_m
    x_m, y_m = place(pose, machine.body_x_m - machine.pivot_x_m, 0.0)
    return Rectangle(x_m, y_m, pose.along_x, pose.along_y, length_m, machine.body_width_m)


@inline
def strip_at(context: PlannerContext, pose: Pose, length_m: float, width_m: float) -> Rectangle:
    """The ground from the tool's front edge to `length_m` behind it."""
    machine = context.machine
    ahead_m = machine.tool_x_m - machine.pivot_x_m + (machine.tool_length_m - length_m) / 2
    x_m, y_m = place(pose, ahead_m, machine.tool_y_m)
    return Rectangle(x_m, y_m, pose.along_x, pose.along_y, length_m, width_m)


@inline
def _gain_m2(context: PlannerContext, start: Pose, end: Pose, length_m: float) -> float:
    """The work done between two poses, less the others' crop that is taken with it."""
    width_m = context.machine.tool_width_m
    before = strip_at(context, start, 4 * length_m, width_m)
    swept = strip_at(context, end, 1.5 * length_m, width_m - 2 * _TOOL_SLACK_M)
    work_m2, stray_m2 = under_tool(context, swept, before)
    return float(max(work_m2 - context.state.damage_scale * stray_m2, 0.0))


@inline
def meets_neighbour(context: PlannerContext, body: Rectangle) -> bool:
    return len(context.fleet) > 1 and overlaps_neighbour(context.machine, body, context.fleet, context.own)


@device_function
def _grazes(context: PlannerContext, start: Pose, command_rad: float, length_m: float) -> bool:
    """Whether a corner of the body hits something between the ends of a piece."""
    for part in range(1, _FINE_PARTS):
        body = body_at(context, propagate(context, start, command_rad, length_m * part / _FINE_PARTS))
        if under_body(context, body, body, 0.0)[2]:
            return True
    return False


@device_function
def move(
    context: PlannerContext, parent: Node, child: Node, command_rad: float, gear: int, follows: bool
) -> bool:
    """Fill `child` with the result of one move from `parent`; False if the body would hit something."""
    params, state = context.params, context.state
    pose = start_pose(parent, command_rad, gear)
    pieces = 1 if max(abs(pose.steer_rad), abs(command_rad)) < _GENTLE_RAD else 2
    length_m, harm_m, gain_m2 = state.step_m / pieces, 0.0, 0.0
    opening = follows and params.side * command_rad > -params.lock_rad
    tight = parent.tight
    for _ in range(pieces):
        start, pose = pose, propagate(context, pose, command_rad, gear * length_m)
        body = body_at(context, pose)
        own_m2, other_m2, danger = under_body(context, body, body_at(context, start), _MARGIN_M)
        if danger < 2 and meets_neighbour(context, widened(body, _MARGIN_M / 2)):
            danger = 1 + meets_neighbour(context, body)
        if danger == 2 or ((danger or tight) and _grazes(context, start, command_rad, gear * length_m)):
            return False
        tight = danger > 0
        crush_m = own_m2 * params.own_m_per_m2 + (0.0 if opening else other_m2 * params.other_m_per_m2)
        harm_m += crush_m * state.damage_scale + danger * _NEAR_MISS_M
        if state.goal == WORK and gear > 0:
            gain_m2 += _gain_m2(context, start, pose, length_m)
    slowness = 1.0 if gear > 0 else params.speed_mps / context.machine.reverse_speed_mps
    steering_m = _STEERING_M_PER_RAD * abs(pose.steer_rad - parent.steer_rad)
    effort_m = _GEAR_CHANGE_M if gear * parent.gear < 0 else steering_m
    gain_m2 *= (1 - _LOCK_DISCOUNT * abs(pose.steer_rad) / params.lock_rad) * (
        1.0 if follows else _FREEHAND_WORTH
    )
    child.x_m, child.y_m, child.along_x, child.along_y, child.steer_rad = pose
    child.command_rad, child.gear, child.follows, child.depth = command_rad, gear, follows, parent.depth + 1
    child.cost_m = parent.cost_m + state.step_m * slowness + effort_m + harm_m
    child.tight = tight
    child.harm_m, child.gain_m2 = parent.harm_m + harm_m, parent.gain_m2 + gain_m2
    child.working = parent.working + (child.gain_m2 > 0)
    return True


@device_function
def may_roll_on(context: PlannerContext, end: Node) -> bool:
    """Whether two more moves like the last would be harmless, so that a plan need not brake for its end."""
    next_node: Node = context.workspace.nodes[-1]
    after: Node = context.workspace.nodes[-2]
    return (
        move(context, end, next_node, end.command_rad, end.gear, end.follows)
        and move(context, next_node, after, end.command_rad, end.gear, end.follows)
        and after.harm_m < end.harm_m + _HARMLESS_M
    )
