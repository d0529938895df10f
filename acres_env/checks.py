"""Turning bad input and missing extras into one clear message."""

import importlib.util
import numbers
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import pydantic

M = TypeVar("M", bound=pydantic.BaseModel)
_LARGEST = sys.float_info.max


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


@contextmanager
def errors_from(source: object) -> Iterator[None]:
    """Put `source`, such as a file's name, in front of the message of any ValueError in the block."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def require_one_of(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse a `value` that is not among `choices`, and list them."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, got {value!r:.60}")


def one_of(*choices: str) -> pydantic.AfterValidator:
    """For a choice of words that is known only at run time, so that it cannot be a `Literal`."""

    def known(word: str) -> str:
        if word not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}")
        return word

    return pydantic.AfterValidator(known)


def require_extra(extra: str, *modules: str) -> None:
    """Raise an error that gives the install command, unless all `modules` are there."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise ModuleNotFoundError(
                f"this needs the {extra!r} extra ({module} is missing); "
                f'in the acres-env checkout, run: pip install ".[{extra}]"'
            )


def number_within(name: str, value: Any, least: float = -_LARGEST, most: float = _LARGEST) -> float:
    """`value` as a float, or a ValueError that names it. NaN is never within."""
    if not isinstance(value, float | int | numbers.Real) or not least <= float(value) <= most:
        lower, upper = f" of at least {least:g}" * (least > -_LARGEST), f" up to {most:g}" * (most < _LARGEST)
        raise ValueError(f"{name} must be a finite number{lower}{upper}, got {value!r:.60}")
    return float(value)


def integer_within(name: str, value: Any, least: int, most: int) -> int:
    """`value` as an int, or a ValueError that names it."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise ValueError(f"{name} must be an integer from {least:,} to {most:,}, got {value!r:.60}")
    return int(value)
