"""The folder in which baked worlds are kept for later runs and other processes."""

import contextlib
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import platformdirs

from acres_env.world.store import HEADER, Contents, read_contents, write_contents

_KEPT_S = 30 * 86400  # Since an entry's last use.
_DRAFT_KEPT_S = 86400  # A draft that old was left by a killed process.


def cache_folder() -> Path:
    root = os.environ.get("ACRES_CACHE_DIR") or platformdirs.user_cache_dir("acres-env", appauthor=False)
    return Path(root).expanduser().absolute() / "acres-worlds"


def _read(folder: Path) -> Contents | None:
    try:
        contents = read_contents(folder)
    except (ValueError, OSError):
        return None
    with contextlib.suppress(OSError):
        os.utime(folder)
    return contents


def _prune(root: Path) -> None:
    for entry in root.iterdir():
        with contextlib.suppress(OSError):
            age_s = time.time() - entry.stat().st_mtime
            if age_s > (_KEPT_S if (entry / HEADER).is_file() else _DRAFT_KEPT_S):
                shutil.rmtree(entry)


def cached(key: str, make: Callable[[], Contents]) -> tuple[Contents, Path | None]:
    """The entry `key`, made if it is absent or damaged, and its folder; None if it cannot be written."""
    folder = cache_folder() / key
    contents = _read(folder)
    if contents is not None:
        return contents, folder
    from filelock import FileLock

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f"{key.partition('-')[0]}.lock")):
            contents = _read(folder)  # Another process may have made it while this one waited.
            if contents is None:
                contents = make()
                _prune(folder.parent)
                shutil.rmtree(folder, ignore_errors=True)
                write_contents(folder, contents)
                contents = read_contents(folder)
        return contents, folder
    except (OSError, ValueError):
        return contents or make(), None
