"""What the vehicle feels of itself."""

from typing import TYPE_CHECKING, Any

from acres_env.compiled.jit import inline
from acres_env.envs.encoding import HALF_WAY_S, bounded
from acres_env.envs.records import Agent
from acres_env.typing import Array

if TYPE_CHECKING:
    from acres_env.envs.config import Config


_FULL_SLOPE, _FULL_RUT_M = 0.2, 0.1


def columns(config: "Config", vehicles: int) -> list[str]:
    return ["speed", "steering", "blocked", "slope", "rut", "fruitless"]


@inline
def read(agent: Agent, params: Any, points: Array, out: Array) -> None:
    machine, vehicle, waited_s = agent.machine, agent.vehicle, agent.stats.time_since_progress_s
    out[0] = bounded(vehicle.speed_mps / machine.top_speed_mps)
    out[1] = vehicle.steer_rad / machine.steer_rad
    out[2] = vehicle.blocked
    out[3] = bounded(vehicle.pitch * (1 / _FULL_SLOPE))
    wheel = machine.pivot_wheel & 2
    out[4] = bounded((vehicle.rut_m[wheel] + vehicle.rut_m[wheel + 1]) * (0.5 / _FULL_RUT_M))
    out[5] = waited_s / (waited_s + HALF_WAY_S)
