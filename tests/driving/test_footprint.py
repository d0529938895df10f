"""At top speed, no part of the body enters a no-go area, and none is jumped between two actions."""

import gymnasium as gym
import numpy as np
import pytest
import shapely
from shapely import box
from world.drawn import layout_of

from acres_env.world.build import build_world

POND, WALL, LAND = box(20, 20, 30, 28), box(50, 40, 50.6, 70), box(0, 0, 80, 80)
SAMPLE_M = 0.4  # Obstacles are kept as samples, which a corner can get between.


@pytest.mark.parametrize("top_speed_mps", [4, 10])
@pytest.mark.parametrize("task", ["Acres/Scout-v0", "Acres/Harvest-v0"])
def test_on_a_concave_field_with_a_hole(task, top_speed_mps):
    field = box(10, 10, 70, 70) - box(40, 35, 70, 70) - POND
    world = build_world(layout_of([field], (80, 80), obstacles=(POND, WALL)))
    config = {"vehicle": {"top_speed_mps": top_speed_mps, "acceleration_mps2": 20}, "report_terms": True}
    envs = gym.make_vec(task, 128, world=world, config=config, autoreset_mode="Disabled")
    envs.reset(seed=0)
    vehicle, random = envs.config.vehicle, np.random.default_rng(0)
    front, back = vehicle.wheelbase_m / 2 + vehicle.front_overhang_m, -vehicle.wheelbase_m / 2
    side = (vehicle.track_m + max(vehicle.front_tyre_width_m, vehicle.rear_tyre_width_m)) / 2
    outline = np.array([front + side * 1j, back + side * 1j, back - side * 1j, front - side * 1j])
    no_go, actions, collisions = POND | WALL | LAND.buffer(50) - LAND, np.ones(envs.action_space.shape), 0
    for _ in range(60):
        before = envs.poses[:, :2]
        actions[:, 0] = random.uniform(-1, 1, 128)
        hits = envs.step(actions)[4]["reward_terms"]["collisions"]
        actions[:, 1], collisions = np.where(hits, -1, 1), collisions + hits.sum()
        x, y, heading = envs.poses.T
        corners = (x + 1j * y)[:, None] + np.exp(1j * heading)[:, None] * outline
        bodies = shapely.buffer(shapely.polygons(np.stack([corners.real, corners.imag], -1)), -SAMPLE_M)
        paths = shapely.linestrings(np.stack([before, envs.poses[:, :2]], 1))
        assert not shapely.intersects([bodies, paths], no_go).any()
    assert collisions > 100
