"""Files that commit 9fa935c stored open whole. write_stored.py made them; never write them again."""

import csv
import json
import shutil
from pathlib import Path

import gymnasium as gym
import minari
import numpy as np
import pytest
from released.readings import DATA_SETS, EPISODE_LOGS, PLACEHOLDER, READINGS, replace_in_text_files

from acres_env import FarmState, load_world
from acres_env.envs.log import EpisodeLog
from acres_env.farm.log import FarmLog
from acres_env.policies.actors import load_network
from acres_env.policies.training import train

STORED = Path(__file__).with_name("stored")
EXPECTED = json.loads((STORED / "expected.json").read_text())


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    shutil.unpack_archive(STORED / "files.zip", tmp_path)
    replace_in_text_files(tmp_path, PLACEHOLDER, tmp_path.as_posix())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))


def flat(value, path=""):
    """Each number and text in nested dicts and lists, by its path. A list's length counts as one."""
    if isinstance(value, list):
        value = {"length": len(value), **dict(enumerate(value))}
    if not isinstance(value, dict):
        return {path: value}
    return {full: leaf for key, each in value.items() for full, leaf in flat(each, f"{path}/{key}").items()}


def assert_as_recorded(values, name):
    """Keys may have been added since. Whole numbers must be equal, and the others nearly so."""
    found, expected = flat(values), flat(EXPECTED[name])
    assert {path: found.get(path) for path in expected} == {
        path: pytest.approx(value, rel=1e-6, abs=1e-9, nan_ok=True) if isinstance(value, float) else value
        for path, value in expected.items()
    }


def curve(run):
    with Path(run, "curve.csv").open(newline="") as file:
        return [{key: float(value) for key, value in row.items()} for row in csv.DictReader(file)]


@pytest.mark.parametrize("name", EXPECTED)
def test_it_reads_as_it_did(name):
    assert_as_recorded(READINGS[name](), name)


def test_nothing_is_lost_when_the_files_are_saved_again():
    load_world("farm").save("new-farm")
    FarmState.load("autumn", "farm").save("new-autumn")
    FarmLog.load("logs/farm").save("new-log")
    EpisodeLog.load("logs/till").save("new-till")
    for old, new in {"farm": "farm", "autumn": "autumn", "logs/farm": "log", "logs/till": "till"}.items():
        shutil.rmtree(old)
        Path(f"new-{new}").rename(old)
    for name in ("world", "state autumn", "farm log", "episode log till"):
        assert_as_recorded(READINGS[name](), name)


@pytest.mark.parametrize("name", ["farm", *EPISODE_LOGS])
def test_the_command_replays_a_log(name, acres):
    recorded = EXPECTED["farm log" if name == "farm" else f"episode log {name}"]
    printed = json.loads(acres(f"acres replay logs/{name} --json"))
    assert (printed["matches"], printed["digest"]) == (True, recorded["replay"]["digest"])


def test_an_episode_starts_from_the_state():
    env = gym.make("Acres/Harvest-v0", world="farm", split="all", config={"episode.load": "autumn"})
    env.reset(seed=0, options={"field": 1})
    assert np.array_equal(env.unwrapped.farm.masks(), FarmState.load("autumn", "farm").masks())
    assert env.unwrapped.farm.crushed_m2 == pytest.approx(sum(EXPECTED["state autumn"]["crushed_m2_by_zone"]))


@pytest.mark.parametrize("name", DATA_SETS)
def test_the_recovered_environment_repeats_the_episodes(name):
    data_set = minari.load_dataset(name)
    env = data_set.recover_environment()
    for episode in data_set:
        (start,) = data_set.storage.get_episode_metadata([episode.id])
        observation, _ = env.reset(seed=start["seed"], options=start["options"])
        observations, rewards, *_ = zip(*map(env.step, episode.actions), strict=True)
        assert rewards == pytest.approx(episode.rewards, abs=1e-6)
        np.testing.assert_allclose([observation, *observations], episode.observations, atol=1e-5)


def test_the_run_resumes_from_its_checkpoint(acres):
    before = curve("run")
    steps = int(before[-1]["steps"])
    acres(f"acres train harvest --out run --resume --steps {steps + 1}")
    *kept, last = curve("run")
    assert [{key: row[key] for key in before[0]} for row in kept] == before
    assert last["steps"] == steps + before[0]["steps"]  # One more update.


def test_the_run_still_knows_the_fields_that_it_saw(acres):
    summary = json.loads(acres("acres eval harvest --policy run --world farm --split all --json"))
    assert (summary["fields"], summary["seen_fields"]) == (4, 3)


def test_training_starts_from_the_policy():
    # A tiny rate leaves the weights as they were.
    recipe = {"num_envs": 2, "batch_size": 48, "learning_rate": 1e-12}
    settings = {"world": "farm", "config": {"episode.longest_s": 5}, "steps": 1, "recipe": recipe}
    run = train("harvest", start_from="run/policy.npz", **settings)
    observations = minari.load_dataset(DATA_SETS[0])[0].observations
    new, old = (load_network(str(source), "harvest")(observations) for source in (run, "run"))
    assert np.array_equal(new, old)
