"""Registered ids, specs, `np_random`, the batch's attribute calls, and PettingZoo's conversions."""

import copy
import datetime
import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode
from numpy.testing import assert_equal
from pettingzoo.test import api_test
from pettingzoo.utils import parallel_to_aec

from acres_env.envs import make_fleet, make_sb3
from acres_env.envs.config import load_config
from acres_env.envs.single import AcresEnv
from acres_env.policies.evaluation import evaluate

SCOUT, MINE = "Acres/Scout-v0", "MyLab/Mine-v0"
WET = {
    "tool": {"kind": "disc", "width_m": 4.5},
    "season": {"wetness": [0.5, 0.8]},
    "reward": {"rut_m2": -0.05},
}
OWN = {"report_terms": True, "reward.time_s": -1.0, "episode.longest_s": 2}


@pytest.fixture
def register():
    def register(max_episode_steps=None, **kwargs):
        gym.register(
            MINE,
            entry_point="acres_env.envs.single:AcresEnv",
            vector_entry_point="acres_env.envs.vector:AcresVectorEnv",
            max_episode_steps=max_episode_steps,
            kwargs=kwargs,
        )

    yield register
    del gym.registry[MINE]


@pytest.mark.parametrize(
    ("task", "registered", "own"),
    [
        ("till", WET, OWN),
        ("till", WET | {"observation": "image"}, "hard"),
        ("scout", {"points.count": 10}, {"points.inside": 8}),  # Refused on its own.
    ],
)
def test_the_callers_config_lies_on_the_registered_one(register, yard, task, registered, own):
    register(task=task, config=registered)
    expected = load_config(task, registered, own)
    env, twin = gym.make(MINE, world=yard, config=own), AcresEnv(task, world=yard, config=expected)
    assert env.observation_space == twin.observation_space
    assert_equal(env.reset(seed=1), twin.reset(seed=1))
    for each in (env, copy.deepcopy(env), pickle.loads(pickle.dumps(env)), gym.make(env.spec)):
        assert each.unwrapped.config == expected
    for mode in ("vector_entry_point", "sync", "async"):
        envs = gym.make_vec(MINE, 2, mode, world=yard, config=own)
        assert envs.get_attr("config") == (expected, expected)
        assert envs.single_observation_space == twin.observation_space
        envs.close()
    assert gym.make(MINE, world=yard).unwrapped.config == load_config(task, registered)


def test_a_bad_config_is_still_refused_beside_a_registered_one(register, yard):
    register(task="scout", config={"points.count": 10})
    for make in (gym.make, gym.make_vec):
        for env_id, inside in ((MINE, 11), (SCOUT, 8)):
            with pytest.raises(ValueError, match=r"points\.inside must be at most"):
                make(env_id, world=yard, config={"points.inside": inside})
    with pytest.raises(ValueError, match=r"points\.inside must be at most"):
        AcresEnv("scout", world=yard, config={"points.inside": 8}).reset()


def test_a_registered_id_works_where_a_tasks_name_does(register, yard):
    register(task="till", config=WET, world=yard, max_episode_steps=3)
    expected = load_config("till", WET, OWN)
    for env in (make_sb3(MINE, 2, config=OWN), make_fleet(MINE, 2, config=OWN)):
        assert (env.config, env.world, env.simulation.params[0].max_steps) == (expected, yard, 3)
    results = evaluate(MINE, "random", split="all", config=OWN)
    limited = load_config("till", expected, {"episode.longest_s": 1.5})
    assert results == evaluate("till", "random", world=yard, split="all", config=limited)
    with pytest.raises(ValueError, match="only through Gymnasium"):
        make_sb3("CartPole-v1")


