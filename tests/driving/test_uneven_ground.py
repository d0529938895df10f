"""Slopes, walls, pits and spoil."""

import math

import numpy as np
import pytest
from shapely import box
from support.driving import STAND, drive, start
from world.drawn import layout_of

from acres_env.world.build import build_world


def land(height_m):
    """Its height follows x alone."""
    heights_m = np.tile(height_m(np.arange(201.0)), (101, 1))
    return build_world(layout_of([box(10, 60, 60, 90)], (200, 100), heights_m=heights_m))


@pytest.mark.parametrize("task", ["scout", "till"])
@pytest.mark.parametrize(("speed", "heading"), [(1, 0), (0, 0), (1, 0.7), (-1, math.pi)])
def test_no_vehicle_climbs_a_wall(task, speed, heading):
    world = land(lambda x_m: 50.0 * (x_m > 100))
    env, farthest_m = start(world, task, (85, 10, heading)), 0
    for _ in range(40):
        drive(env, 1, speed=speed)
        farthest_m = max(farthest_m, env.pose[0])
    assert 96 < farthest_m < 100


def test_a_slope_that_the_tyres_cannot_grip_is_not_climbed_and_a_gentle_one_is():
    reached_m = {}
    for slope in (0.2, 0.9):
        env = start(land(lambda x_m, slope=slope: slope * np.maximum(x_m - 100, 0)), "till", (85, 20, 0))
        drive(env, 40)
        reached_m[slope] = env.pose[0]
    assert reached_m[0.2] > 140
    assert reached_m[0.9] < 104


@pytest.mark.parametrize(("slope", "stops"), [(0.1, True), (1.5, False)])
def test_brakes_hold_only_as_far_as_the_tyres_grip(slope, stops):
    env = start(land(lambda x_m: slope * (200 - x_m)), "till", (20, 20, 0), ground={"surface": "mud"})
    drive(env, 6)
    from_m = env.pose[0]
    drive(env, 10, speed=STAND)
    assert (env.pose[0] - from_m < 5, env.simulation.vehicles[0].speed_mps == 0) == (stops, stops)


@pytest.fixture(scope="module")
def level():
    return land(np.zeros_like)


def test_a_deep_pit_stops_the_vehicle_and_a_narrow_slot_does_not(level):
    for length_m, stopped in ((3, True), (0.25, False)):
        env = start(level, "till", (20, 20, 0))
        env.farm.dig(40.1, 20, 0, width=8, length=length_m, depth=2)
        drive(env, 30)
        assert (env.pose[0] < 43) == stopped


def test_spoil_tilts_the_vehicle_and_a_large_heap_stops_it(level):
    for kg, stopped in ((1500, False), (300_000, True)):
        env = start(level, "till", (20, 20, 0), season={"wetness": 0.9})
        env.farm.spoil(40, 20, kg)
        slopes = [step[0][env.observation_names.index("slope")] for step in drive(env, 60, speed=0.2)]
        assert max(slopes) > 0.05
        assert (env.pose[0] < 40) == stopped


def test_a_pit_elsewhere_changes_nothing(level):
    plain, dug = (start(level, "till", (20, 70, 0)) for _ in range(2))
    dug.farm.dig(150, 20)
    for one, other in zip(*(drive(env, 30, steer=0.2, tool=1) for env in (plain, dug)), strict=True):
        assert one[1] == other[1] and np.array_equal(one[0], other[0])
