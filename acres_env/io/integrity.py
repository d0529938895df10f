"""Checks of a stored file's version and size, with one wording for every format."""

from pathlib import Path


def require_version(found: object, newest: int, source: object) -> None:
    """Refuse a format version that is not one of 1 to `newest`."""
    if isinstance(found, int) and found > newest:
        raise ValueError(f"{source}: it is of version {found}, newer than {newest}; update acres-env")
    if found not in range(1, newest + 1):
        raise ValueError(f"{source}: it is damaged, and has the format version {found!r:.20}")


def file_size(path: Path) -> int:
    """The size in bytes of a file that must be there."""
    if not path.is_file():
        raise ValueError(f"{path}: there is no such file")
    return path.stat().st_size


def require_size(path: Path, size: int, advice: str = "") -> int:
    """The size of a file that must have exactly `size` bytes. `advice` ends the message."""
    if (found := file_size(path)) != size:
        fault = "cut short" if found < size else "too long"
        raise ValueError(f"{path}: it is {fault}: it has {found:,} bytes instead of {size:,}{advice}")
    return found
