"""A potential for reward shaping: the perimeter of the work that is left.

A full-width pass through the middle of a field earns as much at first as one along its edge, and the
slivers between such passes cost dearly, but too late for PPO to see why. The perimeter shows it at once.
"""

import math

import numpy as np

from acres_env.compiled.jit import inline, kernel
from acres_env.compiled.simd import LANES, load, popcount, store, words
from acres_env.envs.simulation import Simulation
from acres_env.farm.memory.records import Farm, Pool
from acres_env.farm.stamps.local_cache import coverage_bits, coverage_planes, part_of, patch_samples
from acres_env.typing import Array, Table
from acres_env.vehicle.geometry import to_world_frame
from acres_env.vehicle.records import ACTION_S
from acres_env.world.arrays import WorldArrays
from acres_env.world.lattice import PAGE, PAGE_X_M, PAGE_Y_M, SAMPLE_X_M, SAMPLE_Y_M

_MARGIN_M = 1.0


@inline
def _perimeter_m(world: WorldArrays, pool: Pool, farm: Farm, box: Array, left: Array) -> float:
    """The perimeter in a box of pages. `left` is scratch for their bits, with a line for each column."""
    west, east, south, north = box[0], box[1], box[2], box[3]
    height, across, along = (north - south + 1) * PAGE, 0, 0
    for column in range(west, east + 1):
        line = (column - west) * left.shape[1]
        for row in range(south, north + 1):
            part, at = part_of(world, farm.coverage.field, column, row), line + (row - south) * PAGE
            start = coverage_planes(world, pool, farm, column, row)
            for first in range(0, PAGE, LANES):
                bits = words(0)
                if part >= 0:
                    bits, _ = coverage_bits(
                        pool, farm, patch_samples(world.parts[part].patches, first), start, first
                    )
                store(left, at + first, bits)
        left[column - west, height] = left[column - west, height - 1]
        for at in range(line, line + height, LANES):
            bits = load(left, at)
            along += popcount(bits ^ load(left, at + 1))
            across += popcount((bits ^ bits >> 1) & 0x7FFFFFFF)
            if column > west:
                across += popcount((bits ^ load(left, at - left.shape[1]) >> PAGE - 1) & 1)
    return across * SAMPLE_Y_M + along * SAMPLE_X_M


@kernel
def _place_boxes(machines: Table, vehicles: Table, reach_m: float, boxes: Array) -> None:
    for index in range(len(vehicles)):
        x_m, y_m = to_world_frame(vehicles[index], machines[0].tool_x_m, machines[0].tool_y_m)
        for side in range(2):
            boxes[index, side] = math.floor((x_m + (2 * side - 1) * reach_m) / PAGE_X_M)
            boxes[index, 2 + side] = math.floor((y_m + (2 * side - 1) * reach_m) / PAGE_Y_M)


@kernel
def _measure(world: WorldArrays, pool: Pool, boxes: Array, left: Array, lengths_m: Array) -> None:
    for index in range(len(boxes)):
        lengths_m[index] = _perimeter_m(world, pool, pool.farms[index], boxes[index], left)


class PerimeterPotential:
    """For one thread and one vehicle a farm: call `before` a step, and `shortened_m` after."""

    def __init__(self, simulation: Simulation) -> None:
        config = simulation.config
        self._simulation = simulation
        self._reach_m = config.tool.width_m / 2 + config.vehicle.top_speed_mps * ACTION_S + _MARGIN_M
        columns, rows = (math.ceil(2 * self._reach_m / side_m) + 1 for side_m in (PAGE_X_M, PAGE_Y_M))
        self._left = np.zeros((columns, rows * PAGE + 1), np.uint32)
        self._boxes = np.zeros((simulation.slots, 4), np.int64)
        self._before_m = np.zeros(simulation.slots)

    def _lengths_m(self) -> Array:
        simulation, lengths_m = self._simulation, np.empty(len(self._boxes))
        (shard,) = simulation.shards
        _measure(simulation.world.arrays, shard.pool.arrays, self._boxes, self._left, lengths_m)
        return lengths_m

    def before(self) -> None:
        _place_boxes(self._simulation.machine, self._simulation.vehicles, self._reach_m, self._boxes)
        self._before_m = self._lengths_m()

    def shortened_m(self) -> Array:
        """By how much each slot's perimeter got shorter round the tool."""
        return np.asarray(self._before_m - self._lengths_m())
