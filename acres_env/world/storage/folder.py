"""A world's folder: a header, and one raw file for each array."""

import json
import math
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from acres_env.io.atomic import new_folder
from acres_env.typing import Array
from acres_env.world.arrays import (
    Crop,
    FieldDay,
    FieldRow,
    Ground,
    PageOwner,
    SpawnPoint,
    Terrain,
    WorldArrays,
)
from acres_env.world.storage.shared_copy import read_snapshot
from acres_env.world.storage.validation import check_arrays

FORMAT, VERSION = "acres-env-world", 1
HEADER = "world.json"
_BLOCK_BYTES = 4096

# File, element type and number of axes.
_FILES: dict[str, tuple[str, Any, int]] = {
    "parts": ("parts.bin", PageOwner.dtype, 1),
    "page_planes": ("page_planes.bin", np.int32, 3),
    "planes": ("planes.bin", np.uint32, 2),
    "ground_index": ("ground_index.bin", np.int32, 2),
    "ground_pages": ("ground_pages.bin", np.uint16, 3),
    "grounds": ("grounds.bin", Ground.dtype, 1),
    "heights_m": ("heights_m.bin", np.float32, 2),
    "edits_m": ("edits_m.bin", np.float32, 2),
    "terrain": ("terrain.bin", Terrain.dtype, 1),
    "fields": ("fields.bin", FieldRow.dtype, 1),
    "sites": ("sites.bin", SpawnPoint.dtype, 1),
    "days": ("days.bin", FieldDay.dtype, 2),
    "crops": ("crops.bin", Crop.dtype, 1),
    "soils": ("soils.bin", np.float64, 2),
    "description": ("description.json", np.uint8, 1),
}


class Contents(NamedTuple):
    """All that a world's folder holds."""

    summary: dict[str, Any]  # fingerprint, size_m, splits, name, notes and skipped.
    arrays: WorldArrays
    soils: Array  # float64 (fields + 1, 6): each field's `Hydraulics`.
    description: Array  # The bytes of the JSON that the arrays were baked from.


def frozen(array: Array) -> Array:
    """A plain, read-only, C-contiguous view: every world's arrays have the same Numba types."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def _bytes(array: Array) -> Array:
    return array.reshape(-1).view(np.uint8)


def _checksum(array: Array) -> int:
    """CRC-32 of the blocks' 64-bit sums: it runs at the speed of memory, which a plain CRC does not."""
    data = _bytes(array)
    whole = len(data) - len(data) % _BLOCK_BYTES
    sums = data[:whole].view("<u8").reshape(-1, _BLOCK_BYTES // 8).sum(axis=1)
    return zlib.crc32(sums.tobytes() + data[whole:].tobytes())


def _named(contents: Contents) -> dict[str, Array]:
    return {**contents.arrays._asdict(), "soils": contents.soils, "description": contents.description}


def _summary_checksum(summary: Any) -> int:
    return zlib.crc32(json.dumps(summary, sort_keys=True).encode())


def header_text(contents: Contents) -> str:
    files = {name: {"shape": a.shape, "checksum": _checksum(a)} for name, a in _named(contents).items()}
    summary = {"summary": contents.summary, "summary_checksum": _summary_checksum(contents.summary)}
    return json.dumps({"format": FORMAT, "version": VERSION, **summary, "files": files})


def write_contents(folder: Path, contents: Contents) -> None:
    with new_folder(folder) as draft:
        for name, array in _named(contents).items():
            (draft / _FILES[name][0]).write_bytes(_bytes(array).data)
        (draft / HEADER).write_text(header_text(contents), encoding="utf-8")


def _checked_size(folder: Path, name: str, entry: dict[str, Any]) -> int:
    file, dtype, axes = _FILES[name]
    path, shape = folder / file, tuple(entry["shape"])
    if len(shape) != axes:
        raise ValueError(f"{HEADER} gives {file} the wrong shape")
    if not path.is_file():
        raise ValueError(f"{file} is missing")
    found, expected = path.stat().st_size, math.prod(shape) * np.dtype(dtype).itemsize
    if found != expected:
        fault = "cut short" if found < expected else "too long"
        raise ValueError(f"{file} is {fault}: it has {found:,} bytes instead of {expected:,}")
    return found


def _checked_contents(header: dict[str, Any], files: list[Array]) -> Contents:
    arrays = {}
    for (name, (file, dtype, _)), data in zip(_FILES.items(), files, strict=True):
        if _checksum(data) != header["files"][name]["checksum"]:
            raise ValueError(f"{file} is damaged: its checksum does not match")
        arrays[name] = frozen(data.view(dtype).reshape(header["files"][name]["shape"]))
    soils, description = arrays.pop("soils"), arrays.pop("description")
    contents = Contents(header["summary"], WorldArrays(**arrays), soils, description)
    check_arrays(contents.arrays, soils, contents.summary)
    return contents


def _read_header(folder: Path) -> dict[str, Any]:
    try:
        header: dict[str, Any] = json.loads((folder / HEADER).read_bytes())
    except (ValueError, RecursionError):
        raise ValueError(f"{HEADER} is cut short or damaged") from None
    if header["format"] != FORMAT:
        raise ValueError(f"{HEADER} is not of the format {FORMAT}")
    if header["version"] > VERSION:
        raise ValueError(f"it is of version {header['version']}, newer than {VERSION}; update acres-env")
    if header["version"] != VERSION or _summary_checksum(header["summary"]) != header["summary_checksum"]:
        raise ValueError(f"{HEADER} is damaged or was edited")
    return header


def read_contents(folder: Path) -> Contents:
    """A snapshot of a world's files, or a ValueError that says what is wrong with them."""
    if not (folder / HEADER).is_file():
        raise ValueError(f"{folder} is not a world: it has no {HEADER}")
    try:
        header = _read_header(folder)
        sizes = {
            folder / _FILES[name][0]: _checked_size(folder, name, header["files"][name]) for name in _FILES
        }
        return read_snapshot(sizes, lambda files: _checked_contents(header, files))
    except (KeyError, TypeError) as error:
        raise ValueError(f"cannot load the world {folder}: {HEADER} is damaged ({error!r})") from None
    except ValueError as error:
        raise ValueError(f"cannot load the world {folder}: {error}") from None
