"""Copying an episode out of a slot, and into any slots of a simulation with the same settings."""

import hashlib
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from acres_env.envs.recorder import EpisodeBuffer
from acres_env.envs.seeding import Seeds, seed_states
from acres_env.envs.simulation import Simulation
from acres_env.farm.locking import locked
from acres_env.farm.memory.pool import FarmSnapshot, PagePool, write_many
from acres_env.typing import Array


class Snapshot(NamedTuple):
    """Everything that decides how an episode goes on. It holds no part of the world."""

    world: str  # Its fingerprint.
    setting: str  # A hash of the machine and the kind of job.
    marks: FarmSnapshot
    farm: tuple[Any, ...]  # Its coverage, its physics step, and whether it has earthworks.
    remaining_per_page: Array  # Counting it anew would take longer than all the rest of a restore.
    rows: tuple[bytes, ...]  # Of each of `_tables`.
    buffer: EpisodeBuffer | None  # Its log so far, if one is kept.


def _setting(simulation: Simulation) -> str:
    custom = simulation.custom and [(table.dtype, table.shape[1:]) for table in simulation.custom.tables]
    parts = simulation.machine.tobytes(), simulation.vehicles_per_slot, simulation.config.points.count, custom
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _tables(simulation: Simulation) -> list[Array]:
    """What else each slot has, as a row of bytes: NumPy copies records one member at a time."""
    own = simulation.episodes, simulation.task_states, simulation.vehicles, simulation.stats
    tables = (*own, *simulation.custom.tables) if simulation.custom else own
    return [table.view(np.uint8).reshape(simulation.slots, -1) for table in tables if table.nbytes]


@locked
def take(simulation: Simulation, slot: int) -> Snapshot:
    if not simulation.has_reset:
        raise ValueError("call reset() before snapshot()")
    pool, index = simulation.place_of(slot)
    farm = pool.arrays.farms[index]
    return Snapshot(
        simulation.world.fingerprint,
        _setting(simulation),
        pool.read(index),
        (farm.coverage.item(), int(farm.physics_step), bool(farm.cache.has_earthworks)),
        pool.arrays.remaining_per_page[index].copy(),
        tuple(table[slot].tobytes() for table in _tables(simulation)),
        simulation.recorder.copy(slot) if simulation.recorder else None,
    )


@locked
def restore(
    simulation: Simulation, snapshots: Sequence[Snapshot], slots: Sequence[int], seeds: Seeds = None
) -> None:
    """Put each snapshot in its slot. A seed gives the episode another random future."""
    if len(snapshots) != len(slots):
        raise ValueError(f"{len(snapshots)} snapshots do not match {len(slots)} slots")
    if not simulation.has_reset and len(set(slots)) < simulation.slots:
        raise ValueError("call reset() before restoring some of the environments")
    setting = _setting(simulation)
    for snapshot in {id(snapshot): snapshot for snapshot in snapshots}.values():
        if not isinstance(snapshot, Snapshot):
            raise ValueError(f"expected the result of snapshot(), got {snapshot!r:.60}")
        if snapshot.world != simulation.world.fingerprint:
            raise ValueError(f"the snapshot belongs to another world, with fingerprint {snapshot.world}")
        if snapshot.setting != setting:
            raise ValueError("the snapshot belongs to another task, vehicle, tool or size of fleet")
    places = [simulation.place_of(slot) for slot in slots]
    numbers, (seeded, states) = np.asarray(slots, int), seed_states(seeds, len(slots))
    first = 0
    for _, clones in itertools.groupby(snapshots, id):
        last = first + len(list(clones))
        _put(simulation, snapshots[first], numbers[first:last], places[first:last])
        first = last
    for stream in ("rng_state", "noise_seed"):
        simulation.episodes[stream][numbers[seeded]] = states[seeded]
    simulation.has_reset = True


def _put(
    simulation: Simulation, snapshot: Snapshot, slots: Array, places: Sequence[tuple[PagePool, int]]
) -> None:
    for pool, rows in write_many(places, snapshot.marks):
        farms, pool.remaining_per_page[rows] = pool.farms, snapshot.remaining_per_page
        farms["coverage"][rows], farms["physics_step"][rows], farms["cache"]["has_earthworks"][rows] = (
            snapshot.farm
        )
    for table, row in zip(_tables(simulation), snapshot.rows, strict=True):
        table[slots] = np.frombuffer(row, np.uint8)
    simulation.vehicles.reshape(simulation.slots, -1)["contact_key"][slots] = -1  # The soils may differ here.
    if simulation.recorder:
        for slot in slots.tolist():
            simulation.recorder.resume(slot, snapshot.buffer)
