"""A farm state from above. Tiles of the picture are kept, and painted again when their marks change."""

import itertools
import math
from collections import OrderedDict
from typing import NamedTuple

import numpy as np

from acres_env.farm.state import FarmState
from acres_env.render.canvas import Canvas, Pen
from acres_env.render.ground import materials
from acres_env.render.ground.dirty_tiles import tile_hashes
from acres_env.render.ground.shading import CELLS, TILE, Paints, paint_tiles, reach_m_for
from acres_env.render.ground.textures import patterns
from acres_env.typing import Array
from acres_env.world.lattice import PAGE_X_M, PAGE_Y_M
from acres_env.world.world import World

_CACHED_TILES = 4096  # 50 MB, or fifty pictures of 512 x 512.


class Camera(NamedTuple):
    """Looks straight down, with north up."""

    centre_m: complex
    pixel_m: float
    width: int
    height: int


class GroundPainter:
    """Paints any farm state of one world."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._looks = materials.Look.table(len(world.arrays.fields))
        self._looks["dryness"] = 1  # For slivers of a field that lie far from all its patches.
        self._materials = {damage: materials.materials(damage) for damage in (False, True)}
        self._scratch = np.zeros((CELLS, CELLS, 16), np.float32), np.zeros(16, np.float32)
        self._tiles: OrderedDict[tuple[int, ...], Array] = OrderedDict()

    def paint(self, farm: FarmState, camera: Camera, damage: bool = False) -> Pen:
        """A pen that draws in the world's metres on a new picture. `damage` paints crushed crop red."""
        pixel_m, width, height = camera.pixel_m, camera.width, camera.height
        left = round(camera.centre_m.real / pixel_m - width / 2)
        bottom = round(camera.centre_m.imag / pixel_m - height / 2)
        columns = range(left // TILE, math.ceil((left + width) / TILE))
        rows = range(bottom // TILE, math.ceil((bottom + height) / TILE))
        whole = np.empty((len(rows) * TILE, len(columns) * TILE, 3), np.uint8)
        for (column, row), tile in self._tiles_of(farm, pixel_m, columns, rows, damage).items():
            x, y = (column - columns[0]) * TILE, (rows[-1] - row) * TILE
            whole[y : y + TILE, x : x + TILE] = tile
        x, y = left - columns[0] * TILE, rows.stop * TILE - bottom - height
        canvas = Canvas(whole[y : y + height, x : x + width].copy())
        return Pen(canvas, complex(-left, bottom + height), 1 / pixel_m)

    def _tiles_of(
        self, farm: FarmState, pixel_m: float, columns: range, rows: range, damage: bool
    ) -> dict[tuple[int, int], Array]:
        fields = self._fields_in(pixel_m, columns, rows)
        states = farm.field_states(fields)
        setting = hash((pixel_m, damage, fields.tobytes(), states.tobytes()))
        hashes = np.empty((len(rows), len(columns)), np.int64)
        tile_hashes(farm.pool.arrays, farm.index, pixel_m, columns[0], rows[0], hashes)
        places = itertools.product(rows, columns)
        keys = {(x, y): (x, y, setting, int(own)) for (y, x), own in zip(places, hashes.flat, strict=True)}
        missing = [place for place, key in keys.items() if key not in self._tiles]
        if missing:
            self._looks[fields] = materials.looks(self._world.arrays, fields, states)
            paints = Paints(self._materials[damage], self._looks, patterns(pixel_m), *self._scratch)
            new = np.empty((len(missing), TILE, TILE, 3), np.uint8)
            paint_tiles(
                self._world.arrays, farm.pool.arrays, farm.index, paints, pixel_m, np.array(missing), new
            )
            self._tiles.update((keys[place], each.copy()) for place, each in zip(missing, new, strict=True))
        for key in keys.values():
            self._tiles.move_to_end(key)
        while len(self._tiles) > max(_CACHED_TILES, len(keys)):
            self._tiles.popitem(last=False)
        return {place: self._tiles[key] for place, key in keys.items()}

    def _fields_in(self, pixel_m: float, columns: range, rows: range) -> Array:
        """The fields that may show in some tiles, after 0 for the land between them."""
        fields, margin_m = self._world.arrays.fields, reach_m_for(pixel_m) + PAGE_X_M
        near = np.ones(len(fields), bool)
        for tiles, axis, page_m in ((columns, "page_column", PAGE_X_M), (rows, "page_row", PAGE_Y_M)):
            near &= fields[axis] <= (tiles.stop * TILE * pixel_m + margin_m) / page_m
            near &= fields[axis] + fields[f"{axis}s"] >= (tiles.start * TILE * pixel_m - margin_m) / page_m
        near[0] = True
        return np.flatnonzero(near)
