"""Any machine against plain kinematics and geometry."""

import cmath
import math

import gymnasium as gym
import numpy as np
import pytest
import shapely
from farm.plain import PlainFarm, bits_of
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import box
from support.driving import BACK, FULL, STAND, drive, start
from world.drawn import layout_of

from acres_env.envs.config import load_config
from acres_env.envs.records import STEP
from acres_env.envs.simulation import Simulation
from acres_env.farm.memory.records import WHEEL
from acres_env.vehicle.config import vehicle_params
from acres_env.world.build import build_world

SAMPLE_M = 0.4  # Obstacles are kept as samples, which a corner can get between.
QUICK = {"steering_rate_rad_s": 10, "acceleration_mps2": 20, "top_speed_mps": 6, "engine_kw": 2000}


def outline(config, pose):
    """The body and a solid tool."""
    vehicle, tool, (x, y, heading) = config.vehicle, config.tool, pose
    side_m = (vehicle.track_m + max(vehicle.front_tyre_width_m, vehicle.rear_tyre_width_m)) / 2
    half_m = vehicle.wheelbase_m / 2
    shape = box(-half_m - vehicle.rear_overhang_m, -side_m, half_m + vehicle.front_overhang_m, side_m)
    if tool.solid:
        middle, half = np.array([tool.ahead_m, tool.left_m]), np.array([tool.length_m, tool.width_m]) / 2
        shape |= box(*(middle - half), *(middle + half))
    return shapely.affinity.translate(shapely.affinity.rotate(shape, heading, (0, 0), True), x, y)


@pytest.mark.parametrize("steering", ["front", "rear"])
@pytest.mark.parametrize("radius_m", [6.5, 1.8])
@pytest.mark.parametrize(("steer", "speed"), [(1, FULL), (-0.4, FULL), (1, BACK)])
def test_each_wheel_rolls_along_its_axles_path(yard, steering, radius_m, steer, speed):
    vehicle = {"steering": steering, "turning_radius_m": radius_m}
    env = start(yard, "combine", (160, 30, 0.7), vehicle=vehicle, episode={"log": True})
    drive(env, 8, steer, speed)
    before, speed_mps = env.pose, env.simulation.vehicles[0].speed_mps
    drive(env, 2, steer, speed)
    curvature_per_m = math.tan(steer * math.atan(3.6 / radius_m)) / 3.6
    pivot_m = 1.8 if steering == "rear" else -1.8
    centre = complex(*before[:2]) + cmath.rect(1, before[2]) * complex(pivot_m, 1 / curvature_per_m)
    turn = cmath.rect(1, speed_mps * curvature_per_m)
    assert speed_mps == (2.5 if speed == FULL else -2)
    assert cmath.rect(1, env.pose[2]) == pytest.approx(cmath.rect(1, before[2]) * turn, abs=1e-4)
    assert complex(*env.pose[:2]) == pytest.approx(centre + (complex(*before[:2]) - centre) * turn, abs=0.01)

    stamps = env.log.stamps
    for axle in stamps[stamps["kind"] == WHEEL][-4:].reshape(2, 2):
        spoke = complex(axle["x_m"].mean(), axle["y_m"].mean()) - centre
        along = axle["along_x"] + 1j * axle["along_y"]
        assert (along * spoke.conjugate()).real == pytest.approx([0, 0], abs=0.01)


def test_a_straight_run_cuts_the_headers_width_and_crushes_nothing(yard):
    env = start(yard, "combine", (10, 80, 0))
    info = drive(env, 40, tool=1)[-1][4]
    plain, harvested = PlainFarm(yard), bits_of(env.farm.masks()[1])
    passed = (plain.x > 21) & (plain.x < env.pose[0] + 5)
    assert info["crushed_m2"] == 0
    np.testing.assert_array_equal(harvested[passed], abs(plain.y[passed] - 80) <= 3.05)


