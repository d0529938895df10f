"""What Stable-Baselines3 demands of a `VecEnv`."""

import copy
import cProfile
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
import torch
from numpy.testing import assert_equal
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnvWrapper, VecFrameStack, VecMonitor, VecNormalize

from acres_env.envs import make_sb3
from acres_env.envs.base import take_rows
from acres_env.envs.viewer.viewer import Viewer

SHORT = {"episode.longest_s": 6}
TINY_PPO = {"n_steps": 16, "batch_size": 32, "n_epochs": 1, "seed": 0, "device": "cpu"}
both_observations = pytest.mark.parametrize("observation", ["vector", "image"])
also_monitored = pytest.mark.filterwarnings("ignore:The environment is already wrapped with a `Monitor`")
# Harvest's limit follows the field's area, so these episodes end at different steps.
UNEVEN = {"episode.base_time_s": 2, "episode.time_factor": 0.004}


@pytest.fixture(autouse=True)
def _one_torch_thread():
    torch.set_num_threads(1)


class Recorder(VecEnvWrapper):
    """Keeps copies of what passes, and hands on the arrays themselves."""

    def reset(self):
        observations = self.venv.reset()
        self.observations, self.dones = [observations.copy()], [np.ones(self.num_envs)]
        return observations

    def step_wait(self):
        result = self.venv.step_wait()
        self.observations.append(result[0].copy())
        self.dones.append(result[2].copy())
        return result


def test_ppo_stores_what_a_separate_recording_holds(yard):
    recorder = Recorder(make_sb3("Acres/Harvest-v0", 4, world=yard, config=UNEVEN))
    stored = PPO("MlpPolicy", recorder, **TINY_PPO).learn(64).rollout_buffer
    recorded = stored.swap_and_flatten(np.array(recorder.observations[:16]))
    assert_equal(stored.observations, recorded)
    assert_equal(stored.episode_starts, recorder.dones[:16])
    assert stored.episode_starts[1:].any()


@both_observations
def test_what_a_step_returns_is_never_changed_later(yard, observation):
    venv = make_sb3("Acres/Harvest-v0", 3, world=yard, config=UNEVEN, observation=observation)
    kept = [venv.reset()]
    copies = copy.deepcopy(kept)
    for actions in np.random.default_rng(0).uniform(-1, 1, (30, 3, 3)):
        kept.append(venv.step(actions))
        copies.append(copy.deepcopy(kept[-1]))
    assert_equal(kept, copies)
    infos = [info for step in kept[1:] for info in step[3]]
    assert len(set(map(id, infos))) == len(infos)  # Wrappers write into them.


@both_observations
@pytest.mark.parametrize("task", ["Acres/Harvest-v0", "Acres/Till-v0"])
def test_it_equals_a_gymnasium_batch_that_is_reset_by_hand(yard, task, observation):
    settings = {"world": yard, "config": UNEVEN | {"preset": "hard"}, "observation": observation}
    venv = make_sb3(task, 5, num_threads=2, **settings)
    twin = gym.make_vec(task, 5, autoreset_mode="Disabled", **settings)
    venv.seed(4)
    assert_equal(venv.reset(), twin.reset(seed=4)[0])
    returns, lengths, ends = np.zeros(5), np.zeros(5, int), 0
    for actions in np.random.default_rng(0).uniform([-1, -0.5, -0.2], 1, (50, 5, 3)):
        observations, rewards, dones, infos = venv.step(actions)
        expected, paid, terminated, truncated, totals = twin.step(actions)
        assert_equal((rewards, dones), (paid.astype(np.float32), terminated | truncated))
        returns, lengths = returns + paid, lengths + 1
        for row in np.flatnonzero(dones):
            info = infos[row]
            assert_equal(info["terminal_observation"], take_rows(expected, row))
            assert info["TimeLimit.truncated"] is True
            assert (info["episode"]["r"], info["episode"]["l"]) == (pytest.approx(returns[row]), lengths[row])
            for key in ("field", "cost", "crushed_m2", "crushed_m2_by_zone", "harvested_kg", "is_success"):
                assert_equal(info[key], totals[key][row])
            returns[row], lengths[row], ends = 0, 0, ends + 1
        if dones.any():
            expected, starts = twin.reset(options={"reset_mask": dones})
            assert [venv.reset_infos[row]["field"] for row in np.flatnonzero(dones)] == [
                *starts["field"][dones]
            ]
        assert_equal(observations, expected)
    assert ends >= 10


