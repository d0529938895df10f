"""The way to the gate, where the bunker empties or a job behind a hedge ends."""

from typing import TYPE_CHECKING, Any

from acres_env.compiled.jit import inline
from acres_env.envs.encoding import place_names, write_place
from acres_env.envs.records import Agent
from acres_env.typing import Array

if TYPE_CHECKING:
    from acres_env.envs.config import Config


def columns(config: "Config", vehicles: int, enclosed: bool = False) -> list[str]:
    return place_names("gate") if enclosed or config.episode.gate_m else []


@inline
def read(agent: Agent, params: Any, points: Array, out: Array) -> None:
    write_place(agent.vehicle, agent.episode.gate_x_m, agent.episode.gate_y_m, out, 0)
