"""The kernels that paint a tile of ground: read its cells, light them, and give them texture.

Cells lie on a grid from the world's corner, and so do pixels, so neighbouring tiles join exactly.
Rows of both run from south to north here.
"""

import math
from typing import NamedTuple

from acres_env.compiled.jit import device_function, inline, kernel
from acres_env.compiled.maths import clip01
from acres_env.compiled.numba_internals.by_reference import by_reference
from acres_env.compiled.simd import LANES, Lanes, floats, load, store
from acres_env.farm.layers import CROP, CRUSHED, GONE, HEIGHTS, LAYERS, RUTS, SAMPLES_WORKED
from acres_env.farm.memory.records import Farm, Pool
from acres_env.farm.stamps.ground import bit_at, earthwork_m_at, ground_at, patch_field_at, rut_mm_at
from acres_env.render.ground import materials as m
from acres_env.render.ground.textures import FINEST_ROWS_M, SIDE, Pattern
from acres_env.render.palette import WATER
from acres_env.typing import Array, Table
from acres_env.vehicle.tools import SEEDED, SPRAYED, TILLED
from acres_env.world.arrays import WorldArrays
from acres_env.world.crops import height_scale
from acres_env.world.lattice import CELL_M, NO_CROP, POTATO, SAMPLE_X_M, SAMPLE_Y_M, SURFACES, ZONE_OBSTACLE
from acres_env.world.terrain import height_m

TILE = 64  # Pixels along a side of a tile.
_BLEND, _LONGEST_SHADOW = 2, 4  # Cells round a tile that its pixels blend, and that shade those.
CELLS = TILE + 2 * (_BLEND + _LONGEST_SHADOW) + 2
RUTS_SHOW_M, PITS_SHOW_M = LAYERS[RUTS].drawn_below_m, LAYERS[HEIGHTS].drawn_below_m
_ASPHALT, _CONCRETE, _GRAVEL = map(SURFACES.index, ("asphalt", "concrete", "gravel"))
_SPREAD = ((0.125, 0.625), (0.375, 0.125), (0.625, 0.875), (0.875, 0.375))  # Where a coarse cell is read.
_DRIFT_M = 0.07


class Paints(NamedTuple):
    materials: Array  # float32 (n, 8)
    looks: Table  # Look, by field id.
    patterns: Table  # Pattern (SIDE, SIDE)
    cells: Array  # float32 (CELLS, CELLS, 16), to work in: the ground's material, then the cover's.
    mixed: Array  # float32 (16,), likewise for one pixel.


@inline
def _shadow_cells(cell_m: float) -> int:
    return max(min(int(1.01 / cell_m), _LONGEST_SHADOW), 1)


@inline
def reach_m_for(pixel_m: float) -> float:
    """How far beyond a tile lies ground that can change it."""
    cell_m = max(pixel_m, CELL_M)
    return (_BLEND + _shadow_cells(cell_m) + 1) * cell_m


