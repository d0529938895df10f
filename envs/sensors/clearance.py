"""How near an obstacle or another vehicle is, in strips that run out from the machine's outline.

A strip misses nothing that would block the machine, where points can have a pole between them.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from pydantic import Field

from acres_env.checks import Settings
from acres_env.compiled.jit import device_function, inline
from acres_env.compiled.records import F64, Record
from acres_env.driving.collisions import is_blocked
from acres_env.envs.records import Agent, rig_of
from acres_env.typing import Array
from acres_env.vehicle.config import vehicle_params
from acres_env.vehicle.geometry import Rectangle, to_world_frame

if TYPE_CHECKING:
    from acres_env.envs.config import Config

_HALVINGS = 6  # A reading has 64 levels above 0.


class Section(Settings):
    clearance_m: float = Field(default=0.0, ge=0, le=16)  # The strips' length; 0: there are none.


class Params(Record):
    clearance_m: F64


class _Strip(NamedTuple):
    ahead_m: float  # The middle of its near end.
    left_m: float
    out_ahead: float  # The way that it runs.
    out_left: float
    width_m: float


_STRIP_VALUES = len(_Strip._fields)


def _strips(config: "Config") -> dict[str, _Strip]:
    if not config.sensors.clearance_m:
        return {}
    machine, tool = vehicle_params(config.vehicle, config.tool)[0], config.tool
    side_m, half_m = machine.body_width_m / 2, machine.body_length_m / 2
    strips = {"ahead": _Strip(machine.body_front_m, 0, 1, 0, 2 * side_m)}
    for name, sign in (("left", 1), ("right", -1)):
        strips[f"front_{name}"] = _Strip(machine.body_x_m + half_m / 2, sign * side_m, 0, sign, half_m)
        strips[f"tail_{name}"] = _Strip(machine.body_x_m - half_m / 2, sign * side_m, 0, sign, half_m)
        strips[f"behind_{name}"] = _Strip(machine.body_rear_m, sign * side_m / 2, -1, 0, side_m)
    for name, sign in (("left", 1), ("right", -1)) * tool.is_solid:
        end_m, wing_m = tool.left_m + sign * tool.width_m / 2, tool.left_m + sign * tool.width_m / 4
        strips[f"tool_ahead_{name}"] = _Strip(
            tool.ahead_m + tool.length_m / 2, wing_m, 1, 0, tool.width_m / 2
        )
        strips[f"tool_{name}"] = _Strip(tool.ahead_m, end_m, 0, sign, tool.length_m)
        strips[f"tool_behind_{name}"] = _Strip(
            tool.ahead_m - tool.length_m / 2, wing_m, -1, 0, tool.width_m / 2
        )
    return strips


def points(config: "Config") -> Array:
    return np.array(list(_strips(config).values()), np.float32)


def columns(config: "Config", vehicles: int) -> list[str]:
    return [f"obstacle_{name}" for name in _strips(config)]


@device_function
def read(agent: Agent, params: Params, points: Array, out: Array) -> None:
    """0 where a strip is clear, rising to 1 at the outline."""
    for strip in range(len(out)):
        out[strip] = 0.0
        if _holds_obstacle(agent, points, strip, params.clearance_m):
            clear, step = 0.0, 0.5
            for _ in range(_HALVINGS):
                if not _holds_obstacle(agent, points, strip, (clear + step) * params.clearance_m):
                    clear += step
                step /= 2
            out[strip] = 1 - clear


@inline
def _holds_obstacle(agent: Agent, points: Array, strip: int, length_m: float) -> bool:
    vehicle, at = agent.vehicle, strip * _STRIP_VALUES
    ahead, left = points[at + 2], points[at + 3]
    x_m, y_m = to_world_frame(
        vehicle, points[at] + ahead * length_m / 2, points[at + 1] + left * length_m / 2
    )
    along_x = ahead * vehicle.along_x - left * vehicle.along_y
    along_y = ahead * vehicle.along_y + left * vehicle.along_x
    return is_blocked(rig_of(agent), Rectangle(x_m, y_m, along_x, along_y, length_m, points[at + 4] * 1.0))
