"""Being at the gate, which is where the episode began."""

from acres_env.compiled.jit import inline
from acres_env.envs.records import Agent, fellow
from acres_env.vehicle.records import CREEP_MPS

AT_GATE_M = 15.0


@inline
def is_enclosed(agent: Agent) -> bool:
    return bool(agent.world.gates[agent.episode.field].present)


@inline
def at_gate(agent: Agent) -> bool:
    vehicle, episode = agent.vehicle, agent.episode
    return (vehicle.x_m - episode.gate_x_m) ** 2 + (vehicle.y_m - episode.gate_y_m) ** 2 <= AT_GATE_M**2


@inline
def parked_at_gate(first: Agent) -> bool:
    """Whether every vehicle of the episode stands at the gate with its tool off."""
    for number in range(first.params.vehicles):
        agent = fellow(first, number)
        if agent.vehicle.tool_on or abs(agent.vehicle.speed_mps) > CREEP_MPS or not at_gate(agent):
            return False
    return True
