"""What Gymnasium demands, and the faults that users of similar tools reported."""

import copy
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import vector as wrappers

from acres_env import TASK_IDS

SHORT = {"episode.longest_s": 6}
every_task = pytest.mark.parametrize("task", TASK_IDS.values())


def actions_for(env, steps, seed=0):
    """Mostly ahead with the tool on, so that things happen."""
    shape = env.action_space.shape
    return (
        np.random.default_rng(seed)
        .uniform([-1, -0.6, -0.2][: shape[-1]], 1, (steps, *shape))
        .astype(np.float32)
    )


def assert_same(one, other):
    assert data_equivalence(one, other, exact=True)


@every_task
@pytest.mark.parametrize("observation", ["vector", "image"])
def test_both_checkers_pass(task, observation):
    from stable_baselines3.common.env_checker import check_env as sb3_check_env

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        env = gym.make(task, observation=observation).unwrapped
        check_env(env, skip_render_check=True)
        sb3_check_env(env)


@pytest.mark.parametrize("task", ["Acres/Scout-v0", "Acres/Harvest-v0", "Acres/Till-v0"])
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(("threads", "observation"), [(1, "vector"), (2, "vector"), (2, "image")])
def test_the_native_batch_equals_single_environments(task, mode, threads, observation):
    config = {
        "preset": "hard",
        "report_terms": True,
        "observation": observation,
        "episode.time_factor": 0.005,
        "episode.base_time_s": 3,
    }
    native = gym.make_vec(task, 5, config=config, autoreset_mode=mode, num_threads=threads)
    singles = SyncVectorEnv([lambda: gym.make(task, config=config)] * 5, autoreset_mode=mode)
    seeds, ends = [3, 1, 4, 15, 9], 0
    assert_same(native.reset(seed=seeds), singles.reset(seed=seeds))
    for actions in actions_for(native, 70):
        result = native.step(actions)
        assert_same(result, singles.step(actions))
        ended = result[2] | result[3]
        ends += ended.sum()
        if mode is AutoresetMode.DISABLED and ended.any():
            assert_same(
                native.reset(options={"reset_mask": ended}), singles.reset(options={"reset_mask": ended})
            )
    assert ends >= 10


@every_task
def test_an_episode_is_the_same_in_any_slot_batch_and_thread_count(task):
    single = gym.make(task, config="hard")
    actions = actions_for(single, 60)
    expected = [single.reset(seed=7)[0]] + [np.append(*single.step(action)[:2]) for action in actions]
    for count, slot, threads in [(3, 2, 1), (130, 57, 1), (130, 99, 2)]:
        envs = gym.make_vec(task, count, config="hard", num_threads=threads)
        found = [envs.reset(seed=[7 if each == slot else 100 + each for each in range(count)])[0][slot]]
        for action, others in zip(actions, actions_for(envs, 60, 1), strict=True):
            others[slot] = action
            observations, rewards, *_ = envs.step(others)
            found.append(np.append(observations[slot], rewards[slot]))
        assert_same(found, expected)


@every_task
def test_observations_stay_in_their_space_and_every_reading_varies(task):
    config = {"episode.longest_s": 60, "episode.success_share": 0.001, "tool.bunker_kg": 50}
    envs = gym.make_vec(task, 256, config=config)
    held = actions_for(envs, 30)
    held[8:20, ::2, 1] = -1  # Some readings look behind.
    seen = [envs.reset(seed=0)[0]] + [envs.step(actions)[0] for actions in np.repeat(held, 5, axis=0)]
    assert all(envs.observation_space.contains(each) for each in seen)
    spread = np.ptp(np.concatenate(seen), axis=0)
    assert [name for name, each in zip(envs.observation_names, spread, strict=True) if not each] == []
    assert sum(name.startswith(("near", "far")) for name in envs.observation_names) >= 100


@pytest.mark.parametrize("count", [None, 3])
def test_what_a_step_returns_is_never_changed_later(count):
    settings = {"config": SHORT | {"report_terms": True}, "observation": "image"}
    env = (
        gym.make_vec("Acres/Harvest-v0", count, autoreset_mode="SameStep", **settings)
        if count
        else gym.make("Acres/Harvest-v0", **settings)
    )
    kept = [env.reset(seed=0)]
    copies = copy.deepcopy(kept)
    for action in actions_for(env, 30):
        kept.append(env.step(action))
        copies.append(copy.deepcopy(kept[-1]))
    assert_same(kept, copies)


