import math

import gymnasium as gym
import numpy as np
import pytest
from shapely import box
from support.driving import BACK, FULL, STAND, drive, start
from world.drawn import layout_of

from acres_env.envs import make_fleet, make_sb3
from acres_env.envs.config import load_config
from acres_env.world.build import build_world


@pytest.fixture(scope="module")
def strip():
    """One header's width of corn, 100 m long."""
    return build_world(layout_of([box(20, 17.5, 120, 22.5)], (160, 40)))


def begin(strip, **config):
    return start(strip, "combine", (10, 20, 0), report_terms=True, **config)


def go(env, to_x_m, tool):
    speed, results = FULL if to_x_m > env.pose[0] else BACK, []
    while (to_x_m - env.pose[0]) * speed > 0:
        results += drive(env, 1, speed=speed, tool=tool)
    return results


def wait(env, tool=-1, most=4000):
    results = drive(env, 1, speed=STAND, tool=tool)
    while not any(results[-1][2:4]) and len(results) < most:
        results += drive(env, 1, speed=STAND, tool=tool)
    return results


def paid(results):
    return sum(result[1] for result in results)


def total(results, term):
    return sum(result[4]["reward_terms"][term] for result in results)


def test_the_job_ends_only_at_the_gate_standing_empty_with_the_header_off(strip):
    env = begin(strip)
    cutting = go(env, 120, tool=1) + wait(env, most=20)
    area_m2, load_kg = 2 * total(cutting, "done_m2"), cutting[-1][4]["harvested_kg"]
    assert area_m2 == pytest.approx(0.095 * env.simulation.episodes[0].samples)
    assert (cutting[-1][4]["done_share"], total(cutting, "unloaded_kg")) == (1, 0)

    delivering = go(env, 20, tool=-1) + wait(env, tool=1, most=40)
    assert not any(result[2] or result[4]["is_success"] for result in cutting + delivering)
    assert total(delivering, "done_m2") == pytest.approx(area_m2 / 2)
    assert total(delivering, "unloaded_kg") == pytest.approx(load_kg)
    assert max(result[4]["reward_terms"]["unloaded_kg"] for result in delivering) == pytest.approx(8000 / 180)

    observation, _, terminated, truncated, info = drive(env, 1, speed=STAND)[0]
    read = dict(zip(env.observation_names, observation, strict=True))
    assert (terminated, truncated, info["is_success"], info["reward_terms"]["success"]) == (
        True,
        False,
        True,
        1,
    )
    assert (read["share_done"], read["enough_done"], read["at_gate"], read["bunker"]) == (1, 1, 1, 0)


@pytest.mark.parametrize(("cut_to_m", "succeeds"), [(111, True), (100, False)])
def test_it_may_end_with_crop_standing_once_95_percent_is_in(strip, cut_to_m, succeeds):
    env = begin(strip)
    _, _, terminated, truncated, info = (go(env, cut_to_m, 1) + go(env, 20, -1) + wait(env))[-1]
    assert info["done_share"] < 0.99
    assert (terminated, truncated, info["is_success"]) == (succeeds, not succeeds, succeeds)
    if truncated:
        area_m2 = 0.095 * env.simulation.episodes[0].samples
        assert info["time_s"] == math.ceil(2 * (600 + 4 * area_m2 / (6.1 * 2.5))) / 2


def test_it_ends_as_a_failure_once_nothing_is_left(strip):
    env = begin(strip)
    go(env, 60, 1) + go(env, 110, -1)
    env.farm.body(70, 20, 0, 110, 8, 0.1)
    _, _, terminated, _, info = (go(env, 20, -1) + wait(env))[-1]
    assert terminated
    assert not info["is_success"]


def test_idling_ending_early_and_not_delivering_score_below_the_job(strip):
    def score(*legs):
        env = begin(strip)
        return paid([result for leg in legs for result in go(env, *leg)] + wait(env))

    job = score((120, 1), (20, -1))
    others = score(), score((120, 1)), score((60, 1), (20, -1)), score((120, -1), (20, -1))
    assert job > 0
    assert max(others) < job - 10


def test_grain_that_is_taken_out_by_a_call_earns_nothing_later(strip):
    env = begin(strip)
    go(env, 70, 1) + go(env, 22, -1)
    env.simulation.vehicles[0].speed_mps = 0
    env.unload()
    second = go(env, 120, 1)
    assert total(go(env, 20, -1) + wait(env), "done_m2") == pytest.approx(total(second, "done_m2"))


def test_delivery_needs_a_harvesting_tool_and_a_gate():
    for change in ({"tool": "tine"}, {"episode.gate_m": 0}):
        with pytest.raises(ValueError, match=r"episode\.deliver needs"):
            load_config("combine", change)


def test_every_interface_starts_in_a_gate_of_hedgerow():
    pytest.importorskip("stable_baselines3"), pytest.importorskip("pettingzoo")
    envs = gym.make_vec("Acres/Combine-v0", 64)
    others = gym.make("Acres/Combine-v0").unwrapped, make_sb3("combine"), make_fleet("combine")
    assert {env.world.name for env in (envs, *others)} == {"hedgerow"}
    assert envs.reset(seed=0)[0][:, envs.observation_names.index("at_gate")].all()
    for _ in range(6):
        info = envs.step(np.tile([0, FULL, 1], (64, 1)))[4]
        assert not envs.simulation.vehicles["blocked"].any()
    assert not info["crushed_m2"].any()
