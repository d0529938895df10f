"""A farm's log while it grows."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from acres_env.farm.memory.pool import FarmSnapshot
from acres_env.farm.memory.records import Stamp
from acres_env.typing import Table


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

    def add_stamps(self, stamps: Table) -> None:
        self.stamps.append(stamps.tobytes())
        self.stamp_count += len(stamps)

    def all_stamps(self) -> Table:
        self.stamps[:] = [b"".join(self.stamps)]
        return np.frombuffer(self.stamps[0], Stamp.dtype)

    def copy(self) -> "StampBuffer":
        return StampBuffer(self.start, list(self.stamps), list(self.operations), self.stamp_count)
