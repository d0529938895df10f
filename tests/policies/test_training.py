import json
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner
from world.plots import SHORT, plots

from acres_env.cli.main import app
from acres_env.envs import make_sb3
from acres_env.envs.records import STEP
from acres_env.envs.simulation import Simulation
from acres_env.policies import training
from acres_env.policies.evaluation import evaluate
from acres_env.policies.formats import read_arrays
from acres_env.policies.network import Network
from acres_env.policies.runs import load_recipe, read_curve, read_run
from acres_env.policies.training.path_potential import CROP_FACTOR, PathPotential
from acres_env.policies.training.perimeter_potential import PerimeterPotential

pytest.importorskip("stable_baselines3")

TINY = {"num_envs": 8, "n_steps": 16, "batch_size": 64, "validations": 2}


def train(world, task="harvest", **settings):
    return training.train(task, world=world, **{"steps": 512, "config": SHORT, "recipe": TINY} | settings)


def weights(folder):
    return np.concatenate([layer.ravel() for layer in Network.load(folder / "policy.npz").layers])


def test_a_run_records_itself_and_repeats(world):
    first, again, other = train(world, seed=3), train(world, seed=3), train(world, seed=4)
    assert [str(folder) for folder in (first, again)] == ["runs/harvest-1", "runs/harvest-2"]
    assert np.array_equal(weights(first), weights(again))
    assert not np.array_equal(weights(first), weights(other))
    run = read_run(first)
    assert (run.seed, run.world_fingerprint, run.config.episode.base_time_s) == (3, world.fingerprint, 10)
    assert (run.trained_fields, run.validation_fields) == ([1, 2], [3])
    assert "torch" in run.versions and any((first / "tensorboard").iterdir())
    best = max(row["val_return"] for row in read_curve(first))
    assert evaluate("harvest", first, world=world, split="val").rows[0]["return"] == best
    with pytest.raises(ValueError, match="already holds a run"):
        train(world, out=first)
    with pytest.raises(ValueError, match="trained for harvest, not till"):
        evaluate("till", first, world=world)


def test_an_interrupted_run_goes_on_from_its_checkpoint(world, monkeypatch):
    def interrupt(folder, standing):
        if standing.steps == 384:
            raise KeyboardInterrupt

    monkeypatch.setattr(training, "CHECKPOINT_S", 0)
    with pytest.raises(KeyboardInterrupt):
        train(world, watcher=interrupt)
    with pytest.raises(ValueError, match="another seed"):
        train(world, resume=True, seed=1)
    seen = []
    folder = train(world, resume=True, steps=640, watcher=lambda _, standing: seen.append(standing.steps))
    assert seen == [512, 640]
    assert [row["steps"] for row in read_curve(folder)] == [256, 640]
    _, state = read_arrays(folder / "checkpoint.npz")
    assert state["value_net.bias:step"] == 640 / 64 * load_recipe("harvest").n_epochs


def test_a_policy_learns_to_read_the_gate_of_an_enclosed_world(world):
    hedged = world.changed(enclose=True)
    folder = train(hedged, start_from=train(world), steps=1)
    assert Network.load(folder / "policy.npz").header.readings[-1].startswith("gate")


def test_a_warm_start_takes_the_weights_and_the_seen_fields(world):
    first = train(world, "till")
    resplit = plots(("test", "test", "test", "train", "train", "val"))
    second = train(resplit, start_from=first, steps=1, recipe=TINY | {"learning_rate": 1e-12})
    tiller, harvester = (Network.load(folder / "policy.npz") for folder in (first, second))
    rows = [each.layers[0][each.header.readings.index("work_left")] for each in (tiller, harvester)]
    assert rows[0] == pytest.approx(rows[1], abs=1e-6)
    with pytest.raises(ValueError, match="3 of the 3 test fields"):
        evaluate("harvest", second, world=resplit)


@pytest.mark.parametrize(
    "settings",
    [
        {"steps": 0},
        {"minutes": 1},
        {"seed": -1},
        {"steps": None, "minutes": np.nan},
        {"start_from": "nobody"},
    ],
)
def test_bad_settings_leave_nothing_behind(world, settings):
    with pytest.raises(ValueError):
        train(world, **settings)
    assert not any(Path().iterdir())


