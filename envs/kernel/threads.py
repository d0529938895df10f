"""Running shards side by side. The kernels release the GIL, so plain threads will do, and forks stay safe."""

import contextlib
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

T = TypeVar("T")
MAX_THREADS = 256


@cache
def _executor() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS, "acres")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_executor.cache_clear)


def run_all(job: Callable[[T], None], items: Sequence[T]) -> None:
    """The calling thread takes the first item. No job is still running when this returns or raises."""
    if len(items) == 1:
        job(items[0])
        return
    others: list[Future[None]] = []
    running = [threading.Lock() for _ in items[1:]]
    abandoned = False

    def guarded(item: T, lock: threading.Lock) -> None:
        with lock:
            if not abandoned:
                job(item)

    try:
        others += (_executor().submit(guarded, *pair) for pair in zip(items[1:], running, strict=True))
        job(items[0])
        wait(others)
    except BaseException:
        # After Ctrl-C even a job whose future was lost must have ended, or never start.
        abandoned = True
        while running:
            with contextlib.suppress(KeyboardInterrupt), running[-1]:
                running.pop()
        raise
    for other in others:
        other.result()
