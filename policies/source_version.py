"""A version that differs whenever the code does, which the release's number does not."""

import hashlib
from importlib.metadata import version
from pathlib import Path

import acres_env

_TEXT, _BINARY = (".py", ".toml"), (".gz", ".npz")


def _digest() -> str:
    """The same for a checkout, with either kind of line ending, and for a package installed from it."""
    package, beside = Path(acres_env.__file__).parent, Path(__file__).parents[1]
    folders = [(package, package), *((beside, beside / name) for name in ("configs", "envs", "policies"))]
    files = {path.relative_to(root).as_posix(): path for root, top in folders for path in top.rglob("[!.]*")}
    hashed = hashlib.sha256()
    for name, path in sorted(files.items()):
        if path.suffix in _TEXT + _BINARY:
            content = path.read_bytes()
            content = content.replace(b"\r\n", b"\n") if path.suffix in _TEXT else content
            hashed.update(name.encode() + hashlib.sha256(content).digest())
    return hashed.hexdigest()[:12]


# Taken on import, because a later edit does not change the code that is running.
SOURCE_VERSION = f"{version('acres-env')}+{_digest()}"
