"""When to lift the tool, and when to empty the bunker."""

from acres_env.compiled.jit import device_function, inline
from acres_env.envs.records import EpisodeParams
from acres_env.policies.planning.reactive.collision import under_tool
from acres_env.policies.planning.reactive.motion_primitives import present_pose, propagate, strip_at
from acres_env.policies.planning.reactive.records import PlannerContext
from acres_env.policies.planning.stopping import stopping_load_kg
from acres_env.vehicle.records import ACTION_S, CREEP_MPS


@inline
def nearly_full(context: PlannerContext) -> bool:
    most_kg = stopping_load_kg(
        context.world, context.pool, context.farm, context.episode.field, context.machine
    )
    return bool(context.vehicle.bunker_kg > most_kg)


@inline
def should_unload(context: PlannerContext, task: EpisodeParams) -> bool:
    """Stop for a full bunker. Standing anyway, empty it whatever it holds."""
    vehicle, episode = context.vehicle, context.episode
    gate_m2 = (vehicle.x_m - episode.gate_x_m) ** 2 + (vehicle.y_m - episode.gate_y_m) ** 2
    if task.gate_m and gate_m2 > task.gate_m**2:
        return False
    return vehicle.bunker_kg > 0 if abs(vehicle.speed_mps) <= CREEP_MPS else nearly_full(context)


@device_function
def tool_pays(context: PlannerContext, steer_rad: float) -> bool:
    """Whether the work that the tool is about to meet outweighs the others' crop."""
    machine, pose = context.machine, present_pose(context)
    length_m = max(context.vehicle.speed_mps, 1.0) * ACTION_S
    end = propagate(context, pose, steer_rad, length_m)
    swept = strip_at(context, end, length_m + machine.tool_length_m, machine.tool_width_m)
    nothing = strip_at(context, pose, 0.0, 0.0)
    work_m2, stray_m2 = under_tool(context, swept, nothing)
    return bool(work_m2 >= stray_m2 * context.state.damage_scale)
