"""Crop kinds, and their growth by degree-days. The equations take scalars or arrays."""

from collections.abc import Mapping
from functools import cache
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from acres_env import configs
from acres_env.checks import Settings, validated
from acres_env.compiled.jit import inline
from acres_env.compiled.maths import clip01
from acres_env.typing import Table
from acres_env.world.arrays import Crop
from acres_env.world.lattice import CROPS

CRUSH_GROWTH = 0.02  # Plants are crushed only above this growth,
CRUSH_PRESSURE_PA = 10_000.0  # and by a tyre only above this pressure.


class CropValues(Settings):
    """What a user may change of one crop."""

    base_c: float = Field(ge=-10, le=40)
    cap_c: float = Field(le=60)
    maturity_gdd_c: float = Field(gt=0, le=20_000)
    yield_kg_m2: float = Field(gt=0, le=100)
    height_m: float = Field(gt=0, le=10)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.cap_c <= self.base_c:
            raise ValueError(f"cap_c ({self.cap_c}) must be above base_c ({self.base_c})")
        return self


@cache
def _shipped() -> dict[str, Any]:
    return configs.read("crops")


def crop_table(overrides: Mapping[str, Mapping[str, Any]] | None = None) -> Table:
    """The parameters of corn, soybean and potato, in that order.

    Args:
        overrides: Values to change, like {"corn": {"yield_kg_m2": 1.3}}.

    Returns:
        A structured array with the columns of `CropValues`.

    Raises:
        ValueError: A crop or a key is unknown, or a value is out of range.
    """
    overrides = overrides or {}
    for name, values in overrides.items():
        if name not in CROPS:
            raise ValueError(f"unknown crop {name!r}; the crops are {', '.join(CROPS)}")
        if not isinstance(values, Mapping):
            raise ValueError(f"crops.{name} must be a table of values, got {values!r:.60}")
    shipped = {name: {key: _shipped()[name][key] for key in CropValues.model_fields} for name in CROPS}
    crops = (validated(CropValues, {**shipped[n], **overrides.get(n, {})}, f"crops.{n}") for n in CROPS)
    return Crop.from_rows(map(dict, crops))


def cover_codes() -> tuple[int, ...]:
    """The code of each of CROPS in cover.u8."""
    return tuple(_shipped()[name]["cover"] for name in CROPS)


def planting_window(kind: int) -> tuple[int, int]:
    """The first and last default planting day of a crop, in days of the season."""
    first, last = _shipped()[CROPS[kind]]["planting_days"]
    return first, last


@inline
def degree_days(tmin_c: Any, tmax_c: Any, base_c: Any, cap_c: Any) -> Any:
    """One day's growing degree-days by the modified method, for numbers or arrays.

    Args:
        tmin_c: The day's low. Below `base_c` it counts as `base_c`.
        tmax_c: The day's high. Above `cap_c` it counts as `cap_c`.
        base_c: The temperature below which the crop does not develop.
        cap_c: The temperature above which it develops no faster.
    """
    return np.maximum(0.0, (np.minimum(tmax_c, cap_c) + np.maximum(tmin_c, base_c)) / 2 - base_c)


@inline
def water_stress(theta: Any, pond_m: Any, wilting: Any, field_capacity: Any) -> Any:
    """The fraction of its full rate at which a crop grows: 1 is no stress."""
    supply = clip01((theta - wilting) / np.maximum(0.01, 0.5 * (field_capacity - wilting)))
    return supply * (1.0 - 0.5 * (pond_m > 0.01))


@inline
def growth(gdd_c: Any, maturity_gdd_c: Any) -> Any:
    """0 at planting and 1 at maturity."""
    return clip01(gdd_c / maturity_gdd_c)


@inline
def plant_height_m(full_height_m: Any, growth: Any) -> Any:
    return full_height_m * (0.03 + 0.97 * growth)


@inline
def height_scale(growth: Any, crushed_share: Any, harvested_share: Any) -> Any:
    """The height at which a patch is drawn, over that of a whole, full-grown one."""
    return np.maximum(0.015, plant_height_m(1.0 - 0.88 * crushed_share - 0.97 * harvested_share, growth))
