"""Rasters of the ground round one field, and what a machine meets at a pose on them."""

import math
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
import shapely
from PIL import Image, ImageDraw
from scipy.ndimage import distance_transform_edt

from acres_env.compiled.jit import device_function, inline, kernel
from acres_env.compiled.numba_internals.by_reference import by_reference
from acres_env.compiled.records import F64, Flag, Record
from acres_env.farm.memory.records import Pool
from acres_env.farm.stamps.local_cache import cache_offset
from acres_env.policies.planning.coverage.geometry import Geometry
from acres_env.typing import Array, Table
from acres_env.world.arrays import WorldArrays
from acres_env.world.lattice import GROUND_M, PAGE, PAGE_X_M, PAGE_Y_M, SAMPLE_X_M, SAMPLE_Y_M, ZONE_OBSTACLE
from acres_env.world.world import World

Box = tuple[int, int, int, int]  # The first column and row of pages, and their counts.

MARGIN_M = 0.7  # From the middle of an obstacle's cell: the cell itself, and room for errors in steering.
TIGHT_MARGIN_M = 0.36


class Prices(Record):
    """Where the rasters lie, and what crushing costs, in seconds for each square metre."""

    west_m: F64
    south_m: F64
    cell_m: F64  # Of the search's cost-to-go map.
    own_s: F64  # Of plants that are still to be worked.
    other_s: F64
    body_crushes: Flag  # Else the crop passes under the body.
    # A header cuts its way without damage while its tank has room: this far from this place.
    cutting_m: F64
    cutting_x_m: F64
    cutting_y_m: F64


class Maps(NamedTuple):
    geometry: Table  # Geometry (1,)
    prices: Table  # Prices (1,)
    clearance_m: Array  # float32, at ground cells: the distance to the nearest obstacle.
    plants: Array  # uint32 (sample rows, page columns): a bit for each sample.
    remaining: Array
    neighbours: Array  # (n, 5): other vehicles as capsules, each its two ends and its radius.


_in_use: WeakValueDictionary[tuple[str, Box, Any], Array] = WeakValueDictionary()


def clearance_of(world: World, box: Box, within: Any) -> Array:
    """Episodes in the same field share one grid."""
    clearance_m = _in_use.get(key := (world.fingerprint, box, within))
    if clearance_m is None:
        clearance_m = _in_use[key] = _clearance_of(world, box, within)
    return clearance_m


def _clearance_of(world: World, box: Box, within: Any) -> Array:
    """See `Maps.clearance_m`. The box's rim counts as an obstacle, as does all outside a polygon `within`."""
    x_m = box[0] * PAGE_X_M + (np.arange(math.ceil(box[2] * PAGE_X_M / GROUND_M)) + 0.5) * GROUND_M
    y_m = box[1] * PAGE_Y_M + (np.arange(math.ceil(box[3] * PAGE_Y_M / GROUND_M)) + 0.5) * GROUND_M
    free = world.zone_at(x_m - box[0] * PAGE_X_M % GROUND_M, y_m[:, np.newaxis]) != ZONE_OBSTACLE
    if within:
        mask, corners = Image.new("1", free.shape[::-1]), shapely.get_coordinates(within.exterior)
        ImageDraw.Draw(mask).polygon(((corners - (x_m[0], y_m[0])) / GROUND_M).ravel().tolist(), 1)
        free &= np.asarray(mask)
    free[[0, -1]] = free[:, [0, -1]] = False
    return np.asarray(distance_transform_edt(free, GROUND_M), np.float32)


@kernel
def copy_crop(world: WorldArrays, pool: Pool, index: int, box: Box, plants: Array, remaining: Array) -> None:
    """Fill `Maps.plants` and `Maps.remaining` from a farm."""
    world, pool = by_reference(world), by_reference(pool)
    farm = pool.farms[index]
    for row in range(box[3]):
        for column in range(box[2]):
            first = cache_offset(world, pool, farm, box[0] + column, box[1] + row)
            for line in range(PAGE):
                plants[row * PAGE + line, column] = farm.cache.plants[first + line]
                remaining[row * PAGE + line, column] = farm.cache.remaining[first + line]


@inline
def _sample(maps: Maps, x_m: float, y_m: float) -> tuple[int, int, int]:
    """The row, the word and the bit of a place, or of the nearest on the rim."""
    prices, (rows, words) = maps.prices[0], maps.plants.shape
    column = min(max(int((x_m - prices.west_m) * (1 / SAMPLE_X_M)), 0), words * PAGE - 1)
    return min(max(int((y_m - prices.south_m) * (1 / SAMPLE_Y_M)), 0), rows - 1), column >> 5, column & 31


@inline
def work_at(maps: Maps, x_m: float, y_m: float) -> int:
    row, word, bit = _sample(maps, x_m, y_m)
    return int(maps.remaining[row, word]) >> bit & 1


@inline
def price_at(maps: Maps, x_m: float, y_m: float, ahead: bool) -> float:
    """The price of crushing a square metre at a place, driving ahead or in reverse."""
    prices, (row, word, bit) = maps.prices[0], _sample(maps, x_m, y_m)
    if not int(maps.plants[row, word]) >> bit & 1:
        return 0.0
    if not int(maps.remaining[row, word]) >> bit & 1:
        return float(prices.other_s)
    cuts = ahead and (x_m - prices.cutting_x_m) ** 2 + (y_m - prices.cutting_y_m) ** 2 < prices.cutting_m**2
    return float(prices.own_s * (0.04 if cuts else 1.0))  # Cutting across still spoils the swaths.


