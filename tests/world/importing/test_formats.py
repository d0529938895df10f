import http.server
import json
import os
import threading
import zipfile

import geopandas
import pyogrio
import pytest
import shapely
from world.importing.boundaries import by_name, on_earth, square, write

from acres_env.io import limits
from acres_env.world.importing.importer import import_layout

SHAPES = [square(0, 0), square(200, 0, 200)]
WKT = [on_earth(shape).wkt for shape in SHAPES]


def table(shapes=SHAPES, **columns):
    return geopandas.GeoDataFrame(columns, geometry=[on_earth(shape) for shape in shapes], crs=4326)


def areas(layout):
    return [round(field.area_ha, 3) for field in layout.fields]


@pytest.mark.parametrize(
    ("suffix", "crs"),
    [
        *((suffix, 26915) for suffix in ("geojson", "shp", "gpkg", "gml", "gdb", "parquet", "tab")),
        *(("kml", 4326), ("gml", 4326), ("gpkg", 3857), ("shp", 3417), ("parquet", 4326)),
    ],
)
@pytest.mark.parametrize("zipped", [False, True])
def test_every_format_and_crs_gives_the_same_fields(tmp_path, suffix, crs, zipped):
    path = tmp_path / "farm" / f"fields.{suffix}"
    path.parent.mkdir()
    fields = table(Name=["a", "b"]).to_crs(crs)
    if suffix == "parquet":
        fields.to_parquet(path)
    else:
        fields.to_file(path, driver={"gdb": "OpenFileGDB", "kml": "KML"}.get(suffix))
    if zipped:
        with zipfile.ZipFile(tmp_path / "farm.ZIP", "w") as archive:
            archive.writestr("__MACOSX/farm/._fields.shp", "junk")
            archive.writestr("farm/readme.txt", "Our fields")
            for file in path.parent.rglob("*"):
                archive.write(file, file.relative_to(tmp_path))
        path = tmp_path / "farm.ZIP"
    before = sorted(tmp_path.rglob("*"))
    layout = import_layout(path)
    assert {name: field.area_ha for name, field in by_name(layout).items()} == pytest.approx(
        {"a": 1, "b": 4}, rel=1e-3
    )
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(WKT),
        "\ufeff" + "\r\n\r\n".join(WKT) + "\r\n",
        "# Our fields (2026)\n" + ";\n".join(WKT).lower(),
        ",\n".join(f'"{line}"' for line in WKT).replace(", ", ",\n\t"),
        "\n".join(f"SRID=4326;{line}" for line in WKT),
        "\n".join(shapely.force_3d(on_earth(shape), 300).wkt for shape in SHAPES),
        "\n".join(line.rpartition(",")[0] + "))" for line in WKT),
    ],
    ids=["clean", "windows", "comment", "quoted", "srid", "z", "open rings"],
)
def test_wkt_as_people_save_it(tmp_path, text):
    (tmp_path / "f.wkt").write_bytes(text.encode())
    assert areas(import_layout(tmp_path / "f.wkt")) == [1, 4]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("f.wkt", f"{WKT[0]}\n{WKT[1][:-9]}", "line 2 is not WKT"),
        ("f.wkt", WKT[0].replace(".", ","), "line 1 is not WKT"),
        ("f.wkt", WKT[0].encode("utf-16"), "save it as UTF-8"),
        ("f.wkt", "POLYGON ((0 0, 0 nan, 1 1, 0 0))", "not finite"),
        ("f.wkt", "GEOMETRYCOLLECTION (" * 50_000, "nested brackets"),
        ("f.wkt", "POINT (5 52)", "not a polygon"),
        ("f.wkt", "", "is empty"),
        ("f.wkt", shapely.box(5e5, 4e6, 5.001e5, 4.0001e6).wkt, "--crs"),
        ("f.wkt", shapely.box(42, -93.5, 42.001, -93.499).wkt, "in that order"),
        ("f.wkt", shapely.box(0, 0, 80, 60).wkt, "kilometres across.*--crs"),
        ("f.geojson", '{"type": "FeatureCollection", "features": [{"ty', "cannot be read"),
        ("f.geojson", '// Our fields\n{"type": "FeatureCollection"}', "nothing before its first"),
        ("f.gpkg", "SQLite", "cannot be read"),
        ("f.parquet", "PAR1", "not a whole GeoParquet"),
        ("f.zip", "PK", "cannot be unzipped"),
        ("f.shp", "x", r"needs its \.dbf and \.shx"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_bad_files_are_refused_with_their_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(ValueError, match=f"(?s){name}.*{cause}"):
        import_layout(tmp_path / name)


def test_geojson_with_a_broken_geometry_is_not_passed_over(tmp_path):
    path = write(tmp_path / "f.geojson", SHAPES)
    data = json.loads(path.read_text())
    data["features"][0]["geometry"]["coordinates"][0][1] = ["a", "b"]
    path.write_text(json.dumps(data))
    with pytest.raises(ValueError, match="invalid 'y' coordinate"):
        import_layout(path)


def test_a_misspelt_feature_is_not_passed_over(tmp_path):
    path = write(tmp_path / "f.geojson", SHAPES)
    path.write_text(path.read_text().replace('"Feature"', '"feature"', 1))
    with pytest.raises(ValueError, match="1 of its 2 features"):
        import_layout(path)


@pytest.mark.parametrize("suffix", ["geojson", "shp", "gpkg", "gml", "fgb"])
def test_a_cut_short_file_is_refused(tmp_path, suffix):
    path = tmp_path / f"f.{suffix}"
    table([square(110 * n, 0) for n in range(100)]).to_file(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(ValueError, match="cannot be read"):
        import_layout(path)


def test_crs_serves_files_that_state_none(tmp_path):
    projected = table().to_crs(26915)
    (tmp_path / "f.wkt").write_text("\n".join(projected.geometry.to_wkt()))
    (tmp_path / "f.geojson").write_text(json.dumps(projected.geometry.__geo_interface__))
    for name in ("f.wkt", "f.geojson"):
        assert areas(import_layout(tmp_path / name, crs="epsg:26915")) == [1, 4]
        with pytest.raises(ValueError, match="--crs"):
            import_layout(tmp_path / name)
    stated = import_layout(write(tmp_path / "g.geojson", SHAPES), crs="EPSG:26915")
    assert areas(stated) == [1, 4]
    assert any("--crs was not used" in note for note in stated.notes)
    with pytest.raises(ValueError, match="not a known CRS"):
        import_layout(tmp_path / "f.wkt", crs="utm please")


def test_a_folder_is_read_in_natural_order_whatever_its_name(tmp_path):
    folder = tmp_path / "farm; new! [2]"
    folder.mkdir()
    (folder / "f10.wkt").write_text(WKT[1])
    write(folder / "f2.GeoJSON", SHAPES[:1])
    (folder / "notes.txt").write_text("not a boundary")
    assert list(by_name(import_layout(folder))) == ["f2", "f10"]


def test_layers(tmp_path):
    path = tmp_path / "farm.gpkg"
    table([square(-50_000, -50_000, 100_000)]).to_file(path, layer="extent")
    table(SHAPES).to_file(path, layer="north")
    table([square(0, -400, 300)]).to_file(path, layer="south")
    table([square(120, 20, 10)]).to_file(path, layer="Buildings")
    layout = import_layout(path)
    assert areas(layout) == [1, 4, 9]
    assert [round(obstacle.area) for obstacle in layout.obstacles] == [100]
    assert any("'extent' only outlines" in note for note in layout.notes)
    assert areas(import_layout(path, layer="SOUTH")) == [9]
    with pytest.raises(ValueError, match=r"no layer 'east'.*'north'"):
        import_layout(path, layer="east")


def crops(tmp_path, options=None, **columns):
    path = write(tmp_path / "f.geojson", SHAPES, **columns)
    return [field.crop for field in import_layout(path, **options or {}).fields]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["Soybeans", " MAIZE "], ["soybean", "corn"]),
        (["Potatoes", "Sweet potato"], ["potato", "empty"]),
        (["Maïs", "soya beans"], ["corn", "soybean"]),
        (["Wheat", "Cover crop after corn"], ["empty", "empty"]),
        (["corn/soy", "Corn (seed)"], ["empty", "corn"]),
        ([None, "N/A"], ["corn", "corn"]),
    ],
)
def test_crop_spellings(tmp_path, texts, expected):
    assert crops(tmp_path, CROP=texts) == expected


