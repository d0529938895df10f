import csv
import json
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from typer.testing import CliRunner
from world.plots import SHORT, plots, random_network

from acres_env import TASK_IDS
from acres_env.cli.main import app
from acres_env.cli.output import print_scores
from acres_env.envs.config import load_config
from acres_env.policies.evaluation import episode_list, evaluate, run_episodes
from acres_env.policies.report import write_report
from acres_env.policies.results import Results, gap, paired_difference, pooled
from acres_env.policies.rollout import EpisodeSpec
from acres_env.world.geography import field_marks


def wander(observations):
    return np.column_stack([observations[:, -40] - 0.1, np.ones((len(observations), 2))])


def test_the_list_of_episodes_is_pinned():
    assert episode_list([7, 12], 2) == [
        (7, 10_000_007_000),
        (7, 10_000_007_001),
        (12, 10_000_012_000),
        (12, 10_000_012_001),
    ]


@pytest.mark.parametrize(
    ("task", "policy"),
    [("harvest", "random"), ("harvest", random_network()), ("till", "planner"), ("scout", "planner")],
)
def test_rows_are_the_same_in_any_batch(world, task, policy):
    settings = {"world": world, "config": load_config(task, "hard", SHORT)}
    episodes = episode_list(world.field_ids("test"), 3)
    rows = run_episodes(task, policy, episodes, **settings)
    assert [(row["field"], row["seed"]) for row in rows] == episodes
    assert len({row["driven_m"] for row in rows}) > 3
    for num_envs in (1, 4):
        assert run_episodes(task, policy, episodes, num_envs=num_envs, **settings) == rows
    assert run_episodes(task, policy, episodes[5:2:-1], **settings) == rows[5:2:-1]


def test_a_row_is_what_a_single_environment_gives(world):
    for row in evaluate("harvest", wander, world=world, config=SHORT, num_envs=2).rows:
        env = gym.make(TASK_IDS["harvest"], world=world, split="test", config=SHORT)
        observation, _ = env.reset(seed=row["seed"], options={"field": row["field"]})
        total, over = 0.0, False
        while not over:
            observation, reward, terminated, truncated, info = env.step(wander(observation[None])[0])
            total, over = total + reward, terminated or truncated
        assert row["return"] == total
        assert all(row[key] == info[key] for key in ("time_s", "crushed_m2", "done_share", "harvested_kg"))
        assert row["crushed_share"] == pytest.approx(info["crushed_m2"] / row["area_m2"])
        assert row["area_m2"] == pytest.approx(1.52 * np.sum(world.patch_field == row["field"]))


def test_a_policy_is_asked_only_about_running_episodes(world):
    asked = []
    results = evaluate(
        "till", lambda rows: asked.append(len(rows)) or wander(rows), world=world, config=SHORT
    )
    assert sum(asked) == sum(row["time_s"] for row in results.rows) * 2
    assert set(asked) == {1, 2, 3}


@pytest.mark.parametrize("task", ["scout", "harvest", "spray"])
def test_idle_stands(world, task):
    rows = evaluate(task, "idle", world=world, config=SHORT).rows
    assert {(row["driven_m"], row["crushed_m2"], row["success"]) for row in rows} == {(0, 0, 0)}


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("best", "unknown policy 'best'"),
        (".", "no run folder"),
        ("no_such_module:act", "cannot be imported"),
        ("math:pi", "neither callable"),
        (lambda rows: np.zeros((len(rows), 2)), "must have the shape"),
        (lambda rows: np.full((len(rows), 3), np.nan), "must be finite"),
        (random_network("scout"), "other readings"),
    ],
)
def test_bad_policies_are_refused(world, policy, message):
    with pytest.raises(ValueError, match=message):
        evaluate("harvest", policy, world=world, config=SHORT)


def test_seen_fields_are_scored_only_when_the_split_is_named(world):
    network = random_network(seen_fields=field_marks(world, world.field_ids("train")))
    assert evaluate("harvest", network, world=world, config=SHORT).seen_fields == 0
    resplit = plots(("test", "val", "train", "train", "train", "test"))
    with pytest.raises(ValueError, match="1 of the 2 test fields"):
        evaluate("harvest", network, world=resplit, config=SHORT)
    assert evaluate("harvest", network, world=resplit, split="test", config=SHORT).seen_fields == 1


def results_of(policy, returns):
    """`returns` has a list of episodes for each field."""
    rows = [
        {"policy": policy, **EpisodeSpec(field, seed)._asdict(), "return": value}
        for field, values in enumerate(returns)
        for seed, value in enumerate(values)
    ]
    return Results("scout", policy, "drawn", "0", "test", load_config("scout"), rows)


