"""Where the cache of worlds lies, and how long it keeps things."""

import contextlib
import os
import shutil
import time
from pathlib import Path

import platformdirs

ADDRESS_SUFFIX = ".address"
_KEPT_S = 30 * 86400  # Since an entry's last use.


def cache_folder() -> Path:
    root = os.environ.get("ACRES_CACHE_DIR") or platformdirs.user_cache_dir("acres-env", appauthor=False)
    return Path(root).expanduser().absolute() / "acres-worlds"


def remove(entry: Path) -> None:
    if entry.is_dir() and not entry.is_symlink():
        shutil.rmtree(entry)
    else:
        entry.unlink(missing_ok=True)


def prune() -> None:
    for entry in cache_folder().iterdir():
        with contextlib.suppress(OSError):
            stale = time.time() - entry.stat().st_mtime > _KEPT_S
            if stale and (entry.is_dir() or entry.suffix == ADDRESS_SUFFIX):
                remove(entry)
