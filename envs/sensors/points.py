"""Points fixed to the vehicle, at which sensors read the ground eight at a time."""

import math

import numpy as np
from pydantic import Field

from acres_env.checks import Settings
from acres_env.compiled.jit import inline
from acres_env.compiled.simd import (
    LANES,
    Lanes,
    floor,
    load,
    words,
)
from acres_env.farm.memory.records import CACHE_COLUMNS, CACHE_ROWS
from acres_env.typing import Array
from acres_env.vehicle.records import VehicleState
from acres_env.world.lattice import PAGE, SAMPLE_X_M, SAMPLE_Y_M

_CACHE_X, _CACHE_Y = CACHE_COLUMNS * PAGE, CACHE_ROWS * PAGE  # The cache's size in samples.


class SensorGrid(Settings):
    ahead_m: list[float] = Field(min_length=1, max_length=64)
    left_m: list[float] = Field(min_length=1, max_length=64)


class SensorRing(Settings):
    radius_m: float = Field(gt=0, le=1000)
    count: int = Field(ge=1, le=256)


def points_of(name: str, groups: list[SensorGrid | SensorRing], farthest_m: float) -> Array:
    """float32 (2, n): metres ahead of the middle of the wheelbase, and to its left."""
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


@inline
def on_grid(
    vehicle: VehicleState,
    points: Array,
    first: int,
    column: float,
    row: float,
    pitch_x_m: float,
    pitch_y_m: float,
) -> tuple[Lanes, Lanes]:
    """The columns and rows of eight points, on a grid where the vehicle is at (`column`, `row`)."""
    ahead_m, left_m = load(points, first), load(points, len(points) // 2 + first)
    per_x, per_y = 1 / pitch_x_m, 1 / pitch_y_m
    return (
        floor(ahead_m * (vehicle.along_x * per_x) - left_m * (vehicle.along_y * per_x) + column),
        floor(ahead_m * (vehicle.along_y * per_y) + left_m * (vehicle.along_x * per_y) + row),
    )


@inline
def cache_origin(vehicle: VehicleState) -> tuple[float, float]:
    """The vehicle's sample column and row, less whole caches, so that float32 holds them well."""
    column, row = vehicle.x_m * (1 / SAMPLE_X_M), vehicle.y_m * (1 / SAMPLE_Y_M)
    return column - (math.floor(column) & -_CACHE_X), row - (math.floor(row) & -_CACHE_Y)


@inline
def cached_bits(
    vehicle: VehicleState, points: Array, first: int, at: tuple[float, float]
) -> tuple[Lanes, Lanes]:
    """For eight points, the word of a cached plane and the bit in it."""
    columns, rows = on_grid(vehicle, points, first, at[0], at[1], SAMPLE_X_M, SAMPLE_Y_M)
    return (columns & _CACHE_X - PAGE) * CACHE_ROWS | rows & _CACHE_Y - 1, words(1) << words(
        columns & PAGE - 1
    )