def test_the_last_observation_survives_an_autoreset():
    same, twin = (
        gym.make_vec("Acres/Scout-v0", 2, config=SHORT, autoreset_mode=mode)
        for mode in ("SameStep", "Disabled")
    )
    same.reset(seed=5), twin.reset(seed=5)
    for actions in actions_for(same, 12):
        info, last = same.step(actions)[4], twin.step(actions)[0]
    np.testing.assert_array_equal(np.stack(info["final_obs"]), last)
    with pytest.raises(ValueError, match="environment 0 has ended"):
        twin.step(actions)


def test_successive_episodes_differ_and_repeat_under_the_same_seed():
    def starts(seed):
        envs = gym.make_vec("Acres/Scout-v0", 4, config={"episode.longest_s": 0.5}, autoreset_mode="SameStep")
        envs.reset(seed=seed)
        return [
            (envs.step(np.zeros((4, 2)))[4]["field"].tolist(), envs.poses[:, 0].tolist()) for _ in range(10)
        ]

    first = starts(0)
    assert first == starts(0)
    assert len({fields[0] for fields, _ in first}) > 5
    places = [x for _, xs in first + starts(1) for x in xs]
    assert len(set(places)) == 80  # Seeds 0 and 1 share no episode.


@every_task
def test_a_seeded_reset_in_mid_episode_equals_a_new_environment(task):
    used, new = gym.make(task).unwrapped, gym.make(task).unwrapped
    used.reset(seed=1)
    for action in actions_for(used, 80):
        used.step(action)
    assert_same(used.reset(seed=2), new.reset(seed=2))
    for action in actions_for(used, 40):
        assert used.farm.marks().same_as(new.farm.marks())
        assert_same(used.step(action), new.step(action))


@pytest.mark.parametrize("mode", AutoresetMode)
def test_our_totals_the_wrappers_and_a_sum_by_hand_agree(mode):
    native = gym.make_vec("Acres/Harvest-v0", 3, config=SHORT | {"report_terms": True}, autoreset_mode=mode)
    envs = wrappers.RecordEpisodeStatistics(native)
    envs.reset(seed=0)
    returns, costs, episodes = np.zeros(3), np.zeros(3), 0
    for actions in actions_for(envs, 52):
        _, rewards, terminated, truncated, info = envs.step(actions)
        own = info.get("final_info", info)
        weighted = sum(weight * own["reward_terms"][term] for term, weight in native.reward_weights.items())
        np.testing.assert_allclose(rewards, weighted, atol=1e-12)
        returns, costs = returns + rewards, costs + own["cost"]
        if (terminated | truncated).any():
            episodes += 1
            np.testing.assert_allclose(info["episode"]["r"], returns)
            np.testing.assert_allclose(
                [own["crushed_m2"], own["crushed_m2_by_zone"].sum(axis=1)], [costs, costs]
            )
            assert (info["episode"]["l"].tolist(), own["time_s"].tolist()) == ([12] * 3, [6] * 3)
            returns[:] = costs[:] = 0
            if mode is AutoresetMode.DISABLED:
                envs.reset(options={"reset_mask": truncated})
    assert episodes == 4


def test_a_partial_reset_leaves_the_others_and_the_callers_options():
    envs = gym.make_vec("Acres/Scout-v0", 3, config="hard")
    envs.reset(seed=0)
    before = envs.step(np.ones((3, 2)))[0]
    options = {"reset_mask": np.array([False, True, False])}
    after, info = envs.reset(options=options)
    assert (after == before).all(axis=1).tolist() == [True, False, True]
    assert info["_field"].tolist() == [False, True, False]
    assert "reset_mask" in options


def test_the_time_limits(yard):
    stand = np.array([0, -0.55, -1])
    area_m2 = (yard.patch_field == 2).sum() * 1.52
    for task, field, limit_s in [
        ("Acres/Scout-v0", 1, 600),
        ("Acres/Harvest-v0", 2, 300 + 3 * area_m2 / (3 * 4)),
    ]:
        env = gym.make(task, world=yard)
        env.reset(seed=0, options={"field": field})
        flags = [env.step(stand[: env.action_space.shape[0]])[2:4] for _ in range(int(np.ceil(limit_s * 2)))]
        assert flags[-1] == (False, True)
        assert not np.any(flags[:-1])
    envs = gym.make_vec("Acres/Scout-v0", 2, world=yard, max_episode_steps=2)
    envs.reset(seed=0)
    assert [envs.step(np.zeros((2, 2)))[3].all() for _ in range(2)] == [False, True]


