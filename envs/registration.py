"""Users' own ids, from `gymnasium.register`: their settings lie under the caller's."""

import datetime
import enum
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from acres_env import ENTRY_POINTS, TASK_IDS
from acres_env.envs.config import Config, ConfigLike, load_config
from acres_env.envs.custom.task import Task, TaskLike


def registered_config(env_id: str) -> ConfigLike:
    return gymnasium.registry[env_id].kwargs.get("config") if env_id in gymnasium.registry else None


def has_registered_config(task: TaskLike) -> bool:
    """Whether some id gives this task a config of its own."""
    return any(spec.kwargs.get("task") == task and spec.kwargs.get("config") for spec in _specs())


def _specs() -> list[EnvSpec]:
    return [spec for spec in gymnasium.registry.values() if spec.id not in TASK_IDS.values()]


def resolve(task: TaskLike, settings: Mapping[str, Any]) -> tuple[TaskLike, dict[str, Any]]:
    """The task behind a registered id, and its keywords with `settings` on top. Other names pass through."""
    spec = next((spec for spec in _specs() if spec.id == task), None)
    if spec is None:
        return task, dict(settings)
    entry = spec.entry_point or spec.vector_entry_point
    entry = f"{entry.__module__}:{entry.__name__}" if isinstance(entry, type) else entry
    if entry not in ENTRY_POINTS.values() or spec.additional_wrappers or "task" not in spec.kwargs:
        raise ValueError(
            f"{task} must be registered with the entry point {ENTRY_POINTS['entry_point']}, "
            "a task and no wrappers; other ids work only through Gymnasium"
        )
    merged = {"max_episode_steps": spec.max_episode_steps, **spec.kwargs, **settings}
    task = merged.pop("task")
    if spec.kwargs.get("config") is not None:
        merged["config"] = load_config(task, spec.kwargs["config"], settings.get("config"))
    return task, merged


def as_json(value: Any) -> Any:
    """A keyword's value in JSON's types, with the same meaning. A `World` has none, and stays."""
    match value:
        case Task():
            return value.name
        case Config():
            return value.model_dump(mode="json")
        case Mapping():
            return {key: as_json(item) for key, item in value.items()}
        case list() | tuple():
            return [as_json(item) for item in value]
        case os.PathLike():
            return str(Path(value).absolute() if Path(value).exists() else value)
        case enum.Enum():
            return value.value
        case np.generic() | np.ndarray():
            return value.tolist()
        case datetime.date():
            return value.isoformat()
    return value
