"""Training a policy with PPO within a budget, from the first step to a run folder."""

import math
import os
import platform
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import shapely
from filelock import FileLock, Timeout
from pydantic import BaseModel

from acres_env.checks import require_extra, validated
from acres_env.envs import make_sb3
from acres_env.envs.config import Config, ConfigLike, load_config
from acres_env.envs.custom.task import find_task
from acres_env.envs.jobs import suitable_fields
from acres_env.envs.simulation import Simulation, WorldLike
from acres_env.io.atomic import require_unused
from acres_env.policies import runs
from acres_env.policies.actors import load_network
from acres_env.policies.evaluation import episode_list, run_episodes
from acres_env.policies.network import Header, Network, input_names, read_arrays, readings, write_arrays
from acres_env.policies.results import METRICS, write_rows
from acres_env.policies.runs import Recipe, Run
from acres_env.policies.source_version import SOURCE_VERSION
from acres_env.world.geography import field_marks
from acres_env.world.loading import BUILT_IN, load_world
from acres_env.world.world import World

if TYPE_CHECKING:
    from acres_env.policies.learner import Learner

DEFAULT_MINUTES = 5.0
CHECKPOINT_S = 15.0
_VALIDATION_SHARE = 0.15  # Of the time so far; beyond it, all but the last validation are skipped.
_FEWEST_FIELDS = 4
_LARGEST_PARTLY_WORKED_HA = 50.0  # Such a start marks the whole field, which takes time and memory.
_PACKAGES = ("gymnasium", "numba", "numpy", "stable-baselines3", "torch")


class Standing(BaseModel):
    """How far a run has come."""

    steps: int = 0
    elapsed_s: float = 0.0
    share: float = 0.0  # Of the budget.
    validating_s: float = 0.0
    curve: list[dict[str, float]] = []

    @property
    def best_return(self) -> float:
        return max((row["val_return"] for row in self.curve), default=-math.inf)


Watcher: TypeAlias = Callable[[Path, Standing], None]


def train(
    task: str,
    *,
    world: WorldLike | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    config: ConfigLike = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    start_from: str | os.PathLike[str] | None = None,
    recipe: dict[str, Any] | None = None,
    watcher: Watcher | None = None,
) -> Path:
    """Train on a world's `train` fields, keep the policy that does best on `val`, and return the run folder.

    Args:
        world: By default "county".
        minutes: The wall time for training and selection together, by default 5.
        steps: A budget in place of `minutes`. The same seed then gives the same policy on the same machine.
        out: A new or empty folder; by default a fresh one under runs/.
        resume: Go on with the run in `out`, or the task's latest under runs/. A new budget is the total.
        start_from: "pretrained", a run folder or an .npz file, whose weights training begins with.
        recipe: Changes to configs/recipes/ppo.toml.
        watcher: Called after each update.
    """
    require_extra("train", "stable_baselines3", "tensorboard")
    task = find_task(task).name
    if minutes is not None and steps is not None:
        raise ValueError("give a budget in minutes or in steps, not both")
    budget = {} if minutes is None and steps is None else {"minutes": minutes, "steps": steps}
    if resume:
        folder = runs.latest_folder(task) if out is None else Path(out)
        run = validated(Run, dict(runs.read_run(folder)) | budget, "train")
        world = load_world(run.world if world is None else world)
        _require_same(run, task, world, seed, config, start_from, recipe)
    else:
        if out is not None:
            _require_no_run(Path(out))
        run, world = _plan(
            task, "county" if world is None else world, budget, seed, config, start_from, recipe
        )
    learner, standing = _make_learner(run, world), Standing()
    seen = field_marks(world, sorted({*run.trained_fields, *run.validation_fields}))
    seen += runs.read_seen_fields(folder) if resume else []
    if resume and (folder / runs.CHECKPOINT).exists():
        header, state = read_arrays(folder / runs.CHECKPOINT)
        standing = validated(Standing, header, folder / runs.CHECKPOINT)
        learner.set_state(state)
    elif run.start_from:
        seen += _warm_start(learner, run)
    if not resume:
        folder = runs.fresh_folder(task) if out is None else Path(out)
        folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=0):
            run.save(folder)
            runs.write_seen_fields(folder, sorted(set(seen)))
            if (folder / runs.POLICY).exists():  # One of version 1 locates the fields, and may stay the best.
                Network.load(folder / runs.POLICY).save(folder / runs.POLICY)
            _learn(run, world, learner, standing, folder, watcher)
    except Timeout:
        raise ValueError(f"another process is training in {folder}") from None
    return folder


