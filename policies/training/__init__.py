"""Training a policy with PPO within a budget, from the first step to a run folder."""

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
from acres_env.envs.custom.task import Task, TaskLike
from acres_env.envs.jobs import suitable_fields
from acres_env.envs.simulation import Simulation, WorldLike
from acres_env.io.atomic import require_unused
from acres_env.policies import runs
from acres_env.policies.actors import load_network
from acres_env.policies.evaluation import episode_list, run_episodes
from acres_env.policies.formats import read_arrays, write_arrays
from acres_env.policies.network import Header, Network, input_names
from acres_env.policies.results import write_rows
from acres_env.policies.runs import PPOConfig, Run
from acres_env.policies.source_version import SOURCE_VERSION
from acres_env.policies.task_setup import TaskSetup, time_limited
from acres_env.world.geography import field_marks
from acres_env.world.loading import BUILT_IN, load_world
from acres_env.world.world import World

if TYPE_CHECKING:
    from acres_env.policies.training.ppo import Learner

DEFAULT_MINUTES = 5.0
CHECKPOINT_S = 15.0
_VALIDATION_FRACTION = 0.15  # Of the time so far; beyond it, all but the last validation are skipped.
_MIN_FIELDS = 4
_MAX_PARTLY_WORKED_HA = 50.0  # Such a start marks the whole field, which takes time and memory.
_PACKAGES = ("gymnasium", "numba", "numpy", "stable-baselines3", "torch")


class TrainingProgress(BaseModel):
    """How far a run has come."""

    steps: int = 0
    elapsed_s: float = 0.0
    share: float = 0.0  # Of the budget.
    validating_s: float = 0.0
    curve: list[dict[str, float]] = []


Watcher: TypeAlias = Callable[[Path, TrainingProgress], None]


