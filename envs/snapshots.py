"""Copying an episode out of a slot, and into any slots of a simulation with the same settings."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from acres_env.compiled.records import Table
from acres_env.envs.simulation import Seeds, Simulation, seed_states
from acres_env.farm.pool import Marks

_FARM_KEYS = ("job_field", "job_tool", "physics_step")


class Snapshot(NamedTuple):
    """Everything that decides how an episode goes on. It holds no part of the world."""

    world: str  # Its fingerprint.
    setting: str  # A hash of the machine and the kind of job.
    marks: Marks
    farm: tuple[int, ...]
    episode: Table
    vehicles: Table
    scores: Table


def _setting(simulation: Simulation) -> str:
    parts = simulation.machine.tobytes(), simulation.vehicles_per_slot, simulation.config.points.count
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _rows(simulation: Simulation, slot: int) -> slice:
    return slice(slot * simulation.vehicles_per_slot, (slot + 1) * simulation.vehicles_per_slot)


def take(simulation: Simulation, slot: int) -> Snapshot:
    if not simulation.begun:
        raise ValueError("call reset() before snapshot()")
    pool, index = simulation.place_of(slot)
    farm, rows = pool.arrays.farms[index], _rows(simulation, slot)
    return Snapshot(
        simulation.world.fingerprint,
        _setting(simulation),
        pool.read(index),
        tuple(int(farm[key]) for key in _FARM_KEYS),
        simulation.episodes[slot : slot + 1].copy(),
        simulation.vehicles[rows].copy(),
        simulation.scores[rows].copy(),
    )


def restore(
    simulation: Simulation, snapshots: Sequence[Snapshot], slots: Sequence[int], seeds: Seeds = None
) -> None:
    """Put each snapshot in its slot. A seed gives the episode another random future."""
    if len(snapshots) != len(slots):
        raise ValueError(f"{len(snapshots)} snapshots do not match {len(slots)} slots")
    if not simulation.begun and len(set(slots)) < simulation.slots:
        raise ValueError("call reset() before restoring some of the environments")
    setting = _setting(simulation)
    for snapshot in snapshots:
        if not isinstance(snapshot, Snapshot):
            raise ValueError(f"expected the result of snapshot(), got {snapshot!r:.60}")
        if snapshot.world != simulation.world.fingerprint:
            raise ValueError(f"the snapshot belongs to another world, with fingerprint {snapshot.world}")
        if snapshot.setting != setting:
            raise ValueError("the snapshot belongs to another task, vehicle, tool or size of fleet")
    places = [simulation.place_of(slot) for slot in slots]
    seeded, states = seed_states(seeds, len(slots))
    for snapshot, slot, (pool, index) in zip(snapshots, slots, places, strict=True):
        pool.write(index, snapshot.marks)
        for key, value in zip(_FARM_KEYS, snapshot.farm, strict=True):
            pool.arrays.farms[index][key] = value
        simulation.episodes[slot : slot + 1] = snapshot.episode
        simulation.vehicles[_rows(simulation, slot)] = snapshot.vehicles
        simulation.scores[_rows(simulation, slot)] = snapshot.scores
    for stream in ("random", "noise_seed"):
        simulation.episodes[stream][np.asarray(slots, int)[seeded]] = states[seeded]
    simulation.begun = True
