"""Timing the environments on recorded drives, so that the policy's own cost stays out of the figure."""

import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from acres_env import TASK_IDS
from acres_env.envs.custom.task import TaskLike
from acres_env.envs.records import Term
from acres_env.envs.vector import AcresVectorEnv
from acres_env.policies.actors import Actor, PolicyLike, make_actor
from acres_env.policies.task_setup import TaskSetup
from acres_env.typing import Array

FORWARD = "forward"  # Random steering at a random speed ahead, with the tool on.
SEED = 0


class Drive(NamedTuple):
    """The actions of a batch that was reset with SEED, and the means of what a step did."""

    actions: Array  # (steps, environments, action)
    steps: int  # Of all environments, less those that only reset one.
    resets: int
    driven_m: float
    marked_m2: float  # Newly crushed, harvested or worked.
    rut_m2: float


def make_batch(task: TaskLike, num_envs: int, threads: int = 1, **settings: Any) -> AcresVectorEnv:
    setup = TaskSetup(task, settings.pop("world", None), settings.pop("config", None))
    settings |= {"task": setup.task, "world": setup.world, "config": setup.config()}
    envs = gymnasium.make_vec(TASK_IDS[setup.task.base], num_envs, num_threads=threads, **settings)
    assert isinstance(envs, AcresVectorEnv)
    return envs


def _forward(envs: AcresVectorEnv) -> Actor:
    random, shape = np.random.default_rng(SEED), (envs.num_envs, *envs.simulation.action_space.shape)
    return lambda observations, active=None: random.uniform((-1, 0, 1)[: shape[1]], 1, shape)


def record_drive(envs: AcresVectorEnv, policy: PolicyLike, steps: int) -> Drive:
    actor = _forward(envs) if policy == FORWARD else make_actor(policy, envs.simulation)
    actions = np.empty((steps, envs.num_envs, *envs.simulation.action_space.shape), np.float32)
    observations, resetting, resets, totals = envs.reset(seed=SEED)[0], 0, 0, np.zeros(3)
    for row in actions:
        row[:] = actor(observations)
        observations, _, terminated, truncated, info = envs.step(row)
        terms, moved_m = envs.simulation.terms(), envs.simulation.vehicles["moved_m"]
        totals += (
            moved_m.sum(),
            info["cost"].sum() + terms[:, Term.DONE_M2].sum(),
            terms[:, Term.RUT_M2].clip(0).sum(),
        )
        resets, resetting = resets + resetting, int((terminated | truncated).sum())
    counted = steps * envs.num_envs - resets
    return Drive(actions, counted, resets, *(totals / counted).tolist())


def replay_rate(envs: AcresVectorEnv, drive: Drive, clock: Callable[[], float] = time.perf_counter) -> float:
    """Steps per second of one replay. The first reset and all later ones are timed, but not counted."""
    started_s = clock()
    envs.reset(seed=SEED)
    for actions in drive.actions:
        envs.step(actions)
    return drive.steps / (clock() - started_s)


def measure(
    task: TaskLike,
    num_envs: int,
    threads: int,
    policy: PolicyLike,
    steps: int,
    seconds: float,
    **settings: Any,
) -> dict[str, Any]:
    """The median rate of replays that fill about `seconds`, three at least, and what the vehicles did."""
    envs = make_batch(task, num_envs, threads, **settings)
    drive, rates = record_drive(envs, policy, steps), list[float]()
    until_s = time.perf_counter() + seconds
    while len(rates) < 3 or time.perf_counter() < until_s:
        rates.append(replay_rate(envs, drive))
    return {
        "task": envs.simulation.name,
        "world": envs.world.name,
        "observation": envs.config.observation,
        "policy": str(policy),
        "num_envs": num_envs,
        "threads": threads,
        "steps_per_s": round(statistics.median(rates)),
        "driven_m_per_step": round(drive.driven_m, 2),
        "marked_m2_per_step": round(drive.marked_m2, 2),
        "rut_m2_per_step": round(drive.rut_m2, 2),
        "resets": drive.resets,
    }
