"""What a `FarmState` holds, and the plain reads and writes that its other parts build on."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from acres_env.farm.config import GroundConfig
from acres_env.farm.memory.pool import FarmSnapshot, PagePool
from acres_env.farm.memory.records import SAVED_LAYERS, Farm, FieldState, Soils, Stamp
from acres_env.farm.stamps.field_state import exchange_fields
from acres_env.typing import Array, Table
from acres_env.world.world import World

BY_HAND = -1  # The agent of what a Python call did.
DAY_S = 86_400.0
LATEST_S = 100 * 365 * DAY_S

F = TypeVar("F", bound=Callable[..., Any])


def locked(method: F) -> F:
    """Run a function while holding its first argument's `lock`, against other threads."""

    @functools.wraps(method)
    def call(self: Any, *args: Any, **keywords: Any) -> Any:
        with self.lock:
            return method(self, *args, **keywords)

    return cast(F, call)


class Operation(NamedTuple):
    """A change of a farm that is no stamp."""

    name: str
    arguments: dict[str, Any]
    after_stamps: int  # How many came before it.
    physics_step: int
    clock_s: float


@dataclass
class StampBuffer:
    """A log while it grows."""

    start: FarmSnapshot
    stamps: list[bytes] = field(default_factory=list)
    operations: list[Operation] = field(default_factory=list)
    stamp_count: int = 0

    def add_stamps(self, lines: Table) -> None:
        self.stamps.append(lines.tobytes())
        self.stamp_count += len(lines)

    def all_stamps(self) -> Table:
        self.stamps[:] = [b"".join(self.stamps)]
        return np.frombuffer(self.stamps[0], Stamp.dtype)

    def copy(self) -> "StampBuffer":
        return StampBuffer(self.start, list(self.stamps), list(self.operations), self.stamp_count)


class FarmCore:
    """One row of a `PagePool`, on a world."""

    def _attach(self, world: World, ground: GroundConfig, soils: Soils, pool: PagePool, index: int) -> None:
        self.world, self.ground, self.soils, self.pool, self.index = world, ground, soils, pool, index
        self.lock = pool.lock
        self.record: Farm = pool.arrays.farms[index]
        self.recording: StampBuffer | None = None

    @locked
    def marks(self) -> FarmSnapshot:
        """A copy of the whole state as plain arrays."""
        marks = self.pool.read(self.index)
        count = np.searchsorted(marks.places[:, 0], SAVED_LAYERS)
        return FarmSnapshot(marks.header, marks.places[:count], marks.contents[:count])

    def note(self, name: str, **arguments: Any) -> None:
        """Add an operation that begins at this moment to the log, if one is kept."""
        if self.recording:
            when = self.recording.stamp_count, int(self.record.physics_step), float(self.record.clock_s)
            plain = {key: np.asarray(value).item() for key, value in arguments.items()}
            self.recording.operations.append(Operation(name, plain, *when))

    @locked
    def field_states(self, fields: ArrayLike | None = None) -> Table:
        """A `FieldState` row for each of `fields`, by default all. Field 0 is the land outside them."""
        ids = self._field_ids(fields)
        states = FieldState.table(len(ids))
        exchange_fields(self.world.arrays, self.pool.arrays, self.index, ids, states, False)
        return states

    @locked
    def set_field_states(self, fields: Array | None, states: Table) -> None:
        """The values are neither checked nor logged."""
        ids = self._field_ids(fields)
        self.pool.reserve(2 * len(ids))
        exchange_fields(self.world.arrays, self.pool.arrays, self.index, ids, states, True)

    def _field_ids(self, fields: ArrayLike | None) -> Array:
        count = len(self.world.arrays.fields)
        ids = np.arange(count, dtype=np.int64) if fields is None else np.array(fields, np.int64)
        if ((ids < 0) | (ids >= count)).any():
            raise ValueError(f"the world {self.world.name} has fields 1 to {count - 1}, got {fields!r:.60}")
        return ids
