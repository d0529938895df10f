"""Patterns that repeat seamlessly over the ground: leaves, straw, clods and crop rows."""

import cmath
import math
from functools import cache, lru_cache

import numpy as np

from acres_env.compiled.records import F32, Record
from acres_env.render.canvas import Canvas
from acres_env.typing import Array, Table
from acres_env.world.lattice import PATCH_X_M

SIDE = 256  # Pixels before the patterns repeat.
FINEST_ROWS_M = 0.3  # Coarser pixels cannot show rows or leaves at their true size,
_HINTED_ROWS_M = 0.7  # and from here they do not hint at them.
_ROW_M = PATCH_X_M / 2


class Pattern(Record):
    """One pixel. All but `row` vary round 0, by about 1."""

    grain: F32
    clods: F32
    straw: F32
    blades: F32  # Long leaves.
    leaves: F32  # Round ones.
    crowns: F32  # Of trees.
    mottle: F32  # Broad patches.
    drift_x: F32  # Roughens the edges of cells.
    drift_y: F32
    row: F32  # From 0 on a crop row to 1 between two.


def _standard(values: Array) -> Array:
    return np.asarray((values - values.mean()) / values.std())


@cache
def _spectrum(seed: int) -> Array:
    return np.fft.rfft2(np.random.default_rng(seed).normal(size=(SIDE, SIDE)))


def _noise(seed: int, size_px: float) -> Array:
    waves = np.fft.fftfreq(SIDE)[:, np.newaxis] ** 2 + np.fft.rfftfreq(SIDE) ** 2
    return _standard(np.fft.irfft2(_spectrum(seed) * np.exp(-waves * (math.pi * min(size_px, 40)) ** 2)))


def _lit(heights: Array) -> Array:
    """Bumps with the sun in the north-west."""
    return _standard(0.4 * heights + _standard(heights - np.roll(heights, (1, 1), (0, 1))))


def _strokes(seed: int, length_px: float, width_px: float) -> Array:
    """Light and dark strokes that lie every way."""
    random, margin = np.random.default_rng(seed), math.ceil(length_px)
    canvas = Canvas(np.full((SIDE, SIDE, 3), 70, np.uint8))
    count = int(1.2 * SIDE**2 / (length_px * width_px))
    for x, y, turn, light in random.random((count, 4)).tolist():
        half, grey = cmath.rect(length_px / 2, math.tau * turn), int(60 + 190 * light)
        for again_x in (x, x - round(2 * x - 1)) if min(x, 1 - x) * SIDE < margin else (x,):
            for again_y in (y, y - round(2 * y - 1)) if min(y, 1 - y) * SIDE < margin else (y,):
                middle = complex(again_x, again_y) * SIDE
                canvas.line(middle - half, middle + half, width_px, (grey, grey, grey))
    return _standard(canvas.pixels()[..., 0])


def patterns(pixel_m: float) -> Table:
    """(SIDE, SIDE) of `Pattern`. Pictures of like scale share theirs."""
    if pixel_m >= FINEST_ROWS_M:
        return _patterns(FINEST_ROWS_M if pixel_m < _HINTED_ROWS_M else _HINTED_ROWS_M)
    return _patterns(2 ** (math.floor(4 * math.log2(pixel_m)) / 4))


@lru_cache(8)
def _patterns(pixel_m: float) -> Table:
    table = Pattern.table((SIDE, SIDE))
    table["grain"], table["mottle"] = _noise(0, 0.5), 0.8 * _noise(1, 16) + 0.6 * _noise(2, 4)
    table["crowns"] = _lit(_noise(3, max(0.9 / pixel_m, 1.2)))
    if pixel_m >= FINEST_ROWS_M:  # Detail that is finer than a pixel becomes a faint grain.
        hinted = pixel_m < _HINTED_ROWS_M
        table["clods"] = table["straw"] = 0.25 * table["grain"]
        table["blades"] = table["leaves"] = (0.45 if hinted else 0.25) * _lit(_noise(5, 0.7))
        table["row"] = 0.5 + 0.2 * hinted * np.cos(np.arange(SIDE) * (math.tau / 4))
        return table
    per_m = 1 / pixel_m
    table["clods"], table["leaves"] = _lit(_noise(4, 0.11 * per_m)), _lit(_noise(5, 0.13 * per_m))
    table["straw"] = _strokes(6, max(0.9 * per_m, 6), max(0.07 * per_m, 1.2))
    table["blades"] = _strokes(7, max(0.5 * per_m, 5), max(0.12 * per_m, 1.5))
    table["drift_x"], table["drift_y"] = _noise(8, 0.25 * per_m), _noise(9, 0.25 * per_m)
    rows = max(round(SIDE * pixel_m / _ROW_M), 1)
    table["row"] = 0.5 + 0.5 * np.cos(np.arange(SIDE) * (math.tau * rows / SIDE))
    return table
