"""The Python interface to the field-work equations: names for soils and patterns, checks and broadcasting."""

import inspect
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import numpy as np
from numba.extending import overload

from acres_env.fieldwork.tillage import TillagePattern, TillageSurface
from acres_env.typing import Array, Table
from acres_env.world.soils import SOIL_CLASSES, Soil, soil_table

_library = cache(soil_table)
_PATTERNS = tuple(pattern.name.lower() for pattern in TillagePattern)
# Lengths that are places, or that the equations clamp; every other length is a size.
_SIGNED = {"x_m", "y_m", "lateral_m", "along_m", "depth_m", "sinkage_m"}
_SIGNED |= {"distance_m", "ring_distance_m", "row_distance_m"}


def public(equation: Callable[..., Any]) -> Callable[..., Any]:
    """`equation` with its arguments checked. Compiled code that calls the result gets `equation` itself."""
    signature = inspect.signature(equation)

    @wraps(equation)
    def checked(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).arguments
        arrays = {name: _read(name, value) for name, value in given.items()}
        try:
            shape = np.broadcast_shapes(*(array.shape for array in arrays.values()))
        except ValueError:
            shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items() if array.ndim)
            raise ValueError(f"{equation.__name__}: the shapes do not match: {shapes}") from None
        result = equation(**arrays)
        if isinstance(result, TillageSurface):
            return TillageSurface(*(_shaped(part, shape) for part in result))
        return _shaped(result, shape)

    # Compiled code calls the equation as it calls any other kernel.
    register: Any = overload(checked, strict=False)
    register(lambda *args, **kwargs: equation)
    return checked


def _shaped(result: Any, shape: tuple[int, ...]) -> Any:
    return np.broadcast_to(result, shape).copy() if shape else float(result)


def _numbers(name: str, value: Any) -> Array:
    array = np.asarray(value)
    if array.dtype.kind not in "iuf":
        raise ValueError(f"{name} must be a number or an array of numbers, got {value!r:.60}")
    array = array.astype(np.float64, copy=False)
    _require(name, array, np.isfinite(array), "finite")
    if name in ("theta", "theta_range"):
        _require(name, array, (array >= 0) & (array <= 1), "within 0 to 1 m3/m3")
    elif name == "repose_rad":
        _require(name, array, (array > 0) & (array < np.pi / 2), "between 0 and pi / 2")
    elif name.endswith(("_m", "_kg", "volume_m3", "applied")) and name not in _SIGNED:
        _require(name, array, array >= 0, "0 or more")
    return array


def _require(name: str, array: Array, good: Any, rule: str) -> None:
    if not np.all(good):
        raise ValueError(f"{name} must be {rule}, got {array[~good].flat[0].item()!r}")


def _indices(name: str, value: Any, ids: tuple[str, ...]) -> Array:
    """Whole numbers as they are, and ids as their places in `ids`."""
    array = np.asarray(value)
    if array.dtype.kind in "iu":
        return array
    texts, places = np.unique(array.astype(str), return_inverse=True)
    keys = np.strings.lower(texts)
    _require(name, texts, np.isin(keys, ids), f"a whole number or one of {', '.join(ids)}")
    return np.array([ids.index(key) for key in keys], np.int64)[places].reshape(array.shape)


def _patterns(name: str, value: Any) -> Array:
    patterns = _indices(name, value, _PATTERNS)
    _require(name, patterns, (patterns >= 0) & (patterns < len(_PATTERNS)), "a TillagePattern")
    return patterns


def _soils(name: str, value: Any) -> Table:
    if getattr(value, "dtype", None) != Soil.dtype:
        value = _library()[np.clip(_indices(name, value, SOIL_CLASSES), 0, len(SOIL_CLASSES) - 1)]
    return np.asarray(value).view(np.recarray)


def _read(name: str, value: Any) -> Any:
    if name == "soil":
        return _soils(name, value)
    return _patterns(name, value) if name == "pattern" else _numbers(name, value)