def test_the_command_copes_with_one_field_and_no_time():
    plots(("train",)).save("one")
    command = ["train", "scout", "--world", "one", "--minutes", "0.001", "--out", "run", "--json"]
    summary = json.loads(CliRunner().invoke(app, command, catch_exceptions=False).stdout)
    assert (summary["split"], summary["seen_fields"], summary["idle"]["episodes"]) == ("train", 1, 1)


def test_the_fast_policy_agrees_with_stable_baselines_and_with_its_export(world):
    import torch
    from stable_baselines3.common.policies import ActorCriticPolicy
    from world.plots import random_network

    from acres_env.policies.training.ppo import Learner

    network = random_network()
    recipe = load_recipe("harvest", TINY | {"hidden": [40, 24]})
    learner = Learner(make_sb3("harvest", 8, world=world), recipe, 0)
    learner.set_layers([layer * 0.5 for layer in network.layers])
    policy, observations = learner.model.policy, learner.env.reset()
    indices, _ = learner.model.predict(observations, deterministic=True)
    expected = [
        [levels[index] for levels, index in zip(recipe.action_bins, row, strict=True)] for row in indices
    ]
    assert np.array_equal(Network(network.header, learner.layers())(observations), np.float32(expected))
    with torch.no_grad():
        many = torch.tensor(observations[:1]).repeat(20_000, 1)
        actions, values, logs = policy(many)
        plain = ActorCriticPolicy.evaluate_actions(policy, many, actions)
        torch.testing.assert_close(policy.evaluate_actions(many, actions), plain)
        torch.testing.assert_close((values, logs), plain[:2])
        for part, chances in zip(actions.T, policy.get_distribution(many[:1]).distribution, strict=True):
            shares = part.bincount(minlength=chances.probs.shape[1]) / len(many)
            torch.testing.assert_close(shares, chances.probs[0], atol=0.015, rtol=0)


def test_any_stable_baselines_model_can_be_scored(world):
    from stable_baselines3 import PPO

    model = PPO("MlpPolicy", make_sb3("scout", 2, world=world), seed=0, device="cpu")
    assert all(row["driven_m"] > 0 for row in evaluate("scout", model, world=world, config=SHORT).rows)


def test_the_edge_gauge_adds_up_to_the_change_in_the_whole_edge(world):
    def edge_m():
        standing = simulation.farm().window(0, 0, 350, 100)
        left = standing.standing & (standing.field == 1)
        return 0.25 * np.diff(left, axis=1).sum() + 0.38 * np.diff(left, axis=0).sum()

    simulation = Simulation("harvest", world=world, config={"tool.left_m": -7})  # The body stays outside.
    simulation.begin(0, {"field": 1, "pose": (14, 42, 0.05)})
    gauge, first_m, shortened_m = PerimeterPotential(simulation), edge_m(), 0.0
    for _ in range(20):
        gauge.before()
        simulation.run(STEP, np.array([[0.0, 1, 1]]))
        shortened_m += gauge.shortened_m()[0]
    assert shortened_m == pytest.approx(first_m - edge_m()) and shortened_m < -20


def test_the_way_gauge_goes_round_a_field_and_not_through_it(world):
    simulation = Simulation("scout", world=world, split="test", config={"points": {"count": 1, "inside": 0}})
    gauge = PathPotential(simulation)

    def gain_m(start, end):
        simulation.begin(0, {"field": 6})  # From (270, 20) to (305, 70).
        points = simulation.task_states["waypoints"]
        points["x_m"], points["y_m"] = 305, 30
        simulation.vehicles["x_m"], simulation.vehicles["y_m"] = start
        gauge.before()
        simulation.vehicles["x_m"], simulation.vehicles["y_m"] = end
        return gauge.shortened_m()[0]

    assert gain_m((269, 30), (269, 25)) == pytest.approx(5, abs=0.5)
    assert gain_m((269, 25), (300, 19)) == pytest.approx(35, abs=1)
    assert gain_m((269, 35), (276, 35)) < -10
    assert gain_m((295, 30), (297, 30)) == pytest.approx(2 * CROP_FACTOR, abs=0.1)