def test_an_episode_can_terminate_on_the_step_of_its_limit(yard):
    config = {"episode.longest_s": 0.5, "points.reach_m": 100}
    env = gym.make("Acres/Scout-v0", world=yard, config=config)
    env.reset(seed=0, options={"field": 1, "pose": (70, 80, 0)})
    _, _, terminated, truncated, info = env.step(np.zeros(2))
    assert (terminated, truncated, info["is_success"]) == (True, True, True)


def test_reset_takes_a_field_and_a_pose_for_each_environment(yard):
    envs = gym.make_vec("Acres/Harvest-v0", 2, world=yard)
    poses = [(10, 70, 0.5), (130, 110, -2)]
    assert envs.reset(options={"field": [2, 1], "pose": poses})[1]["field"].tolist() == [2, 1]
    np.testing.assert_allclose(envs.poses, poses)


def test_the_field_pool_and_the_weights_change_without_a_rebuild():
    envs = gym.make_vec("Acres/Scout-v0", 64, config={"episode.longest_s": 0.5}, autoreset_mode="SameStep")
    assert set(envs.reset(seed=0)[1]["field"]) <= set(envs.world.field_ids("train"))
    pool = envs.field_pool[:2]
    envs.set_field_pool(pool)
    envs.set_reward_weights(dict.fromkeys(envs.reward_weights, 0.0) | {"time_s": 4.0})
    _, rewards, _, _, info = envs.step(np.zeros((64, 2)))
    assert (set(info["field"]), set(rewards)) == (set(pool), {2.0})
    with pytest.raises(ValueError, match="of the 'train' split"):
        envs.set_field_pool(envs.world.field_ids("test"))
    with pytest.raises(ValueError, match="unknown key 'time'"):
        envs.set_reward_weights({"time": 1})
    assert envs.field_pool == pool


def test_the_seeds_that_reset_accepts():
    env, envs = gym.make("Acres/Scout-v0").unwrapped, gym.make_vec("Acres/Scout-v0", 2)
    assert not np.array_equal(env.reset()[0], gym.make("Acres/Scout-v0").reset()[0])
    assert not np.array_equal(*envs.reset()[0])
    for seed in (0, 2**200, np.int64(5)):
        np.testing.assert_array_equal(env.reset(seed=seed)[0], envs.reset(seed=[None, seed])[0][1])
        np.testing.assert_array_equal(envs.reset(seed=seed)[0], envs.reset(seed=seed)[0])


@pytest.mark.parametrize(
    "clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))], ids=["copy", "pickle"]
)
@pytest.mark.parametrize("count", [None, 3])
def test_a_copy_shares_the_world_and_goes_on_identically(clone, count):
    settings = {
        "config": {"preset": "hard", "episode.longest_s": 20},
        "observation": "image",
        "render_mode": "rgb_array",
    }
    env = (
        gym.make_vec("Acres/Harvest-v0", count, **settings)
        if count
        else gym.make("Acres/Harvest-v0", **settings)
    )
    env.reset(seed=3)
    actions = actions_for(env, 60)
    for action in actions[:30]:
        env.step(action)
    env.render()
    twin = clone(env)
    assert twin.unwrapped.world is env.unwrapped.world
    assert len(pickle.dumps(env)) < 600_000
    for action in actions[30:]:
        assert_same(env.step(action), twin.step(action))


@every_task
def test_a_restored_episode_repeats_unless_it_gets_a_new_seed(task):
    env = gym.make(task, config="hard").unwrapped
    env.reset(seed=1)
    actions = actions_for(env, 60)
    last = [env.step(action) for action in actions[:30]][-1][0]
    snapshot = env.snapshot()

    def future():
        return [env.step(action) for action in actions[30:]], env.reset()

    expected = future()
    np.testing.assert_array_equal(env.restore(snapshot), last)
    assert_same(future(), expected)
    env.restore(snapshot, seed=9)
    assert not data_equivalence(future(), expected)


def test_one_slot_can_be_cloned_into_many():
    envs = gym.make_vec("Acres/Harvest-v0", 6, num_threads=2)
    envs.reset(seed=0)
    for actions in actions_for(envs, 30):
        before = envs.step(actions)[0]
    after = envs.restore(envs.snapshot([1])[0], [2, 4, 5])
    np.testing.assert_array_equal(after, before[[0, 1, 1, 3, 1, 1]])
    observations = envs.step(np.ones((6, 3)))[0]
    assert (observations == observations[1]).all(axis=1).tolist() == [False, True, True, False, True, True]
    with pytest.raises(ValueError, match="another task"):
        gym.make("Acres/Scout-v0").unwrapped.restore(envs.snapshot([0])[0])
