"""What implements do to the ground, whatever their size and however the episode is stepped."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from shapely import box
from support.driving import drive, start

from acres_env import FarmState, fieldwork
from acres_env.envs.records import STEP
from acres_env.envs.simulation import Simulation
from acres_env.world.build import build_world
from acres_env.world.layout import Surface
from acres_env.world.soils import SOIL_CLASSES, soil_table

BARE = 4


@pytest.fixture(scope="module")
def bumpy(yard):
    """The yard with a bump in its far corner."""
    heights_m = np.zeros((181, 201))
    heights_m[-1, -1] = 3
    return build_world(replace(yard.layout, heights_m=heights_m))


@pytest.mark.parametrize(
    ("task", "layer"), [("drill", "seeded"), ("till", "tilled"), ("harvest", "harvested")]
)
@pytest.mark.parametrize("steer", [0, 0.5])
def test_a_short_tool_leaves_no_gaps(yard, task, layer, steer):
    areas = []
    for length_m in (0.1, 0.8):
        env = start(yard, task, (50, 64, 0), tool={"length_m": length_m})
        drive(env, 18, steer=steer, tool=1)
        areas.append(getattr(env.farm.window(20, 50, 120, 110), layer).sum())
    assert areas[0] == pytest.approx(areas[1], rel=0.06) and areas[1] > 400


def test_draft_grows_in_proportion_to_depth(yard):
    def driven_m(**tool):
        env = start(yard, "till", (25, 35, 0), field=BARE, tool=tool)
        drive(env, 30, tool=1)
        return env.pose[0] - 25

    assert driven_m(depth_m=0.05) > driven_m() > driven_m(depth_m=0.25) > driven_m(depth_m=0.6)
    assert driven_m(depth_m=0.3, draft_kn_per_m=2) == pytest.approx(driven_m())


def test_paving_takes_no_ruts_tillage_or_seed(yard):
    farm = FarmState(yard, wetness=0.9)
    farm.wheel(50, 12.2, 0.3, width=2, speed=60)
    assert farm.till(70, 12, 0, width=6, length=10) == pytest.approx(30)
    assert farm.drill(90, 7, 0) == 0
    assert farm.spray(110, 12, 0, width=6, length=10) == pytest.approx(60)
    road, verge = farm.window(0, 2, 200, 12), farm.window(0, 12, 200, 20)
    assert not (road.rut_mm.any() or road.tilled.any() or road.seeded.any())
    assert verge.rut_mm.any() and verge.tilled.any()


@settings(max_examples=20)
@given(x=st.floats(20, 30), y=st.floats(20, 30), heading=st.floats(0, 7))
def test_a_stamp_marks_just_its_cells_that_are_soil(pad, x, y, heading):
    paved, unpaved = FarmState(pad), FarmState(pad, ground={"surface": "dry_soil"})
    for farm in (paved, unpaved):
        farm.till(x, y, heading, width=9, length=12), farm.wheel(x, y, heading, width=5, speed=90, rut=0.1)
    found, whole = (farm.window(10, 10, 40, 40) for farm in (paved, unpaved))
    east_m, north_m = np.meshgrid(found.cells.x_m, found.cells.y_m)
    soil = ~((east_m > 22.5) & (east_m < 27) & (north_m > 21) & (north_m < 25.5))
    assert np.array_equal(found.tilled, whole.tilled & soil)
    assert np.array_equal(found.rut_mm, whole.rut_mm * soil)


@pytest.fixture(scope="module")
def pad(yard):
    ways = Surface("concrete", box(22.5, 21, 27, 25.5)), Surface("dirt", box(130, 20, 150, 40))
    return build_world(replace(yard.layout, surfaces=ways))


def test_bulking_follows_the_density_before_the_pass(pad):
    def rise_m(x_m, *depths_m, restored=()):
        farm = FarmState(pad, ground={"soil_class": "silt_loam"})
        for depth_m in restored:
            farm.till(x_m, 30, 0, width=6, length=6, depth=depth_m)
            farm.restore_field(BARE)
        for depth_m in depths_m:
            farm.till(x_m, 30, 0, width=6, length=6, depth=depth_m)
        return farm.relief(x_m - 1.5, 28.5, x_m + 1.5, 31.5).height_m.mean()

    soil = soil_table()[SOIL_CLASSES.index("silt_loam")]
    trafficked = soil.firm_mg_m3 + 0.7 * (soil.densest_mg_m3 - soil.firm_mg_m3)
    firm_m, dense_m = (
        fieldwork.tillage_surface("tine", 0.3, 2.2, "silt_loam", 0.3, density).rise_m
        for density in (0, trafficked)
    )
    assert rise_m(140, 0.3) - rise_m(80, 0.3) == pytest.approx(dense_m - firm_m, abs=0.005)
    assert rise_m(80, 0.3, 0.05) == pytest.approx(firm_m, abs=0.01)
    assert rise_m(80, 0.05, restored=[0.3]) == pytest.approx(rise_m(80, 0.05))


def test_seed_in_a_grown_crop_is_no_plant_until_it_has_come_up(yard):
    farm = FarmState(yard, date="05-10")
    farm.drill(40, 35, 0, length=10, crop="soybean")
    farm.advance(days=30)
    early_m2 = farm.field_stats(BARE).standing_m2
    assert farm.drill(60, 35, 0, length=10, crop="soybean") == pytest.approx(30)
    farm.advance(seconds=60)
    assert farm.wheel(60, 35, 0) == 0 and not farm.query(62, 35).standing
    assert farm.field_stats(BARE).standing_m2 == early_m2
    farm.advance(days=20)
    assert farm.field_stats(BARE).standing_m2 == pytest.approx(2 * early_m2, rel=0.05)
    farm.advance(days=120)
    farm.drill(80, 35, 0, length=10)
    assert farm.cut(80, 35, 0) == 0 < farm.cut(60, 35, 0)
    farm.advance(days=60)
    assert farm.cut(80, 35, 0) == 0


def outcome(task, world, config, vehicles, seed, days=0):
    simulation = Simulation(task, world=world, config=config, vehicles=vehicles)
    simulation.begin(
        seed, {"field": 3 if task == "dig" else 1, "pose": (40, 145 if task == "dig" else 80, 0)}
    )
    actions = np.random.default_rng(seed).uniform(-1, 1, (30, vehicles, 3)).repeat(2, axis=0)
    actions[..., 1:] = 1 - (1 - actions[..., 1:]) ** 2 / 2
    rewards = []
    for step, action in enumerate(actions):
        if days and step == 20:
            simulation.farm().advance(days=days)
        rewards.append(simulation.run(STEP, action).reports["reward"].tolist())
    return rewards, simulation.farm().digest()


def test_drilling_on_after_a_month_crushes_no_new_seed(yard, bumpy):
    returns = []
    for world, logged in ((yard, False), (yard, True), (bumpy, False)):
        env = start(
            world, "drill", (25, 35, 0), field=BARE, **{"season.date": "05-10", "episode.log": logged}
        )
        drive(env, 10, tool=1)
        env.farm.advance(days=30)
        steps = drive(env, 30, tool=1)
        returns.append(sum(step[1] for step in steps))
        assert env.farm.crushed_m2 < 3  # The drill stands on the end of the first sowing.
        done_share = steps[-1][4]["done_share"]
        env.farm.set_wetness(0.4)  # Which has the work counted anew.
        assert drive(env, 1)[0][4]["done_share"] == done_share
    assert returns[0] == returns[1] == returns[2] > 0


@settings(max_examples=40)
@example(task="till", tyre_m=0.05, width_m=12, ahead_m=-2.9, acceleration=2.5, vehicles=2, seed=0, days=0)
@given(
    task=st.sampled_from(["harvest", "dig", "till", "drill", "spray"]),
    tyre_m=st.sampled_from([0.05, 0.2, 0.65, 1.5]),
    width_m=st.sampled_from([0.5, 3, 12]),
    ahead_m=st.floats(-4, -2),
    acceleration=st.sampled_from([2.5, 20]),
    vehicles=st.integers(1, 2),
    seed=st.integers(0, 99),
    days=st.sampled_from([0, 60]),
)
def test_neither_a_log_nor_a_distant_bump_changes_an_episode(
    yard, bumpy, task, tyre_m, width_m, ahead_m, acceleration, vehicles, seed, days
):
    vehicle = {"front_tyre_width_m": tyre_m, "rear_tyre_width_m": tyre_m}
    vehicle |= {
        "acceleration_mps2": acceleration,
        "braking_mps2": 1.6 * acceleration if acceleration < 10 else 20,
    }
    config = {"vehicle": vehicle, "tool": {"width_m": width_m, "ahead_m": ahead_m}}
    config |= {"tool.draft_kn_per_m": 0.1, "season.wetness": 0.6}
    plain = outcome(task, yard, config, vehicles, seed, days)
    assert outcome(task, yard, config | {"episode.log": True}, vehicles, seed, days) == plain
    assert outcome(task, bumpy, config, vehicles, seed, days) == plain
