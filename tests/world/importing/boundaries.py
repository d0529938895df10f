"""Boundary files for tests, drawn in metres round a point and placed on Earth without the importer's code."""

import json

import numpy as np
import pyproj
import shapely

IOWA = (-93.5, 42.0)
GEOD = pyproj.Geod(ellps="WGS84")


def on_earth(shape, origin=IOWA):
    def place(xy):
        lon, lat = (np.full(len(xy), value) for value in origin)
        return np.column_stack(GEOD.fwd(lon, lat, np.degrees(np.arctan2(*xy.T)), np.hypot(*xy.T))[:2])

    return shapely.transform(shape, place)


def square(x, y, side=100):
    return shapely.box(x, y, x + side, y + side)


def write(path, shapes, origin=IOWA, **columns):
    """GeoJSON of shapes in metres; each keyword is a column."""
    features = [
        {
            "type": "Feature",
            "properties": {column: values[row] for column, values in columns.items()},
            "geometry": None if shape is None else shapely.geometry.mapping(on_earth(shape, origin)),
        }
        for row, shape in enumerate(shapes)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def by_name(layout):
    return {field.name: field for field in layout.fields}


def hectares(layout):
    return {field.name: round(field.area_ha, 2) for field in layout.fields}