@pytest.mark.parametrize("limit", [{"config": {"episode.longest_s": 1.5}}, {"max_episode_steps": 3}])
def test_every_episode_ends_by_the_limit(yard, limit):
    venv = make_sb3("Acres/Scout-v0", 2, world=yard, **limit)
    venv.reset()
    assert [venv.step(np.zeros((2, 2)))[2].all() for _ in range(9)] == [False, False, True] * 3


def test_a_job_finished_on_the_step_of_its_limit_is_not_bootstrapped(yard):
    venv = make_sb3("Acres/Scout-v0", 1, world=yard, config={"episode.longest_s": 0.5, "points.reach_m": 100})
    venv.set_options({"field": 1, "pose": (70, 80, 0)})
    venv.reset()
    _, _, (done,), (info,) = venv.step(np.zeros((1, 2)))
    assert (done, info["is_success"], info["TimeLimit.truncated"]) == (True, True, False)


def test_a_seed_and_options_serve_the_next_reset_only(yard):
    venv = make_sb3("Acres/Harvest-v0", 3, world=yard)
    venv.seed(np.int64(7))
    first, unseeded = venv.reset(), venv.reset()
    venv.seed(7)
    assert_equal([venv.reset(), venv.reset()], [first, unseeded])
    assert not np.array_equal(first, unseeded)

    venv.set_options([{"field": 2}, {}, {"field": 1, "pose": (10, 70, 0.5)}])
    venv.reset()
    assert [venv.reset_infos[row]["field"] for row in (0, 2)] == [2, 1]
    assert venv.get_attr("pose", 2) == [pytest.approx((10, 70, 0.5))]
    venv.reset()
    assert venv.get_attr("pose", 2) != [pytest.approx((10, 70, 0.5))]


def test_refused_options_do_not_spoil_later_resets(yard):
    venv = make_sb3("Acres/Harvest-v0", 2, world=yard)
    with pytest.raises(ValueError, match="one for each of the 2 environments"):
        venv.set_options([{"field": 1}])
    venv.set_options({"field": 99})
    with pytest.raises(ValueError, match="field 99"):
        venv.reset()
    assert venv.reset().shape == (2, *venv.observation_space.shape)


@also_monitored
def test_attributes_and_methods_also_through_wrappers(yard):
    native = make_sb3("Acres/Scout-v0", 3, world=yard, config={"episode.longest_s": 0.5})
    venv = VecNormalize(VecMonitor(native))
    venv.reset()
    assert venv.get_attr("world", [0, 2]) == [yard, yard]
    assert len(set(venv.get_attr("pose"))) == len(set(map(id, venv.get_attr("farm")))) == 3
    assert (venv.has_attr("farm"), venv.has_attr("colour")) == (True, False)
    assert venv.env_is_wrapped(Monitor, 1) == [True]
    assert venv.env_is_wrapped(gym.wrappers.ClipAction, 1) == [False]

    assert venv.env_method("set_field_pool", [3]) == [None] * 3
    venv.step(np.zeros((3, 2)))
    assert [info["field"] for info in venv.step(np.zeros((3, 2)))[3]] == [3] * 3
    with pytest.raises(ValueError, match="belongs to the whole batch"):
        venv.env_method("set_field_pool", [1], indices=[0])
    for call in (venv.get_attr, venv.env_method, lambda name: venv.set_attr(name, 1)):
        with pytest.raises(AttributeError, match="colour"):
            call("colour")
    assert native.field_pool == (3,)


def test_only_finished_environments_cost_python_calls(yard):
    def calls(count):
        venv, actions = (
            make_sb3("Acres/Scout-v0", count, world=yard, num_threads=1),
            np.full((count, 2), -0.5),
        )
        venv.reset()
        venv.step(actions)
        with cProfile.Profile() as profile:
            infos = venv.step(actions)[3]
        assert infos == [{}] * count
        return sum(entry.callcount for entry in profile.getstats())

    assert calls(1024) <= calls(2) + 20  # The pool may have to grow.


