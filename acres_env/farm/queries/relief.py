"""The height and reflectance of the soil, finer than the cells that hold its marks.

The implements' sizes are estimates. Their spacings are whole numbers of pixels, so that rows do not beat.
"""

import dataclasses
import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from acres_env.checks import number_within
from acres_env.compiled.jit import kernel
from acres_env.compiled.maths import clip01
from acres_env.farm.layers import PRINTS
from acres_env.farm.limits import FARTHEST_M, Bounds
from acres_env.farm.memory.records import Print
from acres_env.farm.queries import worked_surface
from acres_env.farm.queries.lookup import read_list
from acres_env.farm.queries.window import Window, WindowGrid, grid_over
from acres_env.farm.queries.worked_surface import BOOMS, DRILLS, PATTERNS, TILLAGE, WorkedSurface, latest_over
from acres_env.fieldwork import profiles
from acres_env.fieldwork.ageing import soil_reflectance_ratio
from acres_env.fieldwork.tillage import SPOIL, TINE, tillage_surface
from acres_env.typing import Array, Table
from acres_env.vehicle.tyres import REBOUND_M
from acres_env.world.lattice import CELL_M

if TYPE_CHECKING:
    from acres_env.farm.state import FarmState

PIXEL_M = 0.0625
MAX_PIXELS = 4096**2
TINE_SPACING_M, TINE_WIDTH_M = 0.375, 0.05
RING_SPACING_M, RING_WIDTH_M, GROOVE_M = 0.25, 0.14, 0.025
ROW_SPACING_M, PRESS_WIDTH_M, PRESS_SINKAGE_M = 0.1875, 0.1, 0.015
_LEFT_BY_DRILL = 0.25  # Of the seedbed's ridges and clods.
_FLATTENED_AT_M = 0.01  # A rut this deep has pressed them flat.
_WETTED_BY_SPRAY = 0.5  # The fraction of the surface that a fresh film covers.
_SHOULDER_M = 0.08  # A mark fades over this distance beyond its edge.
_STRIP_PIXELS = 2**18  # Worked out at a time, which bounds the memory.


class Relief(NamedTuple):
    """float32 arrays on `grid`; rows run south to north."""

    grid: WindowGrid
    height_m: Array  # Above the terrain.
    reflectance: Array  # Of the soil, over that of dry soil.
    seedlings: Array  # The fraction of a pixel that they cover.
    spray_film_m: Array


def relief(farm: "FarmState", bounds: Bounds, pixel_m: float = PIXEL_M) -> Relief:
    pixel_m = number_within("pixel_m", pixel_m, 0.001, CELL_M)
    grid = grid_over(bounds, pixel_m, pixel_m)
    if grid.rows * grid.columns > MAX_PIXELS:
        raise ValueError(f"a relief has at most {MAX_PIXELS:,} pixels, got {grid.columns:,} x {grid.rows:,}")
    layers, step = np.empty((4, grid.rows, grid.columns), np.float32), math.ceil(_STRIP_PIXELS / grid.columns)
    for first in range(0, grid.rows, step):
        strip = dataclasses.replace(grid, row=grid.row + first, rows=min(step, grid.rows - first))
        layers[:, first : first + step] = _Ground(farm, strip).layers()
    return Relief(grid, *layers)


@kernel
def _fill_clods(x_m: Array, y_m: Array, clod_m: Array, heights_m: Array) -> None:
    """`heights_m` comes in as the roughness."""
    for row in range(len(y_m)):
        for column in range(len(x_m)):
            if heights_m[row, column] > 0:
                sizes_m = clod_m[row, column], heights_m[row, column]
                heights_m[row, column] = profiles.clod_height(x_m[column], y_m[row], *sizes_m)


def _off_line_m(left_m: Array, spacing_m: float) -> Array:
    """The distance to the nearest of a tool's lines, which lie evenly on both sides of its middle."""
    return np.abs(left_m % spacing_m - spacing_m / 2)


def _neighbours(cells: Array) -> Array:
    """(9, rows, columns): each cell with the eight round it."""
    padded, (rows, columns) = np.pad(cells, 1, mode="edge"), cells.shape
    return np.array([padded[up : up + rows, on : on + columns] for up in range(3) for on in range(3)])