def test_the_tail_swings_into_the_crop_on_the_outside_of_a_turn(yard):
    env = start(yard, "combine", (10, 80, 0))
    drive(env, 30, tool=1)
    drive(env, 3, speed=STAND, steer=1, tool=1)
    drive(env, 8, steer=1, tool=1)
    plain, crushed = PlainFarm(yard), bits_of(env.farm.masks()[0])
    assert (plain.y[crushed] < 80 - 3.05).sum() > 5


@pytest.mark.parametrize(("solid", "nose_m"), [(True, 5.1), (False, 3.3)])
def test_an_obstacle_stops_the_foremost_solid_part_and_the_tail(yard, solid, nose_m):
    env = start(yard, "combine", (145, 80, 0), tool={"solid": solid})
    drive(env, 20)
    assert env.pose[0] + nose_m == pytest.approx(160, abs=SAMPLE_M)
    env.reset(options={"field": 1, "pose": (145, 80, math.pi)})
    drive(env, 20, speed=BACK)
    assert env.pose[0] + 3.8 == pytest.approx(160, abs=SAMPLE_M)


@pytest.mark.parametrize("pose", [(155.5, 80, 0), (157, 80, math.pi), (160, 92.5, 0)])
def test_a_pose_with_the_header_or_the_tail_in_an_obstacle_is_refused(yard, pose):
    with pytest.raises(ValueError, match="in an obstacle"):
        start(yard, "combine", pose)


def test_a_thin_fast_tool_does_not_jump_a_pole():
    world = build_world(layout_of([box(5, 5, 30, 30)], (140, 80), obstacles=(box(100, 60, 100.3, 60.3),)))
    config = {"vehicle": QUICK | {"top_speed_mps": 10}, "tool": {"length_m": 0.1}}
    for start_m in np.arange(40, 41, 0.2):
        env = start(world, "combine", (start_m, 57.5, 0), **config)
        drive(env, 30)
        assert env.pose[0] + 4.5 == pytest.approx(100, abs=SAMPLE_M)


@pytest.mark.parametrize(
    "config",
    [
        {},
        {"vehicle": QUICK | {"turning_radius_m": 1.8}, "tool": {"ahead_m": 0, "left_m": 4}},
        {"vehicle": QUICK | {"steering": "front"}, "tool": {"ahead_m": -10, "left_m": -9, "width_m": 12}},
    ],
)
def test_no_solid_part_enters_an_obstacle_or_another_vehicle(config):
    walls, land = (box(70, 40, 70.6, 90), box(40, 80, 55, 88)), box(0, 0, 110, 110)
    world = build_world(layout_of([box(40, 40, 65, 70)], (110, 110), obstacles=walls))
    simulation = Simulation("combine", 6, world=world, config=config, vehicles=3)
    no_go, random, collisions = (
        shapely.union_all([*walls, land.buffer(50) - land]),
        np.random.default_rng(0),
        0,
    )
    simulation.begin(0)
    for _ in range(15):
        actions = np.column_stack([random.uniform(-1, 1, 18), random.choice([-1, 1], 18), np.ones(18)])
        for _ in range(6):
            simulation.run(STEP, actions)
            collisions += simulation.vehicles["blocked"].sum()
            shapes = np.array([outline(simulation.config, simulation.pose(row)) for row in range(18)])
            assert not shapely.intersects(shapely.buffer(shapes, -SAMPLE_M), no_go).any()
            fleets = shapes.reshape(6, 3)
            assert not shapely.intersects(fleets, np.roll(fleets, 1, axis=1)).any()
    assert collisions > 50


def test_a_full_tank_of_20_tonnes_rests_on_the_axle_that_does_not_steer(yard):
    env = start(yard, "combine", (30, 7, 0), tool={"bunker_kg": 20_000}, episode={"gate_m": 0.1})
    drive(env, 2)
    env.simulation.vehicles[0].bunker_kg = 20_000
    drive(env, 1)
    vehicle = env.simulation.vehicles[0]
    loads_kg = vehicle.contact_m * [0.8, 0.8, 0.5, 0.5] * vehicle.pressure_pa / 9.81
    assert loads_kg == pytest.approx([15_600, 15_600, 2400, 2400], rel=1e-4)


