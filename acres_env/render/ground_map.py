"""Terrain and soils on the map of an imported world."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from shapely.geometry.base import BaseGeometry

from acres_env.render.overlays import round_length
from acres_env.render.palette import CONTOUR, SOIL_COLOURS, Colour
from acres_env.typing import Array
from acres_env.world.baking.rasterise import RasterGrid, inside, topmost
from acres_env.world.layout import Layout

LegendKey = tuple[str, Colour | None, Colour | None]  # The label, the fill and the outline.
_DOT_PX, _DOT_PITCH_PX, _CONTOUR_PITCH_PX = 3, 11, 30
_SHADE = 0.25  # The lowest ground is this much darker than the highest.
_KEY_EDGE: Colour = (190, 190, 190)
_LEVEL_M = 0.05  # Less relief is not drawn.


def with_ground(land: Image.Image, layout: Layout, pixel_m: float) -> tuple[Image.Image, list[LegendKey]]:
    """A picture of the land with contours, shades of height and dots for soils; and their legend."""
    if not all(place.crs for place in layout.places):
        return land, []
    grid = RasterGrid(land.height, land.width, pixel_m, pixel_m)
    pixels = np.array(land)[::-1]
    keys = [*_draw_terrain(pixels, layout, grid), *_draw_soils(pixels, layout, grid)]
    return Image.fromarray(pixels[::-1]), keys


def _cover(shapes: Sequence[BaseGeometry], grid: RasterGrid) -> Array:
    return topmost(inside(shapes, grid)).cells(grid, 0, grid.rows)


def _draw_terrain(pixels: Array, layout: Layout, grid: RasterGrid) -> list[LegendKey]:
    on_land = _cover([place.land for place in layout.places], grid) > 0
    if layout.heights_m is None or not on_land.any():
        return []
    scale = grid.pitch_x_m / layout.height_step_m
    nodes = Image.fromarray(np.pad(layout.heights_m.astype(np.float32), 1, "edge"))
    to_nodes = (scale, 0, 1.5, 0, scale, 1.5)
    size = (grid.columns, grid.rows)
    heights_m = np.asarray(nodes.transform(size, Image.Transform.AFFINE, to_nodes, Image.Resampling.BILINEAR))
    low_m, high_m = float(heights_m[on_land].min()), float(heights_m[on_land].max())
    if high_m - low_m < _LEVEL_M:
        return []
    shade = 1 - _SHADE * (high_m - heights_m[on_land]) / (high_m - low_m)
    pixels[on_land] = pixels[on_land] * shade[:, None]

    rises_m = np.hypot(*(np.diff(heights_m, axis=axis, append=np.float32(0)) for axis in (0, 1)))[on_land]
    usual_m = float(np.quantile(rises_m, 0.75)) * _CONTOUR_PITCH_PX
    interval_m, label = round_length(max(2 * usual_m, _LEVEL_M))
    bands = np.floor(heights_m / interval_m)
    lines = (bands != np.roll(bands, 1, 0)) | (bands != np.roll(bands, 1, 1))
    pixels[lines & on_land] = CONTOUR
    return [
        ("", None, None),
        (f"{label} contours", None, CONTOUR),
        (f"high, {high_m:,.1f} m", (235, 235, 235), None),
        (f"low, {low_m:,.1f} m", (176, 176, 176), None),
    ]


def _draw_soils(pixels: Array, layout: Layout, grid: RasterGrid) -> list[LegendKey]:
    if not layout.soil_units:
        return []
    unit = _cover([each.polygon for each in layout.soil_units], grid)
    rows, columns = (np.arange(count) % _DOT_PITCH_PX < _DOT_PX for count in unit.shape)
    dots = np.outer(rows, columns) & (unit > 0)
    pixels[dots] = np.array([SOIL_COLOURS[each.soil] for each in layout.soil_units])[unit[dots] - 1]
    soils = {each.soil for each in layout.soil_units}
    keys = [(soil.replace("_", " "), fill, _KEY_EDGE) for soil, fill in SOIL_COLOURS.items() if soil in soils]
    return [("", None, None), *keys]
