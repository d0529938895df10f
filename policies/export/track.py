"""What a vehicle drove, as the features of a path."""

import itertools
from array import array
from typing import Any

import numpy as np
import shapely

from acres_env.envs.simulation import Simulation
from acres_env.typing import Array
from acres_env.vehicle.records import ACTION_S

_STANDING_M = 0.002  # In one step. Files keep about a millimetre.
_SPEED_BAND_MPS = 0.25
_BEND_RAD = 0.06  # The most that a line turns at one point.


def _with_arcs(xy_m: Array, heading: Array) -> Array:
    """Add points on the arc of each step that turns, so that the line can be followed again closely."""
    places, turns_rad = xy_m @ (1, 1j), np.angle((heading[1:] @ (1, 1j)) / (heading[:-1] @ (1, 1j)))
    counts = (abs(turns_rad) // _BEND_RAD).astype(int) + 1
    steps = np.repeat(np.arange(len(counts)), counts)
    shares = (np.arange(len(steps)) - (np.cumsum(counts) - counts)[steps]) / counts[steps]
    along = shares - 0.5j * turns_rad[steps] * shares * (1 - shares)  # A parabola is near enough to the arc.
    points = np.append(places[steps] + along * np.diff(places)[steps], places[-1])
    return np.column_stack([points.real, points.imag])


class Track:
    """Follows the first vehicle from the start of its episode; call `note` after each step."""

    def __init__(self, simulation: Simulation) -> None:
        self._vehicle, self._pivot_x_m = simulation.vehicles[0], float(simulation.machine[0].pivot_x_m)
        self._values = array("d")
        self.note()

    def note(self) -> None:
        vehicle = self._vehicle
        self._values.extend(
            (vehicle.x_m, vehicle.y_m, vehicle.along_x, vehicle.along_y, int(vehicle.tool_on))
        )

    def features(self) -> list[tuple[shapely.LineString, dict[str, Any]]]:
        """A line for each stretch with one gear, tool state and band of speed. A stop has no length."""
        middle_m, heading, tool = np.split(np.reshape(self._values, (-1, 5)), [2, 4], axis=1)
        xy_m = middle_m + self._pivot_x_m * heading
        moves_m = np.diff(xy_m, axis=0)
        lengths_m = np.hypot(*moves_m.T)
        stands = lengths_m < _STANDING_M
        reverse = ((moves_m * heading[1:]).sum(axis=1) < 0) & ~stands
        states = np.column_stack([tool[1:], reverse, stands, np.rint(lengths_m / ACTION_S / _SPEED_BAND_MPS)])
        changes = np.flatnonzero(np.diff(states, axis=0).any(axis=1)) + 1
        features = []
        for first, last in itertools.pairwise([0, *changes.tolist(), len(states)]):
            duration_s = (last - first) * ACTION_S
            properties = {
                "time_s": first * ACTION_S,
                "duration_s": duration_s,
                "speed_mps": round(float(lengths_m[first:last].sum()) / duration_s, 3),
                "tool": bool(tool[last, 0]),
                "reverse": bool(reverse[first]),
            }
            points = (
                xy_m[[first, last]]
                if stands[first]
                else _with_arcs(xy_m[first : last + 1], heading[first : last + 1])
            )
            features.append((shapely.LineString(points), properties))
        return features
