"""A farm state on disk: farm-state.json, and the pages in farm-field.bin."""

import hashlib
import json
import zlib
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field

from acres_env.checks import Settings, errors_from
from acres_env.farm.config import GroundConfig
from acres_env.farm.limits import LATEST_S
from acres_env.farm.memory.pool import HEADER, FarmSnapshot
from acres_env.farm.memory.records import COUNTS, PAGE_WORDS
from acres_env.farm.storage.validation import check_marks
from acres_env.io.atomic import replacing
from acres_env.io.integrity import require_size
from acres_env.io.json_files import read_model, write_json
from acres_env.typing import Array
from acres_env.world.world import World

SCHEMA = "acres-farm-state-2"
STATE_FILE, FIELD_FILE = "farm-state.json", "farm-field.bin"
_PENDING_FILE = "farm-field.bin.new"
_PAGE = np.dtype([("place", "<i4", 3), ("words", "<u4", PAGE_WORDS)])


def _fraction_or_dated(value: float) -> float:
    if value != -1 and not 0 <= value <= 1:
        raise ValueError("it is out of range: it must be from 0 to 1, or -1 to follow the date")
    return value


Count = Annotated[int, Field(ge=0, le=2**62)]
Clock = Annotated[float, Field(ge=0, le=2 * LATEST_S)]


class TableMeta(Settings):
    """What a file of fixed-size rows must hold."""

    rows: Count
    crc32: int

    @classmethod
    def of(cls, table: Array) -> "TableMeta":
        return cls(rows=len(table), crc32=zlib.crc32(table.reshape(-1).view(np.uint8).data))

    def read(self, path: Path, dtype: np.dtype[Any]) -> Array:
        require_size(path, self.rows * dtype.itemsize)
        table = np.fromfile(path, dtype)
        if TableMeta.of(table) != self:
            raise ValueError(f"{path}: it is damaged or from another save: its checksum does not match")
        return table


class WorldMeta(Settings):
    name: str
    fingerprint: str

    @classmethod
    def of(cls, world: World) -> "WorldMeta":
        return cls(name=world.name, fingerprint=world.fingerprint)

    def require(self, world: World, source: Path) -> None:
        if world.fingerprint != self.fingerprint:
            raise ValueError(
                f"{source}: it belongs to another world: {self.name!r:.60} with fingerprint "
                f"{self.fingerprint!r:.80}, not {world.name!r} with {world.fingerprint!r}"
            )


class _Stored(Settings):
    world: WorldMeta
    ground: GroundConfig
    pages: TableMeta
    clock_s: Clock
    grown_s: Clock
    day: Count
    growth: Annotated[float, AfterValidator(_fraction_or_dated)]
    wetness: Annotated[float, AfterValidator(_fraction_or_dated)]
    counts: list[Count] = Field(min_length=COUNTS, max_length=COUNTS)
    passes: Count
    prints: Count
    overridden: bool
    tilled: bool
    aged: bool


def _read_stored(path: Path) -> _Stored:
    # Version 1 gave the fields no weather for the time spent driving.
    return read_model(path, SCHEMA, _Stored, lambda data: {"grown_s": data.get("clock_s"), **data})


def digest(marks: FarmSnapshot) -> str:
    """The SHA-256 of a state. Blank pages do not count, nor does the weather still due to the fields."""
    used = marks.contents.any(axis=1)
    header = {key: value for key, value in marks.header.items() if key != "grown_s"}
    hashed = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    hashed.update(marks.places[used].astype("<i8").tobytes())
    hashed.update(marks.contents[used].astype("<u4").tobytes())
    return hashed.hexdigest()


def _pending(folder: Path, stored: _Stored) -> Array | None:
    """The pages of a save that was cut off after it had taken effect."""
    try:
        return stored.pages.read(folder / _PENDING_FILE, _PAGE)
    except ValueError:
        return None


def _prepare(folder: Path, world: World, overwrite: bool) -> None:
    """Make sure that nothing is replaced unasked but a state of this world, and that such a one is whole."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file; a farm state is saved in a folder")
    try:
        if (folder / STATE_FILE).exists() or (folder / FIELD_FILE).exists():
            earlier = _read_stored(folder / STATE_FILE)
            if _pending(folder, earlier) is not None:
                (folder / _PENDING_FILE).replace(folder / FIELD_FILE)
            earlier.world.require(world, folder / STATE_FILE)
    except ValueError as error:
        if not overwrite:
            raise ValueError(
                f"{folder} already has a {STATE_FILE} or {FIELD_FILE} that is no farm state of this world "
                f"({error}); choose another folder, or pass overwrite=True"
            ) from None


def write_state(
    folder: Path, world: World, ground: GroundConfig, marks: FarmSnapshot, overwrite: bool = False
) -> None:
    """Replacing farm-state.json is the one step that turns the earlier pair into the new one."""
    _prepare(folder, world, overwrite)
    pages = np.empty(len(marks.places), _PAGE)
    pages["place"], pages["words"] = marks.places, marks.contents
    stored = _Stored(world=WorldMeta.of(world), ground=ground, pages=TableMeta.of(pages), **marks.header)
    with replacing(folder / _PENDING_FILE) as draft:
        draft.write_bytes(pages.view(np.uint8).data)
    write_json(folder / STATE_FILE, {"schema": SCHEMA, **stored.model_dump(mode="json")})
    (folder / _PENDING_FILE).replace(folder / FIELD_FILE)


def read_state(path: Path, world: World) -> tuple[GroundConfig, FarmSnapshot]:
    """From a folder, or the farm-state.json in it."""
    path = path if path.is_file() else path / STATE_FILE
    stored = _read_stored(path)
    stored.world.require(world, path)
    if (pages := _pending(path.parent, stored)) is None:
        pages = stored.pages.read(path.parent / FIELD_FILE, _PAGE)
    header = {key: getattr(stored, key) for key in HEADER}
    marks = FarmSnapshot(header, pages["place"].astype(np.int64), pages["words"].astype(np.uint32))
    with errors_from(path.parent):
        check_marks(world, marks)
    return stored.ground, marks
