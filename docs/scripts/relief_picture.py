"""Draw docs/images/relief.png: each tool, a tyre print, and a pit with its spoil."""

import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from acres_env import FarmState, load_world
from acres_env.render.palette import INK, PAPER
from acres_env.render.relief import shade

SIDE_M, PIXEL_M, HEADING = 5.0, 0.0625 / 4, 1.25
GAP, CAPTION = 8, 26


def along(start_m=-4.0, end_m=4.0, left_m=0.0):
    """Poses every 0.2 m along a line through the middle of the picture."""
    for ahead_m in np.arange(start_m, end_m, 0.2):
        point = complex(X, Y) + complex(ahead_m, left_m) * complex(math.cos(HEADING), math.sin(HEADING))
        yield point.real, point.imag, HEADING


def tines(farm):
    for pose in along(end_m=1.2):
        farm.till(*pose, tool="tine")


def discs(farm):
    for pose in along(end_m=1.2):
        farm.till(*pose, tool="disc", depth=0.1)


def drill(farm):
    for pose in along():
        farm.till(*pose, width=8, tool="disc", depth=0.1)
    for pose in along(end_m=1.2):
        farm.drill(*pose, crop="soybean")
    farm.advance(days=18)


def boom(farm):
    for pose in along(end_m=0.6, left_m=8.2):
        farm.spray(*pose)


def tyres(farm):
    farm.set_wetness(0.55)
    for left, right in zip(along(left_m=0.95), along(left_m=-0.95), strict=True):
        farm.wheel(*left, width=0.65)
        farm.wheel(*right, width=0.65)


def pit(farm):
    farm.spoil(X + 1.0, Y - 0.6, farm.dig(X - 1.2, Y + 0.8, math.pi / 2, width=1.0, length=1.75, depth=0.4))


PANELS = {
    "Tines": tines,
    "Discs and roller": discs,
    "Drill, 18 days later": drill,
    "Fresh spray": boom,
    "Tyres on wet soil": tyres,
    "Pit and spoil": pit,
}
world = load_world("tile")
middle = next(field for field in world.fields if field.crop == "empty").polygon.representative_point()
X, Y = round(middle.x), round(middle.y)
side = round(SIDE_M / PIXEL_M)
sheet = Image.new("RGB", (3 * side + 2 * GAP, 2 * (side + CAPTION)), PAPER)
for number, (caption, work) in enumerate(PANELS.items()):
    farm = FarmState(world, date="05-20", wetness=0.4)
    work(farm)
    relief = farm.relief(X - SIDE_M / 2, Y - SIDE_M / 2, X + SIDE_M / 2, Y + SIDE_M / 2, PIXEL_M)
    left, top = number % 3 * (side + GAP), number // 3 * (side + CAPTION)
    sheet.paste(Image.fromarray(shade(relief)), (left, top))
    ImageDraw.Draw(sheet).text((left + 4, top + side + 3), caption, INK, ImageFont.load_default(15))
sheet.quantize(96).save(Path(__file__).parents[1] / "images" / "relief.png", optimize=True)
