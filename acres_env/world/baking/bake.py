"""The steps that turn a layout into the arrays that kernels read, in order."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from acres_env.typing import Array, Table
from acres_env.world.arrays import FieldRow, GateRow, Terrain, WorldArrays
from acres_env.world.baking.patches import bake_parts, describe_slots, patch_grid, slot_runs
from acres_env.world.baking.rasterise import RasterGrid
from acres_env.world.baking.slopes import is_steep
from acres_env.world.baking.spawn_points import bake_spawn_points
from acres_env.world.baking.zones import LandCoverRuns, bake_ground, bake_planes, ground_grid, land_cover
from acres_env.world.crops import crop_table
from acres_env.world.description import Description, crop_kind, describe, planting_day
from acres_env.world.lattice import CROPS, NO_CROP, PAGE_X_M
from acres_env.world.layout import (
    DEFAULT_SOIL,
    Layout,
    check_layout,
)
from acres_env.world.soils import SoilWater, hydraulics_table, preset_class, presets, texture_class
from acres_env.world.storage.folder import Contents, read_only
from acres_env.world.weather.season import Season, default_season, field_days


def bake(
    layout: Layout, season: Season | None = None, crops: Mapping[str, Mapping[str, Any]] | None = None
) -> Contents:
    check_layout(layout)
    season, crop_rows = season or default_season(), crop_table(crops)
    values = {
        name: dict(zip(row.dtype.names, row.item(), strict=True))
        for name, row in zip(CROPS, crop_rows, strict=True)
    }
    summary, text = describe(Description(layout, season, values))

    cells, cover = ground_grid(layout.size_m), land_cover(layout)
    grounds, ground_index, ground_pages = bake_ground(cover, _soil_classes(layout, cover), cells)
    page_planes, planes = bake_planes(cover, cells, math.ceil(layout.size_m[0] / PAGE_X_M))
    soils = hydraulics_table(_main_soils(layout, cover, cells))
    fields = _field_rows(layout, soils)

    lattice, slots = patch_grid(layout.size_m), slot_runs(layout)
    parts = bake_parts(slots, lattice)
    describe_slots(fields, parts, lattice)
    sites = bake_spawn_points(layout, slots, lattice, fields)

    days = field_days(season, crop_rows, fields["crop"], [0, *map(planting_day, layout.fields)], soils)
    arrays = (parts, page_planes, planes, ground_index, ground_pages, grounds, *_terrain(layout))
    return Contents(
        summary,
        WorldArrays(*map(read_only, (*arrays, fields, sites, days, crop_rows, _gate_rows(layout)))),
        read_only(soils.view(np.float64).reshape(len(soils), -1)),
        np.frombuffer(text, np.uint8),
    )


def _unit_soils(layout: Layout) -> list[SoilWater]:
    known = presets()
    return [known[DEFAULT_SOIL], *(known[unit.soil] for unit in layout.soil_units)]


def _own_soils(layout: Layout) -> list[SoilWater | None]:
    """The soil that a field setup gave each field, by id."""
    known = presets()
    return [None, *(known[f.soil] if isinstance(f.soil, str) else f.soil for f in layout.fields)]


def _soil_classes(layout: Layout, cover: LandCoverRuns) -> Array:
    """The library class of each run: its field's preset, or else the texture group of its soil."""
    own = np.array([-1 if soil is None else texture_class(soil.wilting) for soil in _own_soils(layout)])
    for field in layout.fields:
        if isinstance(field.soil, str) and (named := preset_class(field.soil)) is not None:
            own[field.id] = named
    by_unit = np.array([texture_class(soil.wilting) for soil in _unit_soils(layout)])
    return np.where(own[cover.field] >= 0, own[cover.field], by_unit[cover.unit])


def _main_soils(layout: Layout, cover: LandCoverRuns, grid: RasterGrid) -> list[SoilWater]:
    """Each field's own soil, or else that of the unit with the most cells in it."""
    units, own = _unit_soils(layout), _own_soils(layout)
    lengths = np.diff(cover.starts, append=grid.rows * grid.columns) * cover.land
    pair = cover.field.astype(np.int64) * len(units) + cover.unit
    cells = np.bincount(pair, lengths, len(own) * len(units)).reshape(len(own), -1)
    return [soil or units[main] for soil, main in zip(own, cells.argmax(axis=1), strict=True)]


def _field_rows(layout: Layout, soils: Table) -> Table:
    rows = FieldRow.table(len(soils))
    rows["crop"] = [NO_CROP, *map(crop_kind, layout.fields)]
    rows["wetness"] = [-1, *(-1 if field.wetness is None else field.wetness for field in layout.fields)]
    for key in ("wilting", "field_capacity", "saturated"):
        rows[key] = soils[key]
    return rows


def _gate_rows(layout: Layout) -> Table:
    rows = GateRow.table(len(layout.fields) + 1)
    for gate in layout.gates:
        rows[gate.field] = True, gate.x_m, gate.y_m, gate.in_x, gate.in_y
    return rows


def _terrain(layout: Layout) -> tuple[Array, Array, Table]:
    heights = np.array(np.zeros((2, 2)) if layout.heights_m is None else layout.heights_m, np.float32)
    edits = np.array(np.zeros((0, 0)) if layout.edits_m is None else layout.edits_m, np.float32)
    terrain = Terrain.table(1)
    terrain["step_m"] = layout.height_step_m
    terrain["steep"] = is_steep(layout, heights, edits)
    return heights, edits, terrain
