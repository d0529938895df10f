"""Finding a world by its name or its folder."""

import functools
import hashlib
import os
import sys
from pathlib import Path

from acres_env import configs
from acres_env.compiled.sources import source_digest
from acres_env.world.storage.cache import cached
from acres_env.world.storage.folder import Contents, read_contents
from acres_env.world.world import OPEN_WORLDS, World

BUILT_IN = ("tile", "county")


def layout_path(name: str) -> Path:
    return configs.FOLDER / "worlds" / f"{name}.json.gz"


def _bake(name: str) -> Contents:
    print(f"Building the world {name}; later runs load it from the cache.", file=sys.stderr, flush=True)
    from acres_env.world.build import bake
    from acres_env.world.layout_file import read_layout

    return bake(read_layout(layout_path(name)))


@functools.cache
def _built_in(name: str) -> World:
    data = [layout_path(name), configs.FOLDER / "crops.toml", configs.FOLDER / "soils.toml"]
    code = source_digest(__name__)  # It covers what `_bake` imports.
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in data) + code.encode()).hexdigest()[:16]
    contents, _ = cached(f"{name}-{digest}", lambda: _bake(name))
    return World(contents, name)


def load_world(world: str | os.PathLike[str] | World = "county") -> World:
    """A built-in world by name, a saved one by folder, or `world` itself if it is one.

    The names win: write "./tile" for a folder called tile.
    """
    if isinstance(world, World):
        return world
    if not isinstance(world, str | os.PathLike):
        raise ValueError(f"world must be a name, a folder or a World, got {world!r:.60}")
    if isinstance(world, str) and world in BUILT_IN:
        return _built_in(world)
    folder = Path(world).expanduser()
    if folder.is_file():
        raise ValueError(f"{folder} is a file; make a world of it with `acres world import`")
    if not folder.is_dir():
        raise ValueError(
            f"unknown world {str(world)!r}: it is no folder, and not one of {', '.join(BUILT_IN)}"
        )
    return World(read_contents(folder), str(folder.resolve()))


def reopen(reference: str, fingerprint: str) -> World:
    """The world that a pickle refers to."""
    world = OPEN_WORLDS.get((reference, fingerprint))
    if world is None:
        if reference not in BUILT_IN and not Path(reference).is_dir():
            raise ValueError(f"this pickle refers to a world in {reference}, and that folder is not there")
        world = load_world(reference)
    if world.fingerprint != fingerprint:
        raise ValueError(
            f"the world {reference} has changed: its fingerprint is {world.fingerprint}, not {fingerprint}"
        )
    return world


def rebuild(summary: dict[str, object], description: bytes) -> World:
    """The world that was pickled by its description, because no cache could be written."""
    from acres_env.world.build import build_world
    from acres_env.world.description import description_from

    return build_world(*description_from(summary, description))
