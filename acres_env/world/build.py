"""Building a world from polygons."""

from collections.abc import Mapping
from typing import Any

from acres_env.world import loading  # noqa: F401  # It makes worlds pickle by reference.
from acres_env.world.baking.bake import bake
from acres_env.world.layout import Layout
from acres_env.world.weather.season import Season
from acres_env.world.world import World


def build_world(
    layout: Layout, season: Season | None = None, crops: Mapping[str, Mapping[str, Any]] | None = None
) -> World:
    """Rasterise a layout into a world in memory. `World.save` writes it to a folder.

    Args:
        layout: The fields, surfaces, obstacles and terrain, in world metres.
        season: The daily weather. The default is a generated season like north-west Indiana's.
        crops: Crop values to change, like {"corn": {"yield_kg_m2": 1.3}}.

    Raises:
        ValueError: The layout is invalid or too large, or a crop value is out of range.
    """
    return World(bake(layout, season, crops))
