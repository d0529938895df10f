"""Tracks and damage as shapes in world metres, for `geography.write_geojson`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from acres_env.farm.layers import CROP, CRUSHED, RUTS
from acres_env.farm.memory.records import BY_HAND, RUT_AREA_MM, WHEEL
from acres_env.farm.queries.lookup import sample_fields
from acres_env.farm.queries.tiles import Tiles
from acres_env.typing import Array, Table
from acres_env.world.lattice import CELL_M, SAMPLE_X_M

if TYPE_CHECKING:
    from acres_env.farm.state import FarmState

Feature = tuple[BaseGeometry, dict[str, Any]]
_TRACK_TOLERANCE_M = 0.02


def tracks(stamps: Table) -> Iterator[Feature]:
    """The path of each vehicle that moved: the middle of its four wheels in each physics step."""
    wheels = stamps[(stamps["kind"] == WHEEL) & (stamps["agent"] != BY_HAND)]
    for agent in np.unique(wheels["agent"]).tolist():
        own = wheels[wheels["agent"] == agent]
        _, step, count = np.unique(own["physics_step"], return_inverse=True, return_counts=True)
        path = np.column_stack([np.bincount(step, own[key]) / count for key in ("x_m", "y_m")])
        if np.ptp(path, axis=0).max() > _TRACK_TOLERANCE_M:
            line = shapely.LineString(path)
            simple = line.simplify(_TRACK_TOLERANCE_M, preserve_topology=False)
            yield simple, {"kind": "track", "agent": agent, "length_m": round(line.length, 2)}


def damage(farm: "FarmState") -> Iterator[Feature]:
    """Each field's crushed crop, and its ruts deeper than 1 cm. Field 0 is the land between the fields."""
    marks, world = farm.marks(), farm.world
    columns, rows, _ = Tiles(marks, CROP, CRUSHED).marked()
    yield from _areas("crushed", columns, rows, sample_fields(world.arrays, columns, rows), SAMPLE_X_M)
    columns, rows, depth_mm = Tiles(marks, RUTS).marked()
    columns, rows = columns[depth_mm > RUT_AREA_MM], rows[depth_mm > RUT_AREA_MM]
    fields = world.field_at((columns + 0.5) * CELL_M, (rows + 0.5) * CELL_M)
    yield from _areas("rut", columns, rows, fields, CELL_M)


def _areas(kind: str, columns: Array, rows: Array, fields: Array, pitch_x_m: float) -> Iterator[Feature]:
    for field in np.unique(fields).tolist():
        # Whole numbers until the end, so that the sides of neighbours meet exactly.
        area = shapely.union_all(_boxes(columns[fields == field], rows[fields == field]))
        area = area.simplify(0, preserve_topology=False)
        area = shapely.transform(area, lambda xy: xy * (pitch_x_m, CELL_M))
        yield area, {"kind": kind, "field": field, "area_m2": round(area.area, 4)}


def _runs(along: Array, *keys: Array) -> tuple[Array, Array]:
    """The first and the last item of each run in which `along` counts up and `keys` stay the same."""
    order = np.lexsort((along, *keys))
    breaks = (np.diff(along[order]) != 1) | np.any([np.diff(key[order]) for key in keys], axis=0)
    return order[np.append(True, breaks)], order[np.append(breaks, True)]


def _boxes(columns: Array, rows: Array) -> Any:
    """Few rectangles that cover these cells."""
    first, last = _runs(columns, rows)
    west, east, row = columns[first], columns[last] + 1, rows[first]
    first, last = _runs(row, west, east)
    return shapely.box(west[first], row[first], east[first], row[last] + 1)
