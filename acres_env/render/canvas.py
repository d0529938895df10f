"""Anti-aliased shapes and text on a picture. Points are complex numbers, x + iy."""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from acres_env.compiled.jit import entry
from acres_env.compiled.records import Array
from acres_env.render.palette import Colour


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

    def pixel(self, point: complex) -> complex:
        return self.origin + point.conjugate() * self.unit

    def moved(self, point: complex, along: complex = 1) -> "Pen":
        """A pen whose origin is `point` and whose x axis is `along`."""
        return Pen(self.canvas, self.pixel(point), self.unit * along.conjugate())

    def box(
        self,
        centre: complex,
        size: complex,
        colour: Colour,
        opacity: float = 1.0,
        corner_m: float = 0.05,
        blur_m: float = 0.0,
    ) -> None:
        scale = abs(self.unit)
        along, corner, blur = self.unit / scale, corner_m * scale, max(blur_m * scale, 1.0)
        self.canvas.box(
            self.pixel(centre), size * scale, colour, opacity, along=along, corner=corner, blur=blur
        )

    def line(self, start: complex, end: complex, width_m: float, colour: Colour) -> None:
        self.canvas.line(self.pixel(start), self.pixel(end), width_m * abs(self.unit), colour)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


@lru_cache(4096)
def _lettering(text: str, size: int) -> Array:
    image = Image.new("L", (math.ceil(_font(size).getlength(text)) + 1, 2 * size))
    ImageDraw.Draw(image).text((0, size), text, 255, _font(size), anchor="lm")
    return np.array(image)


def text_width(text: str, size: float) -> int:
    return int(_lettering(text, round(size)).shape[1])


@entry
def _stencil(pixels: Array, mask: Array, left: int, top: int, colour: Colour) -> None:
    for y in range(max(top, 0), min(top + mask.shape[0], pixels.shape[0])):
        for x in range(max(left, 0), min(left + mask.shape[1], pixels.shape[1])):
            share = mask[y - top, x - left] / 255
            for channel in range(3):
                pixels[y, x, channel] = pixels[y, x, channel] * (1 - share) + colour[channel] * share + 0.5


@entry
def _paint(pixels: Array, shapes: Array) -> None:
    """Each pixel takes a shape's colour by its distance from the shape's edge."""
    for shape in shapes:
        centre_x, centre_y, along_x, along_y = shape[0], shape[1], shape[2], shape[3]
        length, width, corner, rim, blur, opacity = shape[4], shape[5], shape[6], shape[7], shape[8], shape[9]
        reach_x = abs(along_x) * length + abs(along_y) * width + blur
        reach_y = abs(along_y) * length + abs(along_x) * width + blur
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
                share = opacity * min(min(depth, rim - depth) / blur + 0.5, 1.0)
                if share > 0:
                    for channel in range(3):
                        under = pixels[y, x, channel] * (1 - share)
                        pixels[y, x, channel] = under + shape[10 + channel] * share + 0.5
