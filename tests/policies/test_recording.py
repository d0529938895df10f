import json
import resource
import shutil
import subprocess
import sys

import minari
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from minari.namespace import create_namespace, get_namespace_metadata, list_local_namespaces
from typer.testing import CliRunner
from world.row_of_fields import row_of_fields

from acres_env import load_world
from acres_env.cli.main import app
from acres_env.envs.base import take_rows
from acres_env.envs.config import load_config
from acres_env.policies import recording
from acres_env.policies.recording import record, rescore

SHORT = {"episode.longest_s": 20}


@pytest.fixture(scope="module")
def world():
    return row_of_fields()


@pytest.fixture(autouse=True)
def datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    return tmp_path / "datasets"


def replayed(env, dataset, number):
    """What a plain loop over the environment gives for an episode's seed, options and actions."""
    (note,) = dataset.storage.get_episode_metadata([number])
    observation, info = env.reset(seed=note["seed"], options=note["options"])
    steps = [env.step(action) for action in dataset[number].actions]
    observations, rewards, terminations, truncations, infos = zip(*steps, strict=True)
    assert note["total_steps"] == len(steps)
    return [observation, *observations], rewards, terminations, truncations, [info, *infos]


def outlines(world):
    return [field.polygon for field in world.fields]


def wild(observations):
    return 3 * np.sin(7 * observations[:, -3:].astype(float) + 1)


@pytest.mark.parametrize(
    ("task", "policy", "config"),
    [
        ("scout", "planner", None),
        ("harvest", "random", {**SHORT, "preset": "hard", "observation": "image"}),
        ("till", wild, SHORT),
    ],
)
def test_the_recovered_environment_repeats_every_episode(world, monkeypatch, task, policy, config):
    # Several batches, and several chunks of each episode.
    monkeypatch.setattr(recording, "_BLOCK_STEPS", 20)
    monkeypatch.setattr(recording, "_BLOCK_BYTES", 50_000)
    told = []
    settings = {"world": world, "split": "val", "config": config, "episodes": 5}
    record(task, policy, "mine/data-v3", **settings, progress=lambda *counts: told.append(counts))
    dataset = minari.load_dataset("mine/data-v3")
    env = dataset.recover_environment()
    assert env.unwrapped.field_pool == (3, 4)
    assert outlines(env.unwrapped.world) == outlines(world)
    assert env.unwrapped.config == load_config(task, config)
    assert (dataset.observation_space, dataset.action_space) == (env.observation_space, env.action_space)
    assert told == sorted(told) and told[-1] == (5, 5)
    assert dataset.total_episodes == 5 and dataset.total_steps == sum(map(len, dataset))
    for number, episode in enumerate(dataset):
        observations, rewards, terminations, truncations, infos = replayed(env, dataset, number)
        assert all(action in env.action_space for action in episode.actions)
        assert data_equivalence(
            [take_rows(episode.observations, n) for n in range(len(infos))], observations, True
        )
        assert np.array_equal(episode.rewards, rewards)
        assert np.array_equal([episode.terminations, episode.truncations], [terminations, truncations])
        assert np.flatnonzero(episode.terminations | episode.truncations).tolist() == [len(episode) - 1]
        assert all(np.array_equal(episode.infos[key], [info[key] for info in infos]) for key in infos[0])


def test_rescoring_gives_what_other_weights_would_have_paid(world):
    dataset = record("harvest", "planner", world=world, config={"episode.longest_s": 100}, episodes=1)
    weights, episode = {"harvested_kg": 0.5, "time_s": 0.0, "rut_m2": -3.0}, dataset[0]
    assert np.array_equal(rescore(dataset, episode, {}), episode.rewards)
    env = dataset.recover_environment()
    env.unwrapped.set_reward_weights(weights)
    assert np.array_equal(rescore(dataset, episode, weights), replayed(env, dataset, 0)[1])
    assert not np.allclose(rescore(dataset, episode, weights), episode.rewards)
    with pytest.raises(ValueError, match="unknown key 'harvest_kg'"):
        rescore(dataset, episode, {"harvest_kg": 1})
    dataset.storage.update_metadata({"acres_env": {"version": 3}})
    with pytest.raises(ValueError, match="version 3, newer"):
        rescore(dataset, episode, {})


