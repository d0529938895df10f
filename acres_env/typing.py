"""Names for the arrays and paths that pass between modules."""

import os
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Table: TypeAlias = Any  # An array of records, which NumPy's stubs cannot describe.
PathLike: TypeAlias = str | os.PathLike[str]
