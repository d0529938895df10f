"""A farm's log: where it started and all that was done to it, from which a replay rebuilds it."""

import dataclasses
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import StrictBool, StrictFloat, StrictInt, StrictStr, model_validator

import acres_env
from acres_env.checks import Settings, errors_from
from acres_env.farm.config import GroundConfig
from acres_env.farm.layers import FIELD_STATES
from acres_env.farm.log import events, geojson, stamps_file
from acres_env.farm.log.buffer import Operation, StampBuffer
from acres_env.farm.memory.pool import FarmSnapshot
from acres_env.farm.memory.records import COUNTS
from acres_env.farm.operations import advancing, earthworks, planting
from acres_env.farm.storage import Clock, Count, TableMeta, WorldMeta, read_state, write_state
from acres_env.farm.storage.validation import check_stamps
from acres_env.io.atomic import new_folder, require_new_file
from acres_env.io.json_files import read_model, write_json
from acres_env.typing import PathLike, Table
from acres_env.world import geography
from acres_env.world.lattice import CROPS
from acres_env.world.loading import load_world
from acres_env.world.world import World

if TYPE_CHECKING:
    from acres_env.farm.state import FarmState

SCHEMA = "acres-farm-log-2"
LOG_FILE, STAMPS_FILE, EVENTS_FILE, START_FOLDER = "farm-log.json", "stamps.bin", "events.npy", "start"

# All that a log can ask for. Each checks its own arguments.
OPERATIONS: dict[str, Callable[..., float | None]] = {
    "advance": advancing.advance,
    "set_wetness": advancing.set_wetness,
    "sow": planting.sow,
    "restore_field": planting.restore_field,
    "dig": earthworks.dig,
    "spoil": earthworks.spoil,
    "load": lambda farm: None,  # The log's start is what was loaded.
}


class _StoredOperation(Settings):
    name: str
    arguments: dict[str, StrictBool | StrictInt | StrictFloat | StrictStr | None]
    after_stamps: Count
    physics_step: Count
    clock_s: Clock

    @model_validator(mode="after")
    def _known(self) -> Self:
        if self.name not in OPERATIONS:
            raise ValueError(f"unknown operation {self.name!r:.60}; a log holds {', '.join(OPERATIONS)}")
        try:
            inspect.signature(OPERATIONS[self.name]).bind(None, **self.arguments)
        except TypeError as error:
            raise ValueError(f"wrong arguments for {self.name}: {error}") from None
        return self


class FinalState(Settings):
    """The farm at the end of a log."""

    physics_step: Count
    clock_s: Clock
    digest: str


class _Stored(Settings):
    world: WorldMeta
    world_source: str | None
    crops: dict[str, dict[str, float]]
    ending: FinalState
    stamps: TableMeta
    operations: list[_StoredOperation]
    version_1_rules: bool

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if (np.diff([*(each.after_stamps for each in self.operations), self.stamps.rows]) < 0).any():
            raise ValueError("an operation's after_stamps is out of range or out of order")
        return self


def _crop_values(world: World) -> dict[str, dict[str, float]]:
    rows = zip(CROPS, world.arrays.crops, strict=True)
    return {name: dict(zip(row.dtype.names, row.item(), strict=True)) for name, row in rows}


