"""When to lift the tool, and when to empty the bunker."""

from acres_env.compiled.jit import device_function, inline
from acres_env.envs.records import EpisodeParams
from acres_env.farm.stamps.field_state import cache_field
from acres_env.policies.planning.collision import under_tool
from acres_env.policies.planning.motion_primitives import present_pose, propagate, strip_at
from acres_env.policies.planning.records import PlannerContext
from acres_env.vehicle.records import ACTION_S, CREEP_MPS
from acres_env.vehicle.tools import harvests

CRAWL_MPS = 0.5


@inline
def nearly_full(context: PlannerContext) -> bool:
    """Whether the bunker could overflow before the vehicle stood, were it to work for one more action."""
    machine, speed_mps = context.machine, context.params.speed_mps
    if not harvests(machine.tool):
        return False
    cache_field(context.world, context.pool, context.farm, context.episode.field)
    crop = context.world.crops[max(context.farm.cache.crop, 0)]
    stopping_m = speed_mps * ACTION_S + speed_mps**2 / (2 * machine.braking_mps2)
    spare_kg = stopping_m * machine.tool_width_m * crop.yield_kg_m2
    return bool(context.vehicle.bunker_kg > max(machine.bunker_kg - spare_kg, machine.bunker_kg / 2))


@inline
def should_unload(context: PlannerContext, task: EpisodeParams) -> bool:
    """Stop for a full bunker. Standing anyway, empty it whatever it holds."""
    vehicle, episode = context.vehicle, context.episode
    gate_m2 = (vehicle.x_m - episode.gate_x_m) ** 2 + (vehicle.y_m - episode.gate_y_m) ** 2
    if task.gate_m and gate_m2 > task.gate_m**2:
        return False
    return vehicle.bunker_kg > 0 if abs(vehicle.speed_mps) <= CREEP_MPS else nearly_full(context)


@inline
def bogs_down(context: PlannerContext) -> bool:
    """Whether the implement's draft is stopping the vehicle, so that it must be lifted to gather speed."""
    slow_mps = min(context.state.pulling_mps + CREEP_MPS, CRAWL_MPS)
    return context.machine.draft_n > 0 and context.vehicle.tool_on and context.vehicle.speed_mps < slow_mps


@device_function
def tool_pays(context: PlannerContext, steer_rad: float) -> bool:
    """Whether the work that the tool is about to meet outweighs the others' crop."""
    machine, pose = context.machine, present_pose(context)
    length_m = max(context.vehicle.speed_mps, 1.0) * ACTION_S
    end = propagate(context, pose, steer_rad, length_m)
    swept = strip_at(context, end, length_m + machine.tool_length_m, 0.0, machine.tool_width_m)
    nothing = strip_at(context, pose, 0.0, 0.0, 0.0)
    work_m2, stray_m2 = under_tool(context, swept, nothing)
    stray_m2 *= context.params.stray_weight * context.state.damage_scale
    if stray_m2 or work_m2 or harvests(machine.tool):
        return work_m2 >= stray_m2
    # The engine needs a moment to reach its working speed.
    soon = strip_at(
        context, propagate(context, end, steer_rad, length_m), length_m, 0.0, machine.tool_width_m
    )
    return under_tool(context, soon, nothing)[0] > 0