def _require_no_run(folder: Path) -> None:
    if (folder / runs.RECORD).exists():
        raise ValueError(f"{folder} already holds a run; go on with --resume, or choose another folder")
    require_unused(folder)


def _plan(
    task: str,
    source: WorldLike,
    budget: dict[str, Any],
    seed: int | None,
    config: ConfigLike,
    start_from: str | os.PathLike[str] | None,
    changes: dict[str, Any] | None,
) -> tuple[Run, World]:
    """Settle everything about a new run, before anything is written."""
    recipe = runs.load_recipe(task, changes, warm=bool(start_from))
    probe = Simulation(task, world=source, config=config)
    world, config = probe.base_world, probe.config
    if config.observation != "vector":
        raise ValueError("this trainer reads the vector observation; train on images with make_sb3")
    trained = _smallest_first(world, config, "train")
    modest = sum(world.field(field).area_ha <= recipe.largest_field_ha for field in trained)
    split = "val" if _smallest_first(world, config, "val") else "train"
    is_folder = not isinstance(source, World) and source not in BUILT_IN
    record = {
        "task": task,
        "world": str(Path(str(source)).expanduser().resolve()) if is_folder else world.name,
        "world_fingerprint": world.fingerprint,
        "seed": seed or 0,
        **(budget or {"minutes": DEFAULT_MINUTES, "steps": None}),
        "start_from": start_from and os.fspath(start_from),
        "config": config,
        "recipe": recipe,
        "trained_fields": sorted(trained[: max(modest, _FEWEST_FIELDS)]),
        "validation_split": split,
        "validation_fields": sorted(_smallest_first(world, config, split)[: recipe.validation_fields]),
        "versions": {"python": platform.python_version(), "acres-env": SOURCE_VERSION}
        | {name: version(name) for name in _PACKAGES},
    }
    return validated(Run, record, "train"), world


def _smallest_first(world: World, config: Config, split: str) -> list[int]:
    return sorted(suitable_fields(world, config, split).tolist(), key=lambda i: world.field(i).area_ha)


def _require_same(
    run: Run,
    task: str,
    world: World,
    seed: int | None,
    config: ConfigLike,
    start_from: str | os.PathLike[str] | None,
    recipe: dict[str, Any] | None,
) -> None:
    agreements = {
        "task": task == run.task,
        "world": world.fingerprint == run.world_fingerprint,
        "seed": seed in (None, run.seed),
        "config": config is None or load_config(task, config) == run.config,
        "starting policy": start_from is None or os.fspath(start_from) == run.start_from,
        "recipe": recipe is None or runs.load_recipe(task, recipe, bool(run.start_from)) == run.recipe,
    }
    for name, same in agreements.items():
        if not same:
            raise ValueError(f"the run was begun with another {name}; only its budget can change on resuming")


def _make_learner(run: Run, world: World) -> "Learner":
    from acres_env.policies.learner import Learner

    recipe: Recipe = run.recipe
    config = load_config(run.task, run.config, recipe.practice)
    if max(world.field(field).area_ha for field in run.trained_fields) > _LARGEST_PARTLY_WORKED_HA:
        config = load_config(run.task, config, {"episode.partly_worked": 0})
    venv = make_sb3(run.task, recipe.num_envs, world=world, config=config, num_threads=1)
    holed = [field for field in run.trained_fields if _has_holes(world, field)]
    venv.set_field_pool([*run.trained_fields, *holed * (recipe.hole_weight - 1)])
    return Learner(venv, recipe, run.seed)


def _has_holes(world: World, field: int) -> bool:
    return bool(shapely.get_num_interior_rings(shapely.get_parts(world.field(field).polygon)).any())


