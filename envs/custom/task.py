"""What a task is, and finding one by its name."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import gymnasium
from numpy.typing import ArrayLike, DTypeLike

from acres_env import ENTRY_POINTS, TASK_IDS
from acres_env.checks import integer_within, number_within

if TYPE_CHECKING:
    from acres_env.envs.config import ConfigLike
    from acres_env.envs.custom.episodes import Episodes

Event: TypeAlias = Callable[["Episodes"], None]
Term: TypeAlias = Callable[["Episodes"], ArrayLike]
TaskLike: TypeAlias = "Task | str"


@dataclasses.dataclass(frozen=True, eq=False)
class Task:
    """A built-in task with other settings, and with your own state, observations, rewards and ending.

    Each function takes the [`Episodes`][acres_env.envs.custom.episodes.Episodes] that it concerns.
    After a step they run in the order `update`, `rewards`, `success`, `terminated`, `done_share` and
    `observations`.

    Attributes:
        name: The Gymnasium id, such as `"MyLab/SpotSpray-v0"`.
        base: The built-in task whose vehicle, sensors, reward terms and settings it starts from.
        config: Changes to the base's settings. A caller's own go on top.
        state: The arrays that each episode keeps, by name, as NumPy types such as `(float, (3, 2))`.
        reset: Fills the state of the episodes that begin. It starts as zeros.
        update: Changes the state of the episodes that have just stepped.
        observations: By name, the number of readings and their function. They are clipped to [-1, 1].
        rewards: By name, the weight of a reward term and its function.
        success: Which episodes have done the job. With it, the base's own job no longer ends an episode.
        terminated: Which episodes end now. By default those that succeed.
        done_share: The share of the job that is done. By default 1 on success, or the base's own.
        markers: For pictures: places of the shape (episodes, k, 2), and whether each is done.
    """

    name: str
    base: str
    config: "ConfigLike" = None
    state: Mapping[str, DTypeLike] = dataclasses.field(default_factory=dict)
    reset: Event | None = None
    update: Event | None = None
    observations: Mapping[str, tuple[int, Term]] = dataclasses.field(default_factory=dict)
    rewards: Mapping[str, tuple[float, Term]] = dataclasses.field(default_factory=dict)
    success: Term | None = None
    terminated: Term | None = None
    done_share: Term | None = None
    markers: Callable[["Episodes"], tuple[ArrayLike, ArrayLike]] | None = None

    def __post_init__(self) -> None:
        if self.base not in TASK_IDS:
            raise ValueError(
                f"the base of {self.name} must be one of {', '.join(TASK_IDS)}, got {self.base!r}"
            )
        for group, what in (("observations", "size"), ("rewards", "weight")):
            for name, pair in getattr(self, group).items():
                if not (isinstance(pair, tuple) and len(pair) == 2 and callable(pair[1])):
                    raise ValueError(f"{group}[{name!r}] must be a pair of a {what} and a function")
                if not (name.isidentifier() and name.islower()):
                    raise ValueError(f"a name in {group} must be a word in lower case, got {name!r}")
        for name, (size, _) in self.observations.items():
            integer_within(f"the size of observations[{name!r}]", size, 1, 4096)
        for name, (weight, _) in self.rewards.items():
            number_within(f"the weight of rewards[{name!r}]", weight)

    @property
    def is_custom(self) -> bool:
        """Whether the task has state or functions of its own, and not only other settings."""
        return any(getattr(self, field.name) for field in dataclasses.fields(self)[3:])

    @property
    def observation_names(self) -> list[str]:
        """The names of the task's own readings. Those of a group end in `_0`, `_1` and so on."""
        pairs = self.observations.items()
        return [
            name if size == 1 else f"{name}_{index}" for name, (size, _) in pairs for index in range(size)
        ]

    def __deepcopy__(self, memo: object) -> "Task":
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A worker that receives a task can then find it by its name."""
        vars(self).update(state)
        _TASKS.setdefault(self.name, self)


_TASKS = {name: Task(name, name) for name in TASK_IDS}


def register_task(name: str, base: str, **parts: Any) -> Task:
    """Make a [`Task`][acres_env.Task], and register it with Gymnasium.

    Its id then works wherever the name of a built-in task does.

    Args:
        name: The Gymnasium id, such as `"MyLab/SpotSpray-v0"`.
        base: The built-in task that it starts from.
        **parts: The other attributes of a `Task`.

    Returns:
        The new task.

    Raises:
        ValueError: The id is a built-in task's, the base is unknown, or a part is invalid.
    """
    task = Task(name, find_task(base).name, **parts)
    if name.lower() in (*TASK_IDS, *map(str.lower, TASK_IDS.values())):
        raise ValueError(f"{name} is a built-in task; choose another id")
    gymnasium.register(name, **ENTRY_POINTS, kwargs={"task": task})
    return task


def find_task(task: TaskLike) -> Task:
    """The task of a built-in name in any spelling, or of a registered id. It imports nothing."""
    if isinstance(task, Task):
        return task
    for name, task_id in TASK_IDS.items():
        if str(task).lower() in (name, task_id.lower()):
            return _TASKS[name]
    keywords = gymnasium.registry[task].kwargs if task in gymnasium.registry else {}
    if isinstance(keywords.get("task"), Task | str) and keywords["task"] != task:
        found = find_task(keywords["task"])
        if keywords.get("config") is None:
            return found
        return dataclasses.replace(found, name=task, config=(found.config, keywords["config"]))
    if task in _TASKS:
        return _TASKS[task]
    raise ValueError(
        f"unknown task {task!r}; the tasks are {', '.join(TASK_IDS)} and the ids that you register"
    )
