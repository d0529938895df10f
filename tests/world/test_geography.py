import json
from dataclasses import replace

import geopandas
import numpy as np
import pytest
import shapely
from world.importing.boundaries import on_earth, square, write

from acres_env.world.build import build_world
from acres_env.world.geography import field_marks, from_lonlat, shared_fields, to_lonlat, write_geojson
from acres_env.world.importing.importer import import_world
from acres_env.world.loading import load_world

ORIGINS = [(5.5, 52), (-46, -12), (179.9995, -17)]


@pytest.fixture(scope="module")
def scattered(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scattered")
    for number, origin in enumerate(ORIGINS):
        write(folder / f"{number}.geojson", [square(0, 0)], origin)
    import_world(folder).save(folder / "world")
    return load_world(folder / "world")


def test_fields_go_back_to_where_they_came_from(scattered):
    together = to_lonlat(scattered, shapely.MultiPolygon([field.polygon for field in scattered.fields]))
    for polygon, origin in zip(together.geoms, ORIGINS, strict=True):
        found, true = (shapely.get_coordinates(shape) for shape in (polygon, on_earth(square(0, 0), origin)))
        assert np.sort(found % 360, axis=0)[[0, -1]] == pytest.approx(
            np.sort(true % 360, axis=0)[[0, -1]], abs=1e-8
        )
        assert np.ptp(found[:, 0]) < 0.01


def test_from_lonlat_undoes_to_lonlat(scattered):
    fields = [field.polygon for field in scattered.fields]
    leaving = shapely.LineString([fields[2].centroid, fields[2].bounds[:2]])
    edges = shapely.MultiPoint([place.land.exterior.coords[0] for place in scattered.layout.places])
    for shape in (*fields, shapely.GeometryCollection([*fields, leaving, edges, shapely.Point()])):
        assert from_lonlat(scattered, to_lonlat(scattered, shape)).equals_exact(shape, 1e-4)
    assert from_lonlat(scattered, shapely.Polygon()).is_empty


@pytest.mark.parametrize("origin", ORIGINS)
def test_a_line_that_leaves_the_land_stays_whole(scattered, origin):
    line = from_lonlat(scattered, on_earth(shapely.LineString([(50, 50), (50, 900)]), origin))
    assert line.length == pytest.approx(850, abs=0.01)
    assert scattered.fields[ORIGINS.index(origin)].polygon.contains(shapely.Point(line.coords[0]))


@pytest.mark.parametrize("point", [(5.51, 52), (52, 5.5), (95.5, 0), (-174.5, -52)])
def test_a_point_on_no_land_is_refused(scattered, point):
    with pytest.raises(ValueError, match=f"longitude {point[0]}.* is on no land"):
        from_lonlat(scattered, shapely.Point(point))


def test_from_lonlat_refuses_metres_and_generated_worlds(scattered):
    with pytest.raises(ValueError, match="not degrees"):
        from_lonlat(scattered, shapely.Point(500_000, 4_000_000))
    with pytest.raises(ValueError, match="'tile' is generated"):
        from_lonlat(load_world("tile"), shapely.Point(1, 1))


def test_geojson(scattered, tmp_path):
    field = scattered.fields[1].polygon
    track = shapely.LineString([field.bounds[:2], field.centroid])
    features = [(track, {"kind": "track", "m": np.float32(2)}), (field, {}), (shapely.MultiPolygon(), {})]
    write_geojson(scattered, features, tmp_path / "out.geojson")
    read = geopandas.read_file(tmp_path / "out.geojson")
    assert (read["kind"][0], read["m"][0], len(read)) == ("track", 2, 3)
    assert read.geometry[0].coords[0] == pytest.approx(ORIGINS[1], abs=1e-7)
    assert read.geometry[1].exterior.is_ccw
    write_geojson(scattered, [], tmp_path / "out.geojson", overwrite=True)
    assert json.loads((tmp_path / "out.geojson").read_text())["features"] == []


def test_a_generated_world_lies_nowhere():
    with pytest.raises(ValueError, match="'tile' is generated"):
        to_lonlat(load_world("tile"), shapely.Point(1, 1))


def test_real_fields_are_known_again(scattered, tmp_path):
    world = import_world(write(tmp_path / "a.geojson", [square(100 * n, 0) for n in range(4)]))
    marks = json.loads(json.dumps(field_marks(world, [1, 2])))
    assert shared_fields(marks, world, [4, 3, 2, 1]) == [2, 1]
    # Redrawn 3 m off, in another order and CRS, with the first field divided.
    again = [
        square(297, 2),
        square(197, 2),
        square(97, 2),
        shapely.box(0, 0, 30, 99),
        shapely.box(30, 0, 97, 99),
    ]
    table = geopandas.GeoDataFrame(geometry=[on_earth(shape) for shape in again], crs=4326)
    table.to_crs(26915).to_file(tmp_path / "b.gpkg")
    assert shared_fields(marks, import_world(tmp_path / "b.gpkg"), range(1, 6)) == [3, 4, 5]
    assert shared_fields(marks, scattered, [1, 2, 3]) == []
    assert shared_fields(field_marks(scattered, [3]), scattered, [1, 2, 3]) == [3]
    assert shared_fields([], world, [1]) == shared_fields(marks, world, []) == field_marks(world, []) == []
    with pytest.raises(ValueError, match="damaged"):
        shared_fields(["POLY"], world, [1])


def test_generated_fields_are_known_again(scattered):
    tile, county = load_world("tile"), load_world("county")
    marks = field_marks(tile, tile.field_ids("train"))
    replanted = [replace(field, crop="potato", split="test") for field in tile.fields]
    changed = build_world(replace(tile.layout, name="other", fields=tuple(replanted)))
    assert shared_fields(marks, changed, changed.field_ids()) == list(tile.field_ids("train"))
    assert shared_fields(marks, county, county.field_ids()) == []
    assert shared_fields(marks, scattered, [1]) == shared_fields(field_marks(scattered, [1]), tile, [1]) == []
