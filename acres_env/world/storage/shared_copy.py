"""A copy of a world's files that nothing can change, shared by all who load the same files.

Mapping the files themselves would let a copy over them change a running episode, or kill it with SIGBUS.
So they are copied into a temporary file that has no name, and goes when its last user does. Other processes
reach it through /proc, by an address that its maker leaves in the cache folder.
"""

import contextlib
import hashlib
import mmap
import os
import platform
import shutil
import tempfile
import weakref
from collections.abc import Callable, Mapping
from itertools import accumulate
from pathlib import Path
from typing import IO, TypeVar

import numpy as np

from acres_env.typing import Array
from acres_env.world.storage.cache_folder import ADDRESS_SUFFIX, cache_folder, prune

T = TypeVar("T")

_ALIGNMENT = 64  # Each file starts on a cache line.
_MAPPED: weakref.WeakValueDictionary[str, mmap.mmap] = weakref.WeakValueDictionary()


def read_snapshot(sizes: Mapping[Path, int], read: Callable[[list[Array]], T]) -> T:
    """`read` gets the bytes of each file. If it raises, nobody else is given that copy."""
    ids = [(_file_id(status := path.stat()), status.st_ctime_ns) for path in sizes]
    key = hashlib.sha256(repr((platform.node(), ids)).encode()).hexdigest()[:16]
    address_file = cache_folder() / f"{key}{ADDRESS_SUFFIX}"

    def use(memory: mmap.mmap) -> T:
        starts = accumulate(map(_padded, sizes.values()), initial=0)
        files = zip(sizes.values(), starts, strict=False)
        result = read([np.frombuffer(memory, np.uint8, size, start) for size, start in files])
        _MAPPED[key] = memory
        return result

    if memory := _MAPPED.get(key) or _attach(address_file):
        return use(memory)
    from filelock import FileLock

    try:
        address_file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(address_file.with_name("snapshots.lock")):  # Workers that start together make one copy.
            if memory := _attach(address_file):
                return use(memory)
            memory, address = _anonymous_copy(sizes)
            result = use(memory)
            prune()
            address_file.write_text(address, encoding="utf-8")
            return result
    except OSError:  # No cache folder, or no room for the file: this process keeps its own copy.
        memory = mmap.mmap(-1, sum(map(_padded, sizes.values())))
        _copy(sizes, memory)
        return use(memory)


def _file_id(status: os.stat_result) -> str:
    return f"{status.st_dev}-{status.st_ino}-{status.st_size}-{status.st_mtime_ns}"


def _padded(size: int) -> int:
    return size + _ALIGNMENT - size % _ALIGNMENT


def _copy(sizes: Mapping[Path, int], target: IO[bytes] | mmap.mmap) -> None:
    for path, size in sizes.items():
        start = target.tell()
        with path.open("rb") as source:
            shutil.copyfileobj(source, target)
        if target.tell() != start + size:
            raise ValueError(f"{path.name} changed while it was being read")
        target.write(bytes(_padded(size) - size))


def _anonymous_copy(sizes: Mapping[Path, int]) -> tuple[mmap.mmap, str]:
    """The mapped copy, and its address for `_attach`."""
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(tempfile.TemporaryFile())
        _copy(sizes, file)
        file.flush()
        memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        weakref.finalize(memory, stack.pop_all().close)
    return memory, f"/proc/{os.getpid()}/fd/{file.fileno()} {_file_id(os.fstat(file.fileno()))}"


def _attach(address_file: Path) -> mmap.mmap | None:
    """The copy of a process that still runs. The file id shows if its /proc path has been reused."""
    with contextlib.suppress(OSError, ValueError):
        address, file_id = address_file.read_text(encoding="utf-8").split()
        if _file_id(Path(address).stat()) == file_id:
            with Path(address).open("rb") as file:
                if _file_id(os.fstat(file.fileno())) == file_id:
                    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return None