def _warm_start(learner: "Learner", run: Run) -> list[str]:
    """Take another policy's weights, and return the marks of the fields that it has seen."""
    network = load_network(str(run.start_from), run.task)
    hidden = [layer.shape[1] for layer in network.layers[:-1]]
    if (hidden, network.header.levels) != (run.recipe.hidden, run.recipe.levels):
        raise ValueError(f"{run.start_from} has other layers or action levels than this recipe")
    # Readings are matched by their meaning, so a digger can start from a tiller's weights.
    first, *rest = network.layers
    known = dict(zip(input_names(network.header.readings), first, strict=False))
    rows = [known.get(reading, np.zeros_like(first[0])) for reading in input_names(readings(run.config))]
    learner.set_layers([np.vstack([*rows, first[-1]]), *rest])
    return network.header.seen_fields


def _learn(
    run: Run, world: World, learner: "Learner", standing: Standing, folder: Path, watcher: Watcher | None
) -> None:
    """Update until the budget is spent, validating at even shares of it and at its end."""
    log = learner.begin(run.seed, standing.steps, folder / "tensorboard")
    started_s, saved_s = time.monotonic() - standing.elapsed_s, standing.elapsed_s

    def take_stock() -> None:
        standing.elapsed_s = time.monotonic() - started_s
        # The last validation, with room to spare, must fit the budget too.
        reserve_s = 2 * standing.validating_s / max(len(standing.curve), 1)
        spent = (
            standing.steps / run.steps
            if run.steps
            else (standing.elapsed_s + reserve_s) / 60 / (run.minutes or 1)
        )
        standing.share = min(max(spent, standing.share), 1.0)

    def checkpoint() -> None:
        write_arrays(folder / runs.CHECKPOINT, standing.model_dump(), learner.state())

    standing.share = 0.0  # A resumed run may have a new budget.
    take_stock()
    try:
        while standing.share < 1 or not standing.curve or standing.curve[-1]["steps"] < standing.steps:
            stage = int(standing.share * run.recipe.validations)
            standing.steps += learner.update(1 - standing.share)
            take_stock()
            affordable = run.steps or standing.validating_s <= _VALIDATION_SHARE * standing.elapsed_s
            if standing.share == 1 or (int(standing.share * run.recipe.validations) > stage and affordable):
                _validate(run, world, learner, standing, folder)
                for key, value in standing.curve[-1].items():
                    log.record(f"acres/{key}", value)
                log.dump(standing.steps)
            if standing.share == 1 or standing.elapsed_s - saved_s >= CHECKPOINT_S:
                standing.elapsed_s = saved_s = time.monotonic() - started_s
                checkpoint()
            if watcher:
                watcher(folder, standing)
    finally:
        log.close()


def _validate(run: Run, world: World, learner: "Learner", standing: Standing, folder: Path) -> None:
    """Score the policy as it will be used, without sampling, and keep it if it is the best so far."""
    recipe, started_s = run.recipe, time.monotonic()
    header = Header(
        task=run.task,
        readings=readings(run.config),
        levels=recipe.levels,
        unease=recipe.unease,
        seen_fields=runs.read_seen_fields(folder),
    )
    network = Network(header, learner.layers())
    longest_s = min(recipe.validation_longest_s, run.config.episode.longest_s or math.inf)
    rows = run_episodes(
        run.task,
        network,
        episode_list(run.validation_fields, recipe.validation_episodes_per_field),
        world=world,
        config=load_config(run.task, run.config, {"episode.longest_s": longest_s}),
    )
    scores = {
        f"val_{name}": float(np.mean([row[name] for row in rows])) for name in METRICS if name in rows[0]
    }
    if scores["val_return"] >= standing.best_return:
        network.save(folder / runs.POLICY)
    progress = {"steps": standing.steps, "elapsed_s": standing.elapsed_s}
    standing.curve.append(progress | {"train_reward": learner.mean_reward()} | scores)
    write_rows(folder / runs.CURVE, standing.curve)
    standing.validating_s += time.monotonic() - started_s
