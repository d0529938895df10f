import json
import shutil
from pathlib import Path

import gymnasium
import minari
import numpy as np
import pytest
from world.plots import random_network

from acres_env import FarmState, load_world
from acres_env.policies.recording import record, rescore
from acres_env.world.weather.season import default_season

SHORT = {"episode.longest_s": 10}


def files_with(word, folder="datasets"):
    return [
        path.name for path in Path(folder).rglob("*") if path.is_file() and word.encode() in path.read_bytes()
    ]


def assert_repeats(env, dataset):
    (start,), episode = dataset.storage.get_episode_metadata([0]), dataset[0]
    env.reset(seed=start["seed"], options=start["options"])
    observations, rewards, *_ = zip(*map(env.step, episode.actions), strict=True)
    assert np.array_equal(observations, episode.observations[1:])
    assert np.array_equal(rewards, episode.rewards)
    assert np.array_equal(rescore(dataset, episode, {}), episode.rewards)


def on_another_machine(dataset_id, monkeypatch):
    Path("datasets").rename("elsewhere")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("elsewhere").absolute()))
    return minari.load_dataset(dataset_id)


def test_a_data_set_holds_no_name_place_weather_or_path(farm, tmp_path, monkeypatch):
    random_network("scout").save(policy := tmp_path / "secret.npz")
    record("scout", policy, "data-v0", world=farm, config=SHORT, episodes=1)
    for word in ("secret", "tmerc", "2019-04", load_world(farm).fingerprint):
        assert files_with(word, farm) and not files_with(word)
    assert not files_with(str(tmp_path.parent))
    dataset = on_another_machine("data-v0", monkeypatch)
    env = dataset.recover_environment()
    copy = env.unwrapped.world
    assert copy.season == default_season()
    assert [(place.crs, place.offset_m) for place in copy.layout.places] == [(None, (0, 0))]
    assert_repeats(env, dataset)
    assert_repeats(dataset.recover_environment(world=farm), dataset)
    assert gymnasium.make_vec(dataset.env_spec, 2).world.fingerprint == copy.fingerprint


@pytest.mark.parametrize("own", [True, False])
def test_the_files_of_a_config_travel_without_their_names(farm, own, monkeypatch):
    world = load_world(farm if own else "tile")
    Path("secret").mkdir()
    blocks = {"crops": {"corn": {"yield_kg_m2": 2.5}}, "harvester": {"width_m": 4}, "owner": "secret"}
    Path("secret/farm.json").write_text(json.dumps(blocks))
    state = FarmState(world.changed(crops="secret/farm.json"))
    centre = world.field(1).polygon.centroid
    state.cut(centre.x, centre.y, 0, width=3.0, room_kg=600.0)
    state.save("secret/state")
    config = SHORT | {"farm_json": "secret/farm.json", "episode.load": "secret/state"}
    dataset = record("harvest", "planner", "data-v0", world=world, config=config, episodes=1)
    assert_repeats(gymnasium.make("Acres/Harvest-v0", world=world, config=config), dataset)
    shutil.rmtree("secret")
    assert not files_with("secret")
    dataset = on_another_machine("data-v0", monkeypatch)
    assert_repeats(dataset.recover_environment(), dataset)


@pytest.mark.parametrize("config", [{"season.date": "09-01"}, {"episode.load": "state"}])
def test_weather_that_the_episodes_follow_is_shared_only_when_asked(farm, config):
    state = FarmState(load_world(farm))
    state.advance(days=3)
    state.save("state")
    settings = {"world": farm, "config": SHORT | config, "episodes": 1}
    with pytest.raises(ValueError, match="--share-weather"):
        record("scout", "planner", **settings)
    assert not list(Path("datasets").iterdir())
    dataset = record("scout", "planner", **settings, share_weather=True)
    assert not files_with("secret") and not files_with("tmerc")
    assert_repeats(dataset.recover_environment(), dataset)
    assert_repeats(gymnasium.make("Acres/Scout-v0", world=farm, config=SHORT | config), dataset)


def test_a_data_set_of_version_1_recovers_and_rescores():
    shutil.unpack_archive(Path(__file__).with_name("version_1.zip"))
    dataset = minari.load_dataset("old-v0")
    note = dataset.storage.metadata["acres_env"]
    assert note["version"] == 1
    assert np.array_equal(rescore(dataset, dataset[0], {}), dataset[0].rewards)
    env = dataset.recover_environment(world="datasets/old-v0/world")
    assert env.unwrapped.world.fingerprint == note["world_fingerprint"]