@also_monitored
def test_it_trains_with_a_monitor_normalisation_and_evaluation(yard, tmp_path):
    def wrapped(count, **normalise):
        venv = make_sb3("Acres/Harvest-v0", count, world=yard, config=SHORT)
        return VecNormalize(VecMonitor(venv, info_keywords=("crushed_m2", "done_share")), **normalise)

    evaluation = EvalCallback(
        wrapped(2, training=False), n_eval_episodes=4, eval_freq=16, best_model_save_path=tmp_path, verbose=0
    )
    model = PPO("MlpPolicy", wrapped(4), **TINY_PPO).learn(128, evaluation)
    assert [episode["l"] for episode in model.ep_info_buffer] == [12] * 8
    assert all(episode["crushed_m2"] >= 0 for episode in model.ep_info_buffer)
    assert len(model.ep_success_buffer) == 8
    assert np.isfinite(evaluation.best_mean_reward)
    assert (tmp_path / "best_model.zip").is_file()


@pytest.mark.parametrize("frames", [1, 2])
def test_a_multi_input_policy_trains_its_convolutions_on_images(yard, frames):
    venv = make_sb3("Acres/Harvest-v0", 2, world=yard, config=SHORT, observation="image")
    model = PPO("MultiInputPolicy", VecFrameStack(venv, frames) if frames > 1 else venv, **TINY_PPO)
    weights = model.policy.features_extractor.extractors["image"].cnn[0].weight
    before = weights.detach().clone()
    model.learn(32)
    assert weights.shape[1] == 3 * frames
    assert not torch.equal(weights, before)


def test_it_renders_a_tile_for_each_environment(yard):
    venv = make_sb3("Acres/Scout-v0", 2, world=yard, render_mode="rgb_array")
    venv.reset()
    first, second = venv.get_images()
    assert not np.array_equal(first, second)
    assert_equal(venv.render(), np.concatenate([first, second]))


def test_the_human_mode_shows_each_state_once(yard, monkeypatch):
    shown = []
    monkeypatch.setattr(Viewer, "show", lambda self, frame: shown.append(frame))
    venv = make_sb3("scout", 2, world=yard, render_mode="human")
    venv.reset()
    venv.step(np.ones((2, 2)))
    assert venv.render() is None
    assert len(shown) == 3
    assert_equal(shown[-1], venv.get_images()[0])


@pytest.mark.filterwarnings("error:Evaluation environment")
def test_evaluate_policy_reports_unnormalised_returns(yard):
    def returns(wrap):
        venv = wrap(make_sb3("harvest", 2, world=yard, config=SHORT))
        venv.seed(0)
        ahead = SimpleNamespace(predict=lambda observations, **_: (np.tile([0.1, 1, 1], (2, 1)), None))
        return evaluate_policy(ahead, venv, 4, return_episode_rewards=True, warn=wrap is VecNormalize)[0]

    assert returns(VecNormalize) == pytest.approx(returns(lambda venv: venv), rel=1e-5)


def test_the_seeds_that_it_returns_give_each_rows_episodes(yard):
    venv, single = make_sb3("scout", 3, world=yard), gym.make("Acres/Scout-v0", world=yard)
    seeds = venv.seed(7)
    for seed, first, second in zip(seeds, venv.reset(), venv.reset(), strict=True):
        assert_equal([single.reset(seed=seed)[0], single.reset()[0]], [first, second])
    assert len(set(seeds)) == 3


def test_with_report_terms_every_step_has_a_whole_info(yard):
    settings = {"world": yard, "config": SHORT | {"report_terms": True}}
    venv, single = make_sb3("harvest", 1, **settings), gym.make("Acres/Harvest-v0", **settings)
    venv.seed(3)
    venv.reset()
    single.reset(seed=3)
    for _ in range(11):
        assert_equal(venv.step(np.ones((1, 3)))[3], [single.step(np.ones(3))[4]])
