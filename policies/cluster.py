"""Scoring and training as Ray tasks. Whatever a task needs goes through Ray's object store."""

import logging
import os
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias
from unittest import mock

import numpy as np
import ray
from ray._private import ray_constants, services

from acres_env.envs.config import Config, ConfigLike
from acres_env.envs.custom.task import Task, TaskLike
from acres_env.envs.simulation import WorldLike
from acres_env.io.atomic import new_folder
from acres_env.policies import evaluation, runs, training
from acres_env.policies.actors import Policy, PolicyLike, load_network, prepare
from acres_env.policies.config_files import named_files, with_files
from acres_env.policies.results import Row
from acres_env.policies.rollout import EpisodeSpec
from acres_env.policies.source_version import SOURCE_VERSION
from acres_env.policies.task_setup import TaskSetup
from acres_env.world.loading import load_world
from acres_env.world.storage.folder import Contents
from acres_env.world.world import World

Files: TypeAlias = dict[str, bytes]  # By their paths within a folder.

_PARTS_PER_CPU = 4  # Enough to even out the load, and to lose little when a worker dies.
_CONNECT_S = 10.0


@contextmanager
def loopback_only() -> Iterator[None]:
    """Nodes and drivers that start in this block use the loopback address, and report to nobody.

    Ray has no switch for its API server, which asks the cloud providers' metadata services where it runs
    even with the dashboard and usage statistics off. Tasks do not need that server, so it is not started.
    """
    switches = {"RAY_USAGE_STATS_ENABLED": "0", ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}
    with (
        mock.patch.dict(os.environ, switches),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        mock.patch.object(services, "start_api_server", return_value=(None, None)),
    ):
        yield


def local_node() -> dict[str, Any]:
    """The settings of a node without accelerators: on finding a TPU, Ray would ask a metadata service."""
    return {"include_dashboard": False, "num_gpus": 0, "resources": {"TPU": 0}}


@contextmanager
def connect(address: str = "local", *, num_cpus: int | None = None) -> Iterator[None]:
    """Be connected to Ray within the block.

    Args:
        address: "HOST:PORT" or "auto" for a running cluster. "local" starts one on loopback, and stops it.
        num_cpus: The workers of a local cluster; by default one for each core.
    """
    if ray.is_initialized():
        raise ValueError("this process is already connected to Ray")
    try:
        if address == "local":
            with loopback_only():
                ray.init(address, num_cpus=num_cpus, logging_level=logging.ERROR, **local_node())
                yield
        else:
            _require_listener(address)
            ray.init(address, num_cpus=num_cpus, logging_level=logging.ERROR)
            yield
    finally:
        ray.shutdown()


def _require_listener(address: str) -> None:
    """Ray itself would go on trying for minutes."""
    host, _, port = address.rpartition(":")
    if address == "auto":
        return
    if not (host and "/" not in host and port.isdecimal() and int(port) < 2**16):
        raise ValueError(f"a Ray address is local, auto or HOST:PORT; got {address!r:.60}")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_S).close()
    except OSError as error:
        raise ConnectionError(f"no Ray cluster answers at {address}: {error}") from None


class _Setting(NamedTuple):
    """What all the tasks of a job share. A node fetches it once, and its workers map the same arrays."""

    version: str
    world: Contents
    config: Config
    files: dict[str, Files]  # For each path on the driver, its file or folder.


def _share(world: World, config: Config, *paths: str) -> Any:
    if not ray.is_initialized():  # Ray would start a cluster that listens on every interface.
        raise ValueError("connect to Ray first: `with cluster.connect(address):`")
    files = {path: _read(Path(path).expanduser()) for path in (*named_files(config), *paths)}
    return ray.put(_Setting(SOURCE_VERSION, world.contents, config, files))


def _read(path: Path) -> Files:
    members = [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]
    return {file.relative_to(path).as_posix(): file.read_bytes() for file in members}


def _write(path: Path, files: Files) -> None:
    for name, content in files.items():
        if not (path / name).resolve().is_relative_to(path.resolve()):
            raise ValueError(f"{name!r} lies outside the folder that it belongs to")
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content)


@contextmanager
def _unpacked(setting: _Setting) -> Iterator[tuple[World, Config, dict[str, Path]]]:
    """On a worker: the world, the config, and where each of the driver's paths is here."""
    if setting.version != SOURCE_VERSION:
        raise ValueError(
            f"{socket.gethostname()} has acres-env {SOURCE_VERSION}, but the driver has {setting.version}; "
            "install the same code on every node"
        )
    with tempfile.TemporaryDirectory() as scratch:
        places = {path: Path(scratch, str(n), Path(path).name) for n, path in enumerate(setting.files)}
        for path, files in setting.files.items():
            _write(places[path], files)
        yield World(setting.world), with_files(setting.config, places.__getitem__), places


