"""Training several seeds, in turn or on a Ray cluster."""

import contextlib
import os
from pathlib import Path
from typing import Any

from acres_env.checks import integer_within
from acres_env.envs.custom.task import find_task
from acres_env.io.atomic import require_unused
from acres_env.policies import runs, training
from acres_env.policies.network import read_arrays

MAX_SEEDS = 1000


def train_seeds(
    task: str,
    count: int,
    *,
    seed: int | None = None,
    out: str | os.PathLike[str] | None = None,
    on_ray: bool = False,
    watcher: training.Watcher | None = None,
    **settings: Any,
) -> list[Path]:
    """Train `count` seeds from `seed` on, each with the whole budget, and return their folders `out`/seed-N.

    The other keywords are those of `training.train`. `on_ray` uses the cluster of `cluster.connect`,
    and `watcher` then hears of each run once, when it has come back.
    """
    count = integer_within("seeds", count, 1, MAX_SEEDS)
    first = integer_within("seed", seed or 0, 0, 2**32 - count)
    parent = runs.fresh_folder(find_task(task).name) if out is None else Path(out)
    require_unused(parent)
    folders = {own: parent / f"seed-{own}" for own in range(first, first + count)}
    try:
        if on_ray:
            from acres_env.policies.cluster import train_runs

            for folder in train_runs(task, folders, **settings):
                if watcher:
                    watcher(folder, training.Standing(**read_arrays(folder / runs.CHECKPOINT)[0]))
        else:
            for own, folder in folders.items():
                training.train(task, seed=own, out=folder, watcher=watcher, **settings)
    finally:
        if out is None:
            with contextlib.suppress(OSError):  # Give the claimed folder back if nothing came of it.
                os.removedirs(parent)
    return list(folders.values())
