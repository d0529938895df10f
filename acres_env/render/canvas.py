"""Anti-aliased shapes and text on a picture. Points are complex numbers, x + iy."""

import math
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from acres_env.compiled.jit import kernel
from acres_env.render.palette import Colour
from acres_env.typing import Array
from acres_env.vehicle.geometry import half_extents

_FINE = 4
Points = TypeVar("Points", complex, Array)


class Canvas:
    """Gathers shapes and paints them in order. Pixels count right and down from the top left corner."""

    def __init__(self, pixels: Array) -> None:
        self._pixels = pixels
        self._shapes: list[tuple[float, ...]] = []
        self.height, self.width = pixels.shape[:2]

    def box(
        self,
        centre: complex,
        size: complex,
        colour: Colour,
        opacity: float = 1.0,
        *,
        along: complex = 1,
        corner: float = 0.0,
        rim: float = math.inf,
        blur: float = 1.0,
    ) -> None:
        """A rectangle of `size`, length + i width, with rounded corners; only its `rim` is filled."""
        length, width = size.real / 2, size.imag / 2
        place = centre.real, centre.imag, along.real, along.imag
        self._shapes.append((*place, length, width, min(corner, length, width), rim, blur, opacity, *colour))

    def disc(
        self, centre: complex, radius: float, colour: Colour, opacity: float = 1.0, rim: float = math.inf
    ) -> None:
        self.box(centre, radius * (2 + 2j), colour, opacity, corner=radius, rim=rim)

    def line(self, start: complex, end: complex, width: float, colour: Colour, opacity: float = 1.0) -> None:
        step = end - start
        size, along = complex(abs(step) + width, width), step / abs(step) if step else 1
        self.box((start + end) / 2, size, colour, opacity, along=along, corner=width)

    def path(self, points: Array, width: float, colour: Colour, opacity: float = 1.0) -> None:
        """Lines through many points, painted at once. Each stretch stops where the next begins."""
        middles, steps = (points[1:] + points[:-1]) / 2, np.diff(points)
        middles, steps = middles[steps != 0], steps[steps != 0]
        shapes = np.tile((0, 0, 0, 0, 0, width / 2, 0, math.inf, 1, opacity, *colour), (len(steps), 1))
        along = steps / abs(steps)
        shapes[:, :5].T[:] = middles.real, middles.imag, along.real, along.imag, abs(steps) / 2 + 0.2
        _paint(self.pixels(), shapes)

    def text(self, place: complex, text: str, size: float, colour: Colour, align: float = 0.0) -> None:
        """`place` is the line's middle height; `align` is 0 for its left end, 0.5 and 1 for its right."""
        mask = _lettering(text, round(size))
        left, top = round(place.real - align * mask.shape[1]), round(place.imag - mask.shape[0] / 2)
        _stencil(self.pixels(), mask, left, top, colour)

    def pixels(self) -> Array:
        """The picture, with all that was drawn so far."""
        if self._shapes:
            _paint(self._pixels, np.array(self._shapes, np.float64))
            self._shapes.clear()
        return self._pixels


class Pen(NamedTuple):
    """Draws in metres, with y to the left of x, on a canvas."""

    canvas: Canvas
    origin: complex  # In pixels.
    unit: complex  # One metre along x, in pixels.

    def pixel(self, point: Points) -> Points:
        return self.origin + point.conjugate() * self.unit

    def moved(self, point: complex, along: complex = 1) -> "Pen":
        """A pen whose origin is `point` and whose x axis is `along`."""
        return Pen(self.canvas, self.pixel(point), self.unit * along.conjugate())

    def box(
        self,
        at: complex,
        size: complex,
        colour: Colour,
        opacity: float = 1,
        corner_m: float = 0.05,
        blur_m: float = 0,
    ) -> None:
        scale = abs(self.unit)
        along, corner, blur = self.unit / scale, corner_m * scale, max(blur_m * scale, 1.0)
        self.canvas.box(self.pixel(at), size * scale, colour, opacity, along=along, corner=corner, blur=blur)

    def line(self, start: complex, end: complex, width_m: float, colour: Colour) -> None:
        self.canvas.line(self.pixel(start), self.pixel(end), width_m * abs(self.unit), colour)