def _world_of(stored: _Stored, given: World | PathLike | None, path: Path) -> World:
    if given is None:
        with errors_from(f"{path}: its world was not found, so name it (--world)"):
            given = load_world(stored.world_source or stored.world.name)
    world = load_world(given)
    # An environment applies the crop values of a farm.json to the world that it was given.
    if world.name == stored.world.name and _crop_values(world) != stored.crops:
        world = world.changed(crops=stored.crops)
    stored.world.require(world, path)
    return world


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class FarmLog:
    """A farm's first state and all that was done to it. Get one from `farm.log` or `FarmLog.load`.

    Attributes:
        world: The world that the farm lies on.
        ground: Its ground settings.
        start: Its state when the log began.
        stamps: A `Stamp` record for each call of a stamp, in order.
        operations: The other changes, such as sowing, each with its place among the stamps.
        ending: The clock and the digest at the end.
    """

    world: World
    world_source: str | None  # The name or folder that the world was loaded from.
    ground: GroundConfig
    start: FarmSnapshot
    stamps: Table
    operations: tuple[Operation, ...]
    ending: FinalState
    # In version 1, stamps marked paving too, late seed was a plant at once, and driving took no growing time.
    version_1_rules: bool

    @staticmethod
    def _parts(farm: "FarmState", recording: StampBuffer, loaded: World) -> dict[str, Any]:
        step = int(farm.record.physics_step)
        return {
            "world": farm.world,
            "world_source": loaded.source,
            "ground": farm.ground,
            "start": recording.start,
            "stamps": recording.all_stamps(),
            "operations": tuple(recording.operations),
            "ending": FinalState(physics_step=step, clock_s=farm.time_s, digest=farm.digest()),
            "version_1_rules": False,
        }

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self.stamps):,} stamps, {len(self.operations):,} operations>"

    def replay(self, fresh: bool = False) -> "FarmState":
        """Rebuild the farm.

        Args:
            fresh: Leave out the marks that the log started with.

        Returns:
            A new farm that went through the log.
        """
        return self._play(fresh, None)

    def events(self) -> Table:
        """List what changed, by replaying the log.

        Returns:
            An `Event` record for each change of a patch, a cell or a field, in order of time.
        """
        return self.replay_with_events()[1]

    def replay_with_events(self, fresh: bool = False) -> tuple["FarmState", Table]:
        """Do the work of `replay` and `events` in one pass.

        Args:
            fresh: Leave out the marks that the log started with.

        Returns:
            The farm and the events.
        """
        found: list[Table] = []
        farm = self._play(fresh, found)
        rows = np.frombuffer(b"".join(part.view(np.uint8).data for part in found), events.Event.dtype)
        # A fleet's vehicles take turns to drive through the same half second.
        return farm, rows[np.argsort(rows["physics_step"], kind="stable")]

    def matches(self, farm: "FarmState") -> bool:
        """Tell whether a farm is identical to the logged one at the log's end.

        Args:
            farm: Any farm, such as a replay.
        """
        return farm.digest() == self.ending.digest

    def _play(self, fresh: bool, found: list[Table] | None) -> "FarmState":
        # A `FarmState` makes logs and a log makes one, so this side takes it from the package at run time.
        start = _unmarked(self.start) if fresh else self.start
        farm, first = acres_env.FarmState.from_marks(self.world, self.ground, start), 0

        def reach(last: int, moment: Operation | FinalState) -> None:
            if found is not None:
                found.append(events.stamp_events(farm, self.stamps[first:last]))
            elif last > first:
                farm.apply(self.stamps[first:last])
            farm.record.physics_step, farm.record.clock_s = moment.physics_step, moment.clock_s

        check_stamps(self.stamps)
        farm.record.version_1 = self.version_1_rules
        for operation in self.operations:
            reach(operation.after_stamps, operation)
            first, result = operation.after_stamps, OPERATIONS[operation.name](farm, **operation.arguments)
            if found is not None and not (fresh and operation.name == "load"):
                found.append(events.operation_events(self.world, operation, result))
        reach(len(self.stamps), self.ending)
        if self.version_1_rules:
            farm.record.version_1, farm.record.grown_s = False, farm.record.clock_s
        return farm

    def write_geojson(self, path: PathLike, farm: "FarmState | None" = None, overwrite: bool = False) -> None:
        """Write the vehicles' tracks, the crushed crop and the ruts in their true location.

        Args:
            path: The GeoJSON file to write.
            farm: The farm whose damage to write; by default a replay.
            overwrite: Replace a file that is there.
        """
        require_new_file(Path(path).expanduser(), overwrite)
        features = [*geojson.tracks(self.stamps), *geojson.damage(farm or self.replay())]
        geography.write_geojson(self.world, features, Path(path).expanduser(), overwrite)

    def save(self, folder: PathLike) -> None:
        """Write the log, with its events and farm-events.csv.

        Args:
            folder: A folder that is absent or empty.
        """
        with new_folder(Path(folder).expanduser()) as draft:
            self._write(draft)

    def _write(self, folder: Path) -> None:
        write_state(folder / START_FOLDER, self.world, self.ground, self.start)
        rows = stamps_file.packed(self.stamps)
        (folder / STAMPS_FILE).write_bytes(rows.view(np.uint8).data)
        found = self.events()
        np.save(folder / EVENTS_FILE, found, allow_pickle=False)
        events.write_csv(folder / events.CSV_FILE, found)
        stored = _Stored(
            world=WorldMeta.of(self.world),
            world_source=self.world_source,
            crops=_crop_values(self.world),
            ending=self.ending,
            stamps=TableMeta.of(rows),
            operations=[_StoredOperation(**operation._asdict()) for operation in self.operations],
            version_1_rules=self.version_1_rules,
        )
        write_json(folder / LOG_FILE, {"schema": SCHEMA, **stored.model_dump(mode="json")})

    @classmethod
    def load(cls, folder: PathLike, world: World | PathLike | None = None) -> Self:
        """Read a log that `save` wrote.

        Args:
            folder: Its folder, or the farm-log.json in it.
            world: A name, a folder or a `World`; by default the world that the log names.

        Raises:
            ValueError: A file is missing, damaged, of a newer version or of another world.
        """
        path = Path(folder).expanduser()
        return cls(**cls._read(path.parent if path.name == LOG_FILE else path, world))

    @classmethod
    def _read(cls, folder: Path, world: World | PathLike | None) -> dict[str, Any]:
        if not (folder / LOG_FILE).is_file():
            raise ValueError(f"{folder} is not a log: it is no folder with a {LOG_FILE}")
        stored = read_model(folder / LOG_FILE, SCHEMA, _Stored, lambda data: data | {"version_1_rules": True})
        found = _world_of(stored, world, folder / LOG_FILE)
        ground, start = read_state(folder / START_FOLDER, found)
        stamps = stamps_file.unpacked(stored.stamps.read(folder / STAMPS_FILE, stamps_file.ROW))
        with errors_from(folder / STAMPS_FILE):
            check_stamps(stamps)
        operations = tuple(Operation(**dict(operation)) for operation in stored.operations)
        parts = {"world": found, "ground": ground, "start": start, "stamps": stamps, "operations": operations}
        return parts | {key: getattr(stored, key) for key in ("world_source", "ending", "version_1_rules")}


def _unmarked(marks: FarmSnapshot) -> FarmSnapshot:
    """The same day, crops and water, with no marks."""
    kept = marks.places[:, 0] == FIELD_STATES
    header = marks.header | {"counts": [0] * COUNTS, "passes": 0, "prints": 0, "tilled": False}
    return FarmSnapshot(header, marks.places[kept], marks.contents[kept])
