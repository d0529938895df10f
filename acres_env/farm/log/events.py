"""A farm's events: one for each change of a patch, a cell or a field."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from acres_env.compiled.records import F64, I16, I32, I64, U8, Record
from acres_env.farm.layers import CROP, RUTS
from acres_env.farm.log.buffer import Operation
from acres_env.farm.log.changes import apply_and_compare
from acres_env.farm.memory.records import BY_HAND, TOOL
from acres_env.farm.queries.lookup import sample_fields
from acres_env.io.atomic import write_text
from acres_env.typing import Array, Table
from acres_env.vehicle.tools import harvests
from acres_env.world.lattice import CELL_M, CELL_M2, PATCH_X_M, PATCH_Y_M, SAMPLE_M2
from acres_env.world.world import World

if TYPE_CHECKING:
    from acres_env.farm.state import FarmState

CSV_FILE = "farm-events.csv"
# The first five kinds are the specification's.
CRUSHED, HARVESTED, WORKED, RUT, RESTORED, RESEEDED, LOADED, DUG, TIPPED = range(1, 10)
_NAMES = "crushed", "harvested", "worked", "rut", "restored", "reseeded", "loaded", "dug", "tipped"
KINDS = dict(enumerate(_NAMES, 1))
_OPERATION_KINDS = {"restore_field": RESTORED, "sow": RESEEDED, "load": LOADED, "dig": DUG, "spoil": TIPPED}
_IN_CSV = CRUSHED, HARVESTED, RESEEDED, RESTORED, LOADED
_ACTIONS = dict(zip(_IN_CSV, ("crush_m2", "harvest_kg", "reseed", "restore", "load"), strict=True))


class Event(Record):
    kind: U8
    agent: I16
    field: I32
    physics_step: I64
    clock_s: F64
    x_m: F64  # The patch's origin or the cell's centre.
    y_m: F64
    patch: I32  # Its row of `world.patch_xy`, or -1.
    bits: I32  # The patch's new samples, or the cell's new work: 1 tilled, 2 seeded, 4 sprayed.
    area_m2: F64
    quantity: F64  # Crushed or worked m2, harvested, dug or tipped kg, a rut's depth in m, or cells restored.


def _patch_numbers(world: World, fields: Array, columns: Array, rows: Array) -> Array:
    """-1 for the patches of fields that the world leaves empty."""
    if not (len(fields) and len(world.patch_field)):
        return np.full(len(fields), -1)
    first, last = np.searchsorted(world.patch_field, (fields.min(), fields.max() + 1))
    cells = world.patch_cells[first:last]
    # The product packs field, row and column into one number that sorts as they do.
    keys = np.column_stack([world.patch_field[first:last], cells[:, ::-1]]) @ (2**44, 2**22, 1)
    keys = np.append(keys, 2**62)
    wanted = np.column_stack([fields, rows, columns]) @ (2**44, 2**22, 1)
    found = np.searchsorted(keys, wanted)
    return np.where(keys[found] == wanted, found + first, -1)


def stamp_events(farm: "FarmState", stamps: Table) -> Table:
    """Apply checked stamps, and return their events."""
    world, changes = farm.world, apply_and_compare(farm, np.require(stamps, requirements=("C", "W", "A")))
    events, source, value = Event.table(len(changes)), changes["stamp"], changes["value"]
    for key in ("agent", "physics_step", "clock_s"):
        events[key] = stamps[key][source]
    crop, rut = changes["layer"] == CROP, changes["layer"] == RUTS
    harvest = crop & ((stamps["kind"] == TOOL) & harvests(stamps["tool"].astype(int)))[source]
    events["kind"] = np.select([harvest, crop, rut], [HARVESTED, CRUSHED, RUT], WORKED)
    events["x_m"] = (changes["column"] + 0.5) * np.where(crop, PATCH_X_M, CELL_M)
    events["y_m"] = (changes["row"] + 0.5) * np.where(crop, PATCH_Y_M, CELL_M)
    events["field"], events["patch"] = world.field_at(events["x_m"], events["y_m"]), -1
    columns, rows = (changes[key][crop].astype(np.int64) for key in ("column", "row"))
    fields = sample_fields(world.arrays, 4 * columns, 4 * rows)
    events["field"][crop], events["patch"][crop] = fields, _patch_numbers(world, fields, columns, rows)
    events["bits"] = value * ~rut
    events["area_m2"] = np.where(crop, np.bitwise_count(value) * SAMPLE_M2, CELL_M2)
    yield_kg_m2 = world.arrays.crops["yield_kg_m2"][farm.field_states()["crop"]][events["field"]]
    events["quantity"] = np.where(rut, value / 1000, events["area_m2"] * np.where(harvest, yield_kg_m2, 1.0))
    return events


def operation_events(world: World, operation: Operation, result: float | None) -> Table:
    """The event of an operation that was carried out, if it has one."""
    events, given = Event.table(int(operation.name in _OPERATION_KINDS)), operation.arguments
    events["kind"], events["agent"], events["patch"] = _OPERATION_KINDS.get(operation.name, 0), BY_HAND, -1
    events["physics_step"], events["clock_s"] = operation.physics_step, operation.clock_s
    events["x_m"], events["y_m"] = given.get("x", np.nan), given.get("y", np.nan)
    events["field"] = world.field_at(given["x"], given["y"]) if "x" in given else given.get("field") or 0
    events["quantity"] = given.get("kg", result or 0)
    return events


def write_csv(path: Path, events: Table) -> None:
    events = events[np.isin(events["kind"], _IN_CSV)]
    columns = (
        _texts(events["clock_s"].round(3), str),
        _texts(events["kind"], _ACTIONS.__getitem__),
        _texts(events["field"], str),
        _texts(events["quantity"].round(6), "{:.10g}".format),
    )
    rows = ["environment_time_s,action,field,quantity", *map(",".join, zip(*columns, strict=True)), ""]
    write_text(path, "\n".join(rows))


def _texts(values: Array, text: Callable[[Any], str]) -> Array:
    """Few of the values differ, so each is spelt out once."""
    distinct, places = np.unique(values, return_inverse=True)
    return np.array([text(value) for value in distinct.tolist()], object)[places]