@inline
def _read_point(
    world: WorldArrays, pool: Pool, farm: Farm, paints: Paints, x_m: float, y_m: float, cell_m: float
) -> tuple[Lanes, Lanes, float, float, float, bool]:
    """The materials of the ground and its cover, the ground's brightness and water, a height, and spray."""
    place = ground_at(world, x_m, y_m)
    ground = world.grounds[place]
    if place == 0:
        return load(paints.materials, m.BEYOND * LANES), floats(0), 1.0, 0.0, 0.0, False
    if ground.zone == ZONE_OBSTACLE:
        kind = m.ROOF if ground.surface == _CONCRETE else m.THICKET
        under, over = load(paints.materials, ground.surface * LANES), load(paints.materials, kind * LANES)
        return under, over, 1.0, 0.0, paints.materials[kind, m.HEIGHT_M] * 1.0, False
    column, row = math.floor(x_m * (1 / SAMPLE_X_M)), math.floor(y_m * (1 / SAMPLE_Y_M))
    tilled = bit_at(pool, farm, SAMPLES_WORKED, TILLED, column, row)
    seeded = bit_at(pool, farm, SAMPLES_WORKED, SEEDED, column, row)
    sprayed = bit_at(pool, farm, SAMPLES_WORKED, SPRAYED, column, row)
    kind = m.SEEDED if seeded else m.TILLED if tilled else int(ground.surface)
    kind = int(ground.surface) if _ASPHALT <= ground.surface <= _GRAVEL else kind
    cover, tall_m, field = floats(0), 0.0, patch_field_at(world, column, row)
    look = paints.looks[field]
    if field and look.crop != NO_CROP and (seeded or not look.drilled):
        gone = bit_at(pool, farm, CROP, GONE, column, row)
        crushed = bit_at(pool, farm, CROP, CRUSHED, column, row)
        tall_m = world.crops[look.crop].height_m * height_scale(look.growth, crushed, gone and not crushed)
        if not gone:
            cover = load(look.plants, 0) if look.growth > 0 else cover
        elif not (tilled or seeded):
            kind = m.CRUSHED if crushed else m.LIFTED if look.crop == POTATO else m.CUT
    soil = paints.looks[ground.field]
    bright, water = (soil.dryness * 1.0, soil.water * 1.0) if ground.surface == 0 else (1.0, 0.0)
    depth_mm = rut_mm_at(pool, farm, x_m, y_m) if cell_m < RUTS_SHOW_M else 0
    if depth_mm:
        bright = bright * (0.95 - 0.45 * depth_mm / (depth_mm + 40))
        water = water * (1 + min(depth_mm / 20, 2))
    raised_m = earthwork_m_at(pool, farm, x_m, y_m) if cell_m < PITS_SHOW_M else 0.0
    if raised_m:
        kind, tall_m = m.LIFTED, tall_m + raised_m
        bright *= 1 + min(max(raised_m, -0.4), 0.2)
    return load(paints.materials, kind * LANES), cover, bright, water, tall_m - depth_mm * 0.004, sprayed


@device_function
def _read_cells(
    world: WorldArrays, pool: Pool, farm: Farm, paints: Paints, cell_m: float, box: tuple[int, int, int]
) -> None:
    """Fill `paints.cells` with the square of cells (west, south, count)."""
    points = 1 if cell_m <= CELL_M else len(_SPREAD)
    fraction, cells = 1 / points, paints.cells
    for row in range(box[2]):
        for column in range(box[2]):
            grounds, covers, at = floats(0), floats(0), (row * CELLS + column) * 2 * LANES
            brightness = wet = high_m = spray = 0.0
            for point in range(points):
                east, north = _SPREAD[point] if points > 1 else (0.5, 0.5)
                x_m, y_m = (box[0] + column + east) * cell_m, (box[1] + row + north) * cell_m
                ground, cover, bright, water, tall_m, sprayed = _read_point(
                    world, pool, farm, paints, x_m, y_m, cell_m
                )
                grounds, covers = grounds + ground * fraction, covers + cover * fraction
                brightness, wet = brightness + bright * fraction, wet + water * fraction
                high_m, spray = high_m + tall_m * fraction, spray + sprayed * (0.38 * fraction)
            store(cells, at, grounds)
            store(cells, at + LANES, covers)
            cell = cells[row, column]
            cell[m.WATER], cell[LANES + m.HEIGHT_M] = wet, high_m
            for channel in range(3):
                mist = paints.materials[m.SPRAY, channel] * spray
                cell[channel] = cell[channel] * brightness * (1 - spray) + mist
                cell[LANES + channel] = cell[LANES + channel] * (1 - spray) + mist * cell[LANES + m.COVER]


@device_function
def _light_cells(world: WorldArrays, cells: Array, cell_m: float, box: tuple[int, int, int]) -> None:
    """The sun stands in the north-west: slopes toward it are brighter, and tall things cast shadows."""
    span_m, steps = max(world.terrain[0].step_m / 2, cell_m), _shadow_cells(cell_m)
    fall_m = min(1.8 * cell_m, 0.5)
    for row in range(steps, box[2] - steps):
        for column in range(steps, box[2] - steps):
            x_m, y_m = (box[0] + column + 0.5) * cell_m, (box[1] + row + 0.5) * cell_m
            rise_m = height_m(world, x_m + span_m, y_m - span_m) - height_m(world, x_m - span_m, y_m + span_m)
            own_m, shadow = cells[row, column, LANES + m.HEIGHT_M], 0.0
            for step in range(1, steps + 1):
                over_m = cells[row + step, column - step, LANES + m.HEIGHT_M] - own_m
                shadow = max(shadow, over_m - (step - 1) * fall_m)
            light = 1 + min(max(1.2 * rise_m / span_m, -0.3), 0.25)
            light *= 1 - min(shadow * 0.6, 0.42) / max(cell_m, 1.0)
            for channel in range(3):
                cells[row, column, channel] *= light
                cells[row, column, LANES + channel] *= light


