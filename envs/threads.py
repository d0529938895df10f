"""Running shards side by side. The kernels release the GIL, so plain threads will do, and forks stay safe."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

T = TypeVar("T")
MOST_THREADS = 256


@cache
def _executor() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MOST_THREADS, "acres")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_executor.cache_clear)


def run_all(job: Callable[[T], None], items: Sequence[T]) -> None:
    """The calling thread takes the first item. No job is still running when this returns or raises."""
    others = [_executor().submit(job, item) for item in items[1:]]
    try:
        job(items[0])
    finally:
        if others:
            wait(others)
    for other in others:
        other.result()
