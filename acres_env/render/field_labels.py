"""The names of the fields on a map."""

import math
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import product

import shapely
import shapely.affinity
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from acres_env.render.palette import INK, PAPER
from acres_env.world.geometry import A, largest, polygon_parts
from acres_env.world.layout import Field

# Pillow's own font has only the letters of ASCII, and these have no accent to drop.
_PLAIN = str.maketrans(
    dict(zip("øØłŁđĐðı\u2019\u2013", "oOlLdDdi'-", strict=True), ß="ss", æ="ae", Æ="Ae", œ="oe", þ="th")
)
_FONT_SIZES = (14, 11, 9)
_MAX_LINES = 3


def field_labels(fields: Sequence[Field]) -> list[list[str]]:
    """What each field may be called, best first. An id has a #, so that nobody takes it for a name."""
    names = [_plain(field.name) for field in fields]
    counts = Counter(name.casefold() for name in names)
    labels = []
    for field, name in zip(fields, names, strict=True):
        number = f"#{field.id}"
        if name == str(field.id):
            labels.append([name])
        elif not name or not name.isascii():
            labels.append([number])
        else:  # The id is added where the name alone would find another field, or none.
            is_unclear = counts[name.casefold()] > 1 or (name.isdecimal() and int(name[:9]) <= len(fields))
            labels.append([f"{name} ({number})" if is_unclear else name, number])
    return labels


def write_labels(image: Image.Image, fields: Sequence[Field], pixel_m: float) -> None:
    """Write on each field the best label that it has room for."""
    draw, fonts = ImageDraw.Draw(image), [ImageFont.load_default(size) for size in _FONT_SIZES]
    for field, labels in zip(fields, field_labels(fields), strict=True):
        if field.polygon.area < (10 * pixel_m) ** 2:
            continue
        outline = _in_pixels(largest(field.polygon.simplify(pixel_m)), image, pixel_m)
        radius = shapely.maximum_inscribed_circle(outline, max(1, math.sqrt(outline.area) / 30))
        if radius.length < 3:
            continue
        is_roomy = outline.contains(outline.centroid.buffer(0.8 * radius.length))
        x, y = (outline.centroid if is_roomy else radius).coords[0]
        room = outline.buffer(1)
        rooms = {0: room, 90: shapely.affinity.rotate(room, 90, (x, y))}  # By the turn of the text.
        fitting = (
            (text, font, turn_deg)
            for label in labels
            for turn_deg, font, text in product(rooms, fonts, _wrappings(label))
            if rooms[turn_deg].covers(shapely.box(*draw.textbbox((x, y), text, font, "mm", 1, "center")))
        )
        text, font, turn_deg = next(fitting, (labels[-1], fonts[-1], 0))
        half = math.ceil(max(map(abs, draw.textbbox((0, 0), text, font, "mm", 1, "center")))) + 3
        stencil = Image.new("L", (2 * half, 2 * half))
        ImageDraw.Draw(stencil).text((half, half), text, 255, font, "mm", 1, "center")
        stencil, corner = stencil.rotate(turn_deg), (round(x) - half, round(y) - half)
        image.paste(PAPER, corner, stencil.filter(ImageFilter.MaxFilter(3)))  # To stand out from soil dots.
        image.paste(INK, corner, stencil)


def point_out(image: Image.Image, field: Field, pixel_m: float) -> None:
    """Draw a heavy line round a field, a little way out so that a tiny one shows too."""
    draw = ImageDraw.Draw(image)
    for part in polygon_parts(_in_pixels(field.polygon, image, pixel_m).buffer(5)):
        ring = shapely.get_coordinates(part.exterior).ravel().tolist()
        draw.line(ring, PAPER, 7, "curve")
        draw.line(ring, INK, 3, "curve")


def _in_pixels(shape: A, image: Image.Image, pixel_m: float) -> A:
    return shapely.transform(shape, lambda xy: xy / (pixel_m, -pixel_m) + (0, image.height))


def _plain(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name).translate(_PLAIN)
    return " ".join("".join(char for char in letters if not unicodedata.combining(char)).split())


def _wrappings(label: str) -> list[str]:
    """`label` on one line, and then on more."""
    widths = (math.ceil(len(label) / lines) + 2 for lines in range(1, _MAX_LINES + 1))
    wrapped = ("\n".join(textwrap.wrap(label, width, break_long_words=False)) for width in widths)
    return list(dict.fromkeys(wrapped))