def test_a_boom_of_40_metres_sprays_its_width_and_the_sprayer_crushes_two_tracks(yard):
    env = start(yard, "spray", (10, 82, 0), vehicle="sprayer", tool={"width_m": 40})
    drive(env, 40, tool=1)
    assert env.farm.window(40, 50, 41, 110).sprayed.mean() * 60 == pytest.approx(40, abs=0.5)
    off_m = abs(PlainFarm(yard).y[bits_of(env.farm.masks()[0])] - 82)
    assert len(off_m) > 100
    assert abs(off_m - 1.14).max() <= 0.191


@pytest.mark.parametrize("task", ["harvest", "dig", "till", "drill", "spray", "combine"])
def test_the_shipped_machines_stamp_an_action_at_once(task):
    config = load_config(task, "hard")
    machine = vehicle_params(config.vehicle, config.tool, config.variation.mass)[0]
    assert machine.tool_leads if task == "combine" else machine.tool_trails


@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**32),
    task=st.sampled_from(["harvest", "harvest", "till", "spray"]),
    vehicle=st.sampled_from(["combine", "sprayer", "maxxum"]),
    steering=st.sampled_from(["front", "rear"]),
    radius_m=st.sampled_from([2, 6.5, 12]),
    ahead_m=st.sampled_from([-10, -5, -3.5, 0, 3.7, 3.9, 4.5, 10]),
    left_m=st.sampled_from([0, 0, -3, 10]),
    solid=st.booleans(),
)
def test_a_log_changes_no_episode(yard, seed, task, vehicle, steering, radius_m, ahead_m, left_m, solid):
    """A log makes the vehicle stamp each physics step by itself, with the tool last."""
    config = {
        "vehicle": {"name": vehicle, "steering": steering, "turning_radius_m": radius_m, "braking_mps2": 20},
        "tool": {
            "ahead_m": ahead_m,
            "left_m": left_m,
            "solid": solid,
            "width_m": 40 if task == "spray" else 6,
        },
    }
    random = np.random.default_rng(seed)
    actions = np.column_stack([random.uniform(-1, 1, 30), random.choice([-1, 1, 1], 30), np.ones(30)])
    envs = [start(yard, task, (70, 90, seed), **config, episode={"log": log}) for log in (False, True)]
    results = [[np.append(*env.step(action)[:2]) for action in actions.repeat(3, axis=0)] for env in envs]
    np.testing.assert_array_equal(*results)
    assert envs[0].farm.marks().same_as(envs[1].farm.marks())


def test_the_clearance_sensor_reads_the_distance_to_a_pole_from_each_side():
    pole = box(60, 40, 60.3, 40.3)
    world = build_world(layout_of([box(5, 5, 30, 30)], (120, 80), obstacles=(pole,)))
    env = gym.make("Acres/Combine-v0", world=world).unwrapped
    places = {  # Each is 3 m from the outline.
        "tool_ahead_left": 8.1 + 2.5j,
        "tool_right": 4.5 - 6.05j,
        "tool_behind_right": 0.9 - 2.5j,
        "front_left": 1.5 + 4.85j,
        "tail_right": -3 - 4.85j,
        "behind_left": -6.8 + 1j,
        "ahead": 6.3,
    }
    for heading in (0, 1, 4):
        for name, place in places.items():
            middle = 60.15 + 40.15j - place * cmath.rect(1, heading)
            observation, _ = env.reset(options={"pose": (middle.real, middle.imag, heading)})
            read = dict(zip(env.observation_names, observation, strict=True))
            assert 8 * (1 - read[f"obstacle_{name}"]) == pytest.approx(3, abs=SAMPLE_M + 0.125)
            assert read["obstacle_tool_left"] == read["obstacle_behind_right"] == 0
