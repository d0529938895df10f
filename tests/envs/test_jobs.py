"""A job is the work that is there when it begins, on the farm as it then is."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from shapely import box
from support.driving import STAND, drive, start
from world.drawn import layout_of

from acres_env import TASK_IDS, FarmState
from acres_env.policies.actors import make_actor
from acres_env.policies.evaluation import evaluate
from acres_env.world.build import build_world

CORN, BARE, POTATO = 1, 2, 3
KEPT = {"episode.keep_marks": True, "report_terms": True}


@pytest.fixture(scope="module")
def plots():
    fields = [box(30, 30, 130, 90), box(160, 30, 260, 120), box(30, 120, 70, 150)]
    return build_world(layout_of(fields, (290, 180), ["corn", "empty", "potato"]))


def make(task, world, config):
    return gym.make(TASK_IDS[task], world=world, config=config).unwrapped


def loading(farm, folder):
    farm.save(folder)
    return {"episode.load": str(folder), "report_terms": True}


def plan(env, observation):
    """The infos of the planner's drive to the episode's end."""
    planner, infos, over = make_actor("planner", env.simulation), [], False
    while not over:
        observation, _, terminated, truncated, info = env.step(planner(observation[np.newaxis])[0])
        infos.append(info | {"terminated": terminated})
        over = terminated or truncated
    return infos


def test_a_field_goes_through_a_season(plots, tmp_path):
    farm, ends = FarmState(plots, date="05-01"), []
    for task, days in [
        ("till", 2),
        ("drill", 35),
        ("spray", 21),
        ("spray", 110),
        ("harvest", 1),
        ("till", 0),
    ]:
        before = farm.field_stats(BARE)
        env = make(task, plots, loading(farm, tmp_path))
        observation, info = env.reset(seed=0, options={"field": BARE})
        begun = env.farm.field_stats(BARE)
        assert (info["done_share"], info["is_success"]) == (0, False)
        assert (begun.rut_m2, begun.crushed_m2) == (before.rut_m2, before.crushed_m2)
        assert (begun.harvested_m2, begun.harvested_kg) == (before.harvested_m2, before.harvested_kg)
        infos = plan(env, observation)
        assert infos[-1]["terminated"] and infos[-1]["is_success"], task
        assert sum(info["reward_terms"]["done_m2"] for info in infos) > 0.7 * 9000
        farm = env.farm
        ends.append(farm.field_stats(BARE))
        farm.advance(days=days)
    tilled, drilled, sprayed, again, harvested, last = ends
    assert (tilled.crop, drilled.crop, last.crop) == ("empty", "soybean", "empty")
    assert drilled.rut_m2 > 0
    assert 0 < sprayed.crushed_m2 <= again.crushed_m2 <= harvested.crushed_m2 == last.crushed_m2
    assert harvested.crushed_m2 > 0.05 * harvested.planted_m2  # So the sprayer's tracks must not count.
    assert harvested.harvested_kg == pytest.approx(0.35 * harvested.harvested_m2)


@pytest.mark.parametrize("task", ["harvest", "dig", "till", "drill", "spray"])
def test_partly_worked_starts_have_their_whole_job_ahead(task):
    envs = gym.make_vec(TASK_IDS[task], 512, config={"episode.partly_worked": 1})
    observations, info = envs.reset(seed=0)
    assert np.median(observations[:, envs.unwrapped.observation_names.index("share_left")]) < 0.5
    assert not info["done_share"].any()
    _, rewards, terminated, _, info = envs.step(np.tile([0, STAND, -1], (512, 1)))
    assert not terminated.any() and not info["is_success"].any()
    assert rewards.max() < 0


def test_a_finished_field_never_pays_again(plots):
    env = make("harvest", plots, KEPT)
    assert plan(env, env.reset(seed=0)[0])[-1]["is_success"]
    digest = env.farm.digest()
    with pytest.raises(ValueError, match="field 1 is harvested already"):
        env.reset(options={"field": CORN})
    assert env.farm.digest() == digest
    envs = gym.make_vec("Acres/Harvest-v0", 2, world=plots, config=KEPT).unwrapped
    envs.restore(env.snapshot())
    for _ in range(6):
        _, rewards, _, _, info = envs.step(np.tile([0, STAND, -1], (2, 1)))
        assert rewards.max() <= 0 and not info["is_success"].any()


def test_kept_marks_lead_to_the_fields_that_have_work(plots):
    env = make("harvest", plots, KEPT)
    env.reset(seed=0)
    env.farm.sow(BARE, "soybean")
    env.farm.advance(days=200)
    assert {env.reset()[1]["field"] for _ in range(12)} == {CORN, BARE}
    env.farm.sow(CORN, "empty")
    assert {each.reset()[1]["field"] for each in (env, copy.deepcopy(env)) for _ in range(6)} == {BARE}


@pytest.mark.parametrize("task", ["till", "drill", "spray"])
def test_a_second_pass_is_paid_as_the_first_was(plots, task):
    env, terms = make(task, plots, KEPT), []
    for _ in range(3):
        _, info = env.reset(options={"field": BARE if task != "spray" else CORN, "pose": (110, 60, 0)})
        assert info["done_share"] == 0
        steps = drive(env, 50, tool=1)
        terms.append(
            [sum(step[4]["reward_terms"][term] for step in steps) for term in ("done_m2", "outside_m2")]
        )
    assert min(terms[0]) > 20
    assert terms[2] == pytest.approx(terms[0], rel=0.3)  # Ruts and tilth change its speed.


@pytest.mark.parametrize("task", ["till", "drill"])
def test_a_reset_keeps_the_marks_of_the_crop_that_it_clears(plots, tmp_path, task):
    farm = FarmState(plots, wetness=0.8)
    farm.wheel(50, 50, 0, speed=50), farm.cut(70, 50, 0)
    env, before = make(task, plots, loading(farm, tmp_path)), farm.field_stats(CORN)
    for seed in (0, None):
        env.reset(seed=seed, options={"field": CORN})
        after = env.farm.field_stats(CORN)
        assert after.standing_m2 == 0
        for name in ("crushed_m2", "harvested_m2", "harvested_kg", "rut_m2"):
            assert getattr(after, name) == getattr(before, name) > 0


def test_a_crop_drilled_into_stubble_comes_up_whole(plots, tmp_path):
    farm = FarmState(plots)
    farm.wheel(50, 50, 0, speed=200)
    env = make("drill", plots, loading(farm, tmp_path))
    env.reset(seed=0, options={"field": CORN})
    env.farm.drill(50, 50, 0, length=20)
    env.farm.advance(days=60)
    stats = env.farm.field_stats(CORN)
    assert (stats.crop, stats.crushed_m2, env.farm.crushed_m2) == ("soybean", 0, 0)
    assert stats.standing_m2 == pytest.approx(60, rel=0.1)


def test_fields_are_chosen_by_the_loaded_state(plots, tmp_path):
    farm = FarmState(plots)
    farm.sow(CORN, "empty"), farm.sow(BARE, "corn")
    env = make("harvest", plots, config := loading(farm, tmp_path))
    with pytest.raises(ValueError, match="no corn or soybean field is ripe in this farm state"):
        env.reset(seed=0)
    farm.set_wetness(0.6)
    farm.advance(days=240)
    farm.save(tmp_path)
    assert env.field_pool == (BARE,)
    assert {env.reset(seed=seed)[1]["field"] for seed in range(5)} == {BARE}
    with pytest.raises(ValueError, match="field 1 is no corn or soybean field"):
        env.reset(seed=0, options={"field": CORN})
    (row,) = evaluate("harvest", "planner", world=plots, split="train", config=config).rows
    assert (row["field"], row["crop"], row["success"]) == (BARE, "corn", 1)


@pytest.mark.parametrize("task", ["harvest", "dig"])
@pytest.mark.parametrize("season", [{"date": "06-01"}, {"growth": 0.9}])
def test_a_harvest_with_nothing_ripe_is_refused_at_once(plots, task, season):
    with pytest.raises(ValueError, match="field is ripe"):
        make(task, plots, {"season": season})


def test_a_range_of_dates_gives_only_ripe_fields():
    envs = gym.make_vec("Acres/Harvest-v0", 64, world="tile", config={"season.date": ["07-01", "09-10"]})
    fields = envs.reset(seed=0)[1]["field"].tolist()
    farms = [envs.unwrapped.farm(slot) for slot in range(64)]
    assert all(farm.field_stats(field).growth == 1 for farm, field in zip(farms, fields, strict=True))
    assert len({farm.date for farm in farms}) > 5


def test_an_end_share_of_zero_ends_with_the_last_sample(plots):
    env = start(plots, "spray", (10, 10, 0), episode={"end_share": 0})
    assert not drive(env, 1, speed=STAND)[0][2]
    env.farm.spray(80, 60, 0, width=70, length=110)
    _, _, terminated, _, info = drive(env, 1, speed=STAND)[0]
    assert terminated and info["done_share"] == 1


@pytest.mark.parametrize(("task", "field"), [("dig", POTATO), ("harvest", CORN), ("scout", CORN)])
def test_costs_are_never_negative_and_add_up_to_the_crushed_area(plots, task, field):
    env = make(task, plots, {"episode.longest_s": 92})  # The digger is then in the middle of a swath.
    infos = plan(env, env.reset(seed=0, options={"field": field})[0])
    costs = [info["cost"] for info in infos]
    assert min(costs) >= 0
    assert sum(costs) == pytest.approx(infos[-1]["crushed_m2"])
    assert infos[-1]["crushed_m2"] == pytest.approx(env.farm.crushed_m2) and env.farm.crushed_m2 > 0


def test_time_spent_driving_grows_the_crop_at_the_next_advance(plots, tmp_path):
    config = {"season.date": "07-01", "episode.base_time_s": 4000}
    env, twin = start(plots, "spray", (10, 10, 0), **config), FarmState(plots, date="07-01")
    drive(env, 7200, speed=STAND)
    env.farm.save(tmp_path)
    twin.advance(days=1, seconds=3600)
    for farm in (env.farm, FarmState.load(tmp_path, plots)):
        farm.advance(days=1)
        assert farm.field_stats(CORN).gdd_c == pytest.approx(twin.field_stats(CORN).gdd_c, abs=1e-6)


def test_a_new_crop_gets_none_of_the_time_before_it_was_sown(plots):
    env = start(plots, "spray", (10, 10, 0), **{"season.date": "07-01"})
    drive(env, 100, speed=STAND)
    env.farm.sow(BARE, "corn")
    env.farm.advance()
    assert env.farm.field_stats(BARE).gdd_c == 0


def test_the_log_of_a_second_pass_replays(plots):
    env = make("spray", plots, KEPT | {"episode.log": True})
    for _ in range(2):
        env.reset(options={"field": CORN, "pose": (110, 60, 0)})
        drive(env, 10, tool=1)
    assert env.log.matches(env.log.replay())
