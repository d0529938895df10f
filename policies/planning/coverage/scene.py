"""What the planner knows of one episode's field, and how it is kept up to date."""

import math
from typing import Any

import numpy as np
import shapely
from scipy.ndimage import label

from acres_env.envs.simulation import Simulation
from acres_env.envs.tasks.gate import gate_radius_m
from acres_env.policies.planning.coverage.geometry import Geometry, turning_room_m
from acres_env.policies.planning.coverage.maps import (
    Box,
    Maps,
    Prices,
    clearance_of,
    copy_crop,
    take_as_worked,
)
from acres_env.typing import Array, Table
from acres_env.vehicle.tools import SPRAYED, TOOLS, Tool
from acres_env.world.lattice import CROPS, GROUND_M, PAGE, PAGE_X_M, PAGE_Y_M, SAMPLE_M2

_BEYOND_M, _RIM_M = 20.0, 10.0  # Together, how far the maps reach past the room for turning.
_GATEWAY_M = 10.0
_NEIGHBOUR_M = 35.0  # Farther vehicles will have moved on.


def _prices_s_per_m2(tool: Tool) -> tuple[float, float]:
    """For crushing plants that are still to be worked, and others. They were tuned on `val` fields."""
    if tool.harvests:
        return 0.05 if tool.lifts_crushed else 5.0, 4.0
    return (2.0, 2.0) if tool.work == SPRAYED else (0.0, 4.0)


def left_m2(simulation: Simulation, slot: int) -> float:
    pool, index = simulation.place_of(slot)
    return float(pool.arrays.farms[index].coverage.remaining * SAMPLE_M2)


