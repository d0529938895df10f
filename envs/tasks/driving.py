"""Driving with no job. Custom tasks build on it, and other kinds fall back on its functions."""

from typing import TYPE_CHECKING, Any, NamedTuple

from acres_env.compiled.jit import inline
from acres_env.compiled.records import Flag, Record
from acres_env.envs.records import Agent
from acres_env.typing import Array

if TYPE_CHECKING:
    from acres_env.envs.config import Config


class Marker(NamedTuple):
    """A disc that pictures show."""

    x_m: float
    y_m: float
    radius_m: float
    done: bool


class Params(Record):
    unused: Flag  # Numba cannot type a record with no fields.


State = Params


def applies(config: "Config") -> bool:
    return True


def fill(params: Any, config: "Config") -> None:
    pass


def columns(config: "Config") -> list[str]:
    return []


@inline
def prepare(agent: Agent, params: Any, state: Any) -> None:
    pass


reset = reward = prepare


@inline
def status(agent: Agent, params: Any, state: Any) -> tuple[float, bool, bool]:
    return 0.0, False, False


@inline
def observe(agent: Agent, params: Any, state: Any, out: Array) -> None:
    pass


def metrics(params: Any, state: Any, info: Any, area_m2: float) -> dict[str, float]:
    """An evaluation's columns for one episode, from its last `StepInfo`."""
    return {"done_share": info["done_share"], "crushed_share": info["crushed_m2"] / area_m2}


def markers(params: Any, state: Any) -> list[Marker]:
    return []


def readout(params: Any, state: Any, done_share: float) -> tuple[str, str]:
    """A label and a value that tell how far the episode has got."""
    return "done", f"{int(1000 * done_share) / 10:.1f}%"
