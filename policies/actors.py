"""From a policy's name, folder or object to something that drives a batch."""

import importlib
import os
import re
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from acres_env.checks import require_extra
from acres_env.envs.config import Config, ConfigLike, load_config
from acres_env.envs.custom.task import find_task
from acres_env.envs.kernel.actions import STAND
from acres_env.envs.simulation import Simulation
from acres_env.policies import runs
from acres_env.policies.draws import uniform_draws
from acres_env.policies.network import Network
from acres_env.policies.planning import Planner
from acres_env.policies.predictors import Actor as Actor
from acres_env.policies.predictors import ActorMaker, memory_keywords, memoryless, predicting

if TYPE_CHECKING:
    from acres_env.policies.sb3_models import Model

PolicyLike: TypeAlias = Any  # A name, a path, "module:function", a callable, an SB3 model or a `Policy`.

NAMES = ("idle", "random", "planner", "pretrained")
WEIGHTS = Path(__file__).with_name("weights")


class Policy(NamedTuple):
    name: str
    actor: ActorMaker
    config: Config | None = None  # A run's own.
    seen_fields: tuple[str, ...] = ()  # Marks of the fields that it was trained or selected on.
    observation: str | None = None  # The kind that it needs, whatever the config says.
    deterministic: bool = True  # False: a model that was asked to sample its actions.
    has_memory: bool = False

    def config_for(self, task: str, config: ConfigLike = None) -> Config:
        """`config`, by default its own, with the observation that it needs."""
        needs = {"observation": self.observation} if self.observation else None
        return load_config(task, self.config if config is None else config, needs)


def make_actor(policy: PolicyLike, simulation: Simulation, *, deterministic: bool = True) -> Actor:
    """What drives `simulation` for a policy: `actions = actor(observations)`, once for each step."""
    return load_policy(policy, simulation.name, deterministic=deterministic).actor(simulation)


def load_policy(policy: PolicyLike, task: str, *, deterministic: bool = True) -> Policy:
    """The names win over folders: write "./random" for a run called random."""
    if isinstance(policy, Policy):
        return policy
    if isinstance(policy, Network):
        return _network_policy("network", policy)
    if not isinstance(policy, str | os.PathLike):
        name = getattr(policy, "__name__", type(policy).__name__)
        return _object_policy(name, policy, deterministic)
    name = os.fspath(policy)
    built_in = {"idle": _idle, "random": _random, "planner": _planner}
    if isinstance(policy, str) and name in built_in:
        return Policy(name, built_in[name])
    if (
        isinstance(policy, str)
        and re.fullmatch(r"\w[\w.]+:[\w.]+|\w:[\w.]+", name)
        and not Path(name).exists()
    ):
        return _object_policy(name, _imported(name), deterministic)
    if Path(name).suffix.lower() == ".zip" and Path(name).is_file():
        require_extra("train", "stable_baselines3")
        from acres_env.policies.sb3_models import from_file

        _look_in_current_folder()  # For the classes of a user's own network.
        return _model_policy(name, from_file(Path(name)), deterministic)
    network = load_network(policy, task)
    if network.header.task != find_task(task).name:
        raise ValueError(
            f"the policy {name} was trained for {network.header.task}, not {find_task(task).name}"
        )
    is_run = policy != "pretrained" and Path(name).is_dir()
    return _network_policy(name, network, runs.read_run(Path(name)).config if is_run else None)


def load_network(source: str | os.PathLike[str], task: str) -> Network:
    """The network of "pretrained", of a run folder or of an .npz file."""
    path = WEIGHTS / f"{find_task(task).name}.npz" if source == "pretrained" else Path(source)
    if path.is_dir():
        runs.read_run(path)
        if not (path / runs.POLICY).is_file():
            raise ValueError(f"the run {path} has no policy yet; go on with `acres train --resume`")
        return runs.read_policy(path / runs.POLICY)
    if not path.is_file():
        raise ValueError(
            f"unknown policy {os.fspath(source)!r}: give {', '.join(NAMES)}, a run folder, "
            "an .npz or .zip file, or module:function"
        )
    return runs.read_policy(path)


def _network_policy(name: str, network: Network, config: Config | None = None) -> Policy:
    def actor(simulation: Simulation) -> Actor:
        network.require_fit(simulation.config)
        return memoryless(network)(simulation)

    return Policy(name, actor, config, tuple(network.header.seen_fields))


def _imported(name: str) -> Any:
    module, _, attributes = name.partition(":")
    _look_in_current_folder()
    try:
        found = importlib.import_module(module)
        for attribute in attributes.split("."):
            found = getattr(found, attribute)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"the policy {name} cannot be imported: {error}") from None
    return found


def _look_in_current_folder() -> None:
    if str(Path.cwd()) not in sys.path:  # A console script does not look there.
        sys.path.append(str(Path.cwd()))


def _object_policy(name: str, thing: Any, deterministic: bool) -> Policy:
    if "stable_baselines3" in sys.modules:  # Otherwise it is none of its models, and torch need not load.
        from acres_env.policies.sb3_models import from_object

        if model := from_object(thing):
            return _model_policy(name, model, deterministic)
    if hasattr(thing, "predict"):
        keywords = memory_keywords(thing)
        actor = predicting(thing, deterministic, keywords)
        return Policy(name, actor, deterministic=deterministic, has_memory=bool(keywords))
    if not callable(thing):
        raise ValueError(f"the policy {name} is neither callable nor a Stable-Baselines3 model")
    return Policy(name, memoryless(thing))


def _model_policy(name: str, model: "Model", deterministic: bool) -> Policy:
    return Policy(
        name,
        partial(model.actor, deterministic=deterministic),
        observation=model.observation,
        deterministic=deterministic,
        has_memory=bool(model.memory_keywords),
    )


def _idle(simulation: Simulation) -> Actor:
    standing = (0.0, STAND, -1.0)[: simulation.action_space.shape[0]]
    actions = np.tile(standing, (simulation.rows, 1))
    return lambda observations, active=None: actions.copy()


def _random(simulation: Simulation) -> Actor:
    return lambda observations, active=None: uniform_draws(simulation)


def _planner(simulation: Simulation) -> Actor:
    planner = Planner(simulation)
    return lambda observations, active=None: planner.act(active).astype(np.float64)