@lru_cache(1024)
def _glyph(character: str, size: int) -> tuple[Array, float]:
    """A letter's mask and advance. It is drawn large and shrunk, which spaces small text evenly."""
    raised = character == "²"  # The font has no such letter.
    font = ImageFont.load_default(_FINE * size * (0.7 if raised else 1))
    image = Image.new("L", (2 * _FINE * size,) * 2)
    place = _FINE, _FINE * size * (0.75 if raised else 1)
    ImageDraw.Draw(image).text(place, "2" if raised else character, 255, font, anchor="lm")
    return np.array(image.reduce(_FINE)), font.getlength("2" if raised else character) / _FINE + 0.02 * size


@lru_cache(1024)
def _lettering(text: str, size: int) -> Array:
    """Put together from cached letters, since a readout changes in every frame."""
    mask, left = np.zeros((2 * size, 2 * size * (len(text) + 1)), np.uint8), 0
    for character in text:
        glyph, advance = _glyph(character, size)
        place = mask[:, left : left + 2 * size]
        np.maximum(place, glyph, out=place)
        left += round(advance)
    return mask[:, : left + 2].copy()


def text_width(text: str, size: float) -> int:
    return int(_lettering(text, round(size)).shape[1])


@kernel
def _stencil(pixels: Array, mask: Array, left: int, top: int, colour: Colour) -> None:
    for y in range(max(top, 0), min(top + mask.shape[0], pixels.shape[0])):
        for x in range(max(left, 0), min(left + mask.shape[1], pixels.shape[1])):
            fraction = mask[y - top, x - left] / 255
            for channel in range(3 if fraction else 0):
                pixels[y, x, channel] = (
                    pixels[y, x, channel] * (1 - fraction) + colour[channel] * fraction + 0.5
                )


@kernel
def _paint(pixels: Array, shapes: Array) -> None:
    """Each pixel takes a shape's colour by its distance from the shape's edge."""
    for shape in shapes:
        centre_x, centre_y, along_x, along_y = shape[0], shape[1], shape[2], shape[3]
        length, width, corner, rim, blur, opacity = shape[4], shape[5], shape[6], shape[7], shape[8], shape[9]
        reach_x, reach_y = half_extents(along_x, along_y, 2 * length, 2 * width)
        reach_x, reach_y = reach_x + blur, reach_y + blur
        slant = along_x / along_y if abs(along_y) > 0.01 else 0.0
        band = (width + blur) / abs(along_y) if abs(along_y) > 0.01 else reach_x  # Of a slanting line's row.
        for y in range(max(int(centre_y - reach_y), 0), min(int(centre_y + reach_y) + 1, pixels.shape[0])):
            down = y + 0.5 - centre_y
            left, right = max(slant * down - band, -reach_x), min(slant * down + band, reach_x)
            for x in range(max(int(centre_x + left), 0), min(int(centre_x + right) + 1, pixels.shape[1])):
                across = x + 0.5 - centre_x
                ahead = abs(across * along_x + down * along_y) - length + corner
                aside = abs(down * along_x - across * along_y) - width + corner
                outside = math.sqrt(ahead**2 + aside**2) if min(ahead, aside) > 0 else max(ahead, aside)
                depth = corner - outside
                fraction = opacity * min(min(depth, rim - depth) / blur + 0.5, 1.0)
                if fraction > 0:
                    for channel in range(3):
                        under = pixels[y, x, channel] * (1 - fraction)
                        pixels[y, x, channel] = under + shape[10 + channel] * fraction + 0.5
