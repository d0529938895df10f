"""Being at the gate, which is where the episode began."""

from acres_env.compiled.jit import inline
from acres_env.envs.records import Agent, fellow
from acres_env.vehicle.records import CREEP_MPS, VehicleParams
from acres_env.vehicle.tools import NO_TOOL

AT_GATE_M = 15.0
QUEUE_GAP_M = 1.0  # In front of each vehicle at the start.


@inline
def extent_m(machine: VehicleParams) -> tuple[float, float, float, float]:
    """The front, rear, left and right of the body with its tool, from the middle of the wheelbase."""
    front_m, rear_m = machine.body_front_m, machine.body_rear_m
    left_m, right_m = machine.body_width_m / 2, -machine.body_width_m / 2
    if machine.tool != NO_TOOL:
        front_m = max(front_m, machine.tool_x_m + machine.tool_length_m / 2)
        rear_m = min(rear_m, machine.tool_x_m - machine.tool_length_m / 2)
        left_m = max(left_m, machine.tool_y_m + machine.tool_width_m / 2)
        right_m = min(right_m, machine.tool_y_m - machine.tool_width_m / 2)
    return front_m, rear_m, left_m, right_m


@inline
def gate_radius_m(machine: VehicleParams, vehicles: int) -> float:
    """How far from the start counts as at the gate: AT_GATE_M, plus the length of a fleet's queue."""
    front_m, rear_m, _, _ = extent_m(machine)
    return AT_GATE_M + (vehicles - 1) * (front_m - rear_m + QUEUE_GAP_M)


@inline
def is_enclosed(agent: Agent) -> bool:
    return bool(agent.world.gates[agent.episode.field].present)


@inline
def at_gate(agent: Agent) -> bool:
    vehicle, episode = agent.vehicle, agent.episode
    radius_m = gate_radius_m(agent.machine, agent.params.vehicles)
    return (vehicle.x_m - episode.gate_x_m) ** 2 + (vehicle.y_m - episode.gate_y_m) ** 2 <= radius_m**2


@inline
def parked_at_gate(first: Agent) -> bool:
    """Whether every vehicle of the episode stands at the gate with its tool off."""
    for number in range(first.params.vehicles):
        agent = fellow(first, number)
        if agent.vehicle.tool_on or abs(agent.vehicle.speed_mps) > CREEP_MPS or not at_gate(agent):
            return False
    return True
