"""A world's folder: a header, and one raw file for each array."""

import json
import math
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from acres_env.io.atomic import new_folder
from acres_env.io.integrity import require_size, require_version
from acres_env.typing import Array
from acres_env.world import arrays as records
from acres_env.world.arrays import WorldArrays
from acres_env.world.storage.shared_copy import read_snapshot
from acres_env.world.storage.validation import check_arrays

FORMAT, VERSION = "acres-env-world", 2
HEADER = "world.json"
_BLOCK_BYTES = 4096

_ARRAYS: dict[str, tuple[Any, int]] = {  # The element type and the number of axes.
    "parts": (records.PageOwner.dtype, 1),
    "page_planes": (np.int32, 3),
    "planes": (np.uint32, 2),
    "ground_index": (np.int32, 2),
    "ground_pages": (np.uint16, 3),
    "grounds": (records.Ground.dtype, 1),
    "heights_m": (np.float32, 2),
    "edits_m": (np.float32, 2),
    "terrain": (records.Terrain.dtype, 1),
    "fields": (records.FieldRow.dtype, 1),
    "sites": (records.SpawnPoint.dtype, 1),
    "days": (records.FieldDay.dtype, 2),
    "crops": (records.Crop.dtype, 1),
    "gates": (records.GateRow.dtype, 1),
    "soils": (np.float64, 2),
    "description": (np.uint8, 1),
}
_FILES = {name: f"{name}.bin" for name in _ARRAYS} | {"description": "description.json"}


class Contents(NamedTuple):
    """All that a world's folder holds."""

    summary: dict[str, Any]  # fingerprint, size_m, splits, name, notes and skipped.
    arrays: WorldArrays
    soils: Array  # float64 (fields + 1, 6): each field's `Hydraulics`.
    description: Array  # The bytes of the JSON that the arrays were baked from.


def read_only(array: Array) -> Array:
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
            (draft / _FILES[name]).write_bytes(_bytes(array).data)
        (draft / HEADER).write_text(header_text(contents), encoding="utf-8")


def _read_header(path: Path) -> dict[str, Any]:
    try:
        header: dict[str, Any] = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        raise ValueError(f"{HEADER} is cut short or damaged") from None
    if header["format"] != FORMAT:
        raise ValueError(f"{HEADER} is not of the format {FORMAT}")
    require_version(header["version"], VERSION, HEADER)
    if _summary_checksum(header["summary"]) != header["summary_checksum"]:
        raise ValueError(f"{HEADER} is damaged or was edited")
    return header


def _stored(header: dict[str, Any]) -> dict[str, tuple[Any, int]]:
    """The arrays that a folder holds. Version 1 had no gates."""
    return {name: kind for name, kind in _ARRAYS.items() if name != "gates" or header["version"] > 1}


def _checked_contents(header: dict[str, Any], files: list[Array]) -> Contents:
    arrays = {}
    for (name, (dtype, _)), data in zip(_stored(header).items(), files, strict=True):
        if _checksum(data) != header["files"][name]["checksum"]:
            raise ValueError(f"{_FILES[name]} is damaged: its checksum does not match")
        arrays[name] = read_only(data.view(dtype).reshape(header["files"][name]["shape"]))
    arrays.setdefault("gates", read_only(records.GateRow.table(len(arrays["fields"]))))
    soils, description = arrays.pop("soils"), arrays.pop("description")
    contents = Contents(header["summary"], WorldArrays(**arrays), soils, description)
    check_arrays(contents.arrays, soils, contents.summary)
    return contents


def read_contents(folder: Path) -> Contents:
    """A snapshot of a world's files, or a ValueError that says what is wrong with them."""
    if not (folder / HEADER).is_file():
        raise ValueError(f"{folder} is not a world: it has no {HEADER}")
    try:
        header, sizes = _read_header(folder / HEADER), {}
        for name, (dtype, axes) in _stored(header).items():
            path, shape = folder / _FILES[name], header["files"][name]["shape"]
            if len(shape) != axes:
                raise ValueError(f"{HEADER} gives {path.name} the wrong shape")
            sizes[path] = require_size(path, math.prod(shape) * np.dtype(dtype).itemsize)
        return read_snapshot(sizes, lambda files: _checked_contents(header, files))
    except (KeyError, TypeError) as error:
        raise ValueError(f"cannot load the world {folder}: {HEADER} is damaged ({error!r})") from None
    except ValueError as error:
        raise ValueError(f"cannot load the world {folder}: {error}") from None