def test_intervals_are_over_fields_not_episodes():
    values = np.random.default_rng(0).normal(50, 10, 200)
    mean, low, high = results_of("a", values[:, None].repeat(9, 1)).metrics()["return"]
    half = 1.96 * values.std() / np.sqrt(200)
    assert (mean, mean - low, high - mean) == pytest.approx((values.mean(), half, half), rel=0.1)


def test_with_one_field_the_intervals_are_over_its_episodes():
    values = np.random.default_rng(0).normal(50, 10, (1, 200))
    one = results_of("a", values)
    mean, low, high = one.metrics()["return"]
    half = 1.96 * values.std() / np.sqrt(200)
    assert (mean, mean - low, high - mean) == pytest.approx((values.mean(), half, half), rel=0.1)
    _, low, high = paired_difference(results_of("b", 2 * values), one)["return"]
    assert high - low == pytest.approx(2 * half, rel=0.1)
    _, low, high = gap(one, one)["return"]
    assert high - low == pytest.approx(2 * half * np.sqrt(2), rel=0.1)


@pytest.mark.parametrize(("success", "expected"), [(1, (1, 0.6915, 1)), (0, (0, 0, 0.3085))])
def test_ten_equal_outcomes_are_no_certainty(success, expected):
    results = results_of("a", np.zeros((10, 1)))
    results = replace(results, rows=[row | {"success": success} for row in results.rows])
    assert results.metrics()["success"] == pytest.approx(expected, abs=1e-4)


def test_one_episode_is_shown_without_intervals(capsys):
    results = results_of("a", [[2.2]])
    print_scores(results, {"a": results.metrics()})
    said = capsys.readouterr().out
    assert "2.2" in said and "2.2 to 2.2" not in said


def test_the_report_ranks_successes_by_return(world):
    results = evaluate("harvest", "idle", world=world, config=SHORT)
    outcomes = [(1, 0.9951, 30.0), (1, 0.9953, 20.0), (0, 0.9, 40.0)]
    rows = [
        row | dict(zip(("success", "done_share", "return"), outcome, strict=True))
        for row, outcome in zip(results.rows, outcomes, strict=True)
    ]
    write_report("report.html", replace(results, rows=rows), "idle", world)
    page = Path("report.html").read_text(encoding="utf-8")
    assert f"Best: field {rows[0]['field_name']}" in page and f"Worst: field {rows[2]['field_name']}" in page


def test_the_command_prints_its_scores_though_its_folder_cannot_be_written(world_folder, monkeypatch):
    def full_disk(*arguments):
        raise OSError("No space left on device")

    monkeypatch.setattr("acres_env.policies.results.write_rows", full_disk)
    command = ["eval", "scout", "--policy", "idle", "--world", world_folder, "--out", "scores", "--json"]
    result = CliRunner().invoke(app, command)
    assert "No space left" in str(result.exception) and json.loads(result.stdout)["episodes"] == 3


def test_pairing_removes_the_spread_of_fields_but_not_that_of_seeds():
    values = np.random.default_rng(0).normal(50, 10, (200, 1))
    base, runs = results_of("base", values), [results_of(f"run {n}", values + n) for n in (1, 2, 9)]
    assert paired_difference(runs[0], base)["return"] == pytest.approx((1, 1, 1))
    mean, low, high = paired_difference(pooled(runs), base)["return"]
    assert mean == pytest.approx(4) and low < 1.5 and high > 6.5
    mean, low, high = gap(replace(runs[0], policy="base"), base)["return"]
    assert mean == pytest.approx(1) and high - low == pytest.approx(3.92 * values.std() / 10, rel=0.1)
    with pytest.raises(ValueError, match="not scored on the same"):
        paired_difference(base, results_of("fewer", values[1:]))


def test_the_command_scores_a_function_from_the_current_folder(world_folder):
    Path("own_agent.py").write_text("def act(rows):\n    return [[0.1, 1, 1]] * len(rows)\n")
    Path("short.toml").write_text("episode = { longest_s = 20 }")
    command = ["eval", "harvest", "--policy", "own_agent:act", "--world", world_folder, "--out", "scores"]
    command += ["--config", "short.toml", "--episodes-per-field", "2", "--compare", "idle", "--gap", "--json"]
    summary = json.loads(CliRunner().invoke(app, command, catch_exceptions=False).stdout)
    assert (summary["episodes"], summary["fields"], summary["train"]["fields"]) == (6, 3, 2)
    assert {"return", "success", "time_s", "crushed_m2", "done_share", "crushed_share"} < {
        *summary["metrics"]
    }
    assert summary["metrics"]["time_s"] == {"mean": 20, "low": 20, "high": 20}
    assert summary["difference"]["crushed_m2"] == summary["metrics"]["crushed_m2"]
    with Path("scores/episodes.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 12 and rows[0]["field_name"] == "'=1+1"
    assert "already exists" in str(CliRunner().invoke(app, command).exception)