def test_a_spec_goes_through_json_to_where_its_id_is_unknown(register, yard, tmp_path):
    register(task="till", config=WET)
    yard.save(tmp_path / "yard")
    (tmp_path / "own.toml").write_text("report_terms = true")
    dated = {"season.date": datetime.date(2026, 5, 1), "tool.width_m": np.float32(3)}
    for env_id in (MINE, "Acres/Till-v0"):
        for config in (tmp_path / "own.toml", dated, load_config("till", "hard")):
            env = gym.make(env_id, world=tmp_path / "yard", config=config)
            text = env.spec.to_json().replace("MyLab", "Elsewhere")
            assert gym.make(EnvSpec.from_json(text)).unwrapped.config == env.unwrapped.config
    envs = gym.make_vec(SCOUT, 2, world=Path(tmp_path, "yard"), autoreset_mode=AutoresetMode.SAME_STEP)
    assert gym.make_vec(EnvSpec.from_json(envs.spec.to_json())).autoreset_mode is AutoresetMode.SAME_STEP


def test_episodes_follow_an_assigned_generator_until_a_seed_is_given(yard):
    def starts(env, generator_seed):
        env.np_random = np.random.default_rng(generator_seed)
        with pytest.raises(ValueError, match="field 99"):
            env.reset(options={"field": 99})
        return np.array([env.reset()[0] for _ in range(3)])

    env, plain = gym.make(SCOUT, world=yard), gym.make(SCOUT, world=yard)
    first = starts(env, 1)
    assert_equal(starts(env, 1), first)
    assert len(np.unique([*first, *starts(env, 2)], axis=0)) == 6
    assert_equal(starts(gym.make_vec(SCOUT, 1, world=yard), 1)[:, 0], first)
    expected = [plain.reset(seed=5)[0], plain.reset()[0]]
    assert_equal([env.reset(seed=5)[0], env.reset()[0]], expected)
    envs = gym.make_vec(SCOUT, 1, world=yard)
    envs.np_random = np.random.default_rng(0)
    assert_equal([envs.reset(seed=[5])[0][0], envs.reset()[0][0]], expected)


@pytest.mark.parametrize(("mode", "steps"), [("NextStep", 2), ("SameStep", 1)])
def test_autoresets_follow_an_assigned_generator(yard, mode, steps):
    envs, twin = (gym.make_vec(SCOUT, 3, world=yard, autoreset_mode=mode, max_episode_steps=1) for _ in "ab")
    envs.reset()
    envs.np_random, twin.np_random = np.random.default_rng(1), np.random.default_rng(1)
    assert_equal([envs.step(np.zeros((3, 2)))[0] for _ in range(steps)][-1], twin.reset()[0])


def test_minus_one_leaves_only_the_tasks_own_limit(register, yard):
    register(task="scout", config={"episode.longest_s": 2}, max_episode_steps=2)
    envs = gym.make_vec(MINE, 2, world=yard, max_episode_steps=-1)
    envs.reset(seed=0)
    assert [envs.step(np.zeros((2, 2)))[3].all() for _ in range(4)] == [False, False, False, True]


def test_the_batchs_attribute_calls_equal_those_of_single_environments(yard):
    def answers(mode):
        envs = gym.make_vec("Acres/Harvest-v0", 2, mode, world=yard, render_mode="rgb_array")
        envs.reset(seed=[1, 2])
        envs.set_attr("label", ["a", "b"])
        found = [envs.call("set_field_pool", [2]), envs.call("render"), envs.call("unload")]
        found += [envs.get_attr(name) for name in ("pose", "field_pool", "label", "action_space", "world")]
        with pytest.raises(AttributeError, match="colour"):
            envs.get_attr("colour")
        with pytest.raises(ValueError, match="3"):
            envs.set_attr("label", [1, 2, 3])
        return [*found, len({*map(id, envs.get_attr("farm"))})]

    assert_equal(answers("vector_entry_point"), answers("sync"))
    native = gym.make_vec(SCOUT, 2, world=yard, render_mode="rgb_array")
    with pytest.raises(ValueError, match="belongs to the whole batch"):
        native.set_attr("render_mode", [None, "human"])
    native.set_attr("render_mode", None)
    assert native.call("render") == (None, None)


def test_a_fleet_converts_to_pettingzoos_turn_based_interface(yard):
    turns = parallel_to_aec(make_fleet("harvest", 2, world=yard, max_episode_steps=5))
    api_test(turns, 20)
    assert turns.metadata["name"] == "acres_harvest_v0"