class Scene:
    def __init__(self, simulation: Simulation, slot: int, geometry: Table) -> None:
        world, count, machine = simulation.world, simulation.vehicles_per_slot, simulation.machine[0]
        self._simulation, self._slot, self._episode = simulation, slot, simulation.episodes[slot]
        self._fleet, self.tool = simulation.vehicles[slot * count : (slot + 1) * count], TOOLS[machine.tool]
        self.enclosed = bool(world.arrays.gates[self._episode.field]["present"])
        self._box = column, row, columns, rows = self._box_round(turning_room_m(geometry[0]))
        prices, stats = Prices.table(1), simulation.farm(slot).field_stats(self._episode.field)
        prices[0].west_m, prices[0].south_m = column * PAGE_X_M, row * PAGE_Y_M
        prices[0].own_s, prices[0].other_s = _prices_s_per_m2(self.tool)
        prices[0].body_crushes = not stats.plant_height_m or stats.plant_height_m > machine.clearance_m
        plants, remaining = np.zeros((2, rows * PAGE, columns), np.uint32)
        clearance_m = self._reachable(clearance_of(world, self._box, self._confines()), geometry[0])
        self.maps = Maps(geometry, prices, clearance_m, plants, remaining, np.zeros((0, 5)))
        crop = CROPS.index(stats.crop) if stats.crop in CROPS else 0
        self._kg_m2 = float(world.arrays.crops[crop]["yield_kg_m2"])
        # The bunker's size and load, as the area whose crop they are. Unless it needs trips, it has no limit.
        limited = self.tool.harvests and simulation.params[0].gate_m
        self.tank_m2, self.load_m2 = machine.bunker_kg / self._kg_m2 if limited else math.inf, 0.0
        self.refresh(0, 0j, [])

    def _box_round(self, room_m: float) -> Box:
        """The pages round the field, and round the gate and the vehicles where they are farther out."""
        polygon, page_m = self._simulation.world.field(self._episode.field).polygon, (PAGE_X_M, PAGE_Y_M)
        low, high = np.reshape(polygon.bounds, (2, 2)) + np.array([[-_BEYOND_M], [_BEYOND_M]])
        places = [
            low,
            high,
            (self._episode.gate_x_m, self._episode.gate_y_m),
            *self._fleet[["x_m", "y_m"]].tolist(),
        ]
        first = ((np.min(places, axis=0) - room_m - _RIM_M) // page_m).astype(int)
        counts = ((np.max(places, axis=0) + room_m + _RIM_M) // page_m).astype(int) + 1 - first
        return int(first[0]), int(first[1]), int(counts[0]), int(counts[1])

    @property
    def done_share(self) -> float:
        return float(self._simulation.stats[self._slot * len(self._fleet)].done_share)

    @property
    def left_m2(self) -> float:
        return left_m2(self._simulation, self._slot)

    def holds(self, x_m: float, y_m: float) -> bool:
        (row, column), clearance_m = self._cell_of(x_m, y_m), self.maps.clearance_m
        inside = 0 <= row < len(clearance_m) and 0 <= column < clearance_m.shape[1]
        return bool(inside and clearance_m[row, column] > 0)

    def _cell_of(self, x_m: float, y_m: float) -> tuple[int, int]:
        south_m, west_m = self._box[1] * PAGE_Y_M, self._box[0] * PAGE_X_M
        return math.floor((y_m - south_m) / GROUND_M), math.floor(x_m / GROUND_M) - math.floor(
            west_m / GROUND_M
        )

    def _reachable(self, clearance_m: Array, own: Geometry) -> Array:
        """The grid with all ground blocked to which no gap is wide enough."""
        regions, count = label(
            clearance_m > max(own.body_half_m, own.tool_half_m * own.solid), np.ones((3, 3))
        )
        held = [regions[self._cell_of(*place)] for place in self._fleet[["x_m", "y_m"]].tolist()]
        if count == 1 or not all(held):
            return clearance_m
        return np.where(np.isin(regions, [0, *held]), clearance_m, np.float32(0))

    def _confines(self) -> Any:
        """An enclosed field with its gateway, which vehicles that are there need not leave; or None."""
        simulation, episode = self._simulation, self._episode
        if not self.enclosed:
            return None
        gateway_m = gate_radius_m(simulation.machine[0], len(self._fleet)) + _GATEWAY_M
        gateway = shapely.Point(episode.gate_x_m, episode.gate_y_m).buffer(gateway_m, quad_segs=4)
        area = simulation.world.field(episode.field).polygon.buffer(4.0, quad_segs=2).union(gateway)
        there = shapely.contains_xy(area.buffer(-2.5), self._fleet["x_m"], self._fleet["y_m"]).all()
        return area if there and area.geom_type == "Polygon" else None

    def refresh(self, number: int, place: complex, paths: list[Array]) -> None:
        """Show the field as a vehicle will find it at `place`, once all have driven their `paths`."""
        (pool, index), maps = self._simulation.place_of(self._slot), self.maps
        copy_crop(self._simulation.world.arrays, pool.arrays, index, self._box, maps.plants, maps.remaining)
        self.load_m2 = self._fleet[number].bunker_kg / self._kg_m2
        for other, path in enumerate(paths):
            working = path[(path[:, 4] > 0) & (path[:, 3] > 0)]
            taken = take_as_worked(maps, working, self.tool.harvests and other == number)
            self.load_m2 += taken * SAMPLE_M2 * (other == number)
        own: Geometry = maps.geometry[0]
        prices: Prices = maps.prices[0]
        prices.cutting_x_m, prices.cutting_y_m = place.real, place.imag
        prices.cutting_m = (
            min(max((self.tank_m2 - self.load_m2) / own.swath_m / 3 - 1, 0.0), 1e6) * own.cuts_ahead
        )
        if len(self._fleet) > 1:
            self.maps = maps._replace(neighbours=self._capsules(number, place))

    def _capsules(self, number: int, place: complex) -> Array:
        own, others = self.maps.geometry[0], np.delete(self._fleet, number)
        along = others["along_x"] + 1j * others["along_y"]
        axles = others["x_m"] + 1j * others["y_m"] - own.middle_m * along
        back, front = axles + (own.body_back_m + 0.6) * along, axles + (own.body_front_m - 0.6) * along
        capsules = [(back, front, own.body_half_m)]
        if own.solid:
            middle = axles + along * complex((own.tool_back_m + own.tool_front_m) / 2, own.tool_left_m)
            capsules.append(
                (middle - 1j * along * own.tool_half_m, middle + 1j * along * own.tool_half_m, 0.6)
            )
        near = (abs(axles - place) < _NEIGHBOUR_M) | (abs(others["speed_mps"]) < 0.05)
        return np.concatenate(
            [
                np.column_stack([a.real, a.imag, b.real, b.imag, np.full(len(a), radius_m)])[near]
                for a, b, radius_m in capsules
            ]
        )
