"""The copies of a world and of a config's files that a data set carries, without names, places or paths."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from acres_env.envs.simulation import Simulation
from acres_env.envs.single import AcresEnv
from acres_env.envs.vector import AcresVectorEnv
from acres_env.farm.storage import read_state, write_state
from acres_env.io.json_files import write_json
from acres_env.policies.config_files import with_files
from acres_env.world.build import build_world
from acres_env.world.layout import Place
from acres_env.world.loading import BUILT_IN
from acres_env.world.weather.season import default_season
from acres_env.world.world import World

WORLD_FOLDER, CROPS_FILE, STATE_FOLDER = "world", "farm.json", "farm-state"
_INSIDE = "dataset:"  # Stored settings have it before the name of a copy.


def shareable_world(probe: Simulation, share_weather: bool) -> World:
    """The probe's world with nothing that names or locates it. A built-in one is public already."""
    if probe.base_world.source in BUILT_IN:
        return probe.base_world
    layout, season, crops = probe.base_world.description
    if not share_weather and season != default_season() and _follows_weather(probe):
        raise ValueError(
            "these episodes follow the world's own weather (by season.date or episode.load), which tells "
            "where the farm is; to put that weather and its latitude in the data set, give --share-weather"
        )
    anonymous = replace(
        layout,
        name="anonymous",
        places=tuple(Place(place.land) for place in layout.places),
        fields=tuple(replace(field, name=f"field {field.id}") for field in layout.fields),
        skipped=(),
        notes=(),
    )
    return build_world(anonymous, season if share_weather else default_season(), crops)


def _follows_weather(probe: Simulation) -> bool:
    if probe.config.season.date:
        return True
    if not probe.config.episode.load:
        return False
    header = read_state(Path(probe.config.episode.load).expanduser(), probe.world)[1].header
    return bool(header["day"] or header["aged"]) or -1 in (header["growth"], header["wetness"])


def write_copies(probe: Simulation, world: World, folder: Path) -> dict[str, Any]:
    """Write what the probe's episodes need on `world`, and return the settings to store."""
    config, reference = probe.config, world.source
    if reference not in BUILT_IN:
        world.save(folder / WORLD_FOLDER)
        reference = _INSIDE + WORLD_FOLDER
    if config.farm_json:
        # The harvester is in the config already, and the file's other blocks are not read.
        write_json(folder / CROPS_FILE, {"crops": probe.world.description.crops})
    if config.episode.load:
        state = read_state(Path(config.episode.load).expanduser(), probe.world)
        owner = world.changed(crops=folder / CROPS_FILE) if config.farm_json else world
        write_state(folder / STATE_FOLDER, owner, *state)
    names = {config.farm_json: CROPS_FILE, config.episode.load: STATE_FOLDER}
    stored = with_files(config, lambda path: Path(_INSIDE + names[path])).model_dump(mode="json")
    return {"task": probe.name, "world": reference, "split": probe.split, "config": stored}


def with_paths(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Stored settings, with the paths of the copies that lie in `folder`."""

    def resolved(value: Any) -> Any:
        if isinstance(value, dict):
            return with_paths(value, folder)
        is_copy = isinstance(value, str) and value.startswith(_INSIDE)
        return str(folder / value.removeprefix(_INSIDE)) if is_copy else value

    return {key: resolved(value) for key, value in settings.items()}


def _recovered(dataset_id: str, settings: dict[str, Any]) -> dict[str, Any]:
    from minari.storage.datasets_root_dir import get_dataset_path

    return with_paths(settings, get_dataset_path(dataset_id).absolute())


# Stored data sets name these two functions, so they must keep their names and their module.
def make_env(dataset_id: str, **settings: Any) -> AcresEnv:
    return AcresEnv(**_recovered(dataset_id, settings))


def make_vector_env(dataset_id: str, **settings: Any) -> AcresVectorEnv:
    return AcresVectorEnv(**_recovered(dataset_id, settings))
