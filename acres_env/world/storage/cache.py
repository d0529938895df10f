"""Baked worlds, kept for later runs and other processes."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from acres_env.io.atomic import write_text
from acres_env.world.storage.cache_folder import cache_folder, prune, remove
from acres_env.world.storage.folder import Contents, read_contents, write_contents

_LABEL = "entry.txt"  # Tells an entry from another whole world that was copied over it.


def _label(folder: Path, contents: Contents) -> str:
    return f"{folder.name} {contents.summary['fingerprint']}"


def _read(folder: Path) -> Contents | None:
    try:
        contents = read_contents(folder)
        if (folder / _LABEL).read_text(encoding="utf-8") != _label(folder, contents):
            return None
    except (ValueError, OSError):
        return None
    with contextlib.suppress(OSError):
        os.utime(folder)  # Mark it as used, so that it is not pruned.
    return contents


def cached(key: str, make: Callable[[], Contents]) -> tuple[Contents, Path | None]:
    """The entry `key`, made if it is absent or damaged, and its folder; None if it cannot be written."""
    folder = cache_folder() / key
    if contents := _read(folder):
        return contents, folder
    from filelock import FileLock

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f"{key.partition('-')[0]}.lock")):
            if not (contents := _read(folder)):  # Another process may have made it while this one waited.
                contents = make()
                prune()
                remove(folder)
                write_contents(folder, contents)
                write_text(folder / _LABEL, _label(folder, contents))
                contents = read_contents(folder)
        return contents, folder
    except (OSError, ValueError):
        return contents or make(), None
