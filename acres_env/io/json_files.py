"""Reading the JSON and raster files that users bring or edit."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import numpy as np
import pydantic
from numpy.typing import DTypeLike

from acres_env.checks import Settings, validated
from acres_env.io.atomic import write_text
from acres_env.io.integrity import file_size, require_size, require_version
from acres_env.io.limits import MAX_FILE_MB, require_within
from acres_env.typing import Array

M = TypeVar("M", bound=Settings)


def _word(value: Any) -> Any:
    return value.strip().lower().replace(" ", "_") if isinstance(value, str) else value


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return value


AS_WORD = pydantic.BeforeValidator(_word)  # For a choice of words: "Loamy Sand" is loamy_sand.
Number = Annotated[float, pydantic.BeforeValidator(_number)]
FieldNumber = Annotated[int, pydantic.Field(ge=1), pydantic.BeforeValidator(_number)]


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Keys in any letter case, and none twice: the json module would silently keep the last."""
    data: dict[str, Any] = {}
    for key, value in pairs:
        if _word(key) in data:
            raise ValueError(f"the key {key!r:.60} appears twice in one object")
        data[_word(key)] = value
    return data


def read_json(path: Path) -> dict[str, Any]:
    """The object in a file, with its keys in lower case."""
    require_within(file_size(path) / 1e6, MAX_FILE_MB, f"{path}: its size in MB", "split it")
    try:
        data = json.loads(path.read_bytes(), object_pairs_hook=_object)
    except UnicodeDecodeError:
        raise ValueError(f"{path}: it is not Unicode text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: it is cut short or is not valid JSON: {error}") from None
    if not isinstance(data, dict):
        raise ValueError(f"{path}: it must hold one JSON object, in braces")
    return data


def read_model(path: Path, schema: str, model: type[M], *migrations: Callable[[dict[str, Any]], Any]) -> M:
    """A file whose `schema`, if it states one, must be this one, such as "acres-field-setup-1", or older.

    `migrations` take the file's data from version 1 to 2, from 2 to 3, and so on.
    """
    data = read_json(path)
    found = str(_word(data.pop("schema", schema)))
    (kind, _, version), (our_kind, _, ours) = found.rpartition("-"), schema.rpartition("-")
    known = kind == our_kind and version.isdecimal() and int(version) >= 1
    if known:
        require_version(int(version), int(ours), path)
    if known and int(version) <= len(migrations):
        for migrate in migrations[int(version) - 1 :]:
            data = migrate(data)
    elif found != schema:
        raise ValueError(f"{path}: its schema must be {schema!r}, got {found!r:.60}")
    return validated(model, data, path)


def states_schema(path: Path, schema: str) -> bool:
    return bool(_word(read_json(path).get("schema")) == schema)


def write_json(path: Path, data: dict[str, Any]) -> None:
    """One line for each key, and for each object of a list."""

    def text(value: Any) -> str:
        if value and isinstance(value, list | tuple) and isinstance(value[0], dict):
            return "[\n  " + ",\n  ".join(map(json.dumps, value)) + "\n ]"
        return json.dumps(value)

    write_text(path, "{\n" + ",\n".join(f' "{key}": {text(value)}' for key, value in data.items()) + "\n}\n")


def read_raster(path: Path, shape: tuple[int, int], dtype: DTypeLike, least: float, most: float) -> Array:
    """Read a raw raster. Row 0 is in the north in the file, and in the south in the result."""
    advice = f", for {shape[0]} rows of {shape[1]} values; it may belong to another world"
    require_size(path, math.prod(shape) * np.dtype(dtype).itemsize, advice)
    values = np.fromfile(path, dtype).reshape(shape)
    wrong = ~((values >= least) & (values <= most))
    if wrong.any():
        row, column = divmod(int(wrong.argmax()), shape[1])
        raise ValueError(
            f"{path}: row {row}, column {column} holds {values[row, column]}, "
            f"out of the range {least} to {most}"
        )
    return values[::-1]


def write_raster(path: Path, values: Array, dtype: DTypeLike) -> None:
    path.write_bytes(values[::-1].astype(dtype).tobytes())
