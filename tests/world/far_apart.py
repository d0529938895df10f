"""A small imported world whose fields lie far apart, and paths drawn on it in metres."""

import numpy as np
import shapely
from world.importing.boundaries import on_earth, write

from acres_env.world.importing.importer import import_world

HOME = (5.5, 52.0)
ORIGINS = {"Home": HOME, "Brazil": (-46.0, -12.0), "Fiji": (179.9997, -17.0)}
OUTLINE = shapely.Polygon([(0, 0), (60, 0), (60, 20), (0, 36)])  # No mirror image of it is the same.
POLE = shapely.box(30, -9, 32, -5)


def imported(folder):
    (folder / "fields").mkdir()
    for name, origin in ORIGINS.items():
        write(folder / "fields" / f"{name}.geojson", [OUTLINE], origin, name=[name])
    return import_world(folder / "fields", obstacles=write(folder / "pole.geojson", [POLE], HOME))


def degrees(points_m, origin=HOME):
    return shapely.get_coordinates(on_earth(shapely.LineString(points_m), origin)).tolist()


def line(points_m, origin=HOME, **properties):
    geometry = {"type": "LineString", "coordinates": degrees(points_m, origin)}
    return {"type": "Feature", "properties": properties, "geometry": geometry}


def there_and_back(origin=HOME):
    """Two swaths of 50 m, with a half circle between them."""
    turn = [(53 + 6 * np.sin(angle), 11 - 6 * np.cos(angle)) for angle in np.linspace(0, np.pi, 13)]
    return [
        line([(3, 5), (53, 5)], origin),
        line(turn, origin, tool=False),
        line([(53, 17), (3, 17)], origin),
    ]
