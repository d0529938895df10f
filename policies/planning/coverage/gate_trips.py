"""When a vehicle should leave for the gate, and where it parks."""

import numpy as np

from acres_env.envs.simulation import Simulation
from acres_env.envs.tasks.gate import gate_radius_m
from acres_env.policies.planning.coverage.geometry import STEP_M, Geometry
from acres_env.policies.planning.coverage.lines import Line, Stretch
from acres_env.policies.planning.coverage.scene import Scene
from acres_env.vehicle.records import ACTION_S

_TURNING_M = 45.0  # A header's tank keeps room for this length of swath, to cut a place to turn in.
_TRIP_S = 30.0  # What a trip costs, beyond its distance.
_LEAST_LOAD = 0.3  # Of a tank. A swath is left unfinished rather than leave with less.
_SPARE_S = 150.0
_BAY_M = 4.0
_BAYS_RAD = (0.0, 0.5, -0.5, 1.0, -1.0, 1.4, -1.4)


class GateTrips:
    def __init__(self, simulation: Simulation, slot: int, scene: Scene) -> None:
        self._simulation, self._episode, self._scene = simulation, simulation.episodes[slot], scene
        self._own: Geometry = scene.maps.geometry[0]
        self.gate = complex(self._episode.gate_x_m, self._episode.gate_y_m)
        self.unloading_m = float(simulation.params[0].gate_m) * scene.tool.harvests  # 0: no trips are needed.
        self.parks = scene.enclosed or simulation.config.episode.deliver  # The job ends at the gate.
        self._reserve_m2 = min(_TURNING_M * self._own.swath_m * self._own.cuts_ahead, scene.tank_m2 / 4)

    @property
    def room_m2(self) -> float:
        """How much more may be harvested before the next trip."""
        return self._scene.tank_m2 - self._scene.load_m2 - self._reserve_m2

    def is_best_now(self, place: complex, stretches: list[Stretch], later: list[Line]) -> bool:
        """Whether no end of the coming swaths, while the tank lasts, gives a cheaper trip for its load."""
        scene, own = self._scene, self._own
        if scene.load_m2 < _LEAST_LOAD * scene.tank_m2 or scene.left_m2 < self.room_m2:
            return False
        first = min(stretches, key=lambda stretch: abs(complex(*stretch.poses[0, :2]) - place))
        ends = [place, place if first.circular else complex(*first.poses[-1, :2])]
        for line in later:
            ends.append(max(line.points[[0, -1]], key=lambda end: abs(end - ends[-1])))
        work_m2 = np.cumsum(
            [0, first.work_m2.sum(), *(line.pending.sum() * STEP_M * own.swath_m for line in later)]
        )
        trips_s, fits = 2 * abs(np.array(ends) - self.gate) / own.speed_mps + _TRIP_S, work_m2 < self.room_m2
        return not fits[1] or (not fits[-1] and (trips_s / (scene.load_m2 + work_m2))[fits].argmin() == 0)

    def is_late(self, place: complex) -> bool:
        """Whether enough is done, and the time that is left is needed for getting back."""
        config, left_s = self._simulation.config, (self._episode.max_steps - self._episode.steps) * ACTION_S
        needed_s = 2 * abs(place - self.gate) / self._own.speed_mps + _SPARE_S + config.tool.unload_s
        return bool(
            self.parks and left_s < needed_s and self._scene.done_share >= config.episode.success_share
        )

    def parking_places(self, number: int, place: complex) -> list[tuple[complex, float]]:
        """Discs, the best first. In a fleet, an empty harvester makes room for the others to unload."""
        simulation, vehicles = self._simulation, self._simulation.vehicles_per_slot
        radius_m, bays = gate_radius_m(simulation.machine[0], vehicles), np.zeros(0)
        if vehicles > 1 and self.unloading_m and abs(place - self.gate) < self.unloading_m + _BAY_M:
            inward = (
                complex(*simulation.world.field(self._episode.field).polygon.centroid.coords[0]) - self.gate
            )
            bays = (radius_m - _BAY_M) * np.exp(1j * (np.angle(inward) + np.roll(_BAYS_RAD, -number)))
        return [*((self.gate + bay, _BAY_M) for bay in bays), (self.gate, radius_m)]
