"""Compiler options and the disk cache, set in one place."""

import contextlib
import hashlib
import importlib.util
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from acres_env.compiled.linking import Announced, LinkOnly

F = TypeVar("F", bound=Callable[..., Any])

# Without Numba's runtime nothing is reference-counted, and nothing can be allocated.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_IMPORT = re.compile(r"^from (acres_env[\w.]*) import (\w+(?:, \w+)*)?", re.MULTILINE)


def kernel(function: F) -> F:
    """Let compiled code call `function`. Called from Python, it stays plain Python."""
    return _callable(function, forceinline=False)


def inline(function: F) -> F:
    """A `kernel` that is merged into each compiled caller: for short, hot functions."""
    return _callable(function, forceinline=True)


def _callable(function: F, forceinline: bool) -> F:
    _digest(function.__module__)  # Reads the sources now: a later edit is not the code that runs.
    return register_jitable(forceinline=forceinline, pipeline_class=LinkOnly, **_OPTIONS)(function)


def entry(function: F) -> F:
    """Compile `function` on its first call from Python, release the GIL, and cache it on disk."""
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    # Numba watches only the function's own file, so the cache's name carries all the rest.
    function.__qualname__ += f"_{_digest(function.__module__)}"
    compiled: Any = numba.njit(nogil=True, pipeline_class=Announced, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # No folder is writable: compile in each process.
        compiled.enable_caching()
    return cast(F, compiled)


def fixed_entry(function: F) -> F:
    """An `entry` whose arguments always have the types of its first call's, so they go unchecked.

    Finding the types of some forty arrays would take longer than a step does.
    """
    compiled: Any = entry(function)
    if compiled is function:
        return function
    target: Any = None

    def call(*args: Any) -> Any:
        nonlocal target
        if target is None:
            target = compiled.compile(tuple(map(numba.typeof, args)))
        return target(*args)

    return cast(F, call)


@cache
def _digest(module: str) -> str:
    """A hash of `module`, of every module of ours that it imports, and of the bounds-check switch."""
    hashes: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in hashes:
            hashes[name], imported = _read(name)
            waiting += imported
    checked = numba.config.BOUNDSCHECK  # type: ignore[attr-defined]
    return hashlib.sha256(repr((sorted(hashes.items()), checked)).encode()).hexdigest()[:16]


@cache
def _read(name: str) -> tuple[str, list[str]]:
    """A hash of a module's text and the names that it imports; nothing for a member of a module."""
    try:
        spec = importlib.util.find_spec(name)
    except (ModuleNotFoundError, ValueError):
        spec = None
    text = Path(spec.origin).read_text(encoding="utf-8") if spec and spec.origin else ""
    imported = []
    for parent, members in _IMPORT.findall(text):
        imported += [parent, *(f"{parent}.{member}" for member in members.split(", ") if member)]
    return hashlib.sha256(text.encode()).hexdigest(), imported
