"""From a policy's name, folder or object to something that drives a batch."""

import importlib
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from acres_env.compiled.jit import entry
from acres_env.compiled.records import Array, Table
from acres_env.envs.chance import mixed
from acres_env.envs.config import Config, task_name
from acres_env.envs.host import take_rows
from acres_env.envs.simulation import Simulation
from acres_env.envs.step import STAND_FROM, STAND_TO
from acres_env.policies import runs
from acres_env.policies.network import Network
from acres_env.policies.planning import Planner

PolicyLike: TypeAlias = Any  # A name, a path, "module:function", a callable, an SB3 model or a `Policy`.
BatchFunction: TypeAlias = Callable[[Any], Any]

NAMES = ("idle", "random", "planner", "pretrained")
WEIGHTS = Path(__file__).with_name("weights")


class Actor(Protocol):
    def __call__(self, observations: Any, active: Array | None = None) -> Array:
        """An action for every row. Those of rows that are not `active` are finite, and mean nothing."""


class Policy(NamedTuple):
    name: str
    actor: Callable[[Simulation], Actor]
    config: Config | None = None  # A run's own.
    seen_fields: tuple[str, ...] = ()  # Marks of the fields that it was trained or selected on.


def make_actor(policy: PolicyLike, simulation: Simulation) -> Actor:
    """What drives `simulation` for a policy: `actions = actor(observations)`."""
    return load_policy(policy, simulation.name).actor(simulation)


def load_policy(policy: PolicyLike, task: str) -> Policy:
    """The names win over folders: write "./random" for a run called random."""
    if isinstance(policy, Policy):
        return policy
    if isinstance(policy, Network):
        return _network_policy("network", policy)
    if not isinstance(policy, str | os.PathLike):
        name = getattr(policy, "__name__", type(policy).__name__)
        return Policy(name, _observing(_batch_function(policy, name)))
    name = os.fspath(policy)
    built_in = {"idle": _idle, "random": _random, "planner": _planner}
    if isinstance(policy, str) and name in built_in:
        return Policy(name, built_in[name])
    if (
        isinstance(policy, str)
        and re.fullmatch(r"\w[\w.]+:[\w.]+|\w:[\w.]+", name)
        and not Path(name).exists()
    ):
        return Policy(name, _observing(_batch_function(_imported(name), name)))
    network = load_network(policy, task)
    if network.header.task != task_name(task):
        raise ValueError(f"the policy {name} was trained for {network.header.task}, not {task_name(task)}")
    is_run = policy != "pretrained" and Path(name).is_dir()
    return _network_policy(name, network, runs.read_run(Path(name)).config if is_run else None)


def load_network(source: str | os.PathLike[str], task: str) -> Network:
    """The network of "pretrained", of a run folder or of an .npz file."""
    path = WEIGHTS / f"{task_name(task)}.npz" if source == "pretrained" else Path(source)
    if path.is_dir():
        runs.read_run(path)
        if not (path / runs.POLICY).is_file():
            raise ValueError(f"the run {path} has no policy yet; go on with `acres train --resume`")
        return Network.load(path / runs.POLICY)
    if not path.is_file():
        raise ValueError(
            f"unknown policy {os.fspath(source)!r}: give {', '.join(NAMES)}, a run folder, "
            "an .npz file or module:function"
        )
    return Network.load(path)


def _network_policy(name: str, network: Network, config: Config | None = None) -> Policy:
    def actor(simulation: Simulation) -> Actor:
        network.require_fit(simulation.config)
        return _observing(network)(simulation)

    return Policy(name, actor, config, tuple(network.header.seen_fields))


def _imported(name: str) -> Any:
    module, _, attributes = name.partition(":")
    if str(Path.cwd()) not in sys.path:  # A console script does not look in the current folder.
        sys.path.append(str(Path.cwd()))
    try:
        found = importlib.import_module(module)
        for attribute in attributes.split("."):
            found = getattr(found, attribute)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"the policy {name} cannot be imported: {error}") from None
    return found


def _batch_function(thing: Any, name: str) -> BatchFunction:
    if hasattr(thing, "predict"):
        return lambda observations: thing.predict(observations, deterministic=True)[0]
    if not callable(thing):
        raise ValueError(f"the policy {name} is neither callable nor a Stable-Baselines3 model")
    function: BatchFunction = thing
    return function


def _observing(function: BatchFunction) -> Callable[[Simulation], Actor]:
    """A policy that sees only the observations of the active rows."""

    def actor(simulation: Simulation) -> Actor:
        width, everyone = simulation.action_space.shape[0], np.arange(simulation.rows)

        def act(observations: Any, active: Array | None = None) -> Array:
            rows = everyone if active is None else active.nonzero()[0]
            actions = np.zeros((simulation.rows, width))
            actions[rows] = simulation.as_actions(function(take_rows(observations, rows)), (len(rows), width))
            return actions

        return act

    return actor


def _idle(simulation: Simulation) -> Actor:
    standing = (0.0, (STAND_FROM + STAND_TO) / 2, -1.0)[: simulation.action_space.shape[0]]
    actions = np.tile(standing, (simulation.rows, 1))
    return lambda observations, active=None: actions.copy()


@entry
def _draw_actions(episodes: Table, actions: Array) -> None:
    """Uniform draws that follow from the episode's seed and step alone, so from no slot or batch."""
    each = actions.size // len(episodes)
    flat = actions.flat
    for slot in range(len(episodes)):
        stream = mixed(~episodes[slot].noise_seed)
        for place in range(each):
            bits = mixed(stream ^ np.uint64(episodes[slot].steps * each + place))
            flat[slot * each + place] = (bits >> np.uint64(11)) * 2.0**-52 - 1


def _random(simulation: Simulation) -> Actor:
    def act(observations: Any, active: Array | None = None) -> Array:
        actions = np.empty((simulation.rows, *simulation.action_space.shape))
        _draw_actions(simulation.episodes, actions)
        return actions

    return act


def _planner(simulation: Simulation) -> Actor:
    planner = Planner(simulation)
    return lambda observations, active=None: planner.act(active).astype(np.float64)
