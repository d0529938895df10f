"""How places and times become readings within [-1, 1]."""

import math

from acres_env.compiled.jit import inline
from acres_env.typing import Array
from acres_env.vehicle.geometry import to_body_frame
from acres_env.vehicle.records import VehicleState

HALF_WAY_M, HALF_WAY_S = 20.0, 20.0  # The distance and the time that read 0.5.


def place_names(name: str) -> list[str]:
    return [f"{name}_ahead", f"{name}_left", f"{name}_distance"]


@inline
def write_place(vehicle: VehicleState, x_m: float, y_m: float, out: Array, at: int) -> None:
    """Write the direction to a place, as its cosine and sine, and its distance squeezed below 1."""
    ahead_m, left_m = to_body_frame(vehicle, x_m, y_m)
    away_m = math.sqrt(ahead_m**2 + left_m**2) + 1e-9
    scale = 1 / (away_m * (away_m + HALF_WAY_M))  # One division for all three.
    per_m = scale * (away_m + HALF_WAY_M)
    out[at], out[at + 1], out[at + 2] = ahead_m * per_m, left_m * per_m, away_m**2 * scale


@inline
def bounded(value: float) -> float:
    return min(max(value, -1.0), 1.0)