@inline
def _mix_cells(paints: Paints, east: float, north: float) -> None:
    """Set `paints.mixed` to the blend of the four cells round a place."""
    column, row = int(east), int(north)
    east, north, cells = east - column, north - row, paints.cells
    for half in (0, LANES):
        low = (row * CELLS + column) * 2 * LANES + half
        high = low + CELLS * 2 * LANES
        below = load(cells, low) * (1 - east) + load(cells, low + 2 * LANES) * east
        above = load(cells, high) * (1 - east) + load(cells, high + 2 * LANES) * east
        store(paints.mixed, half, below * (1 - north) + above * north)


@inline
def _shade_pixel(mixed: Array, pattern: Pattern, close: bool, pixel: Array) -> None:
    soil = 1 + 0.014 * pattern.mottle + mixed[m.GRAIN] * pattern.grain + mixed[m.CLODS] * pattern.clods
    soil += mixed[m.STRAW] * pattern.straw + mixed[m.STUBBLE] * (0.5 - pattern.row)
    water = 0.85 * clip01(4 * (2.4 * mixed[m.WATER] - 2.4 - pattern.mottle)) if mixed[m.WATER] > 0 else 0.0
    cover, shown, leaf = mixed[LANES + m.COVER], 0.0, 0.0
    if cover > 0.01:
        per_cover = 1 / cover
        spread, crowns = mixed[LANES + m.SPREAD] * per_cover, mixed[LANES + m.CROWNS] * per_cover
        detail = pattern.leaves + mixed[LANES + m.BLADES] * per_cover * (pattern.blades - pattern.leaves)
        planted = clip01(2.5 - spread)  # Thickets and roofs have no rows.
        leaf = 1 + 0.018 * pattern.mottle + crowns * (pattern.crowns + 0.4 * detail)
        leaf = (leaf + planted * (0.085 * detail + 0.2 * (0.5 - pattern.row))) * per_cover
        if close:
            edge = clip01(0.5 + 3 * (cover - 0.5) + 0.35 * detail)
            shown = edge * clip01(0.5 + 3 * (spread - pattern.row) + 0.55 * detail)
        else:
            shown = cover * clip01(0.15 + spread)
        soil *= 1 - 0.3 * cover * clip01(spread)
    for channel in range(3):
        ground = mixed[channel] * soil * (1 - water) + WATER[channel] * water
        pixel[channel] = min(max(ground + (mixed[LANES + channel] * leaf - ground) * shown, 0.0), 255.0)


@kernel
def paint_tiles(
    world: WorldArrays, pool: Pool, index: int, paints: Paints, pixel_m: float, places: Array, tiles: Array
) -> None:
    """Paint the tile at each (column, row) of `places`, with north up."""
    world, pool, paints = by_reference(world), by_reference(pool), by_reference(paints)
    cell_m = max(pixel_m, CELL_M)
    margin = _BLEND + _shadow_cells(cell_m)
    ratio, drift, close = pixel_m / cell_m, _DRIFT_M / cell_m, pixel_m < FINEST_ROWS_M
    for item in range(len(places)):
        west, south = places[item, 0] * TILE, places[item, 1] * TILE
        count = min(int(TILE * ratio), TILE - 1) + 2 * margin + 2
        box = math.floor(west * ratio) - margin, math.floor(south * ratio) - margin, count
        _read_cells(world, pool, pool.farms[index], paints, cell_m, box)
        _light_cells(world, paints.cells, cell_m, box)
        for y in range(south, south + TILE):
            for x in range(west, west + TILE):
                # ~y counts down from the top, and the mask wraps round, as SIDE is a power of two.
                pattern = paints.patterns[~y & SIDE - 1, x & SIDE - 1]
                east = (x + 0.5) * ratio - 0.5 - box[0] + drift * pattern.drift_x
                north = (y + 0.5) * ratio - 0.5 - box[1] + drift * pattern.drift_y
                _mix_cells(paints, east, north)
                _shade_pixel(paints.mixed, pattern, close, tiles[item, south + TILE - 1 - y, x - west])
