"""Finding a world by its name or its folder, and pickling it as a reference to either."""

import copyreg
import functools
import hashlib
import os
import sys
from pathlib import Path
from typing import Any

from acres_env import configs
from acres_env.compiled.sources import source_digest
from acres_env.world.storage.cache import cached
from acres_env.world.storage.folder import Contents, header_text, read_contents
from acres_env.world.world import OPEN_WORLDS, World

BUILT_IN = ("tile", "county", "hedgerow")


def layout_path(name: str) -> Path:
    return configs.FOLDER / "worlds" / f"{name}.json.gz"


def _bake(name: str) -> Contents:
    print(f"Building the world {name}; later runs load it from the cache.", file=sys.stderr, flush=True)
    from acres_env.world.baking.bake import bake
    from acres_env.world.description import read_layout

    return bake(read_layout(layout_path(name)))


@functools.cache
def _built_in(name: str) -> World:
    data = [layout_path(name), configs.FOLDER / "crops.toml", configs.FOLDER / "soils.toml"]
    code = source_digest(__name__)  # It covers what `_bake` imports.
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in data) + code.encode()).hexdigest()[:16]
    contents, _ = cached(f"{name}-{digest}", lambda: _bake(name))
    return World(contents, name)


def load_world(world: str | os.PathLike[str] | World = "county") -> World:
    """Load a built-in or a saved world.

    Args:
        world: "tile", "county", "hedgerow", a world's folder, or a `World`, which is returned as it is.
            The names come first, so write "./tile" for a folder called tile.

    Raises:
        ValueError: There is no such world, or its files are damaged or of a newer version.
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
    from acres_env.world.baking.bake import bake
    from acres_env.world.description import description_from

    return World(bake(*description_from(summary, description)))


def _reduce(world: World) -> tuple[Any, ...]:
    """Pickle a world as its name or folder. One that has neither is first written to the cache."""
    contents = world.contents
    if world.source is None:
        key = hashlib.sha256(header_text(contents).encode()).hexdigest()[:16]
        _, folder = cached(f"pickled-{key}", lambda: contents)
        if folder is None:
            return rebuild, (contents.summary, contents.description.tobytes())
        world.source = str(folder)
        OPEN_WORLDS[world.source, world.fingerprint] = world
    return reopen, (world.source, world.fingerprint)


copyreg.pickle(World, _reduce)
