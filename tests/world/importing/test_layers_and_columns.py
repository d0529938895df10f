"""Closed paths, lists of corners, the choice of layers, and what columns say."""

import json

import geopandas
import pytest
import shapely
from world.importing.boundaries import hectares, on_earth, square, write

from acres_env.world.importing.columns import modelled_crop
from acres_env.world.importing.importer import import_layout

FIELD = shapely.box(0, 0, 200, 100)
TWO = [FIELD, square(300, 0)]
HALVES = [square(0, 0), square(100, 0)]


def path_to(end):
    return shapely.LineString([(0, 0), (200, 0), (200, 100), (0, 100), end])


@pytest.mark.parametrize(
    "shape", [path_to((0, 0)), path_to((0, 4)), shapely.MultiLineString([FIELD.exterior])]
)
def test_a_closed_path_is_a_field(tmp_path, shape):
    assert hectares(import_layout(write(tmp_path / "North.geojson", [shape]))) == {"North": 2}


def test_other_paths_are_not(tmp_path):
    shapes = [FIELD, FIELD.buffer(-9).boundary, square(0, 300).boundary, path_to((0, 50))]
    write(tmp_path / "a.geojson", shapes, name=["North", "headland", "South", "open"])
    write(tmp_path / "contours.geojson", [square(0, 600).boundary, path_to((0, 50))])
    write(tmp_path / "lanes.geojson", [square(0, 900).boundary])
    assert hectares(import_layout(tmp_path)) == {"North": 2, "South": 1}


def corners(shape, row):
    points = on_earth(shape).exterior.coords[:4]
    return [row.format(n=n, lon=lon, lat=lat, west=-lon) for n, (lon, lat) in enumerate(points, 1)]


NORTH = corners(FIELD, "North,{lat},{lon}")


@pytest.mark.parametrize(
    "lines",
    [
        ["field,latitude,longitude", *NORTH, NORTH[0].upper()],
        [
            "\ufeffOur farm",
            "",
            "Name;Lat;Lng",
            *(row.replace(",", ";").replace(".", ",") for row in NORTH),
            ";;",
        ],
        ["Longitude (deg)\tLatitude (deg)", *corners(FIELD, "{lon}\t{lat}")],
        ["name,lat,lon", *corners(FIELD, "Corner {n},{lat}° N,{west}° W")],
        ["lat,Longitude (W)", *corners(FIELD, "{lat},{west}")],
        ["field,x,y", *corners(FIELD, "North,{lon},{lat}")[:1], *corners(FIELD, ",{lon},{lat}")[1:]],
        ["corner,lat,lon", *(corners(FIELD, "{n},{lat},{lon}")[row] for row in (0, 2, 1, 3))],
    ],
    ids=["closed", "spreadsheet", "tabs", "hemispheres", "west", "name once", "numbered"],
)
def test_lists_of_corners(tmp_path, lines):
    (tmp_path / "North.csv").write_text("\n".join(lines), "utf-8")
    assert hectares(import_layout(tmp_path / "North.csv")) == {"North": 2}


def test_corners_of_several_fields_with_a_hole_and_crops(tmp_path):
    hole, south = corners(square(80, 40, 20), "North,{lat},{lon}"), corners(TWO[1], "South,{lat},{lon},soy")
    (tmp_path / "f.txt").write_text("\n".join(["field,lat,lon,crop", *NORTH, NORTH[0], *hole, *south]))
    layout = import_layout(tmp_path / "f.txt")
    assert hectares(layout) == {"North": 1.96, "South": 1}
    assert [field.crop for field in layout.fields] == ["corn", "soybean"]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (NORTH, "row of headings"),
        (["field,lat,lon", *NORTH[:2]], "three corners"),
        (["field,lat,lon", *(NORTH[row] for row in (0, 2, 1, 3))], "sides cross"),
        (["field,lat,lon", *NORTH, "North,,5"], "line 6: lat is ''"),
        (["field,lat,lon", "North,52,4,5,6"], "line 2: .*decimals with a point"),
    ],
)
def test_bad_lists_of_corners(tmp_path, lines, cause):
    (tmp_path / "f.csv").write_text("\n".join(lines))
    with pytest.raises(ValueError, match=cause):
        import_layout(tmp_path / "f.csv")


@pytest.mark.parametrize("fields", [TWO, TWO[:1]])
@pytest.mark.parametrize(
    ("name", "shapes", "columns"),
    [
        ("SoilMap", HALVES, {}),
        ("soils", [square(0, 900)], {}),
        ("field_soils", [square(-50, -50, 600)], {}),
        ("export", HALVES, {"MUKEY": [1, 2]}),
        ("worked strips", [shapely.box(2, y, 198, y + 6) for y in (2, 8, 14)], {"crop": ["corn"] * 3}),
    ],
)
def test_soil_maps_and_strips_are_no_fields(tmp_path, fields, name, shapes, columns):
    files = [
        write(tmp_path / "home.geojson", fields, name=["North", "South"]),
        write(tmp_path / f"{name}.geojson", shapes, **columns),
    ]
    for given in (tmp_path, files):
        assert hectares(import_layout(given)) == dict(
            zip(["North", "South"], [2, 1][: len(fields)], strict=False)
        )
    assert len(import_layout(tmp_path, layer=name).fields) == len(shapes)


