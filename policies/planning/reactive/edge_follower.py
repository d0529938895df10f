"""Keeping the edge of the work at the cutter's inner end, which makes an inward spiral."""

from acres_env.compiled.jit import device_function, inline
from acres_env.compiled.simd import LANES, Lanes, andnot, any_bit, iota, load, where, words
from acres_env.policies.planning.reactive.collision import found_at, look_at
from acres_env.policies.planning.reactive.motion_primitives import move, place, pose_of, propagate, set_root
from acres_env.policies.planning.reactive.records import ARC_POINTS, ARCS, Node, PlannerContext, Pose

_STRAIGHT = ARCS // 2
_LAG_M = 1.0  # The fan begins this far on, since steering takes time.
_NEAR_POINTS = 5  # Of an arc: too near for steering to move them much.

# A trial of following ends at the first of these; turning farther would count the same ground twice.
_FARTHEST_M, _MAX_TURN_RAD = 200.0, 5.5
_SAFE_M = 12.0  # Trouble nearer than this needs a search now.
_TOLERATED_M, _TOLERATED_PER_M = 4.0, 0.5  # Of harm.
_ENOUGH_M = 2.0  # Of a full swath.


@inline
def _feel(context: PlannerContext, pose: Pose, arc: int, first: int) -> Lanes:
    params, at = context.params, arc * ARC_POINTS + first
    ahead_m, left_m = load(params.arc_ahead_m, at), load(params.arc_left_m, at)
    east_m = ahead_m * pose.along_x - left_m * pose.along_y
    north_m = ahead_m * pose.along_y + left_m * pose.along_x
    return found_at(context, arc >= ARCS, east_m, north_m, (pose.x_m, pose.y_m))


@inline
def _too_late(context: PlannerContext, pose: Pose, straight: int) -> Lanes:
    return where(iota() < _NEAR_POINTS, _feel(context, pose, straight, 0), words(0))


@inline
def _touches(context: PlannerContext, pose: Pose, arc: int, too_late: Lanes) -> bool:
    return any_bit(andnot(_feel(context, pose, arc, 0), too_late) | _feel(context, pose, arc, LANES))


@device_function
def follow_rad(context: PlannerContext, pose: Pose) -> float:
    """The steering, farthest to the right, that leaves no work on the left and no obstacle in the way."""
    params = context.params
    pose = propagate(context, pose, pose.steer_rad, _LAG_M)
    x_m, y_m = place(pose, params.fan_ahead_m, params.fan_left_m)
    look_at(context, x_m, y_m, params.fan_radius_m)
    too_late, arc, turn = _too_late(context, pose, _STRAIGHT), _STRAIGHT, 0
    while 0 <= arc < ARCS:  # Outward from straight ahead, so as not to jump over a thin strip.
        touches = _touches(context, pose, arc, too_late)
        if turn == 0:
            turn = 1 if touches else -1
        elif touches == (turn < 0):
            arc += touches
            break
        arc += turn
    arc, too_late = min(max(arc, 0), ARCS - 1), _too_late(context, pose, ARCS + _STRAIGHT)
    for wider in range(arc, ARCS):
        if not _touches(context, pose, ARCS + wider, too_late):
            return float(params.arc_steer_rad[wider])
    return float(params.arc_steer_rad[arc])


@device_function
def try_following(context: PlannerContext, start: Node, enough_m2: float) -> tuple[float, float]:
    """The gain and the cost of following the edge from a node, until it has `enough_m2` or goes wrong."""
    parent, step_m, turned_rad = start, context.state.step_m, 0.0
    for moves in range(1, int(_FARTHEST_M / step_m)):
        node: Node = context.workspace.nodes[-1 - (moves & 1)]
        tolerated_m = start.harm_m + _TOLERATED_M + _TOLERATED_PER_M * max(moves * step_m, _SAFE_M)
        moved = move(context, parent, node, follow_rad(context, pose_of(parent)), 1, True)
        if not moved or node.harm_m > tolerated_m:
            parent = start if moves * step_m <= _SAFE_M else parent
            break
        turned_rad += node.along_y * parent.along_x - node.along_x * parent.along_y
        parent = node
        enough = moves * step_m >= _SAFE_M and node.gain_m2 - start.gain_m2 >= enough_m2
        if enough or abs(turned_rad) > _MAX_TURN_RAD:
            break
    return parent.gain_m2 - start.gain_m2, parent.cost_m - start.cost_m


@inline
def following_pays(context: PlannerContext) -> bool:
    """Whether following the edge from here does little harm for a while, and gains some work."""
    root: Node = context.workspace.nodes[0]
    context.state.step_m, enough_m2 = context.params.step_m, _ENOUGH_M * context.params.swath_m
    set_root(context, root)
    if root.gear < 0:
        return False
    root.gear = 1
    return try_following(context, root, enough_m2)[0] >= enough_m2
