"""The fill of a harvesting tool's bunker."""

from typing import TYPE_CHECKING, Any

from acres_env.compiled.jit import inline
from acres_env.envs.records import Agent
from acres_env.typing import Array

if TYPE_CHECKING:
    from acres_env.envs.config import Config


_FULL_KG = 0.5  # A bunker with less room than this reads as full.


def columns(config: "Config", vehicles: int) -> list[str]:
    return ["bunker", "bunker_full"] * config.tool.row.harvests


@inline
def read(agent: Agent, params: Any, points: Array, out: Array) -> None:
    out[0] = min(agent.vehicle.bunker_kg / agent.machine.bunker_kg, 1.0)
    out[1] = agent.vehicle.bunker_kg > agent.machine.bunker_kg - _FULL_KG
