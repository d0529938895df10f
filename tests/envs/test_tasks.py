"""The rules of each task: starts, goals, terms, endings and research controls."""

import fnmatch
import re
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import shapely
from support.driving import BACK, STAND, drive, start

from acres_env import TASK_IDS, FarmState
from acres_env.envs.sensors import near
from acres_env.world.lattice import ZONE_CROP, ZONE_EDGE_BAND, ZONE_OBSTACLE


def total(results, term):
    return sum(result[4]["reward_terms"][term] for result in results)


def readings(env, observation, prefix):
    return observation[[name.startswith(prefix) for name in env.observation_names]]


@pytest.mark.parametrize("task", TASK_IDS)
def test_a_vehicle_starts_standing_on_free_ground_beside_its_field(task):
    envs = gym.make_vec(TASK_IDS[task], 400)
    fields = envs.reset(seed=0)[1]["field"]
    polygons = [envs.world.field(field).polygon for field in fields]
    away_m = shapely.distance(polygons, shapely.points(envs.poses[:, :2]))
    assert away_m.min() > 0
    assert np.percentile(away_m, 95) < 10
    assert not np.isin(
        envs.world.zone_at(*envs.poses.T[:2]), [ZONE_CROP, ZONE_EDGE_BAND, ZONE_OBSTACLE]
    ).any()
    info = envs.step(np.tile([0, STAND, -1][: envs.single_action_space.shape[0]], (400, 1)))[4]
    assert not info["crushed_m2"].any()


def test_scouting_has_two_points_deep_in_the_crop_and_three_at_its_edge():
    envs = gym.make_vec("Acres/Scout-v0", 300)
    fields, episodes, wide = envs.reset(seed=0)[1]["field"], envs.simulation.task_states["waypoints"], 0
    for field, xs, ys in zip(fields, episodes["x_m"], episodes["y_m"], strict=True):
        polygon, points = envs.world.field(field).polygon, shapely.points(xs[:5], ys[:5])
        depth_m = shapely.distance(polygon.boundary, points)
        assert (depth_m[2:] < 1.01).all()
        assert polygon.contains(points[:2]).all()
        if polygon.buffer(-18).area > 50:
            wide += 1
            assert (depth_m[:2] >= 15).all()
    assert wide > 250


def test_points_count_within_three_metres_in_any_order_and_the_last_ends_the_episode(yard):
    env = start(yard, "scout", (10, 7, 0), report_terms=True)
    points = env.simulation.task_states[0].waypoints
    points.x_m[:5], points.y_m[:5] = [70, 30, 50, 40, 60], [7, 9.9, 4.1, 10.1, 7]
    results = drive(env, 30)
    assert (total(results, "points"), results[-1][4]["done_share"], results[-1][2]) == (4, 0.8, False)
    assert readings(env, results[-1][0], "point_0")[0] < -0.99  # The one that it missed is behind.
    assert not readings(env, results[-1][0], "point_1").any()
    points.y_m[3] = 9
    results = drive(env, 50, speed=BACK)
    assert (total(results, "points"), total(results, "success"), results[-1][2]) == (1, 1, True)


def test_lanes_are_free_the_edge_is_cheap_and_ones_own_track_costs_nothing_twice(yard):
    env = start(yard, "scout", (70, 54, np.pi / 2))
    info = drive(env, 8)[-1][4]
    assert info["crushed_m2_by_zone"][ZONE_CROP] > info["crushed_m2_by_zone"][ZONE_EDGE_BAND] > 0
    weights = env.reward_weights
    assert weights["crushed_crop_m2"] < weights["crushed_edge_band_m2"] < weights["crushed_lane_m2"] == 0
    drive(env, 4, speed=STAND)
    assert sum(result[4]["cost"] for result in drive(env, 12, speed=BACK)) == 0


def test_the_digger_lifts_crushed_potatoes_and_their_penalty_is_refunded(yard):
    env = start(yard, "dig", (12, 147, 0), field=3, report_terms=True)
    results = drive(env, 62, tool=1)
    info, stats = results[-1][4], env.farm.field_stats(3)
    assert max(result[4]["crushed_m2"] for result in results) > 5
    assert info["crushed_m2"] == stats.crushed_m2 == 0
    assert total(results, "crushed_crop_m2") + total(results, "crushed_edge_band_m2") == pytest.approx(0)
    assert (
        info["harvested_kg"] == pytest.approx(stats.harvested_m2 * 4) == pytest.approx(3 * 98 * 4, rel=0.05)
    )