def test_crop_columns(tmp_path):
    corn, soy = ["corn"] * 2, ["soybean"] * 2
    assert crops(tmp_path, {"crop": "Potatoes"}, crop=["", "soy"]) == ["potato", "soybean"]
    assert crops(tmp_path, Crop_2024=soy, Crop_2023=corn, prev_crop=corn, crop_code=[1, 2]) == soy
    assert crops(tmp_path, {"crop_column": "sown"}, SOWN=soy, crop=corn) == soy
    assert crops(tmp_path, {"crop_column": "CDL2024"}, CDL2024=[5, 24]) == ["soybean", "empty"]
    with pytest.raises(ValueError, match="--crop-column"):
        crops(tmp_path, planned_crop=corn, actual_crop=soy)
    with pytest.raises(ValueError, match=r"no column 'sown'.*'crop'"):
        crops(tmp_path, {"crop_column": "sown"}, crop=corn)
    with pytest.raises(ValueError, match="unknown crop 'wheat'"):
        crops(tmp_path, {"crop": "wheat"})


def test_names(tmp_path):
    path = write(tmp_path / "f.geojson", SHAPES, **{"Field Name": ["a\x1b[2J\nb", None], "no": [7, None]})
    assert list(by_name(import_layout(path))) == ["a [2J b", "f 2"]
    assert list(by_name(import_layout(path, name_column="NO"))) == ["7", "f 2"]


