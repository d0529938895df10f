"""The last steps of an import, which give the land its terrain and its soils."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from acres_env.checks import require_extra
from acres_env.world.importing.soil_map import with_soils
from acres_env.world.layout import Layout

if TYPE_CHECKING:
    from acres_env.world.importing.importer import Options


def with_ground(layout: Layout, options: "Options", progress: Callable[[str], None]) -> Layout:
    if options.elevation is not None:
        require_extra("gis", "rasterio")
        from acres_env.world.importing.elevation import with_elevation

        progress("Reading the elevation")
        layout = with_elevation(layout, options.elevation, options.elevation_units)
    elif options.elevation_units is not None:
        raise ValueError("--elevation-units describes an elevation file; give it with --elevation")
    if options.soils is not None:
        progress("Reading the soils")
        layout = with_soils(layout, options.soils, options.crs)
    return layout