def test_a_neighbours_crop_is_stray_and_never_done(yard):
    results = drive(start(yard, "harvest", (30, 112, 0), field=1, report_terms=True), 10, tool=1)
    assert results[-1][4]["done_share"] == total(results, "harvested_kg") == 0
    assert total(results, "stray_kg") == pytest.approx(results[-1][4]["harvested_kg"])
    assert total(results, "stray_kg") > 5


def test_a_job_ends_when_under_half_a_percent_is_left_and_crushed_crop_is_not_done(yard):
    for crushed_m, success in ((1, True), (20, False)):
        env = start(yard, "harvest", (10, 80, 0))
        env.farm.body(20, 80, 0, 2 * (crushed_m + 1), 40, 0.1)
        for x in np.arange(20, 117, 0.7):
            env.farm.cut(x, 80, 0, width=40)
        assert not drive(env, 1, speed=STAND)[0][2]
        for x in (117.3, 118.0, 118.7):
            env.farm.cut(x, 80, 0, width=40)
        _, _, terminated, _, info = drive(env, 1, speed=STAND)[0]
        stats = env.farm.field_stats(1)
        assert (terminated, info["is_success"]) == (True, success)
        assert info["done_share"] == pytest.approx(
            stats.harvested_m2 / ((yard.patch_field == 1).sum() * 1.52)
        )


@pytest.mark.parametrize(
    ("task", "mark", "width_m"), [("till", "tilled", 3), ("drill", "seeded", 3), ("spray", "sprayed", 18)]
)
def test_an_implement_is_paid_once_and_charged_for_overlap_and_work_outside(yard, task, mark, width_m):
    env = start(yard, task, (8, 80, 0), report_terms=True)
    results = drive(env, 30, tool=1)
    end_m = env.pose[0] - 2.9
    assert total(results, "done_m2") == pytest.approx((end_m - 21) * width_m, rel=0.04)
    assert total(results, "outside_m2") == pytest.approx((21 - 5.1) * width_m, rel=0.1)
    assert total(results, "overlap_m2") < 0.06 * total(results, "done_m2")
    assert getattr(env.farm.field_stats(1), f"{mark}_m2") == pytest.approx(
        total(results, "done_m2"), rel=0.06
    )
    assert (results[-1][4]["crushed_m2"] > 0) == (task == "spray")
    drive(env, 30, speed=BACK)
    again = drive(env, 8, tool=1)
    assert total(again, "done_m2") == 0 < 5 * width_m < total(again, "overlap_m2")


def test_tillage_leaves_finer_clods_when_fast_and_at_the_right_moisture(yard):
    def clod_m(speed=1.0, wetness=0.45):
        env = start(yard, "till", (30, 35, 0), field=4, report_terms=True, season={"wetness": wetness})
        results = drive(env, 20, speed=speed, tool=1)
        return total(results, "clod_m3") / total(results, "done_m2")

    assert 0.005 < clod_m() < min(clod_m(speed=0.0), clod_m(wetness=0.0), clod_m(wetness=0.9))


def test_near_readings_and_the_image_show_the_ground_where_they_lie(yard):
    env = start(yard, "harvest", (124, 97, 2.0), observation="image")
    observation = drive(env, 6, steer=0.4, tool=1)[-1][0]
    (x, y, heading), window = env.pose, env.farm.window(80, 60, 160, 140)

    def ground(ahead_m, left_m):
        place = complex(x, y) + np.exp(1j * heading) * (ahead_m + 1j * left_m)
        at = window.samples.index(place.real, place.imag)
        return window.standing[at] & (window.field[at] == 1), window.standing[at]

    work, crop = ground(*near.points(env.config))
    assert {*(work + 2 * crop).tolist()} == {0, 2, 3}
    np.testing.assert_array_equal(
        readings(env, observation["vector"], "near"), np.where(work, 1, crop * -0.5)
    )
    steps_m = 11.75 - 0.5 * np.arange(48)
    assert (observation["image"][:2] != 255 * np.array(ground(steps_m[:, None], steps_m))).sum() <= 2


def test_obstacles_read_minus_one(yard):
    env = gym.make("Acres/Scout-v0", world=yard).unwrapped
    values = readings(env, env.reset(options={"pose": (153.7, 80, 0)})[0], "near")
    ahead_m, left_m = near.points(env.config)
    np.testing.assert_array_equal(values, np.where((ahead_m > 6.3) & (abs(left_m) < 10), -1, 0))


