from dataclasses import replace

from shapely import box
from world.drawn import layout_of

from acres_env.world.build import build_world


def row_of_fields():
    """Six small fields in a row, with open ground all round: two in each split."""
    polygons = [box(30 + 70 * place, 40, 60 + 72 * place, 70) for place in range(6)]
    layout = layout_of(polygons, (470, 110), ["corn", "soybean"] * 3)
    splits = ("train", "train", "val", "val", "test", "test")
    fields = (replace(field, split=split) for field, split in zip(layout.fields, splits, strict=True))
    return build_world(replace(layout, fields=tuple(fields)))
