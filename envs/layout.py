"""What each place of an observation means, and where its ground readings lie."""

import math

import numpy as np
from gymnasium import spaces

from acres_env.compiled.simd import LANES
from acres_env.envs.config.schema import Config, SensorConfig, SensorGrid, SensorRing
from acres_env.envs.records import DETAILED_POINTS, MAX_NEIGHBOURS
from acres_env.farm.stamps.local_cache import CACHE_RADIUS_M
from acres_env.typing import Array


def _points(name: str, groups: list[SensorGrid | SensorRing], farthest_m: float) -> Array:
    points: list[tuple[float, float]] = []
    for group in groups:
        if isinstance(group, SensorGrid):
            points += [(ahead_m, left_m) for ahead_m in group.ahead_m for left_m in group.left_m]
        else:
            angles = [math.tau * step / group.count for step in range(group.count)]
            points += [(group.radius_m * math.cos(a), group.radius_m * math.sin(a)) for a in angles]
    if len(points) % LANES:
        raise ValueError(f"config: sensors.{name} has {len(points)} points; it needs a multiple of {LANES}")
    if any(math.hypot(*point) > farthest_m for point in points):
        raise ValueError(f"config: the points of sensors.{name} must lie within {farthest_m:g} m")
    return np.array(np.round(points, 3).reshape(-1, 2).T, np.float32, order="C")


def near_points(sensors: SensorConfig) -> Array:
    """(2, n): metres ahead of the middle of the wheelbase, and to its left."""
    return _points("near", sensors.near, CACHE_RADIUS_M)


def far_points(sensors: SensorConfig) -> Array:
    return _points("far", sensors.far, 1500.0)


def image_points(sensors: SensorConfig) -> Array:
    """Pixel centres with ahead up, in the kernel's order: each lane packs four neighbouring pixels."""
    steps = (0.5 - (np.arange(sensors.image_pixels) + 0.5) / sensors.image_pixels) * sensors.image_m
    grid = np.stack(np.meshgrid(steps, steps, indexing="ij"))
    return np.array(grid.reshape(2, -1, LANES, 4).swapaxes(2, 3).reshape(2, -1), np.float32, order="C")


def _place(name: str) -> list[str]:
    return [f"{name}_ahead", f"{name}_left", f"{name}_distance"]


def observation_names(config: Config, vehicles: int = 1) -> list[str]:
    """A name for each place of the vector. What a preset or a fleet adds comes last."""
    names = ["speed", "steering", "blocked", "slope", "rut", "fruitless"]
    for rank in range(config.points.sensed if config.points.count else 0):
        names += _place(f"point_{rank}") + (_place(f"entry_{rank}") if rank < DETAILED_POINTS else [])
    if not config.points.count:
        names += ["engine", "share_left", *_place("work")]
    if config.tool.kind in ("cutter", "digger"):
        names += ["bunker", "bunker_full"]
    names += [f"near_{index}" for index in range(near_points(config.sensors).shape[1])]
    names += [f"far_{index}" for index in range(far_points(config.sensors).shape[1])]
    if config.episode.gate_m:
        names += _place("gate")
    for rank in range(min(vehicles - 1, MAX_NEIGHBOURS)):
        names += _place(f"mate_{rank}") + [f"mate_{rank}_{part}" for part in ("cosine", "sine", "speed")]
    return names


def observation_space(config: Config, vehicles: int = 1) -> spaces.Box | spaces.Dict:
    vector = spaces.Box(-1, 1, (len(observation_names(config, vehicles)),), np.float32)
    if config.observation == "vector":
        return vector
    side = config.sensors.image_pixels
    return spaces.Dict(image=spaces.Box(0, 255, (3, side, side), np.uint8), vector=vector)


def action_space(config: Config) -> spaces.Box:
    return spaces.Box(-1, 1, (2 if config.tool.kind == "none" else 3,), np.float32)
