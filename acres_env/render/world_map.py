"""A map of a whole world, drawn from its polygons, so that its size hardly matters."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import shapely
from PIL import Image, ImageDraw, ImageFont
from shapely.geometry.base import BaseGeometry

from acres_env.render import palette
from acres_env.render.field_labels import point_out, write_labels
from acres_env.render.ground_map import with_ground
from acres_env.render.overlays import round_length
from acres_env.render.palette import CROP_COLOURS, INK, PAPER, SPLIT_COLOURS, SURFACE_COLOURS, Colour
from acres_env.typing import Array
from acres_env.world.baking.rasterise import RasterGrid, inside, topmost
from acres_env.world.baking.surfaces import priority
from acres_env.world.lattice import APRON_M, GATE_M
from acres_env.world.layout import Layout
from acres_env.world.world import World

_Key = tuple[str, Colour | None, Colour | None]  # Of the legend: a label, a fill and an outline.
MIN_PX, MAX_PX = 200, 6000
_FINE = 2  # The map is drawn this many times as large, then shrunk to smooth its edges.
_MARGIN_PX, _TITLE_PX, _LEGEND_PX, _LINE_PX = 16, 30, 150, 20


def world_map(
    world: World, size_px: int = 1400, ids: bool = True, field: int | str | None = None
) -> Image.Image:
    """Fields filled by crop and outlined by split. `size_px` is the longer side of the land.

    `ids` writes each field's name on it, and `field` is the id or name of one to point out.
    """
    if not MIN_PX <= size_px <= MAX_PX:
        raise ValueError(f"the map's size must be from {MIN_PX} to {MAX_PX} pixels, got {size_px}")
    layout = world.layout
    pixel_m = max(layout.size_m) / size_px
    land, ground_keys = with_ground(_land(layout, pixel_m), layout, pixel_m)
    if field is not None:
        point_out(land, world.find_field(field), pixel_m)
    if ids:
        write_labels(land, layout.fields, pixel_m)
    keys = _legend_keys(layout) + ground_keys
    top = _MARGIN_PX + _TITLE_PX
    height = top + max(land.height, _LINE_PX * len(keys)) + 2 * _LINE_PX + _MARGIN_PX // 2
    picture = Image.new("RGB", (max(land.width, MIN_PX) + _LEGEND_PX + 2 * _MARGIN_PX, height), PAPER)
    picture.paste(land, (_MARGIN_PX, top))
    draw = ImageDraw.Draw(picture)
    area_ha = sum(field.area_ha for field in layout.fields)
    count = f"{len(layout.fields):,} field{'' if len(layout.fields) == 1 else 's'}"
    title = f"{' '.join(world.name.split()):.40}: {count}, {area_ha:,.1f} ha"
    draw.text((_MARGIN_PX, _MARGIN_PX), title, INK, ImageFont.load_default(18))
    _draw_legend(draw, keys, picture.width - _LEGEND_PX, top)
    _draw_scale(draw, pixel_m, size_px, top + land.height + _LINE_PX)
    return picture


def _land(layout: Layout, pixel_m: float) -> Image.Image:
    columns, rows = (_FINE * max(1, round(side / pixel_m)) for side in layout.size_m)
    grid = RasterGrid(rows, columns, pixel_m / _FINE, pixel_m / _FINE)
    layers: list[tuple[BaseGeometry, Colour]] = [
        *((place.land, SURFACE_COLOURS["field"]) for place in layout.places),
        *((field.polygon, CROP_COLOURS[field.crop]) for field in layout.fields),
        *((each.polygon, SURFACE_COLOURS[each.surface]) for each in sorted(layout.surfaces, key=priority)),
        *((obstacle, palette.OBSTACLE) for obstacle in layout.obstacles),
    ]
    colours = [palette.BEYOND, *(colour for _, colour in layers)]
    table = list(dict.fromkeys(colours))
    runs = topmost(inside([shape for shape, _ in layers], grid))
    runs = runs._replace(values=np.array([table.index(colour) for colour in colours], np.uint8)[runs.values])
    image = Image.fromarray(runs.cells(grid, 0, rows)[::-1])
    image.putpalette(np.ravel(table).tolist())
    image = image.convert("RGB")
    draw = ImageDraw.Draw(image)
    for split, colour in SPLIT_COLOURS.items():
        for ring in _rings((field.polygon for field in layout.fields if field.split == split), grid):
            draw.line(ring.ravel().tolist(), colour, 1 if split == "train" else 3)
    for ring in _rings(layout.obstacles, grid):  # A pole is smaller than a pixel.
        draw.line(ring.ravel().tolist(), palette.OBSTACLE, 2)
    for gate in layout.gates:  # A mark outside the gap, which leaves that in sight.
        out_m = APRON_M / 2
        x, y = (
            (gate.x_m - out_m * gate.in_x) / grid.pitch_x_m,
            (gate.y_m - out_m * gate.in_y) / grid.pitch_y_m,
        )
        draw.circle((x, rows - y), max(GATE_M / 4 / grid.pitch_x_m, 1.5 * _FINE), palette.GATE)
    return image.reduce(_FINE)


def _rings(shapes: Iterable[BaseGeometry], grid: RasterGrid) -> list[Array]:
    """The outer rings, in pixels."""
    rings = shapely.get_exterior_ring(shapely.get_parts(np.array(list(shapes), dtype=object)))
    scale = grid.pitch_x_m, -grid.pitch_y_m
    return [shapely.get_coordinates(ring) / scale + (0, grid.rows) for ring in rings]


def _legend_keys(layout: Layout) -> list[_Key]:
    """A key for each kind of thing that the map shows."""
    crops, splits = Counter(f.crop for f in layout.fields), Counter(f.split for f in layout.fields)
    surfaces, gap = {each.surface for each in layout.surfaces}, ("", None, None)
    return [
        *((f"{crop} ({crops[crop]})", fill, None) for crop, fill in CROP_COLOURS.items() if crops[crop]),
        gap,
        *((f"{name} ({splits[name]})", None, line) for name, line in SPLIT_COLOURS.items() if splits[name]),
        gap,
        *((name.replace("_", " "), fill, None) for name, fill in SURFACE_COLOURS.items() if name in surfaces),
        *([("obstacle", palette.OBSTACLE, None)] if layout.obstacles else []),
        *([("gate", palette.GATE, None)] if layout.gates else []),
    ]


def _draw_legend(draw: ImageDraw.ImageDraw, keys: list[_Key], left: int, top: int) -> None:
    font = ImageFont.load_default(13)
    for line, (label, fill, outline) in enumerate(keys):
        y = top + line * _LINE_PX
        if label:
            draw.rectangle((left, y, left + 18, y + 13), fill, outline, 2)
            draw.text((left + 26, y + 7), label, INK, font, anchor="lm")


def _draw_scale(draw: ImageDraw.ImageDraw, pixel_m: float, size_px: int, y: int) -> None:
    length_m, label = round_length(pixel_m * size_px / 4)
    right = _MARGIN_PX + round(length_m / pixel_m)
    draw.line([(_MARGIN_PX, y - 5), (_MARGIN_PX, y), (right, y), (right, y - 5)], INK, 2)
    draw.text((right + 8, y - 2), f"{label}; north is up", INK, ImageFont.load_default(13), anchor="lm")