def test_one_missed_patch_shows_from_afar(yard):
    env = start(yard, "harvest", (10, 55, 0), episode={"end_share": 0})
    for x in np.arange(20, 120, 0.7):
        env.farm.cut(x, 80 + 1.0 * (abs(x - 40) < 0.8), 0, width=40 - 2 * (abs(x - 40) < 0.8), room_kg=1e9)
    observation = drive(env, 4, speed=STAND)[-1][0]
    assert 0 < env.farm.field_stats(1).standing_m2 < 2
    assert readings(env, observation, "far").max() >= 0.3
    np.testing.assert_allclose(readings(env, observation, "work"), [0.98, 0.21, 0.6], atol=0.03)


def test_episodes_draw_their_date_wetness_and_vehicle():
    config = {"season": {"date": ["06-01", "07-15"], "wetness": [0.2, 0.6]}, "variation": {"mass": 0.1}}
    envs = gym.make_vec("Acres/Scout-v0", 50, config=config)
    fields = envs.reset(seed=0)[1]["field"]
    farms = [envs.farm(slot) for slot in range(50)]
    assert {farm.date.month for farm in farms} == {6, 7}
    assert 0.3 < np.ptp([farm.record.wetness for farm in farms]) <= 0.4
    assert 0.15 < np.ptp(envs.simulation.vehicles["mass_scale"]) <= 0.2
    for farm, field in zip(farms, fields.tolist(), strict=True):
        assert farm.field_stats(field).growth == FarmState(date=farm.date).field_stats(field).growth < 1


def test_noise_has_the_stated_spread_and_touches_only_the_ground_readings(yard):
    clean, noisy = (start(yard, "scout", (160, 30, 0), sensors={"noise": noise}) for noise in (0, 0.2))
    errors = np.array(
        [drive(noisy, 1, speed=STAND)[0][0] - drive(clean, 1, speed=STAND)[0][0] for _ in range(60)]
    )
    near = np.array([readings(clean, each, "near") for each in errors])
    assert (near.mean(), near.std()) == pytest.approx((0, 0.2), abs=0.01)
    assert abs(np.corrcoef(near[1:].ravel(), near[:-1].ravel())[0, 1]) < 0.05
    assert not errors[:, : clean.observation_names.index("near_0")].any()


def test_under_hard_the_bunker_empties_only_at_the_gate(yard):
    env = start(yard, "harvest", (24, 80, 0), preset="hard", report_terms=True)
    drive(env, 16, tool=1)
    assert total(drive(env, 12, speed=STAND), "unloaded_kg") == 0
    while env.pose[0] > 30:
        drive(env, 1, speed=BACK)
    assert total(drive(env, 12, speed=STAND), "unloaded_kg") > 20


@pytest.mark.parametrize(("config", "kept"), [({}, False), ({"keep_marks": True}, True)])
def test_marks_outlive_a_reset_only_if_asked(yard, config, kept):
    env = start(yard, "harvest", (30, 80, 0), episode=config)
    drive(env, 10, tool=1)
    info = env.reset(options={"field": 1})[1]
    assert (env.farm.crushed_m2 > 0, info["done_share"] > 0, info["crushed_m2"]) == (kept, False, 0)
    env.reset(seed=0)
    assert env.farm.crushed_m2 == 0


def test_the_farm_can_be_switched_off_and_the_tool_started_on(yard):
    env = start(yard, "harvest", (30, 80, 0), episode={"leave_marks": False})
    drive(env, 10, tool=1)
    assert env.pose[0] > 40
    assert not len(env.farm.marks().places)
    assert (
        start(yard, "harvest", (30, 80, 0), episode={"tool_on": True}).simulation.vehicles[0].engine_rpm
        == 1800
    )


@pytest.mark.parametrize("task", TASK_IDS)
def test_a_tasks_page_gives_its_real_size_and_weights(task):
    page = (Path(__file__).parents[2] / "docs" / "tasks" / f"{task}.md").read_text(encoding="utf-8")
    env, listed = gym.make(TASK_IDS[task]).unwrapped, {}
    assert f"has {env.observation_space.shape[0]} values" in page
    for names, weight in re.findall(r"^\| (`.*`) \| (\S+) \|$", page, re.MULTILINE):
        for name in re.findall(r"`(.*?)`", names):
            listed |= dict.fromkeys(fnmatch.filter(env.reward_weights, name), float(weight))
    assert listed == {term: weight for term, weight in env.reward_weights.items() if weight}
