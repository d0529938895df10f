"""The nearest other vehicles of a fleet: the place, the heading and the speed of each."""

import math
from typing import TYPE_CHECKING, Any

from acres_env.compiled.jit import device_function, inline
from acres_env.envs.encoding import bounded, place_names, write_place
from acres_env.envs.records import Agent
from acres_env.typing import Array

if TYPE_CHECKING:
    from acres_env.envs.config import Config


MAX_NEIGHBOURS = 3


def columns(config: "Config", vehicles: int) -> list[str]:
    names = [f"mate_{rank}" for rank in range(min(vehicles - 1, MAX_NEIGHBOURS))]
    return [
        part
        for name in names
        for part in (*place_names(name), f"{name}_cosine", f"{name}_sine", f"{name}_speed")
    ]


@inline
def next_nearest(agent: Agent, seen: int) -> int:
    """The number of the nearest other vehicle that has no bit in `seen`."""
    fleet, nearest, nearest_m2 = agent.fleet, 0, math.inf
    for other in range(len(fleet)):
        away_m2 = (fleet[other].x_m - agent.vehicle.x_m) ** 2 + (fleet[other].y_m - agent.vehicle.y_m) ** 2
        if other != agent.number and not seen >> other & 1 and away_m2 < nearest_m2:
            nearest, nearest_m2 = other, away_m2
    return nearest


@device_function
def read(agent: Agent, params: Any, points: Array, out: Array) -> None:
    vehicle, seen = agent.vehicle, 0
    for at in range(0, len(out), 6):
        nearest = next_nearest(agent, seen)
        other, seen = agent.fleet[nearest], seen | 1 << nearest
        write_place(vehicle, other.x_m, other.y_m, out, at)
        out[at + 3] = bounded(other.along_x * vehicle.along_x + other.along_y * vehicle.along_y)
        out[at + 4] = bounded(other.along_y * vehicle.along_x - other.along_x * vehicle.along_y)
        out[at + 5] = bounded(other.speed_mps / agent.machine.top_speed_mps)
