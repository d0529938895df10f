"""Turning bad input and missing extras into one clear message."""

import importlib.util
from typing import Any, TypeVar

import pydantic

M = TypeVar("M", bound=pydantic.BaseModel)


class Settings(pydantic.BaseModel):
    """A frozen group of settings that refuses unknown keys and non-finite numbers."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def validated(model: type[M], data: Any, source: object) -> M:
    """`data` as a `model`, or a ValueError that names `source` and each wrong key."""
    try:
        return model.model_validate(data)
    except pydantic.ValidationError as error:
        faults = "; ".join(_describe(fault) for fault in error.errors()[:5])
        raise ValueError(f"{source}: {faults}") from None


def _describe(fault: Any) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        return f"unknown key {key!r}"
    message = fault["msg"].removeprefix("Value error, ")
    if not isinstance(fault["input"], dict | list):
        message += f", got {fault['input']!r:.60}"
    return f"{key}: {message}" if key else str(message)


def require_extra(extra: str, *modules: str) -> None:
    """Raise an error that gives the install command, unless all `modules` are there."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise ModuleNotFoundError(
                f"this needs the {extra!r} extra ({module} is missing); "
                f'in the acres-env checkout, run: pip install ".[{extra}]"'
            )
