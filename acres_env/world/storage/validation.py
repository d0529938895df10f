"""Kernels index a world's arrays without bounds checks, so a stored world must pass these first."""

import math
from typing import Any

import numpy as np

from acres_env.typing import Array
from acres_env.world import lattice
from acres_env.world.arrays import WorldArrays
from acres_env.world.lookup import part_pages

SOIL_CLASS_COUNT = 7  # That of soils.py, which takes too long to import here.


def _require(holds: Any, name: str) -> None:
    if not np.all(holds):
        raise ValueError(f"its array {name} has the wrong shape or a value out of range")


def _within(values: Array, stop: int, least: int = 0) -> bool:
    unsigned = values.dtype.kind == "u"
    return not values.size or bool((unsigned or values.min() >= least) and values.max() < stop)


def check_arrays(world: WorldArrays, soils: Array, summary: dict[str, Any]) -> None:
    width_m, height_m = summary["size_m"]
    _require(0 < width_m < math.inf and 0 < height_m < math.inf, "size_m")
    rows, columns = math.ceil(height_m / lattice.PAGE_Y_M), math.ceil(width_m / lattice.PAGE_X_M)
    blocks = math.ceil(width_m / (lattice.GROUND_M * lattice.GROUND_PAGE))
    count = len(summary["splits"]) + 1
    for name, shape, stop in (
        ("page_planes", (rows, columns, 4), len(world.planes)),
        ("ground_index", (rows, blocks), len(world.ground_pages)),
        ("ground_pages", (len(world.ground_pages), *[lattice.GROUND_PAGE] * 2), len(world.grounds)),
    ):
        _require(getattr(world, name).shape == shape and _within(getattr(world, name), stop), name)
    _require(len(world.planes) >= 2 and world.planes.shape[1] == lattice.PAGE, "planes")
    stops = {
        "field": count,
        "zone": len(lattice.ZONES),
        "surface": len(lattice.SURFACES),
        "soil": SOIL_CLASS_COUNT,
    }
    _require([_within(world.grounds[key], stop) for key, stop in stops.items()], "grounds")
    _require(len(world.fields) == count, "fields")
    _require(len(world.gates) == count, "gates")
    _require(soils.shape == (count, 6) and np.isfinite(soils).all(), "soils")
    _require(len(world.days) >= 1 and world.days.shape[1] == count, "days")
    _require(len(world.crops) == len(lattice.CROPS), "crops")
    _require(len(world.terrain) == 1 and world.terrain["step_m"] > 0, "terrain")
    _require(min(world.heights_m.shape) >= 2 and np.isfinite(world.heights_m).all(), "heights_m")
    edits = world.edits_m
    _require(
        edits.shape == (0, 0) or (min(edits.shape) >= 2 and -1 <= edits.min() <= edits.max() <= 1), "edits_m"
    )
    for name in ("fields", "sites", "days", "crops", "terrain", "gates"):
        table = getattr(world, name)
        _require([np.isfinite(table[key]).all() for key in table.dtype.names], name)
    _check_fields(world, rows, columns)
    _check_parts(world, rows, columns)


def _check_fields(world: WorldArrays, rows: int, columns: int) -> None:
    fields = world.fields
    _require(_within(fields["crop"], len(lattice.CROPS), lattice.NO_CROP), "fields")
    for first, count, stop in (
        ("page_row", "page_rows", rows),
        ("page_column", "page_columns", columns),
        ("edge_first", "edge_count", len(world.sites)),
        ("inner_first", "inner_count", len(world.sites)),
    ):
        enough = fields[count] >= (fields["patches"] > 0)
        _require(
            enough & (fields[first] >= 0) & (fields[first].astype(np.int64) + fields[count] <= stop), "fields"
        )


def _check_parts(world: WorldArrays, rows: int, columns: int) -> None:
    parts, fields = world.parts, world.fields
    _require(len(parts) >= rows * columns and _within(parts["field"], len(fields)), "parts")
    # Each overflow row follows exactly one earlier row, so every page's linked list ends.
    linked = np.flatnonzero(parts["more"])
    further = parts["more"][linked]
    _require(np.array_equal(np.sort(further), np.arange(rows * columns, len(parts))), "parts")
    _require(further > linked, "parts")
    used = np.flatnonzero(parts["field"])
    owner = parts["field"][used]
    for axis, place in zip(
        ("row", "column"), np.divmod(part_pages(parts, rows * columns)[used], columns), strict=True
    ):
        offset = place - fields[f"page_{axis}"][owner]
        _require((offset >= 0) & (offset < fields[f"page_{axis}s"][owner]), "parts")
