"""The kinds of built-in task. To add one, write a module like `waypoints` and list it in KINDS.

A module has `applies(config)`, and whichever of these it needs:

- `Params` and `State`: records of its constants, and of what it keeps for each episode.
- `fill(params, config)`, which sets the constants, and `columns(config)`, which names its readings.
- The compiled hooks below. Each takes `(agent, params, state)`.
- `metrics`, `markers` and `readout`, for evaluation and pictures. Each takes `(params, state)` first.

A task is a kind with a file of settings in configs/tasks.
"""

from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Any

from acres_env.compiled.jit import inline
from acres_env.compiled.records import record_of
from acres_env.envs.records import Agent
from acres_env.envs.tasks import coverage, delivery, driving, waypoints

if TYPE_CHECKING:
    from acres_env.envs.config import Config

KINDS = (waypoints, delivery, coverage, driving)  # A config has the first kind that applies to it.


class Sections(delivery.Section, waypoints.Section):
    """The settings that kinds add to `Config`."""


def name_of(kind: ModuleType) -> str:
    return kind.__name__.rpartition(".")[2]


def kind_of(config: "Config") -> ModuleType:
    return next(kind for kind in KINDS if kind.applies(config))


def hook_of(kind: ModuleType, hook: str) -> Any:
    """A kind's own function or record, or else that of `driving`, which does nothing."""
    return getattr(kind, hook, getattr(driving, hook))


Params, State = (
    record_of({name_of(kind): hook_of(kind, hook) for kind in KINDS}) for hook in ("Params", "State")
)


def _dispatch(hook: str, code: int = 0) -> Callable[..., Any]:
    """A compiled function that calls the `hook` of an agent's kind. It inlines to a chain of branches."""
    function, name = hook_of(KINDS[code], hook), name_of(KINDS[code])

    @inline
    def own(agent: Agent, *more: Any) -> Any:
        return function(
            agent, agent.batch.task_params[0][name], agent.batch.task_states[agent.slot][name], *more
        )

    if code == len(KINDS) - 1:
        return own
    others = _dispatch(hook, code + 1)

    @inline
    def either(agent: Agent, *more: Any) -> Any:
        return own(agent, *more) if agent.params.kind == code else others(agent, *more)

    return either


prepare = _dispatch("prepare")  # At a reset, once for each episode, before the vehicles are placed.
reset = _dispatch("reset")  # Likewise, after they are.
reward = _dispatch("reward")  # Sets the vehicle's own reward terms, after it has driven.
status = _dispatch("status")  # Returns the share done, whether the job is finished, and whether it succeeded.
observe = _dispatch("observe")  # Also takes `out`, to fill with the readings that `columns` names.
