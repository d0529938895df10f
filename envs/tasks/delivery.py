"""Harvesting a whole field and bringing the crop to its gate: Combine."""

from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from pydantic import model_validator

from acres_env.checks import Settings
from acres_env.compiled.jit import device_function
from acres_env.envs.records import MAX_VEHICLES, Agent, Term
from acres_env.envs.tasks import coverage
from acres_env.envs.tasks.gate import at_gate, parked_at_gate
from acres_env.typing import Array

if TYPE_CHECKING:
    from acres_env.envs.config import Config

_EMPTY_KG = 1e-6


class Section(Settings):
    @model_validator(mode="after")
    def _has_a_load_and_a_gate(self) -> Self:
        episode, tool = self.episode, self.tool  # type: ignore[attr-defined]
        if episode.deliver and not (tool.row.harvests and episode.gate_m):
            raise ValueError("episode.deliver needs a tool that harvests, and episode.gate_m above 0")
        return self


Params = coverage.Params


class State(coverage.State):
    load_m2: Annotated[Array, (np.float64, MAX_VEHICLES)]  # Of the field, whose crop each vehicle carries.


def applies(config: "Config") -> bool:
    return config.episode.deliver


fill, prepare, metrics = coverage.fill, coverage.prepare, coverage.metrics


@device_function
def reset(agent: Agent, params: Params, state: State) -> None:
    coverage.reset(agent, params, state)
    for number in range(MAX_VEHICLES):
        state.load_m2[number] = 0.0


@device_function
def reward(agent: Agent, params: Params, state: State) -> None:
    """Ground counts as half done when it is cut, and as done when its crop is unloaded."""
    coverage.reward(agent, params, state)
    vehicle, terms = agent.vehicle, agent.stats.terms
    carried_kg, cut_m2 = vehicle.bunker_kg + vehicle.unloaded_kg, terms[Term.DONE_M2]
    # A call of `unload()` empties the bunker between steps, for no reward.
    load_m2 = cut_m2 + (state.load_m2[agent.number] if carried_kg - vehicle.taken_kg > _EMPTY_KG else 0.0)
    delivered_m2 = load_m2 * vehicle.unloaded_kg / carried_kg if vehicle.unloaded_kg else 0.0
    state.load_m2[agent.number] = load_m2 - delivered_m2
    terms[Term.DONE_M2] = (cut_m2 + delivered_m2) / 2


@device_function
def status(agent: Agent, params: Params, state: State) -> tuple[float, bool, bool]:
    share, nothing_left, enough = coverage.status(agent, params, state)
    if not state.job_samples:
        return share, True, False
    finished = (nothing_left or enough) and parked_at_gate(agent)
    for vehicle in agent.fleet:
        finished &= vehicle.bunker_kg == 0
    return share, finished, finished and enough


def columns(config: "Config") -> list[str]:
    return [*coverage.columns(config), "share_done", "enough_done", "at_gate"]


@device_function
def observe(agent: Agent, params: Params, state: State, out: Array) -> None:
    coverage.observe(agent, params, state, out)
    share, last = agent.stats.done_share, len(out) - 1
    out[last - 2], out[last - 1], out[last] = share, share >= params.success_share, at_gate(agent)