def train(
    task: TaskLike,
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
        task: Anything that `evaluate` takes. A custom task gets the recipe of its base.
        world: By default the one registered with the id, or the task's own.
        minutes: The wall time for training and selection together, by default 5.
        steps: A budget in place of `minutes`. The same seed then gives the same policy on the same machine.
        seed: By default 0.
        config: Changes to the task's settings.
        out: A new or empty folder; by default a fresh one under runs/.
        resume: Go on with the run in `out`, or the task's latest under runs/. A new budget is the total.
        start_from: "pretrained", a run folder or an .npz file, whose weights training begins with.
        recipe: Changes to configs/recipes/ppo.toml.
        watcher: Called with the run folder and the `TrainingProgress` after each update.

    Returns:
        The run folder, which `evaluate` takes as a policy.
    """
    require_extra("train", "stable_baselines3", "tensorboard")
    setup = TaskSetup(task, world, config)
    task, start = setup.task, os.fspath(start_from) if start_from else None
    if minutes is not None and steps is not None:
        raise ValueError("give a budget in minutes or in steps, not both")
    budget = {} if minutes is None and steps is None else {"minutes": minutes, "steps": steps}
    if resume:
        folder = runs.latest_folder(setup.folder_name) if out is None else Path(out)
        run = validated(Run, dict(runs.read_run(folder)) | budget, "train")
        world = load_world(setup.world_of_run(run.world))
        agreements = {
            "task": task.name == run.task,
            "world": world.fingerprint == run.world_fingerprint,
            "seed": seed in (None, run.seed),
            "config": config is None or setup.config() == run.config,
            "starting policy": start in (None, run.start_from),
            "recipe": recipe is None or runs.load_recipe(task, recipe, bool(run.start_from)) == run.recipe,
        }
        for name in (name for name, same in agreements.items() if not same):
            raise ValueError(f"the run was begun with another {name}; only its budget can change on resuming")
    else:
        if out is not None:
            if Path(out, runs.RECORD).exists():
                raise ValueError(f"{out} already holds a run; go on with --resume, or choose another folder")
            require_unused(Path(out))
        run, world = _plan(setup, budget, seed, start, runs.load_recipe(task, recipe, warm=bool(start)))
    learner, progress = _make_learner(task, run, world), TrainingProgress()
    seen = field_marks(world, sorted({*run.trained_fields, *run.validation_fields}))
    seen += runs.read_seen_fields(folder) if resume else []
    if resume and (folder / runs.CHECKPOINT).exists():
        header, state = read_arrays(folder / runs.CHECKPOINT)
        progress = validated(TrainingProgress, header, folder / runs.CHECKPOINT)
        learner.set_state(state)
    elif run.start_from:
        seen += _warm_start(learner, run, world)
    if not resume:
        folder = runs.fresh_folder(setup.folder_name) if out is None else Path(out)
        folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=0):
            run.save(folder)
            runs.write_seen_fields(folder, sorted(set(seen)))
            if (folder / runs.POLICY).exists():  # One of version 1 locates the fields, and may stay the best.
                Network.load(folder / runs.POLICY).save(folder / runs.POLICY)
            _learn(run, learner, progress, folder, watcher)
    except Timeout:
        raise ValueError(f"another process is training in {folder}") from None
    return folder


def _plan(
    setup: TaskSetup, budget: dict[str, Any], seed: int | None, start_from: str | None, recipe: PPOConfig
) -> tuple[Run, World]:
    """Settle everything about a new run, before anything is written."""
    probe = Simulation(setup.task, world=(source := setup.world), config=setup.config())
    if (len(recipe.action_bins),) != probe.action_space.shape:
        raise ValueError(
            f"the recipe of {setup.task.base} does not fit {probe.name}, whose actions have the shape "
            f"{probe.action_space.shape}; use scout as the base only for a vehicle without a tool"
        )
    world, config = probe.base_world, probe.config
    if config.observation != "vector":
        raise ValueError("this trainer reads the vector observation; train on images with make_sb3")
    trained = _smallest_first(world, config, "train")
    modest = sum(world.field(field).area_ha <= recipe.largest_field_ha for field in trained)
    split = "val" if _smallest_first(world, config, "val") else "train"
    is_folder = not isinstance(source, World) and source not in BUILT_IN
    record = {
        "task": probe.name,
        "world": str(Path(str(source)).expanduser().resolve()) if is_folder else world.name,
        "world_fingerprint": world.fingerprint,
        "seed": seed or 0,
        **(budget or {"minutes": DEFAULT_MINUTES, "steps": None}),
        "start_from": start_from,
        "config": config,
        "recipe": recipe,
        "trained_fields": sorted(trained[: max(modest, _MIN_FIELDS)]),
        "validation_split": split,
        "validation_fields": sorted(_smallest_first(world, config, split)[: recipe.validation_fields]),
        "versions": {"python": platform.python_version(), "acres-env": SOURCE_VERSION}
        | {name: version(name) for name in _PACKAGES},
    }
    return validated(Run, record, "train"), world


def _smallest_first(world: World, config: Config, split: str) -> list[int]:
    return sorted(suitable_fields(world, config, split).tolist(), key=lambda i: world.field(i).area_ha)


def _make_learner(task: Task, run: Run, world: World) -> "Learner":
    from acres_env.policies.training.ppo import Learner

    recipe = run.recipe
    config = load_config(task, run.config, recipe.train_env_overrides)
    if max(world.field(field).area_ha for field in run.trained_fields) > _MAX_PARTLY_WORKED_HA:
        config = load_config(task, config, {"episode.partly_worked": 0})
    venv = make_sb3(task, recipe.num_envs, world=world, config=config, num_threads=1)
    holed = [field for field in run.trained_fields if _has_holes(world, field)]
    venv.set_field_pool([*run.trained_fields, *holed * (recipe.hole_weight - 1)])
    return Learner(venv, recipe, run.seed)


def _has_holes(world: World, field: int) -> bool:
    return bool(shapely.get_num_interior_rings(shapely.get_parts(world.field(field).polygon)).any())


def _warm_start(learner: "Learner", run: Run, world: World) -> list[str]:
    """Take another policy's weights, and return the marks of the fields that it has seen."""
    network = load_network(str(run.start_from), learner.simulation.task)
    hidden = [layer.shape[1] for layer in network.layers[:-1]]
    if (hidden, network.header.action_bins) != (run.recipe.hidden, run.recipe.action_bins):
        raise ValueError(f"{run.start_from} has other layers or action bins than this recipe")
    # Readings are matched by their meaning, so a digger can start from a tiller's weights.
    first, *rest = network.layers
    known = dict(zip(input_names(network.header.readings), first, strict=False))
    rows = [known.get(reading, np.zeros_like(first[0])) for reading in input_names(learner.readings)]
    learner.set_layers([np.vstack([*rows, first[-1]]), *rest])
    return network.header.seen_fields


def _learn(
    run: Run, learner: "Learner", progress: TrainingProgress, folder: Path, watcher: Watcher | None
) -> None:
    """Update until the budget is spent, validating at even shares of it and at its end."""
    log = learner.begin(run.seed, progress.steps, folder / "tensorboard")
    started_s, saved_s = time.monotonic() - progress.elapsed_s, progress.elapsed_s

    def update_progress() -> None:
        progress.elapsed_s = time.monotonic() - started_s
        # The last validation, with room to spare, must fit the budget too.
        reserve_s = 2 * progress.validating_s / max(len(progress.curve), 1)
        budget_s = 60 * (run.minutes or 1)
        spent = progress.steps / run.steps if run.steps else (progress.elapsed_s + reserve_s) / budget_s
        progress.share = min(max(spent, progress.share), 1.0)

    progress.share = 0.0  # A resumed run may have a new budget.
    update_progress()
    try:
        while progress.share < 1 or not progress.curve or progress.curve[-1]["steps"] < progress.steps:
            stage = int(progress.share * run.recipe.validations)
            progress.steps += learner.update(1 - progress.share)
            update_progress()
            affordable = run.steps or progress.validating_s <= _VALIDATION_FRACTION * progress.elapsed_s
            if progress.share == 1 or (int(progress.share * run.recipe.validations) > stage and affordable):
                _validate(run, learner, progress, folder)
                for key, value in progress.curve[-1].items():
                    log.record(f"acres/{key}", value)
                log.dump(progress.steps)
            if progress.share == 1 or progress.elapsed_s - saved_s >= CHECKPOINT_S:
                progress.elapsed_s = saved_s = time.monotonic() - started_s
                write_arrays(folder / runs.CHECKPOINT, progress.model_dump(), learner.state())
            if watcher:
                watcher(folder, progress)
    finally:
        log.close()


def _validate(run: Run, learner: "Learner", progress: TrainingProgress, folder: Path) -> None:
    """Score the policy as it will be used, without sampling, and keep it if it is the best so far."""
    recipe, started_s = run.recipe, time.monotonic()
    header = Header(
        task=run.task,
        readings=learner.readings,
        vehicle=run.config.vehicle,
        tool=run.config.tool,
        seen_fields=runs.read_seen_fields(folder),
        **recipe.model_dump(include={"action_bins", "temperature_schedule"}),
    )
    network, task = Network(header, learner.layers()), learner.simulation.task
    episodes = episode_list(run.validation_fields, recipe.validation_episodes_per_field)
    config = time_limited(task, run.config, recipe.validation_longest_s)
    rows = run_episodes(task, network, episodes, world=learner.simulation.base_world, config=config)
    scores = {
        f"val_{name}": float(np.mean([row[name] for row in rows]))
        for name in runs.CURVE_METRICS
        if name in rows[0]
    }
    if all(scores["val_return"] >= row["val_return"] for row in progress.curve):
        network.save(folder / runs.POLICY)
    point = {"steps": progress.steps, "elapsed_s": progress.elapsed_s}
    progress.curve.append(point | {"train_reward": learner.mean_reward()} | scores)
    write_rows(folder / runs.CURVE, progress.curve)
    progress.validating_s += time.monotonic() - started_s
