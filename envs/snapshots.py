"""Copying an episode out of a slot, and into any slots of a simulation with the same settings."""

import hashlib
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from acres_env.envs.recorder import EpisodeBuffer
from acres_env.envs.simulation import Seeds, Simulation, seed_states
from acres_env.farm.core import locked
from acres_env.farm.memory.pool import FarmSnapshot, PagePool, write_many
from acres_env.typing import Array, Table

_FARM_KEYS = (
    "job_field",
    "job_tool",
    "job_left",
    "job_repeats",
    "tally_stale",
    "has_earthworks",
    "physics_step",
)


class Snapshot(NamedTuple):
    """Everything that decides how an episode goes on. It holds no part of the world."""

    world: str  # Its fingerprint.
    setting: str  # A hash of the machine and the kind of job.
    marks: FarmSnapshot
    farm: tuple[int, ...]
    tally: Array  # Counting the work left anew would take longer than all the rest of a restore.
    episode: Table
    vehicles: Table
    scores: Table
    buffer: EpisodeBuffer | None  # Its log so far, if one is kept.


def _setting(simulation: Simulation) -> str:
    parts = simulation.machine.tobytes(), simulation.vehicles_per_slot, simulation.config.points.count
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _rows(simulation: Simulation, slot: int) -> slice:
    return slice(slot * simulation.vehicles_per_slot, (slot + 1) * simulation.vehicles_per_slot)


@locked
def take(simulation: Simulation, slot: int) -> Snapshot:
    if not simulation.has_reset:
        raise ValueError("call reset() before snapshot()")
    pool, index = simulation.place_of(slot)
    farm, rows = pool.arrays.farms[index], _rows(simulation, slot)
    return Snapshot(
        simulation.world.fingerprint,
        _setting(simulation),
        pool.read(index),
        tuple(int(farm[key]) for key in _FARM_KEYS),
        pool.arrays.remaining_per_page[index].copy(),
        simulation.episodes[slot : slot + 1].copy(),
        simulation.vehicles[rows].copy(),
        simulation.scores[rows].copy(),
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
    write_many(places, snapshot.marks, dict(zip(_FARM_KEYS, snapshot.farm, strict=True)), snapshot.tally)
    vehicles = snapshot.vehicles.copy()
    vehicles["contact_key"] = -1  # This simulation may have other soils.
    tables = simulation.episodes, simulation.vehicles, simulation.scores
    for table, rows in zip(tables, (snapshot.episode, vehicles, snapshot.scores), strict=True):
        # As bytes: NumPy copies records one member at a time.
        table.view(np.uint8).reshape(simulation.slots, -1)[slots] = rows.view(np.uint8)
    if simulation.recorder:
        for slot in slots.tolist():
            simulation.recorder.resume(slot, snapshot.buffer)