@pytest.mark.parametrize(("one", "other"), [(TWO, HALVES), (TWO[:1], HALVES), (TWO, TWO)])
def test_rival_layers_are_refused_and_listed(tmp_path, one, other):
    crops = [{"crop": [crop] * 2} if one is other else {} for crop in ("corn", "soy")]
    files = [write(tmp_path / "a.geojson", one, **crops[0]), write(tmp_path / "b.geojson", other, **crops[1])]
    with pytest.raises(ValueError, match=r"(?s)unclear.*--layer.*'a' in .*a.geojson.*'b' in .*b.geojson"):
        import_layout(tmp_path)
    assert len(import_layout(tmp_path, layer="b").fields) == 2
    assert import_layout(files).fields


def test_copies_and_outlines_are_no_rivals(tmp_path):
    for name in ("a", "b"):
        write(tmp_path / f"{name}.geojson", TWO, name=["North", "South"], crop=["corn", "soy"])
    write(tmp_path / "boundary.geojson", [square(-50, -50, 600)])
    assert hectares(import_layout(tmp_path)) == {"North": 2, "South": 1}


@pytest.mark.parametrize(
    ("crop", "texts"),
    [
        ("corn", ["No-till corn", "Corn (no till)", "Corn after cover crop", "Corn with rye cover crop"]),
        ("soybean", ["Soybeans after corn", "Soybeans into corn stubble", "no-till soy following wheat"]),
        ("empty", ["Wheat after corn", "After corn", "Corn stubble", "No corn", "Rye before soybeans"]),
    ],
)
def test_crops_with_remarks(crop, texts):
    assert {modelled_crop(text) for text in texts} == {crop}


def test_the_latest_crop_column_wins(tmp_path):
    path = write(tmp_path / "f.geojson", [FIELD], Crop2023=["corn"], Crop24=["soy"], Crop99=["potato"])
    assert import_layout(path).fields[0].crop == "soybean"


def test_merged_features_spell_their_columns_differently(tmp_path):
    path = write(tmp_path / "f.geojson", [square(200 * n, 0) for n in range(3)])
    data = json.loads(path.read_text())
    cells = [{"crop": "soy", "name": "a"}, {"Crop": "potato", "Name": "b"}, {"CROP": "rye", "NAME": "c"}]
    for feature, properties in zip(data["features"], cells, strict=True):
        feature["properties"] = properties
    path.write_text(json.dumps(data))
    found = {field.name: field.crop for field in import_layout(path).fields}
    assert found == {"a": "soybean", "b": "potato", "c": "empty"}


def test_integer_ids_are_names(tmp_path):
    path = write(tmp_path / "f.geojson", TWO)
    data = json.loads(path.read_text())
    for feature, number in zip(data["features"], (17, 0), strict=True):
        feature["id"] = number
    path.write_text(json.dumps(data))
    assert hectares(import_layout(path)) == {"17": 2, "0": 1}
    table = geopandas.GeoDataFrame({"field_id": [17, 40]}, geometry=[*map(on_earth, TWO)], crs=4326)
    table.to_file(tmp_path / "f.gpkg", FID="field_id")
    assert hectares(import_layout(tmp_path / "f.gpkg")) == {"17": 2, "40": 1}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_shapefile_that_states_no_encoding(tmp_path, encoding):
    table = geopandas.GeoDataFrame({"name": ["Müller Süd"]}, geometry=[on_earth(FIELD)], crs=4326)
    table.to_file(tmp_path / "f.shp", encoding=encoding)
    (tmp_path / "f.cpg").unlink()
    assert hectares(import_layout(tmp_path / "f.shp")) == {"Müller Süd": 2}


def test_geojson_in_another_encoding_is_told_the_remedy(tmp_path):
    path = write(tmp_path / "f.geojson", [FIELD], name=["Sud"])
    path.write_text(path.read_text().replace("Sud", "Süd"), "cp1252")
    with pytest.raises(ValueError, match="save it as UTF-8"):
        import_layout(path)


@pytest.mark.parametrize(
    ("column", "value", "across_m"),
    [
        *(("width", 3, 3), ("Radius", 4, 8), ("diameter_m", "2,5", 2.5), ("width_ft", 10, 3.048)),
        *(("width", "50 cm", 0.5), ("width", None, 1), ("width", 0, 1), ("width", "wide", 1)),
    ],
)
def test_obstacles_have_their_own_size(tmp_path, column, value, across_m):
    shapes = [
        shapely.MultiPoint([(20, 20), (60, 20)]),
        shapely.LineString([(20, 60), (90, 60)]),
        square(150, 9, 5),
    ]
    obstacles = write(tmp_path / "o.geojson", shapes, **{column: [value] * 3})
    layout = import_layout(write(tmp_path / "f.geojson", [FIELD]), obstacles=obstacles)
    heights_m = [each.bounds[3] - each.bounds[1] for each in layout.obstacles]
    assert heights_m == pytest.approx([across_m] * 3 + [5], abs=0.01)


def test_obstacles_from_a_list_of_points(tmp_path):
    field = write(tmp_path / "f.geojson", [FIELD])
    rows = corners(square(40, 40, 20), "{lat},{lon},{n}")
    (tmp_path / "poles.csv").write_text("\n".join(["lat,lon,radius", *rows]))
    layout = import_layout(field, obstacles=tmp_path / "poles.csv")
    assert [round(each.bounds[2] - each.bounds[0]) for each in layout.obstacles] == [2, 4, 6, 8]
    (tmp_path / "poles.csv").write_text("\n".join(["lat,lon,radius", rows[0] + "000"]))
    with pytest.raises(ValueError, match="give its size in metres"):
        import_layout(field, obstacles=tmp_path / "poles.csv")
