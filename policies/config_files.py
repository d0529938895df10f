"""The files that a config names, for taking it to another folder or machine."""

from collections.abc import Callable
from pathlib import Path

from acres_env.envs.config import Config


def named_files(config: Config) -> list[str]:
    return [path for path in (config.farm_json, config.episode.load) if path]


def with_files(config: Config, move: Callable[[str], Path]) -> Config:
    """`config`, naming `move(path)` in place of each path."""
    farm_json, load = (path and str(move(path)) for path in (config.farm_json, config.episode.load))
    episode = config.episode.model_copy(update={"load": load})
    return config.model_copy(update={"farm_json": farm_json, "episode": episode})