@pytest.mark.parametrize(
    "limit", ["MAX_FIELDS", "MAX_FEATURES", "MAX_VERTICES", "MAX_AREA_HA", "MAX_FILE_MB", "MAX_WORLD_KM2"]
)
def test_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 0)
    with pytest.raises(ValueError, match="limit of 0"):
        import_layout(write(tmp_path / "f.geojson", SHAPES))


def test_a_zip_bomb_is_refused_before_it_is_unzipped(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "f.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("f.wkt", " " * 3_000_000)
    monkeypatch.setattr(limits, "MAX_FILE_MB", 2)
    monkeypatch.delattr(zipfile.ZipFile, "extractall")
    with pytest.raises(ValueError, match="megabytes, unzipped: 3 is over the limit of 2"):
        import_layout(tmp_path / "f.zip")


@pytest.fixture
def server(monkeypatch):
    """The address of a local web server, and the paths that it was asked for."""
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}", asked
        running.shutdown()


def test_no_file_or_path_leads_to_the_network(tmp_path, server):
    url, asked = server
    for path in (f"{url}/f.geojson", f"/vsicurl/{url}/f.geojson", f"WFS:{url}"):
        with pytest.raises(ValueError, match="no such file"):
            import_layout(path)
    source = f"<SrcDataSource>/vsicurl/{url}/f.geojson</SrcDataSource>"
    for text in (
        f'<OGRVRTDataSource><OGRVRTLayer name="f">{source}</OGRVRTLayer></OGRVRTDataSource>',
        f"<OGRWFSDataSource><URL>{url}</URL></OGRWFSDataSource>",
    ):
        (tmp_path / "f.geojson").write_text(text)
        with pytest.raises(ValueError, match="only points at other files"):
            import_layout(tmp_path / "f.geojson")

    linked = write(tmp_path / "f.geojson", SHAPES)
    link = {"type": "link", "properties": {"href": f"{url}/crs", "type": "proj4"}}
    linked.write_text(json.dumps({"crs": link, **json.loads(linked.read_text())}))
    assert areas(import_layout(linked)) == [1, 4]
    assert asked == []
    assert os.environ["no_proxy"] == "127.0.0.1"
    pyogrio.read_info(linked)  # Left to itself, as it is again now, GDAL follows the link.
    assert set(asked) == {"/crs"}
