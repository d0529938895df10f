"""The world that the tests of driving and of the environments share."""

from shapely import box
from world.drawn import layout_of

from acres_env.world.build import build_world
from acres_env.world.layout import Surface


def yard_world():
    """Corn, soybean and potato above an empty field, with a road in the south and a shed."""
    return build_world(
        layout_of(
            [box(20, 60, 120, 100), box(20, 100, 120, 125), box(20, 135, 120, 160), box(20, 20, 120, 50)],
            size_m=(200, 180),
            crops=["corn", "soybean", "potato", "empty"],
            surfaces=(Surface("asphalt", box(0, 2, 200, 12)),),
            obstacles=(box(160, 70, 170, 90),),
        )
    )
