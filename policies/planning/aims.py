"""Choosing what to head for, and charting the way there."""

import math

from acres_env.compiled.jit import device_function, inline
from acres_env.envs.records import EpisodeParams
from acres_env.envs.tasks.waypoints import MAX_POINTS
from acres_env.policies.planning.chart import aim_at, march, on_chart, survey, to_go_m
from acres_env.policies.planning.records import GATE, NOTHING, WORK, Scene
from acres_env.policies.planning.tours import best_tour
from acres_env.world.lattice import PAGE_X_M, PAGE_Y_M

Box = tuple[float, float, float, float]  # West, south, east, north.

_MARGIN_M = 30.0
_MAX_MARGINS = 6
_ROUND_FIELD_M = 150.0  # How far from its points a scout looks for a way round the field.
_SURE_REACH = 0.95  # The share of a point's reach to aim within.
_MIN_LENIENCE = 0.01


@inline
def _holding(box_m: Box, x_m: float, y_m: float) -> Box:
    return min(box_m[0], x_m), min(box_m[1], y_m), max(box_m[2], x_m), max(box_m[3], y_m)


@inline
def _here(scene: Scene) -> Box:
    return scene.vehicle.x_m, scene.vehicle.y_m, scene.vehicle.x_m, scene.vehicle.y_m


@inline
def _with_field(scene: Scene, box_m: Box) -> Box:
    field = scene.world.fields[scene.episode.field]
    box_m = _holding(box_m, field.page_column * PAGE_X_M, field.page_row * PAGE_Y_M)
    east, north = field.page_column + field.page_columns, field.page_row + field.page_rows
    return _holding(box_m, east * PAGE_X_M, north * PAGE_Y_M)


@inline
def _margin_m(scene: Scene) -> float:
    return _MARGIN_M * min(1 + scene.mind.failures, _MAX_MARGINS)


@inline
def _chart_holds(scene: Scene) -> bool:
    mind = scene.mind
    return mind.chart_aim == mind.aim and on_chart(scene, scene.vehicle.x_m, scene.vehicle.y_m)


@device_function
def chart_job(scene: Scene) -> None:
    """Chart the way to the gate, or to the work round the nearest that is left."""
    mind = scene.mind
    if _chart_holds(scene) and (mind.aim == GATE or mind.job_left == scene.farm.coverage.remaining):
        return
    box_m = _holding(_here(scene), scene.mind.goal_x_m, scene.mind.goal_y_m)
    if mind.aim == GATE or not survey(scene, box_m, _margin_m(scene), mind.aim == WORK):
        box_m = _with_field(scene, box_m)
        found = survey(scene, box_m, _margin_m(scene), mind.aim == WORK)
        if mind.aim == GATE:
            aim_at(scene, scene.mind.goal_x_m, scene.mind.goal_y_m, scene.mind.goal_m)
        elif not found:
            mind.shunned, mind.lenience = 0, max(mind.lenience / 3, _MIN_LENIENCE)
            survey(scene, box_m, _margin_m(scene), mind.aim == WORK)
    march(scene)
    mind.chart_aim = mind.aim


@inline
def _own_points(scene: Scene, task: EpisodeParams) -> int:
    """The points left that are nearer to this vehicle than to its mates; failing those, all that are left."""
    own = 0
    for point in range(scene.point_params.count):
        nearest, nearest_m2 = 0, math.inf
        for other in range(len(scene.fleet)):
            mate = scene.fleet[other]
            away_m2 = (mate.x_m - scene.points.x_m[point]) ** 2 + (mate.y_m - scene.points.y_m[point]) ** 2
            if away_m2 < nearest_m2:
                nearest, nearest_m2 = other, away_m2
        own |= (nearest == scene.own) << point
    return own & scene.points.unreached or scene.points.unreached


@device_function
def chart_points(scene: Scene, task: EpisodeParams) -> None:
    """Aim for the first point of the cheapest tour, and chart the way to it."""
    mind, vehicle = scene.mind, scene.vehicle
    if mind.aim != NOTHING and _chart_holds(scene):
        return
    box_m = _here(scene)
    for point in range(scene.point_params.count):
        if scene.points.unreached >> point & 1:
            box_m = _holding(box_m, scene.points.x_m[point], scene.points.y_m[point])
    field_m = _with_field(scene, box_m)
    box_m = (
        max(field_m[0], box_m[0] - _ROUND_FIELD_M),
        max(field_m[1], box_m[1] - _ROUND_FIELD_M),
        min(field_m[2], box_m[2] + _ROUND_FIELD_M),
        min(field_m[3], box_m[3] + _ROUND_FIELD_M),
    )
    survey(scene, box_m, _margin_m(scene), mind.aim == WORK)
    for start in range(MAX_POINTS + 1):
        if start == MAX_POINTS:
            aim_at(scene, vehicle.x_m, vehicle.y_m, scene.point_params.reach_m)
        elif start < scene.point_params.count - 1 and not mind.knows_legs:
            aim_at(scene, scene.points.x_m[start], scene.points.y_m[start], scene.point_params.reach_m)
        else:
            continue
        march(scene)
        for point in range(0 if start == MAX_POINTS else start, scene.point_params.count):
            mind.legs_m[start, point] = to_go_m(scene, scene.points.x_m[point], scene.points.y_m[point])
            if start < MAX_POINTS:
                mind.legs_m[point, start] = mind.legs_m[start, point]
    mind.knows_legs = True
    mind.aim = mind.chart_aim = best_tour(mind.legs_m, _own_points(scene, task), scene.desk.tours)[0]
    mind.goal_x_m, mind.goal_y_m = scene.points.x_m[mind.aim], scene.points.y_m[mind.aim]
    mind.goal_m = _SURE_REACH * scene.point_params.reach_m
    aim_at(scene, mind.goal_x_m, mind.goal_y_m, mind.goal_m)
    march(scene)
