"""Typed records that NumPy stores, Numba compiles and mypy checks, each declared once."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, ClassVar, TypeAlias, get_type_hints

import numpy as np

from acres_env.typing import Table

Flag: TypeAlias = Annotated[bool, np.bool_]
U8: TypeAlias = Annotated[int, np.uint8]
I16: TypeAlias = Annotated[int, np.int16]
I32: TypeAlias = Annotated[int, np.int32]
U32: TypeAlias = Annotated[int, np.uint32]
I64: TypeAlias = Annotated[int, np.int64]
U64: TypeAlias = Annotated[Any, np.uint64]
F32: TypeAlias = Annotated[float, np.float32]
F64: TypeAlias = Annotated[float, np.float64]


class Record:
    """Base of a record layout. A fixed array is declared `Annotated[Array, (np.int32, shape)]`.

    The class is never instantiated: it annotates the rows of `Layout.table(n)`. A field may be another
    record, and a subclass begins with its base's fields.
    """

    dtype: ClassVar[np.dtype[Any]]

    def __init_subclass__(cls) -> None:
        cls.dtype = np.dtype((np.record, _aligned(cls)))

    @classmethod
    def table(cls, shape: int | tuple[int, ...]) -> Table:
        """Zeroed rows whose fields read and write as attributes, in Python as in kernels."""
        return np.zeros(shape, cls.dtype)

    @classmethod
    def from_rows(cls, rows: Iterable[Mapping[str, Any]]) -> Table:
        """A table that takes the fields of each row from a mapping, and ignores its other keys."""
        listed = list(rows)
        table = cls.table(len(listed))
        for name in cls.names():
            table[name] = [row[name] for row in listed]
        return table

    @classmethod
    def names(cls) -> tuple[str, ...]:
        return cls.dtype.names or ()


def _aligned(layout: type[Record]) -> np.dtype[Any]:
    hints = get_type_hints(layout, include_extras=True)
    del hints["dtype"]
    types = [
        hint.__metadata__[0] if hasattr(hint, "__metadata__") else _aligned(hint) for hint in hints.values()
    ]
    return np.dtype(list(zip(hints, types, strict=True)), align=True)


def record_of(members: Mapping[str, type[Record]]) -> type[Record]:
    """A record that holds other records by name, for a registry."""
    return type("Members", (Record,), {"__annotations__": dict(members)})
