"""Small functions that work on numbers and arrays, compiled or not."""

from typing import Any

import numpy as np

from acres_env.compiled.jit import inline


@inline
def clip01(value: Any) -> Any:
    """`value` held within 0 to 1."""
    return np.minimum(np.maximum(value, 0.0), 1.0)