def test_seeds_choose_the_episodes_and_fields_come_in_turn(world):
    def starts(seed, episodes):
        dataset = record(
            "scout", "idle", world=world, split="all", config=SHORT, episodes=episodes, seed=seed
        )
        notes = dataset.storage.get_episode_metadata(range(episodes))
        return [(note["options"]["field"], note["seed"]) for note in notes]

    first = starts(0, 8)
    assert sorted(field for field, _ in first[:6]) == [1, 2, 3, 4, 5, 6]
    assert starts(0, 3) == first[:3]
    assert len({seed for _, seed in first + starts(1, 3)}) == 11
    assert list(minari.list_local_datasets()) == [f"acres/scout/idle-v{number}" for number in range(3)]


def test_a_failure_leaves_nothing_and_nothing_is_overwritten(world, datasets, monkeypatch):
    monkeypatch.setattr(recording, "_BLOCK_STEPS", 5)
    calls = iter(range(12))

    def failing(observations):
        return np.full((len(observations), 2), 0.0 if next(calls) < 11 else np.nan)

    with pytest.raises(ValueError, match="must be finite"):
        record("scout", failing, "data-v0", world=world)
    assert not list(datasets.iterdir())
    steps = record("scout", "idle", "data-v0", world=world, config=SHORT, episodes=1).total_steps
    with pytest.raises(ValueError, match="data-v0 already exists"):
        record("scout", "random", "data-v0", world=world)
    for dataset_id in ("data", "../data-v0", "/data/set-v0", "my data-v0", ""):
        with pytest.raises(ValueError, match="id must be like"):
            record("scout", "idle", dataset_id, world=world)
    with pytest.raises(ValueError, match="episodes must be an integer"):
        record("scout", "idle", world=world, episodes=0)
    assert [path.name for path in datasets.iterdir()] == ["data-v0"]
    assert minari.load_dataset("data-v0").total_steps == steps == 40


def test_the_command_writes_what_another_process_recovers_without_the_worlds_folder(world, tmp_path):
    world.save(tmp_path / "farm")
    arguments = [
        "record",
        "scout",
        "--policy",
        "planner",
        "--world",
        str(tmp_path / "farm"),
        "--episodes",
        "2",
    ]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert 'minari.load_dataset("acres/scout/planner-v0")' in result.stdout
    shutil.rmtree(tmp_path / "farm")
    code = (
        "import minari; env = minari.load_dataset('acres/scout/planner-v0').recover_environment();"
        "print(env.unwrapped.world.fingerprint)"
    )
    printed = subprocess.run(
        [sys.executable, "-W", "error::UserWarning", "-c", code], capture_output=True, text=True, check=True
    )
    note = minari.load_dataset("acres/scout/planner-v0").storage.metadata["acres_env"]
    assert printed.stdout.strip() == note["world_fingerprint"]


@pytest.mark.parametrize("given", [str, load_world])
def test_a_built_in_world_is_named_and_not_copied(datasets, given):
    record("scout", "idle", "data-v0", world=given("tile"), config=SHORT, episodes=1)
    assert [path.name for path in (datasets / "data-v0").iterdir()] == ["data"]
    spec = json.loads(minari.load_dataset("data-v0").storage.metadata["env_spec"])
    assert spec["kwargs"]["world"] == "tile"


def test_namespaces_are_made_and_those_that_exist_are_kept(world):
    create_namespace("acres", description="Mine")
    record("scout", "idle", "acres/scout/new/data-v0", world=world, config=SHORT, episodes=1)
    assert list_local_namespaces() == ["acres", "acres/scout", "acres/scout/new"]
    assert get_namespace_metadata("acres") == {"description": "Mine"}
    assert get_namespace_metadata("acres/scout") == {}


def test_nobody_is_told_to_install_from_an_index(world, monkeypatch, recwarn):
    dataset = record("scout", "idle", world=world, config=SHORT, episodes=1)
    monkeypatch.setattr("importlib.metadata.version", lambda name: "9.9")
    dataset.recover_environment()
    assert not [warning for warning in recwarn if "pip install" in str(warning.message)]


# The limits stop the metadata, the first episode's first arrays, and a later episode.
@pytest.mark.parametrize("limit_bytes", [2_000, 40_000, 700_000])
def test_a_full_disk_gives_one_message_and_leaves_nothing(datasets, limit_bytes):
    record("scout", "idle", "earlier-v0", world="tile", config=SHORT, episodes=1)  # It fills the caches.
    command = [sys.executable, "-B", "-c", "from acres_env.cli.main import main; main()", "record", "scout"]
    done = subprocess.run(
        [*command, "--policy", "idle", "--world", "tile", "--episodes", "3"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit_bytes, limit_bytes)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    (line,) = done.stderr.strip().splitlines()
    assert line.startswith("error: there is no room for the data set") and "File too large" in line
    assert [path.name for path in datasets.iterdir()] == ["earlier-v0"]