class _Ground:
    """What a pass left is worked out for each cell, and its shape for each pixel of a grid."""

    def __init__(self, farm: "FarmState", grid: WindowGrid) -> None:
        self.farm = farm
        self.x_m, self.y_m = grid.x_m, grid.y_m[:, np.newaxis]
        edges = np.array([grid.x_m[0], grid.y_m[0], grid.x_m[-1], grid.y_m[-1]])
        edges += np.array([-2, -2, 2, 2]) * CELL_M
        self.window = Window(farm, *edges.clip(-FARTHEST_M, FARTHEST_M))
        self.centres = np.meshgrid(self.window.cells.x_m, self.window.cells.y_m)
        self.surface = WorkedSurface(farm, *self.centres)
        self.rows, self.columns = self.window.cells.index(grid.x_m, grid.y_m)

    def near(self, cells: Array) -> Array:
        """The value of each pixel's cell."""
        return cells.take(self.columns, axis=1).take(self.rows, axis=0)

    def smooth(self, cells: Array) -> Array:
        """Bilinear between the cells' centres."""
        values, grid = cells.astype(np.float64), self.window.cells
        for axis, places in ((1, self.x_m / CELL_M - grid.column), (0, self.y_m / CELL_M - grid.row)):
            first, fraction = np.divmod(places - 0.5, 1.0)
            first = first.astype(np.intp).ravel()
            low, high = values.take(first, axis, mode="clip"), values.take(first + 1, axis, mode="clip")
            values = low + (high - low) * fraction
        return values

    def outlined(self, cells: Array, rectangles: Array) -> Array:
        """`smooth`, but a mark's edge follows the rectangles that made it, not the steps of its cells."""
        values, around = self.smooth(cells), _neighbours(cells)
        highest = around.max(axis=0)
        rows, columns = np.nonzero(self.near((highest > 0) & (around.min(axis=0) == 0)))
        if len(rows):
            _, outside_m = latest_over(rectangles, self.x_m[columns], self.y_m[rows, 0])
            inside = clip01(1 - outside_m / _SHOULDER_M) * highest[self.rows[rows], self.columns[columns]]
            # Such as the ruts of the front tyres in a bend.
            unrecorded = cells * (latest_over(rectangles, *self.centres)[1] > _SHOULDER_M / 2)
            values[rows, columns] = np.maximum(inside, self.smooth(unrecorded)[rows, columns])
        return values

    def offsets_m(self, records: Any) -> tuple[Array, Array]:
        """How far each pixel lies ahead and left of its cell's record."""
        east_m, north_m = self.x_m - self.near(records["x_m"]), self.y_m - self.near(records["y_m"])
        along_x, along_y = self.near(records["along_x"]), self.near(records["along_y"])
        return east_m * along_x + north_m * along_y, north_m * along_x - east_m * along_y

    def clods_m(self, clod_m: Array, roughness_m: Array) -> Array:
        heights_m = self.near(roughness_m).astype(np.float64)
        _fill_clods(self.x_m, self.y_m.ravel(), self.near(clod_m).astype(np.float64), heights_m)
        return heights_m

    def worked(self, cells: Array, tools: tuple[int, ...]) -> Array:
        return self.outlined(cells, worked_surface.pass_rectangles(self.surface.passes, tools)[1])

    def seedbed_m(self) -> Array:
        """Furrows or roller grooves, with clods."""
        tilled, seedbed = self.surface.tilled, self.surface.seedbed
        left_m, ridge_m = self.offsets_m(tilled)[1], self.near(seedbed.ridge_m)
        crescent_m = self.near(TINE_WIDTH_M + 1.5 * tilled["depth_mm"] / 1000)
        off_tine_m, off_ring_m = _off_line_m(left_m, TINE_SPACING_M), _off_line_m(left_m, RING_SPACING_M)
        furrows_m = profiles.tine_pattern(off_tine_m, TINE_SPACING_M, ridge_m, crescent_m)
        grooves_m = profiles.disc_pattern(off_ring_m, RING_WIDTH_M, GROOVE_M * (ridge_m > 0))
        pattern_m = np.where(self.near(PATTERNS[tilled["tool"]] == TINE), furrows_m, grooves_m)
        return np.asarray(pattern_m + self.clods_m(seedbed.clod_m, seedbed.roughness_m))

    def drill_rows(self) -> tuple[Array, Array]:
        """Their height, and the cover of the seedlings that are still there."""
        drilled, window = self.surface.drilled, self.window
        off_row_m = _off_line_m(self.offsets_m(drilled)[1], ROW_SPACING_M)
        depth_m = self.near(drilled["depth_mm"] / 1000)
        height_m = profiles.drill_pattern(off_row_m, PRESS_WIDTH_M, PRESS_SINKAGE_M, depth_m)
        gone = (window.crushed | window.harvested)[window.samples.index(self.x_m, self.y_m)]
        # Seedlings spread from the row until they close it; their mean cover is the fraction.
        fraction, on_row = self.near(self.surface.emergence), (2 - 8 * off_row_m / ROW_SPACING_M).clip(-1, 1)
        return height_m, (fraction + on_row * np.minimum(fraction, 1 - fraction)) * ~gone

    def ruts_m(self) -> tuple[Array, Array]:
        """Their depth, and the height of the tread's print in them."""
        prints = read_list(self.farm, PRINTS, Print, int(self.farm.record.prints))
        tyres, rolled_m = _tyres(prints)
        rut_m, found = self.outlined(self.window.rut_mm, tyres) / 1000, latest_over(tyres, *self.centres)[0]
        if not len(prints):
            return rut_m, np.zeros_like(rut_m)
        own = prints.take(found // 2)
        places = dict(zip(("x_m", "y_m", "along_x", "along_y"), tyres.T[:4, found], strict=True))
        ahead_m, left_m = self.offsets_m(places)
        diameter_m, width_m = self.near(own["tyre_diameter_m"]), self.near(own["tyre_width_m"])
        print_m = profiles.tread_print_depth_m(rut_m + REBOUND_M, diameter_m) * self.near(found >= 0)
        along_m, pitch_m = ahead_m + self.near(rolled_m[found // 2]), profiles.tread_pitch_m(diameter_m)
        return rut_m, profiles.tread_pattern(left_m, along_m, width_m, pitch_m, print_m)

    def layers(self) -> tuple[Array, Array, Array, Array]:
        window, surface = self.window, self.surface
        height_m, saturation = self.smooth(window.height_m), self.smooth(surface.crust_saturation)
        kept = self.smooth(window.height_m == 0)  # Pits and spoil hide all other marks.
        nothing = seeded = seedlings = film_m = np.zeros_like(kept)
        rut_m, tread_m = self.ruts_m() if window.rut_mm.any() else (nothing, nothing)
        unpressed = 1 - clip01(rut_m / _FLATTENED_AT_M)
        height_m += (tread_m - rut_m) * kept
        if window.seeded.any():
            seeded, (rows_m, cover) = self.worked(window.seeded, DRILLS) * kept, self.drill_rows()
            height_m, seedlings = height_m + seeded * unpressed * rows_m, seeded * cover
        if window.tilled.any():
            tilled = self.worked(window.tilled, TILLAGE) * kept
            rough_m = self.seedbed_m() * unpressed * (1 - (1 - _LEFT_BY_DRILL) * seeded)
            height_m += tilled * (self.near(surface.seedbed.rise_m) + rough_m)
            saturation += tilled * self.near(surface.turned_saturation - surface.crust_saturation)
        if window.height_m.any():
            lumps = tillage_surface(SPOIL, 1.0, 0.0, surface.soil, surface.state["theta"])
            height_m += self.smooth(window.height_m > 0) * self.clods_m(lumps.clod_m, lumps.roughness_m)
        # Pits, spoil and ruts bare the moist soil.
        saturation += (1 - kept * unpressed) * np.maximum(self.near(surface.inner_saturation) - saturation, 0)
        if window.sprayed.any():
            film_m = self.worked(window.sprayed, BOOMS) * kept * self.near(surface.spray_film_m)
            saturation += _WETTED_BY_SPRAY * film_m / worked_surface.SPRAY_M3_M2 * (1 - saturation)
        return height_m, soil_reflectance_ratio(saturation), seedlings, film_m


def _tyres(prints: Table) -> tuple[Array, Array]:
    """The `Rectangle` values of each print's left and right tyre, and how far they had rolled by then."""
    keys = ("x_m", "y_m", "along_x", "along_y", "length_m", "tyre_width_m")
    tyres = np.column_stack([prints[key].astype(np.float64) for key in keys])
    rolled_m = np.cumsum((np.diff(tyres[:, :2], axis=0, prepend=tyres[:1, :2]) * tyres[:, 2:4]).sum(axis=1))
    left_m = tyres[:, [3, 2]] * (-1, 1) * prints["track_m"][:, np.newaxis] / 2
    tyres = tyres.repeat(2, axis=0)
    tyres[0::2, :2] += left_m
    tyres[1::2, :2] -= left_m
    return tyres, rolled_m
