"""Times that no policy can beat."""

import math

import numpy as np

from acres_env.envs.records import Episode
from acres_env.envs.simulation import Simulation
from acres_env.envs.tasks import coverage, delivery, name_of, waypoints
from acres_env.policies.planning.tsp import tour_cost
from acres_env.typing import Array
from acres_env.vehicle.records import FASTEST_CUT_MPS, VehicleParams
from acres_env.vehicle.tools import harvests, lifts_crushed
from acres_env.world.lattice import SAMPLE_M2, SAMPLE_X_M


def lower_bound_s(simulation: Simulation) -> Array:
    """For each slot, a lower bound on the time in which the episode just begun can end in success."""
    if not simulation.has_reset:
        raise ValueError("call reset() before asking for a lower bound")
    if simulation.task.success or simulation.kind not in (waypoints, coverage, delivery):
        return np.zeros(simulation.slots)  # Nothing is known of a custom job.
    bound_s = _scouting_s if simulation.kind is waypoints else _field_job_s
    return np.array([bound_s(simulation, slot) for slot in range(simulation.slots)])


def _curvature(machine: VehicleParams) -> float:
    return math.tan(machine.steer_rad) / machine.wheelbase_m


def _scouting_s(simulation: Simulation, slot: int) -> float:
    """Straight lines between the discs round the points, in the best order, at top speed."""
    task, vehicles = simulation.task_params[0].waypoints, simulation.vehicles_per_slot
    machine: VehicleParams = simulation.machine[0]
    state = simulation.task_states[slot].waypoints
    fleet = simulation.vehicles[slot * vehicles : (slot + 1) * vehicles]
    points = (state.x_m + 1j * state.y_m)[: task.count]
    starts = fleet["x_m"] + 1j * fleet["y_m"]
    first_m = np.maximum(np.abs(points - starts[:, None]).min(axis=0) - task.reach_m, 0)
    length_m = float(first_m.max())
    if vehicles == 1:
        legs_m = np.vstack([np.maximum(np.abs(points - points[:, None]) - 2 * task.reach_m, 0), first_m])
        length_m = tour_cost(legs_m, int(state.unreached), np.zeros((1 << task.count, task.count)))
    # In a turn, the middle of the wheelbase moves faster than the axle that does not steer.
    swing = math.hypot(1, _curvature(machine) * machine.wheelbase_m / 2)
    return length_m / (max(machine.top_speed_mps, machine.reverse_speed_mps) * swing)


def widest_sweep_m(machine: VehicleParams) -> float:
    """The most ground that the tool can newly cover in a metre of driving, which it does at full lock."""
    across = np.linspace(-0.5, 0.5, 201)
    width_m = machine.tool_width_m + SAMPLE_X_M  # Samples on both of its ends count.
    left_m = abs(machine.tool_y_m) + width_m * across
    ahead_m = machine.tool_x_m - machine.pivot_x_m + machine.tool_length_m * across
    forward_m = width_m * np.abs(1 + _curvature(machine) * left_m).mean()
    return float(forward_m + machine.tool_length_m * _curvature(machine) * np.abs(ahead_m).mean())


def _field_job_s(simulation: Simulation, slot: int) -> float:
    """The least area that counts as success at the tool's best rate, and the standing to unload it."""
    name = name_of(simulation.kind)
    task, vehicles = simulation.task_params[0][name], simulation.vehicles_per_slot
    machine: VehicleParams = simulation.machine[0]
    episode: Episode = simulation.episodes[slot]
    state = simulation.task_states[slot][name]
    pool, index = simulation.place_of(slot)
    farm, world = pool.arrays.farms[index], simulation.world.arrays
    samples = task.success_share * state.job_samples - (farm.coverage.done - state.done_before)
    ends_at_gate = world.gates["present"][episode.field]
    # Crushing takes nothing off what is left, so the tool has to.
    if not ends_at_gate and (not harvests(machine.tool) or lifts_crushed(machine.tool)):
        samples = max(samples, farm.coverage.remaining - task.end_share * state.job_samples)
    area_m2 = max(samples * SAMPLE_M2 / vehicles - machine.tool_width_m * machine.tool_length_m, 0.0)
    if not harvests(machine.tool):
        return float(area_m2 / (widest_sweep_m(machine) * machine.top_speed_mps))
    mass_kg = area_m2 * world.crops[simulation.farm(slot).field_states([episode.field])[0].crop].yield_kg_m2
    driving_s = area_m2 / (widest_sweep_m(machine) * min(machine.top_speed_mps, FASTEST_CUT_MPS))
    kept_kg = 0.0 if simulation.kind is delivery else machine.bunker_kg
    return float(driving_s + max(mass_kg - kept_kg, 0.0) / machine.unload_kg_s)
