"""From a config and a world to the constants that the step reads."""

import functools
import math

import numpy as np

from acres_env.envs import tasks
from acres_env.envs.config.schema import Config
from acres_env.envs.records import EpisodeParams
from acres_env.envs.sensors import near
from acres_env.farm.config import DEFAULT_WETNESS
from acres_env.farm.memory.pool import pages_near
from acres_env.farm.stamps.local_cache import CACHE_RADIUS_M
from acres_env.typing import Array, Table
from acres_env.vehicle.bounds import marking_reach_m
from acres_env.vehicle.records import ACTION_S, VehicleParams
from acres_env.world.lattice import NO_CROP
from acres_env.world.lookup import part_pages
from acres_env.world.world import World


def field_pages(world: World, config: Config) -> int:
    """The most pages in the box of a field whose coverage may be counted. Any field may be sown."""
    rows = world.arrays.fields
    return 0 if config.tool.kind == "none" else int((rows["page_rows"] * rows["page_columns"]).max(initial=0))


def task_params(config: Config) -> Table:
    table, kind = tasks.Params.table(1), tasks.kind_of(config)
    tasks.hook_of(kind, "fill")(table[0][tasks.name_of(kind)], config)
    return table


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


def episode_params(
    world: World, config: Config, machine: VehicleParams, vehicles: int, max_steps: int | None
) -> Table:
    """One `EpisodeParams` row, without the reward weights."""
    table = EpisodeParams.table(1)
    params: EpisodeParams = table[0]
    episode, vehicle, tool, season = config.episode, config.vehicle, config.tool, config.season
    params.kind, params.vehicles = tasks.KINDS.index(tasks.kind_of(config)), vehicles
    params.growth = season.growth if season.growth is not None else -1.0 if season.date else 1.0
    params.wetness[:] = season.wetness or (-1.0 if season.date else DEFAULT_WETNESS)
    if season.date:
        first, last = sorted(map(world.season.day, season.date))
        params.days[:] = first, last + 0.999
    params.variation[:] = config.variation.mass, config.variation.engine, config.variation.steering_rate
    params.keep_marks = episode.keep_marks or episode.load is not None
    params.leaves_marks, params.tool_on, params.gate_m = episode.leave_marks, episode.tool_on, episode.gate_m

    params.base_time_s = episode.base_time_s
    params.time_s_per_m2 = episode.time_factor / (tool.width_m * vehicle.top_speed_mps)
    params.max_steps = min(math.ceil((episode.longest_s or 1e9) / ACTION_S), max_steps or 2**62)

    sensed_m = float(np.hypot(*near.points(config)).max(initial=0)) + 0.01
    params.cache_radius_m = max(sensed_m, min(machine.reach_m, CACHE_RADIUS_M))
    params.spare_pages = vehicles * pages_near(marking_reach_m(machine) + 4)
    params.spare_pages += 3 * field_pages(world, config) if episode.partly_worked else 0
    return table
