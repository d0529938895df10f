import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from acres_env.envs.config import load_config


def make(world, count):
    return (
        gym.make_vec("Acres/Harvest-v0", count, world=world, num_threads=2)
        if count
        else gym.make("Acres/Harvest-v0", world=world).unwrapped
    )


def spoiled(shape, value):
    actions = np.ones(shape)
    actions.flat[-1] = value
    return actions


@pytest.mark.parametrize("count", [0, 4])
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda env, shape: env.step(spoiled(shape, np.nan)), "NaN"),
        (lambda env, shape: env.step(spoiled(shape, -np.inf)), "finite"),
        (lambda env, shape: env.step(np.ones(shape)[..., :2]), "shape"),
        (lambda env, shape: env.step(np.ones((1, *shape))), "shape"),
        (lambda env, shape: env.step("ahead"), "numbers"),
        (lambda env, shape: env.step(None), "shape"),
        (lambda env, shape: env.reset(seed=-1), "seed"),
        (lambda env, shape: env.reset(seed=1.5), "seed"),
        (lambda env, shape: env.reset(seed=1, options={"feild": 1}), "unknown reset option 'feild'"),
        (lambda env, shape: env.reset(seed=1, options={"field": 3}), "field 3 is no corn or soybean field"),
        (lambda env, shape: env.reset(seed=1, options={"field": 0}), "field 0 is no"),
        (lambda env, shape: env.reset(seed=1, options={"field": 1.5}), "field's id"),
        (lambda env, shape: env.reset(seed=1, options={"pose": (165, 80, 0)}), "obstacle"),
        (lambda env, shape: env.reset(seed=1, options={"pose": (-50, 80, 0)}), "world's edge"),
        (lambda env, shape: env.reset(seed=1, options={"pose": (10, np.nan, 0)}), "finite"),
        (lambda env, shape: env.reset(seed=1, options={"pose": (10, 10)}), "heading"),
    ],
)
def test_a_bad_call_names_its_cause_and_changes_nothing(yard, count, call, message):
    env, twin = make(yard, count), make(yard, count)
    shape = env.action_space.shape
    for each in (env, twin):
        each.reset(seed=0)
        each.step(np.ones(shape))
    with pytest.raises(ValueError, match=message):
        call(env, shape)
    assert data_equivalence(env.step(np.ones(shape)), twin.step(np.ones(shape)), exact=True)
    assert data_equivalence(env.reset(), twin.reset(), exact=True)


def test_actions_beyond_their_bounds_are_clipped(yard):
    env, results = make(yard, 0), []
    for action in ([1, 1, 1], [1e300, 7, 2]):
        env.reset(seed=0)
        results.append(env.step(action))
    assert data_equivalence(*results, exact=True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"config": {"episod": {}}}, "unknown key 'episod'"),
        ({"config": {"vehicle": {"mass": 1}}}, "unknown key 'vehicle.mass'"),
        ({"config": {"reward": {"harvest": 1}}}, "unknown key 'harvest'"),
        ({"config": {"reward": {"time_s": float("nan")}}}, "finite"),
        ({"config": {"tool": {"width_m": 13}}}, "at most 12"),
        ({"config": {"tool": "scythe"}}, "tool.kind must be one of"),
        ({"config": {"season": {"date": "01-15"}}}, "no date of the season"),
        ({"config": {"sensors": {"near": [{"radius_m": 30, "count": 8}]}}}, "within 18 m"),
        ({"config": "harder"}, "no file and no preset"),
        ({"split": "test"}, "'test' split of the world drawn is empty"),
        ({"split": "dev"}, "unknown split 'dev'"),
        ({"observation": "pixels"}, "observation"),
        ({"num_envs": 10**9}, "num_envs must be an integer from 1 to 262,144"),
        ({"num_threads": 0}, "num_threads"),
        ({"vehicles": 2}, "make_fleet"),
        ({"render_mode": "ansi"}, "render_mode"),
    ],
)
def test_bad_settings_are_named(yard, settings, message):
    with pytest.raises(ValueError, match=message):
        gym.make_vec("Acres/Harvest-v0", **{"num_envs": 2, "world": yard} | settings)


def test_a_config_is_frozen_and_the_same_from_a_file_a_dict_and_dotted_keys(tmp_path):
    path = tmp_path / "wet.toml"
    path.write_bytes(b'\xef\xbb\xbfPreset = "Hard"\r\n\r\n[Tool]\r\nKind = "Disc"\r\nwidth_m = 4\r\n')
    config = load_config("till", path)
    assert config == load_config("till", "hard", {"tool": {"kind": "disc", "width_m": 4}})
    assert config == load_config("Acres/Till-v0", {"preset": "hard", "tool.kind": "disc", "tool.width_m": 4})
    assert (config.tool.depth_m, config.sensors.noise) == (0.1, 0.2)
    with pytest.raises(ValueError, match="frozen"):
        config.tool.width_m = 5


def test_the_specifications_parameter_files_reach_the_environment(yard, tmp_path):
    (tmp_path / "farm.json").write_text(
        '{"harvester": {"offset_y_m": 3, "width_m": 4}, "crops": {"corn": {"yield_kg_m2": 2}}}'
    )
    (tmp_path / "tractor.json").write_text(
        '{"soil": {"class": "sand"}, "surfaces": {"gravel": {"rolling": 0.1}}}'
    )
    config = {"farm_json": tmp_path / "farm.json", "tractor_json": tmp_path / "tractor.json"}
    env = gym.make("Acres/Harvest-v0", world=yard, config=config).unwrapped
    assert (env.config.tool.left_m, env.config.tool.width_m, env.world.arrays.crops[0].yield_kg_m2) == (
        -3,
        4,
        2,
    )
    assert (env.config.ground.soil_class, env.simulation.soils.templates[3].rolling) == ("sand", 0.1)
    (tmp_path / "tractor.json").write_text('{"soil": {}, "implement": {"type": "potato_digger"}}')
    assert load_config("harvest", config).tool.kind == "digger"
