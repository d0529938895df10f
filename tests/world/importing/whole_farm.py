"""A farm's files for tests: task data, elevation, soils and gates."""

import shutil

import numpy as np
import pyproj
import rasterio
import shapely
from rasterio.transform import Affine
from world.importing.boundaries import GEOD, IOWA, on_earth, square, write

FIELDS = {"Home": square(-150, -60), "Müller Süd": square(-48, -60), "Top": square(70, -20)}
GATE = shapely.Point(-100, -61)


def plane(east_m, north_m):
    return 200 + 0.05 * east_m + 0.02 * north_m


def geotiff(path, height=plane, crs="EPSG:32615", pixel=2.0, origin=IOWA, count=200, turn=0, **profile):
    """A raster round a point, whose values are `height` of the metres east and north of it."""
    to_crs = pyproj.Transformer.from_crs(4326, pyproj.CRS(crs).to_2d(), always_xy=True)
    transform = (
        Affine.translation(*to_crs.transform(*origin)) @ Affine.rotation(turn) @ Affine.scale(pixel, -pixel)
    )
    transform = transform @ Affine.translation(-count / 2, -count / 2)
    lon, lat = to_crs.transform(
        *transform @ tuple(np.meshgrid(*[np.arange(count) + 0.5] * 2)), direction="INVERSE"
    )
    azimuth, _, distance_m = GEOD.inv(*(np.full(lon.shape, value) for value in origin), lon, lat)
    values = height(distance_m * np.sin(np.radians(azimuth)), distance_m * np.cos(np.radians(azimuth)))
    attributes = {key: profile.pop(key) for key in ("units", "scales") if key in profile}
    profile = {"driver": "GTiff", "dtype": "float32", "crs": crs, "transform": transform, **profile}
    with rasterio.open(path, "w", width=count, height=count, count=1, **profile) as file:
        for key, value in attributes.items():
            setattr(file, key, [value])
        file.write(values.astype(profile["dtype"]), 1)
    return path


def lsg(kind, shape, extra=""):
    points = dict.fromkeys(map(tuple, shapely.get_coordinates(on_earth(shape)).tolist()))  # Left open.
    listed = "".join(f'<PNT A="2" C="{lat}" D="{lon}"/>' for lon, lat in points)
    return f'<LSG A="{kind}" P094_Subtype="0" {extra}>{listed}</LSG>'


def pln(kind, *lines):
    return f'<PLN A="{kind}">{"".join(lines)}</PLN>'


def pfd(body, attributes='C="North"'):
    return f'<PFD A="PFD1" {attributes}>{body}</PFD>'


def task_data(folder, body, name="TASKDATA.XML", encoding="utf-8", prologue=""):
    folder.mkdir(exist_ok=True)
    root = f'<ISO11783_TaskData VersionMajor="4">{body}</ISO11783_TaskData>'
    (folder / name).write_text(f'<?xml version="1.0" encoding="{encoding}"?>{prologue}{root}', encoding)
    return folder / name


def write_farm_files(folder):
    """The files that the manual imports. Home lies on sand, and the other fields on clay."""
    partfields = (
        pfd(pln(1, lsg(1, shape)), f'C="{name}"').replace("PFD1", f"PFD{number}")
        for number, (name, shape) in enumerate(FIELDS.items(), 1)
    )
    task_data(folder / "TASKDATA", "".join(partfields))
    shutil.make_archive(folder / "TASKDATA", "zip", folder, "TASKDATA")
    geotiff(folder / "elevation.tif", pixel=4.0, count=130)
    halves = [shapely.box(-300, -200, -49, 200), shapely.box(-49, -200, 300, 200)]
    write(folder / "soils.geojson", halves, texture=["Sand", "Clay"], MUKEY=[1, 2])
    write(folder / "gates.geojson", [GATE])
