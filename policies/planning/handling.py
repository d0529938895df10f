"""When to lift the tool, and when to empty the bunker."""

from acres_env.compiled.jit import device_function, inline
from acres_env.envs.records import EpisodeParams
from acres_env.farm.stamps.field_state import cache_field
from acres_env.policies.planning.ground import under_tool
from acres_env.policies.planning.moves import glide, present_pose, strip_at
from acres_env.policies.planning.records import Scene
from acres_env.vehicle.records import ACTION_S, CREEP_MPS
from acres_env.vehicle.tools import harvests

CRAWL_MPS = 0.5


@inline
def nearly_full(scene: Scene) -> bool:
    """Whether the bunker could overflow before the vehicle stood, were it to work for one more action."""
    machine, speed_mps = scene.machine, scene.style.speed_mps
    if not harvests(machine.tool):
        return False
    cache_field(scene.world, scene.pool, scene.farm, scene.episode.field)
    crop = scene.world.crops[max(scene.farm.cache.crop, 0)]
    stopping_m = speed_mps * ACTION_S + speed_mps**2 / (2 * machine.braking_mps2)
    spare_kg = stopping_m * machine.tool_width_m * crop.yield_kg_m2
    return bool(scene.vehicle.bunker_kg > max(machine.bunker_kg - spare_kg, machine.bunker_kg / 2))


@inline
def should_unload(scene: Scene, task: EpisodeParams) -> bool:
    """Stop for a full bunker. Standing anyway, empty it whatever it holds."""
    vehicle, episode = scene.vehicle, scene.episode
    gate_m2 = (vehicle.x_m - episode.gate_x_m) ** 2 + (vehicle.y_m - episode.gate_y_m) ** 2
    if task.gate_m and gate_m2 > task.gate_m**2:
        return False
    return vehicle.bunker_kg > 0 if abs(vehicle.speed_mps) <= CREEP_MPS else nearly_full(scene)


@inline
def bogs_down(scene: Scene) -> bool:
    """Whether the implement's draft is stopping the vehicle, so that it must be lifted to gather speed."""
    slow_mps = min(scene.mind.pulling_mps + CREEP_MPS, CRAWL_MPS)
    return scene.machine.draft_n > 0 and scene.vehicle.tool_on and scene.vehicle.speed_mps < slow_mps


@device_function
def tool_pays(scene: Scene, steer_rad: float) -> bool:
    """Whether the work that the tool is about to meet outweighs the others' crop."""
    machine, pose = scene.machine, present_pose(scene)
    length_m = max(scene.vehicle.speed_mps, 1.0) * ACTION_S
    end = glide(scene, pose, steer_rad, length_m)
    swept = strip_at(scene, end, length_m + machine.tool_length_m, 0.0, machine.tool_width_m)
    nothing = strip_at(scene, pose, 0.0, 0.0, 0.0)
    work_m2, stray_m2 = under_tool(scene, swept, nothing)
    stray_m2 *= scene.style.stray_weight * scene.mind.lenience
    if stray_m2 or work_m2 or harvests(machine.tool):
        return work_m2 >= stray_m2
    # The engine needs a moment to reach its working speed.
    soon = strip_at(scene, glide(scene, end, steer_rad, length_m), length_m, 0.0, machine.tool_width_m)
    return under_tool(scene, soon, nothing)[0] > 0
