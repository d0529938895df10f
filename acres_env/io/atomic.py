"""Writing files and folders so that a kill or a full disk leaves the earlier ones whole.

Everything is first written into a hidden draft folder, which is locked for as long as its writer lives.
"""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_DRAFT = ".acres-draft-"


@contextmanager
def _locked(drafts: Path) -> Iterator[bool]:
    """Yield whether the lock was got. On a disk without locks nobody gets it, and writing still works."""
    from filelock import FileLock

    path = drafts.with_name(f"{drafts.name}.lock")
    lock = FileLock(path, timeout=0)
    with suppress(OSError, NotImplementedError):
        lock.acquire()
    try:
        yield lock.is_locked
    finally:
        lock.release()
        if not drafts.exists():
            with suppress(OSError):
                path.unlink()


def _remove_abandoned_drafts(folder: Path) -> None:
    for drafts in folder.glob(f"{_DRAFT}{'[0-9a-f]' * 12}"):
        with _locked(drafts) as abandoned:
            if abandoned:
                shutil.rmtree(drafts, ignore_errors=True)


@contextmanager
def _draft(folder: Path, name: str) -> Iterator[Path]:
    """A hidden path under `folder` that ends in `name`."""
    folder.mkdir(parents=True, exist_ok=True)
    _remove_abandoned_drafts(folder)
    drafts = folder.absolute() / f"{_DRAFT}{uuid.uuid4().hex[:12]}"
    with _locked(drafts):
        try:
            drafts.mkdir()
            yield drafts / name
        finally:
            shutil.rmtree(drafts, ignore_errors=True)


def _fsync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, with the same name; it becomes `path` if the block succeeds.

    This is for files that are ours to replace. For a name that the user gives, use `new_file`.
    """
    with _draft(path.parent, path.name) as draft:
        yield draft
        _fsync(draft)
        if path.is_file():
            shutil.copymode(path, draft)
        draft.replace(path)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def _exists(path: Path) -> bool:
    """A broken link counts, and a name that cannot exist raises."""
    with suppress(FileNotFoundError):
        return bool(path.lstat())
    return False


@contextmanager
def _require_writable(path: Path, folder: Path) -> Iterator[None]:
    """After the block's own checks of `path`, make a file in `folder` or its nearest parent that exists.

    Only a trial shows a read-only disk; modes do not.
    """
    try:
        yield
        tempfile.TemporaryFile(dir=next(filter(_exists, (folder, *folder.parents)), folder)).close()
    except OSError as error:
        raise ValueError(f"cannot write {path}: {error.strerror}") from None


def require_new_file(path: Path, overwrite: bool = False, option: str = "overwrite=True") -> None:
    """Refuse, before the work, a file that cannot or may not be written. `option` is what allows it."""
    with _require_writable(path, path.absolute().parent):
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} already exists and is not a file; choose another name")
        if _exists(path) and not overwrite:
            raise ValueError(f"{path} already exists; choose another name, or replace it with {option}")


@contextmanager
def new_file(path: Path, overwrite: bool = False, option: str = "overwrite=True") -> Iterator[Path]:
    """`replacing`, which also refuses a file that appears while the block runs."""
    require_new_file(path, overwrite, option)
    with replacing(path) as draft:
        yield draft
        require_new_file(path, overwrite, option)


def _already_exists(folder: Path) -> ValueError:
    return ValueError(f"{folder} already exists; choose another folder or remove it")


def require_unused(folder: Path) -> None:
    """Refuse, before the work, a folder that holds anything or cannot be written."""
    with _require_writable(folder, folder.absolute()):
        if folder.is_dir():
            _remove_abandoned_drafts(folder)
            if any(entry.name != "lost+found" for entry in folder.iterdir()):  # A new disk has that one.
                raise _already_exists(folder)
        elif _exists(folder):
            raise _already_exists(folder)


def _move_into(folder: Path, draft: Path) -> None:
    """Move all the entries of `draft` into `folder`, or none of them."""
    names = sorted(entry.name for entry in draft.iterdir())
    if any(_exists(folder / name) for name in names):
        raise _already_exists(folder)
    try:
        for name in names:
            (draft / name).rename(folder / name)
    except BaseException:
        for name in names:
            if not (draft / name).exists():
                (folder / name).rename(draft / name)
        raise


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yield a folder to fill; if the block succeeds, `folder`, which must be absent or empty, gets it all.

    An empty folder is filled and not replaced: it has its own mode and owner, and may be a link,
    a mount point or someone's current folder.
    """
    require_unused(folder)
    with _draft(folder if folder.is_dir() else folder.parent, "folder") as draft:
        draft.mkdir()
        yield draft
        for file in draft.rglob("*"):
            if file.is_file():
                _fsync(file)
        if folder.is_dir():
            _move_into(folder, draft)
        else:
            draft.rename(folder)
