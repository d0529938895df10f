"""What is drawn over a picture of the farm: markers, tracks, readings, a readout and a scale."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from acres_env.compiled.records import Array
from acres_env.render.canvas import Canvas, Pen, text_width
from acres_env.render.palette import BLACK, DONE, GRAIN, SENSED, VEHICLE_COLOURS, WHITE, Colour

_PANEL_OPACITY = 0.66


def zoom_of(canvas: Canvas) -> float:
    """How much larger than at 512 pixels the overlays are."""
    return max(min(canvas.width, canvas.height) / 512, 0.8)


def draw_place(pen: Pen, place_m: complex, radius_m: float, colour: Colour, pointer: bool = True) -> None:
    """A ringed place; beyond the picture, an arrow at its edge if `pointer`."""
    canvas, centre, zoom = pen.canvas, pen.pixel(place_m), zoom_of(pen.canvas)
    radius, middle = max(radius_m * abs(pen.unit), 7 * zoom), complex(canvas.width, canvas.height) / 2
    away = centre - middle
    canvas.disc(centre, radius, colour, 0.22)
    canvas.disc(centre, radius, WHITE, 0.95, rim=1.6 * zoom)
    canvas.disc(centre, 4.8 * zoom, WHITE)
    canvas.disc(centre, 3.6 * zoom, colour)
    if pointer and (abs(away.real) > middle.real or abs(away.imag) > middle.imag):
        inset = 14 * zoom
        tip = middle + away / max(
            abs(away.real) / (middle.real - inset), abs(away.imag) / (middle.imag - inset)
        )
        along = away / abs(away) * zoom
        canvas.disc(tip, 10 * zoom, WHITE)
        canvas.disc(tip, 8.6 * zoom, colour)
        for side in (4j, -4j):
            canvas.line(tip + 3.5 * along, tip + (side - 1.5) * along, 2 * zoom, WHITE)


def draw_track(pen: Pen, track_m: Array, colour: Colour) -> None:
    """A point is kept for every few pixels of the way, so that a long track draws quickly and evenly."""
    points = pen.pixel(track_m)
    _, kept = np.unique(np.cumsum(abs(np.diff(points, prepend=points[:1]))) // 3, return_index=True)
    pen.canvas.path(np.append(points[kept], points[-1:]), 1.1 * zoom_of(pen.canvas), colour, 0.9)


def outline_of(polygon: BaseGeometry) -> list[Array]:
    """The rings of a field, as points x + iy."""
    rings = shapely.get_rings(shapely.get_parts(polygon.simplify(0.05)))
    return [shapely.get_coordinates(ring) @ (1, 1j) for ring in rings]


def draw_outline(pen: Pen, rings_m: Sequence[Array]) -> None:
    for ring_m in rings_m:
        pen.canvas.path(pen.pixel(ring_m), 1.4 * zoom_of(pen.canvas), WHITE, 0.85)


def draw_readings(pen: Pen, places_m: Sequence[complex], readings: Sequence[float], radius: float) -> None:
    """A dot for each reading: dark at 0, cyan toward 1 and red toward -1."""
    radius *= zoom_of(pen.canvas)
    for place, reading in zip(map(pen.pixel, places_m), readings, strict=True):
        pen.canvas.disc(place, radius + 1, BLACK, 0.6)
        pen.canvas.disc(place, radius, SENSED if reading > 0 else VEHICLE_COLOURS[0], abs(reading))


def draw_readout(canvas: Canvas, title: str, figures: Sequence[tuple[str, str]], progress: float) -> None:
    """A panel in the top left corner: a title, a bar, and a label and a value on each line."""
    zoom = zoom_of(canvas)
    width = max(128 * zoom, text_width(title, 13 * zoom))
    left, top, line = 19 * zoom, 24 * zoom, 15 * zoom
    size = complex(width + 20 * zoom, 42 * zoom + line * len(figures))
    canvas.box((9 + 9j) * zoom + size / 2, size, BLACK, _PANEL_OPACITY, corner=7 * zoom)
    bar = complex(left + 2 * zoom, top + 14 * zoom)
    canvas.line(bar, bar + width - 4 * zoom, 4 * zoom, WHITE, 0.25)
    if progress > 0:
        canvas.line(bar, bar + (width - 4 * zoom) * progress, 4 * zoom, DONE)
    canvas.text(complex(left, top), title, 13 * zoom, WHITE)
    for y, (label, value) in zip(itertools.count(top + 28 * zoom, line), figures):
        canvas.text(complex(left, y), label, 12 * zoom, (200, 206, 204))
        canvas.text(complex(left + width, y), value, 12 * zoom, WHITE, align=1)


def draw_caption(canvas: Canvas, lines: Sequence[str]) -> None:
    """Centred lines on a panel at the foot of the picture; the first stands out."""
    size = 11 * zoom_of(canvas)
    panel = complex(max(text_width(line, size) for line in lines) + 2 * size, 1.5 * size * len(lines) + size)
    middle = complex(canvas.width / 2, canvas.height - panel.imag / 2 - size)
    canvas.box(middle, panel, BLACK, _PANEL_OPACITY, corner=size / 2)
    for number, line in enumerate(lines):
        place = middle + 1.5j * size * (number - (len(lines) - 1) / 2)
        canvas.text(place, line, size, WHITE if number else GRAIN, align=0.5)


def round_length(most_m: float) -> tuple[float, str]:
    """The longest round length for a scale bar, and its label."""
    decade_m = 10 ** math.floor(math.log10(most_m))
    length_m = max(step * decade_m for step in (1, 2, 5) if step * decade_m <= most_m)
    return length_m, f"{length_m / 1000:g} km" if length_m >= 1000 else f"{length_m:g} m"


def draw_scale(pen: Pen) -> None:
    """A scale bar in the top right corner."""
    canvas, zoom = pen.canvas, zoom_of(pen.canvas)
    length_m, label = round_length(canvas.width / 6 / abs(pen.unit))
    length, right = length_m * abs(pen.unit), complex(canvas.width - 17 * zoom, 19 * zoom)
    size = complex(length + text_width(label, 11 * zoom) + 22 * zoom, 20 * zoom)
    canvas.box(right + 8 * zoom - size.real / 2, size, BLACK, _PANEL_OPACITY, corner=6 * zoom)
    canvas.box(right - length / 2, complex(length, 2 * zoom), WHITE)
    canvas.text(right - length - 6 * zoom, label, 11 * zoom, WHITE, align=1)
