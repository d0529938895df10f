"""Scoring any policy on a fixed list of episodes."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from acres_env.checks import integer_within
from acres_env.envs.config import Config, ConfigLike, load_config
from acres_env.envs.records import STEP_UNENDED, StepOutput
from acres_env.envs.registration import resolve
from acres_env.envs.simulation import MAX_ENVS, Simulation, WorldLike
from acres_env.farm.memory.records import RUT_CELLS
from acres_env.policies.actors import Policy, PolicyLike, load_policy
from acres_env.policies.planning import lower_bound_s
from acres_env.policies.results import EPISODES_VERSION, Results, Row
from acres_env.vehicle.records import ACTION_S
from acres_env.world.geography import shared_fields
from acres_env.world.lattice import CELL_M2, SAMPLE_M2, ZONES

Progress: TypeAlias = Callable[[int, int], None]  # Told the episodes finished, and their total.

MAX_EPISODES_PER_FIELD = 1000


class EpisodeSpec(NamedTuple):
    """What `env.reset(seed=seed, options={"field": field})` begins."""

    field: int
    seed: int


def episode_list(fields: Iterable[int], episodes_per_field: int = 1) -> list[EpisodeSpec]:
    """The episodes that every policy is scored on. Asking for more keeps the earlier ones."""
    count = integer_within("episodes_per_field", episodes_per_field, 1, MAX_EPISODES_PER_FIELD)
    return [
        EpisodeSpec(field, EPISODES_VERSION * 10**10 + field * MAX_EPISODES_PER_FIELD + repeat)
        for field in map(int, fields)
        for repeat in range(count)
    ]


def evaluate(
    task: str,
    policy: PolicyLike,
    *,
    world: WorldLike | None = None,
    split: str | None = None,
    config: ConfigLike = None,
    episodes_per_field: int = 1,
    deterministic: bool = True,
    num_envs: int = 256,
    progress: Progress | None = None,
    runner: Callable[..., list[Row]] | None = None,
) -> Results:
    """Score a policy on each suitable field of a split.

    Args:
        task: A task's name, or a registered id.
        policy: "idle", "random", "planner", "pretrained", a run folder, an .npz or .zip file,
            "module:function", a function from a batch of observations to a batch of actions,
            a Stable-Baselines3 model, or any object with its `predict`.
        world: By default the one registered with the id, or "county".
        split: By default "test", and then fields that the policy has seen in training are refused.
        config: By default a run's own, and for other policies the task's.
        deterministic: False lets a model sample its actions. Other policies act as ever.
        num_envs: The most episodes that run at once. It changes no result.
        runner: Stands in for `run_episodes`, to run the episodes elsewhere.
    """
    task, loaded, world, config = _setting(task, policy, world, config, deterministic)
    probe = Simulation(task, world=world, split=split or "test", config=config)
    episodes, world = episode_list(probe.field_pool, episodes_per_field), probe.base_world
    seen = shared_fields(loaded.seen_fields, world, probe.field_pool) if loaded.seen_fields else []
    if seen and split is None:
        raise ValueError(
            f"{loaded.name} was trained or selected on {len(seen)} of the {len(probe.field_pool)} "
            f"test fields of {world.name}, such as {world.field(seen[0]).name!r}; to score it all the same, "
            "name the split (--split test)"
        )
    rows = (runner or run_episodes)(
        task, loaded, episodes, world=world, config=config, num_envs=num_envs, progress=progress
    )
    for row in rows:
        probe.begin([row["seed"]], {"field": row["field"]})
        row["lower_bound_s"] = float(lower_bound_s(probe)[0])
    facts = probe.name, loaded.name, world.name, world.fingerprint, probe.split
    return Results(*facts, config, rows, len(seen), loaded.deterministic)


def _setting(
    task: str, policy: PolicyLike, world: WorldLike | None, config: ConfigLike, deterministic: bool = True
) -> tuple[str, Policy, WorldLike, Config]:
    """The task, policy, world and config to score with. The split that an id registers is for training."""
    task, given = resolve(task, {} if config is None else {"config": config})
    loaded = load_policy(policy, task, deterministic=deterministic)
    config = loaded.config_for(task, given.get("config"))
    if given.get("observation"):
        config = loaded.config_for(task, load_config(task, config, {"observation": given["observation"]}))
    if (steps := given.get("max_episode_steps") or -1) > 0:
        longest_s = min(steps * ACTION_S, config.episode.longest_s or math.inf)
        config = load_config(task, config, {"episode.longest_s": longest_s})
    return task, loaded, given.get("world", "county") if world is None else world, config


def run_episodes(
    task: str,
    policy: PolicyLike,
    episodes: Sequence[EpisodeSpec],
    *,
    world: WorldLike | None = None,
    config: ConfigLike = None,
    num_envs: int = 256,
    progress: Progress | None = None,
) -> list[Row]:
    """A row for each of `episodes`, in their order. A row does not depend on the other episodes."""
    slots = min(integer_within("num_envs", num_envs, 1, MAX_ENVS), len(episodes))
    if not slots:
        return []
    task, loaded, world, config = _setting(task, policy, world, {} if config is None else config)
    simulation = Simulation(task, slots, world=world, split="all", config=config, num_threads=1)
    actor = loaded.actor(simulation)
    # The largest fields go first, so that few slots wait at the end.
    waiting = sorted(range(len(episodes)), key=lambda i: simulation.world.field(episodes[i].field).area_ha)
    rows: dict[int, Row] = {}
    running, active = [0] * slots, np.ones(slots, bool)
    free = np.arange(slots)
    while True:
        # A policy with memory begins its episodes together, so that it can begin each from no state at all.
        if waiting and (not loaded.has_memory or len(free) == slots):
            active[free[: len(waiting)]] = True
            starts = {int(slot): waiting.pop() for slot in free[: len(waiting)]}
            running = [starts.get(slot, index) for slot, index in enumerate(running)]
            outputs = _begin(simulation, {slot: episodes[index] for slot, index in starts.items()})
        if progress:
            progress(len(rows), len(episodes))
        if not active.any():
            return [rows[index] for index in range(len(episodes))]
        over, observations = simulation.episodes["over"], simulation.observations(outputs)
        ended = np.count_nonzero(over)
        while np.count_nonzero(over) == ended:
            simulation.run(STEP_UNENDED, actor(observations, active), outputs)
        finished = np.flatnonzero(over & active)
        active[finished] = False
        free = np.flatnonzero(~active)
        for slot in finished.tolist():
            episode = episodes[running[slot]]
            rows[running[slot]] = {"policy": loaded.name, **_row(simulation, outputs, slot, episode)}


def _begin(simulation: Simulation, starts: dict[int, EpisodeSpec]) -> StepOutput:
    each = [starts.get(slot) for slot in range(simulation.slots)]
    seeds, fields = [start and start.seed for start in each], [start and start.field for start in each]
    return simulation.begin(seeds, {"field": fields}, np.array([start is not None for start in each]))


def _row(simulation: Simulation, outputs: StepOutput, slot: int, episode: EpisodeSpec) -> Row:
    report, score = outputs.reports[slot], simulation.stats[slot]
    field, area_m2 = simulation.world.field(episode.field), simulation.episodes[slot].samples * SAMPLE_M2
    measures = {
        "area_m2": area_m2,
        "return": score.total,
        "time_s": report["time_s"],
        "driven_m": score.driven_m,
        "rut_m2": score.counts[RUT_CELLS] * CELL_M2,
        "crushed_m2": report["crushed_m2"],
        **{f"crushed_{zone}_m2": m2 for zone, m2 in zip(ZONES, report["crushed_m2_by_zone"], strict=True)},
    }
    measures |= simulation.ask_kind("metrics", slot, report, area_m2)
    return {
        "field": episode.field,
        "field_name": field.name,
        "crop": simulation.farm(slot).field_stats(field.id).crop
        if simulation.config.episode.load
        else field.crop,
        "seed": episode.seed,
        "success": int(report["is_success"]),
        **{name: float(value) for name, value in measures.items()},
    }
