"""Names for the arrays that pass between modules."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Table: TypeAlias = Any  # An array of records, which NumPy's stubs cannot describe.
