"""From a path's lines on Earth to poses in a world, and the field that they cover."""

import itertools
import math
from typing import NamedTuple

import numpy as np
import shapely

from acres_env.io.limits import require_within
from acres_env.policies.paths.reading import Lines
from acres_env.policies.planning.path_follower import TOOL_OFF, TOOL_ON
from acres_env.typing import Array
from acres_env.world.geography import from_lonlat
from acres_env.world.world import World

MAX_PATH_KM = 3000
_SPACING_M = 0.5
_SLIGHT_M = 0.2  # Shorter gaps and changes of gear are slips of the pen, or rounding.


class PlacedPath(NamedTuple):
    field: int
    poses: Array  # As `PathFollower.set_path` takes them.


def place(lines: Lines, world: World) -> PlacedPath:
    if not np.ptp(lines.lonlat_deg, axis=0).any():
        raise ValueError("the path has no length")
    line = from_lonlat(world, shapely.LineString(lines.lonlat_deg))
    xy_m = shapely.get_coordinates(line)
    on_land = max((shapely.intersects_xy(each.land, *xy_m.T) for each in world.layout.places), key=np.sum)
    for lon_deg, lat_deg in lines.lonlat_deg[~on_land][:1]:
        raise ValueError(
            f"the path leaves the land of the world {world.name}, "
            f"at longitude {lon_deg:.6f}, latitude {lat_deg:.6f}"
        )
    require_within(line.length / 1000, MAX_PATH_KM, "the path's length in km", "score a part of it")
    poses = poses_along(xy_m[:, 0] + 1j * xy_m[:, 1], lines)
    return PlacedPath(_covered_field(world, poses), poses)


def poses_along(points_m: Array, lines: Lines) -> Array:
    """A gap between two lines is crossed straight, with the tool off; in reverse only if both lines are."""
    steps_m = np.abs(np.diff(points_m, prepend=points_m[0]))
    kept = steps_m > np.where(lines.begins, _SLIGHT_M, 0.0)
    kept[0] = True
    # These hold on the way to each point.
    tool = (lines.tool & ~lines.begins)[kept]
    reverse = (lines.reverse & np.roll(lines.reverse, 1) | lines.reverse & ~lines.begins)[kept]
    points_m = points_m[kept]
    along_m = np.cumsum(np.abs(np.diff(points_m, prepend=points_m[0])))
    changes = np.flatnonzero(reverse[1:-1] != reverse[2:]) + 1
    stretches: list[Array] = []
    for first, last in itertools.pairwise([0, *changes.tolist(), len(points_m) - 1]):
        if (length_m := along_m[last] - along_m[first]) < _SLIGHT_M:
            continue
        own, gear = slice(first, last + 1), -1 if reverse[last] else 1
        at_m = np.linspace(along_m[first], along_m[last], math.ceil(length_m / _SPACING_M) + 1)
        even_m = np.interp(at_m, along_m[own], points_m[own])
        middles = np.searchsorted(along_m, at_m - (at_m[1] - at_m[0]) / 2).clip(first + 1, last)
        columns = even_m.real, even_m.imag, np.angle(gear * np.gradient(even_m)), np.full(len(at_m), gear)
        poses = np.column_stack([*columns, np.where(tool[middles], TOOL_ON, TOOL_OFF)])
        stretches.append(poses[1:] if stretches else poses)
    if not stretches:
        raise ValueError("the path has no length")
    return np.concatenate(stretches)


def _covered_field(world: World, poses: Array) -> int:
    """The one with the most of the path's work or, if the tool is never on, of the path."""
    working = poses[poses[:, 4] == TOOL_ON]
    counts = np.bincount(world.field_at(*(working if len(working) else poses)[:, :2].T))[1:]
    if not counts.any():
        raise ValueError(f"the path works in no field of the world {world.name}")
    return int(counts.argmax()) + 1
