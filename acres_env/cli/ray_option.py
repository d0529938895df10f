"""The `--ray` option of `acres eval` and `acres train`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Annotated, Any, TypeAlias

import typer

from acres_env.checks import require_extra

Runner: TypeAlias = Callable[..., list[dict[str, Any]]]
RayAddress = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Work on a Ray cluster: HOST:PORT, auto, or local to start one."),
]


@contextmanager
def episode_runner(address: str | None) -> Iterator[Runner | None]:
    """Stay connected to `address`, if there is one, and yield the `runner` for `evaluate`."""
    if address is None:
        yield None
        return
    require_extra("ray", "ray")
    from acres_env.policies import cluster

    # Ray prints its notices, such as of a worker's death, where the results belong.
    with redirect_stdout(sys.stderr), cluster.connect(address):
        yield cluster.run_episodes