@inline
def clearance_at(maps: Maps, x_m: float, y_m: float) -> float:
    prices, grid = maps.prices[0], maps.clearance_m
    # The first ground cell begins a little west of the first page.
    across = (x_m - prices.west_m + prices.west_m % GROUND_M) * (1 / GROUND_M) - 0.5
    up = (y_m - prices.south_m) * (1 / GROUND_M) - 0.5
    if not (0 <= across < grid.shape[1] - 1 and 0 <= up < grid.shape[0] - 1):
        return 0.0
    column, row = int(across), int(up)
    east, north = across - column, up - row
    below = grid[row, column] + east * (grid[row, column + 1] - grid[row, column])
    above = grid[row + 1, column] + east * (grid[row + 1, column + 1] - grid[row + 1, column])
    least_m = float(below + north * (above - below))
    for other in range(len(maps.neighbours)):
        from_x, from_y, to_x, to_y, radius_m = maps.neighbours[other]
        east, north, side_x, side_y = x_m - from_x, y_m - from_y, to_x - from_x, to_y - from_y
        share = min(max((east * side_x + north * side_y) / (side_x**2 + side_y**2), 0.0), 1.0)
        least_m = min(
            least_m, math.sqrt((east - share * side_x) ** 2 + (north - share * side_y) ** 2) - radius_m
        )
    return least_m


Pose = tuple[float, float, float, float]  # A place, and the cosine and sine of the heading.


@inline
def place_of(pose: Pose, ahead_m: float, left_m: float) -> tuple[float, float]:
    return pose[0] + ahead_m * pose[2] - left_m * pose[3], pose[1] + ahead_m * pose[3] + left_m * pose[2]


@device_function
def _outline_is_free(
    maps: Maps, pose: Pose, sides_m: tuple[float, float, float, float], margin_m: float
) -> bool:
    """Walk round a rectangle (back, front, right, left), each step as long as the clearance allows."""
    back_m, front_m, right_m, left_m = sides_m
    for side in range(4):
        length_m, at_m = front_m - back_m if side < 2 else left_m - right_m, 0.0
        while True:
            if side < 2:
                x_m, y_m = place_of(pose, back_m + at_m, left_m if side else right_m)
            else:
                x_m, y_m = place_of(pose, front_m if side == 2 else back_m, right_m + at_m)
            room_m = clearance_at(maps, x_m, y_m) - margin_m
            if room_m < 0:
                return False
            if at_m + room_m >= length_m:
                break
            at_m = min(at_m + max(room_m, 0.3), length_m)
    return True


@inline
def is_free(maps: Maps, pose: Pose, margin_m: float) -> bool:
    own: Geometry = maps.geometry[0]
    if clearance_at(maps, pose[0], pose[1]) > own.reach_m + margin_m:
        return True
    body_m = own.body_back_m, own.body_front_m, -own.body_half_m, own.body_half_m
    tool_m = (
        own.tool_back_m,
        own.tool_front_m,
        own.tool_left_m - own.tool_half_m,
        own.tool_left_m + own.tool_half_m,
    )
    return _outline_is_free(maps, pose, body_m, margin_m) and (
        not own.solid or _outline_is_free(maps, pose, tool_m, margin_m)
    )


@device_function
def damage_s_per_m(maps: Maps, pose: Pose, ahead: bool) -> float:
    """The price of the crop under the body's corners and sides, or else under the wheels."""
    own, whole, total = maps.geometry[0], maps.prices[0].body_crushes, 0.0
    back_m, front_m = (own.body_back_m, own.body_front_m) if whole else (0.0, 2 * own.middle_m)
    aside_m = own.body_half_m if whole else own.track_half_m
    for probe in range(6):
        x_m, y_m = place_of(
            pose, back_m + (front_m - back_m) * (probe >> 1) / 2, aside_m * (2 * (probe & 1) - 1)
        )
        total += price_at(maps, x_m, y_m, ahead)
    return float(total / 6 * (2 * own.body_half_m if whole else own.tyres_m))


@inline
def work_share(maps: Maps, pose: Pose) -> float:
    """The share of the swath, along the tool's front edge, that is still to be worked."""
    own = maps.geometry[0]
    count, found = min(max(int(own.swath_m / 0.3), 5), 40), 0
    for probe in range(count):
        x_m, y_m = place_of(
            pose, own.tool_front_m, own.swath_left_m + own.swath_m * ((probe + 0.5) / count - 0.5)
        )
        found += work_at(maps, x_m, y_m)
    return found / count


@inline
def pose_at(poses: Array, index: int) -> Pose:
    """From a row of x, y and heading."""
    return poses[index, 0], poses[index, 1], math.cos(poses[index, 2]), math.sin(poses[index, 2])


@kernel
def survey(maps: Maps, poses: Array, free: Array, shares: Array) -> None:
    """For each pose, whether the machine fits there, and its `work_share`."""
    maps = by_reference(maps)
    for index in range(len(poses)):
        pose = pose_at(poses, index)
        free[index], shares[index] = is_free(maps, pose, MARGIN_M), work_share(maps, pose)


@kernel
def take_as_worked(maps: Maps, poses: Array, cuts: bool) -> int:
    """Clear the work, and with `cuts` its plants, that the tool has yet to pass over; count its samples."""
    own, count = maps.geometry[0], 0
    for index in range(len(poses)):
        pose = pose_at(poses, index)
        for along in range(5):
            for across in range(int(own.tool_half_m * 2 / 0.15) + 1):
                left_m = own.tool_left_m - own.tool_half_m + across * 0.15
                x_m, y_m = place_of(pose, own.tool_front_m - along * 0.15, left_m)
                row, word, bit = _sample(maps, x_m, y_m)
                found = maps.remaining[row, word] & 1 << bit
                maps.remaining[row, word] ^= found
                maps.plants[row, word] &= ~(found * cuts)
                count += found != 0
    return count