def _modules_here() -> list[ModuleType]:
    """The user's imported modules and packages that lie in the current folder."""
    here, found = Path.cwd(), []
    for name, module in list(sys.modules.items()):
        about = getattr(module, "__dict__", {})
        if about.get("__name__") == name and "." not in name and name != "acres_env":
            places = about.get("__path__") or [about.get("__file__")]
            found += [module] * any(place and Path(place).absolute().parent == here for place in places)
    return found


def _put(value: Policy | Task) -> Any:
    """Modules of the current folder travel with it, because the workers cannot import them."""
    own = _modules_here()
    try:
        for module in own:
            ray.cloudpickle.register_pickle_by_value(module)
        return ray.put(value)
    except TypeError as error:
        raise ValueError(f"{value.name} cannot be sent to Ray: {error.__cause__ or error}") from None
    finally:
        for module in own:
            ray.cloudpickle.unregister_pickle_by_value(module)


def _as_completed(
    function: Callable[..., Any], calls: Sequence[tuple[Any, ...]]
) -> Iterator[tuple[int, Any]]:
    """Run a task for each of `calls`, and yield its number and result. Ray repeats one if its worker dies."""
    remote = ray.remote(function)
    running: dict[Any, int] = {remote.remote(*arguments): number for number, arguments in enumerate(calls)}
    try:
        while running:
            (finished,), _ = ray.wait(list(running))
            yield running.pop(finished), ray.get(finished)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, ValueError | OSError | ModuleNotFoundError):
            raise error.cause from None
        raise
    except ray.exceptions.RayError as error:
        raise ChildProcessError(f"Ray gave up on a task: {error}") from None
    finally:
        for task in running:
            ray.cancel(task)


def _score(
    setting: _Setting, task: TaskLike, policy: Policy, episodes: list[EpisodeSpec], num_envs: int
) -> list[Row]:
    with _unpacked(setting) as (world, config, _):
        return evaluation.run_episodes(task, policy, episodes, world=world, config=config, num_envs=num_envs)


def run_episodes(
    task: TaskLike,
    policy: PolicyLike,
    episodes: Sequence[EpisodeSpec],
    *,
    world: WorldLike | None = None,
    config: ConfigLike = None,
    num_envs: int = 256,
    progress: evaluation.Progress | None = None,
) -> list[Row]:
    """Run episodes on the connected cluster. Pass this function as the `runner` of `evaluate`.

    The arguments are those of `evaluation.run_episodes`. The world, the task and the policy travel to the
    workers, with the imported modules of the current folder.

    Returns:
        The same rows as one process gives.
    """
    task, loaded, world, config = prepare(task, policy, world, {} if config is None else config)
    shared = _share(world := load_world(world), config), _put(task), _put(loaded)
    # Fields of like size end together, and the largest go first.
    order = np.argsort([-world.field(episode.field).area_ha for episode in episodes], kind="stable")
    count = _PARTS_PER_CPU * max(int(ray.cluster_resources().get("CPU", 0)), 1)
    parts = [part.tolist() for part in np.array_split(order, count) if len(part)]
    calls = [(*shared, [episodes[index] for index in part], num_envs) for part in parts]
    rows: dict[int, Row] = {}
    for number, found in _as_completed(_score, calls):
        rows.update(zip(parts[number], found, strict=True))
        if progress:
            progress(len(rows), len(episodes))
    return [rows[index] for index in range(len(episodes))]


def _train(
    setting: _Setting, task: TaskLike, seed: int, start_from: str | None, rest: dict[str, Any]
) -> Files:
    with _unpacked(setting) as (world, config, places), tempfile.TemporaryDirectory() as out:
        weights = start_from and places.get(start_from, start_from)
        training.train(task, world=world, seed=seed, config=config, out=out, start_from=weights, **rest)
        return _read(Path(out))


def train_runs(
    task: TaskLike,
    folders: Mapping[int, Path],
    *,
    world: WorldLike | None = None,
    config: ConfigLike = None,
    start_from: str | os.PathLike[str] | None = None,
    **rest: Any,
) -> Iterator[Path]:
    """Train each seed on the connected cluster, and yield its folder once that is written here.

    The keywords are those of `training.train`.
    """
    setup = TaskSetup(task, world, config)
    loaded, config = load_world(setup.world), setup.config()
    start, seeds = None if start_from is None else os.fspath(start_from), list(folders)
    if start_from is not None:
        load_network(start_from, task)
    sent = start
    if start and (run := runs.enclosing_run(Path(start))):
        sent = str(run.absolute())  # The folder has the fields that the policy has seen.
    setting = _share(loaded, config, *([sent] if sent and sent != "pretrained" else []))
    shared = setting, _put(setup.task)
    for number, files in _as_completed(_train, [(*shared, seed, sent, rest) for seed in seeds]):
        with new_folder(folder := folders[seeds[number]]) as draft:
            _write(draft, files)
            # The record names this machine's world and files, so that the run can be resumed here.
            here = {"world": loaded.source or loaded.name, "config": config, "start_from": start}
            runs.read_run(draft).model_copy(update=here).save(draft)
        yield folder
