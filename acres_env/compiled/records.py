"""Typed records that NumPy stores, Numba compiles and mypy checks, each declared once."""

from typing import Annotated, Any, ClassVar, TypeAlias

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

    The class is never instantiated: it annotates the rows of `Layout.table(n)`.
    """

    dtype: ClassVar[np.dtype[Any]]

    def __init_subclass__(cls) -> None:
        fields = [(name, hint.__metadata__[0]) for name, hint in cls.__annotations__.items()]
        cls.dtype = np.dtype((np.record, np.dtype(fields, align=True)))

    @classmethod
    def table(cls, shape: int | tuple[int, ...]) -> Table:
        """Zeroed rows whose fields read and write as attributes, in Python as in kernels."""
        return np.zeros(shape, cls.dtype)
