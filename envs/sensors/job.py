"""What the kind of task shows of its job."""

from typing import TYPE_CHECKING, Any

from acres_env.compiled.jit import inline
from acres_env.envs import tasks
from acres_env.envs.records import Agent
from acres_env.typing import Array

if TYPE_CHECKING:
    from acres_env.envs.config import Config


def columns(config: "Config", vehicles: int) -> list[str]:
    return list(tasks.hook_of(tasks.kind_of(config), "columns")(config))


@inline
def read(agent: Agent, params: Any, points: Array, out: Array) -> None:
    tasks.observe(agent, out)
