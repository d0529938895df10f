"""From a config and a world to the constants that the step reads."""

import functools
import math
from collections.abc import Mapping

import numpy as np

from acres_env.envs.config.schema import Config
from acres_env.envs.layout import near_points
from acres_env.envs.records import TERMS, Task
from acres_env.farm.config import DEFAULT_WETNESS
from acres_env.farm.memory.pool import pages_near
from acres_env.typing import Array, Table
from acres_env.vehicle.records import ACTION_S, VehicleParams
from acres_env.world.lattice import CROPS, NO_CROP
from acres_env.world.lookup import part_pages
from acres_env.world.world import World


def field_pages(world: World, config: Config) -> int:
    rows = world.arrays.fields  # Any may be sown.
    return 0 if config.points.count else int((rows["page_rows"] * rows["page_columns"]).max(initial=0))


def weight_row(weights: Mapping[str, float]) -> list[float]:
    return [weights.get(term, 0.0) for term in TERMS]


@functools.lru_cache(maxsize=4)
def page_cover(world: World) -> Array:
    """See `Batch.page_cover`. Shares round up, so that a pole or a sliver of crop still shows."""
    arrays = world.arrays
    rows, columns = arrays.page_planes.shape[:2]
    patches = (
        np.bitwise_count(arrays.parts["patches"]) * (arrays.fields["crop"] != NO_CROP)[arrays.parts["field"]]
    )
    planted = np.bincount(part_pages(arrays.parts, rows * columns), patches, rows * columns).reshape(
        rows, columns
    )
    blocked = np.ceil(np.bitwise_count(arrays.planes).sum(axis=1) * (15 / 1024)).astype(np.uint8)
    cover = np.ceil(planted * (15 / 64)).astype(np.uint8) | blocked[arrays.page_planes[..., 3]] << 4
    return np.pad(cover, 1, constant_values=15 << 4)


def task_table(
    world: World, config: Config, machine: VehicleParams, vehicles: int, max_steps: int | None
) -> Table:
    """One `Task` row."""
    table = Task.table(1)
    task: Task = table[0]
    episode, vehicle, tool, points = config.episode, config.vehicle, config.tool, config.points
    task.vehicles, task.weights[:] = vehicles, weight_row(config.reward)
    _set_season(task, world, config)
    task.variation[:] = config.variation.mass, config.variation.engine, config.variation.steering_rate
    task.sown_crop, task.partly_worked, task.gate_m = (
        CROPS.index(episode.sown_crop),
        episode.partly_worked,
        episode.gate_m,
    )
    task.keep_marks = episode.keep_marks or episode.load is not None
    task.leaves_marks, task.tool_on = episode.leave_marks, episode.tool_on

    task.base_time_s, task.time_s_per_m2 = (
        episode.base_time_s,
        episode.time_factor / (tool.width_m * vehicle.top_speed_mps),
    )
    task.max_steps = min(math.ceil((episode.longest_s or 1e9) / ACTION_S), max_steps or 2**62)
    task.end_share, task.success_share = episode.end_share, episode.success_share
    task.points, task.inner_points, task.sensed_points = points.count, points.inside, points.sensed
    task.reach_m, task.range_m = points.reach_m, points.range_m

    travel_m = max(vehicle.top_speed_mps, vehicle.reverse_speed_mps) * ACTION_S
    body_m = (
        math.hypot(vehicle.wheelbase_m / 2 + vehicle.front_overhang_m, vehicle.track_m / 2 + 0.75)
        + 1.5 * travel_m
    )
    tool_m = math.hypot(tool.ahead_m, tool.left_m) + tool.width_m / 2 + machine.tool_stamp_m + travel_m
    task.cache_radius_m = max(float(np.hypot(*near_points(config.sensors)).max(initial=0)) + 0.01, body_m)
    task.spare_pages = vehicles * pages_near(max(body_m, tool_m) + 4)
    task.spare_pages += 3 * field_pages(world, config) if episode.partly_worked else 0
    task.noise, task.left_value, task.crop_value = (
        config.sensors.noise,
        config.sensors.left_value,
        config.sensors.crop_value,
    )
    return table


def _set_season(task: Task, world: World, config: Config) -> None:
    season = config.season
    task.growth = season.growth if season.growth is not None else -1.0 if season.date else 1.0
    task.wetness[:] = season.wetness or (-1.0 if season.date else DEFAULT_WETNESS)
    if season.date:
        first, last = sorted(map(world.season.day, season.date))
        task.days[:] = first, last + 0.999
