"""Terrain from GeoTIFFs and soils from polygons."""

import numpy as np
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st
from rasterio.transform import Affine
from support.driving import drive, start
from world.importing.boundaries import IOWA, on_earth, square, write
from world.importing.whole_farm import geotiff, plane

from acres_env.io import limits
from acres_env.render.palette import CONTOUR, SOIL_COLOURS
from acres_env.render.world_map import world_map
from acres_env.world.geography import from_lonlat
from acres_env.world.importing.importer import import_layout, import_world
from acres_env.world.importing.textures import named_texture, preset_of, triangle_texture
from acres_env.world.loading import load_world
from acres_env.world.soils import presets
from acres_env.world.terrain import heights_at

POINTS = [(3, 3), (50, 50), (97, 10), (20, 90), (-15, 50)]


def heights(world, points=POINTS, origin=IOWA):
    xy = shapely.get_coordinates(from_lonlat(world, on_earth(shapely.MultiPoint(points), origin)))
    return heights_at(world.arrays, *xy.T)


def is_steep(world):
    return bool(world.arrays.terrain[0]["steep"])


@pytest.fixture
def field(tmp_path):
    return write(tmp_path / "field.geojson", [square(0, 0)], name=["Home"])


@pytest.mark.parametrize(
    ("unit_m", "raster"),
    [
        (1, {}),
        (1, {"pixel": 0.7, "count": 450}),
        (1, {"pixel": 30, "turn": 30}),
        (1, {"crs": "EPSG:4326", "pixel": 1 / 10800}),
        (1, {"crs": "EPSG:3857"}),
        (1, {"crs": "EPSG:28992", "origin": (5.5, 52)}),  # Its datum lies 100 m from WGS84.
        (1, {"crs": "EPSG:4326", "pixel": 1e-4, "origin": (-46, -12)}),
        (1, {"crs": "EPSG:32760", "origin": (179.9995, -17)}),
        (0.3048, {"crs": "EPSG:3417", "pixel": 10}),  # State plane feet, with no unit of height.
        (0.3048, {"crs": "EPSG:26915+6360"}),
        (0.3048, {"units": "US survey foot"}),
        (1, {"crs": "EPSG:3417+5703", "pixel": 10}),
        (0.01, {"dtype": "int16", "scales": 0.01}),
    ],
)
def test_heights_lie_where_the_raster_has_them(tmp_path, unit_m, raster):
    origin = raster.get("origin", IOWA)
    tif = geotiff(tmp_path / "a.tif", lambda *xy: plane(*xy) / unit_m, **raster)
    world = import_world(write(tmp_path / "a.geojson", [square(0, 0)], origin), elevation=tif)
    assert heights(world, origin=origin) == pytest.approx(plane(*np.transpose(POINTS)), abs=0.03)
    assert not is_steep(world)


def test_longitudes_from_0_to_360(field, tmp_path):
    tif = geotiff(tmp_path / "a.tif", crs="EPSG:4326", pixel=1e-4)
    with rasterio.open(tif, "r+") as file:
        file.transform = Affine.translation(360, 0) @ file.transform
    assert heights(import_world(field, elevation=tif)) == pytest.approx(
        plane(*np.transpose(POINTS)), abs=0.03
    )


def test_the_unit_can_be_given_and_the_world_stored(field, tmp_path):
    import_world(field, elevation=geotiff(tmp_path / "a.tif"), elevation_units="ft").save(tmp_path / "w")
    assert heights(load_world(tmp_path / "w")) == pytest.approx(
        0.3048 * plane(*np.transpose(POINTS)), abs=0.01
    )


@pytest.mark.parametrize(
    ("code", "nodata"), [(-9999, -9999), (0, 0), (0, None), (np.nan, None), (-32768, None), (3e38, None)]
)
def test_a_gap_is_filled_without_a_step(field, tmp_path, code, nodata):
    def holed(x, y):
        return np.where(np.hypot(x - 50, y - 50) < 25, code, plane(x, y))

    world = import_world(field, elevation=geotiff(tmp_path / "a.tif", holed, nodata=nodata))
    assert heights(world) == pytest.approx(plane(*np.transpose(POINTS)), abs=0.1)
    assert not is_steep(world)
    assert any("Gaps" in note and "Home" in note for note in world.layout.notes)


@pytest.mark.parametrize("slope", [0, 0.05])
def test_low_land_keeps_its_zeros(field, tmp_path, slope):
    world = import_world(
        field, elevation=geotiff(tmp_path / "a.tif", lambda x, y: slope * np.maximum(x - 70, 0))
    )
    assert heights(world) == pytest.approx([0, 0, 27 * slope, 0, 0], abs=0.03)
    assert not any("Gaps" in note for note in world.layout.notes)


def test_a_raster_that_is_clipped_to_the_field_makes_no_cliff(field, tmp_path):
    def clipped(x, y):
        return np.where(np.maximum(abs(x - 50), abs(y - 50)) < 50, plane(x, y), np.nan)

    world = import_world(field, elevation=geotiff(tmp_path / "a.tif", clipped))
    assert heights(world)[:4] == pytest.approx(plane(*np.transpose(POINTS[:4])), abs=0.4)
    assert not is_steep(world)


@pytest.mark.parametrize(("slope", "pixel", "steep"), [(0.03, 1, False), (0.03, 5, False), (0.2, 1, True)])
def test_noise_does_not_make_a_world_steep(field, tmp_path, slope, pixel, steep):
    def noisy(x, y):
        return 50 + slope * x + np.random.default_rng(0).normal(0, 0.2, x.shape)

    tif = geotiff(tmp_path / "a.tif", noisy, pixel=pixel, count=300)
    assert is_steep(import_world(field, elevation=tif)) == steep


def test_places_far_apart_keep_their_heights_and_are_not_steep(tmp_path):
    fields = write(tmp_path / "a.geojson", [square(0, 0), square(9000, 0), square(0, 8000)])
    world = import_world(fields, elevation=geotiff(tmp_path / "a.tif", pixel=50, count=400))
    points = [(x + dx, y + dy) for x, y in POINTS for dx, dy in ((0, 0), (9000, 0), (0, 8000))]
    assert heights(world, points) == pytest.approx(plane(*np.transpose(points)), abs=0.05)
    assert (len(world.layout.places), is_steep(world)) == (3, False)


def test_a_huge_raster_is_read_only_under_the_fields(field, tmp_path):
    with rasterio.open(geotiff(tmp_path / "a.tif")) as small:
        profile, values = small.profile, small.read(1)
    shifted = profile["transform"] @ Affine.translation(-100_000, -100_000)
    huge = {"width": 200_000, "height": 200_000, "transform": shifted, "sparse_ok": True, "nodata": -9999}
    tiles = {"tiled": True, "blockxsize": 1024, "blockysize": 1024, "compress": "deflate"}
    with rasterio.open(tmp_path / "huge.tif", "w", **{**profile, **huge, **tiles}) as file:
        file.write(values, 1, window=((100_000, 100_200), (100_000, 100_200)))
    world = import_world(field, elevation=tmp_path / "huge.tif")
    assert heights(world) == pytest.approx(plane(*np.transpose(POINTS)), abs=0.03)


@pytest.mark.parametrize(
    ("raster", "cause"),
    [
        ({"origin": (-93.4, 42)}, r"misses 1 of the 1 fields \('Home'\)"),
        ({"origin": (5.5, 52), "crs": "EPSG:28992"}, "misses"),
        ({"count": 50}, "at least half"),
        ({"height": lambda x, y: x * np.nan}, "misses"),
        ({"dtype": "uint8"}, "8-bit picture"),
        ({"pixel": 1000}, "outside the limits"),
        ({"units": "fathom"}, "--elevation-units"),
        ({"driver": "HFA"}, "cannot be read as a GeoTIFF"),
    ],
)
def test_rasters_that_are_refused(field, tmp_path, raster, cause):
    with pytest.raises(ValueError, match=rf"a\.tif: .*{cause}"):
        import_layout(field, elevation=geotiff(tmp_path / "a.tif", **raster))


def test_only_a_whole_local_geotiff_with_a_crs_is_read(field, tmp_path):
    tif = geotiff(tmp_path / "a.tif")
    source = f"<SimpleSource><SourceFilename>{tif}</SourceFilename></SimpleSource>"
    band = f'<VRTRasterBand dataType="Float32" band="1">{source}</VRTRasterBand>'
    (tmp_path / "vrt.tif").write_text(f'<VRTDataset rasterXSize="9" rasterYSize="9">{band}</VRTDataset>')
    (tmp_path / "cut.tif").write_bytes(tif.read_bytes()[:20_000])
    with (
        rasterio.open(tif) as file,
        rasterio.open(tmp_path / "bare.tif", "w", **{**file.profile, "crs": None}),
    ):
        pass
    causes = {
        "vrt": "as a GeoTIFF",
        "cut": "as a GeoTIFF",
        "bare": "where on Earth",
        "absent": "no such file",
    }
    for name, cause in causes.items():
        with pytest.raises(ValueError, match=cause):
            import_layout(field, elevation=tmp_path / f"{name}.tif")
    with pytest.raises(ValueError, match="no such file"):
        import_layout(field, elevation=f"/vsisubfile/0,{tif}")


def test_files_beside_the_raster_are_not_opened(field, tmp_path):
    tif = geotiff(tmp_path / "a.tif")
    band = '<PAMRasterBand band="1"><Scale>2</Scale></PAMRasterBand>'
    (tmp_path / "a.tif.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")
    assert heights(import_world(field, elevation=tif))[1] == pytest.approx(plane(50, 50), abs=0.03)


@pytest.mark.parametrize("limit", ["MAX_RASTER_PIXELS", "MAX_RASTER_BLOCK", "MAX_TERRAIN_KM2"])
def test_limits(field, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 0)
    with pytest.raises(ValueError, match="over the limit"):
        import_layout(field, elevation=geotiff(tmp_path / "a.tif"))


@pytest.mark.parametrize(
    ("text", "texture"),
    [
        ("SiltLoam", "silt_loam"),
        ("silty_loam", "silt_loam"),
        ("SANDY-CLAY-LOAM", "sandy_clay_loam"),
        ("Drummer silty clay loam, 0 to 2 percent slopes", "silty_clay_loam"),
        ("Clay County loamy very fine sand", "loamy_sand"),
        ("Gravelly fine sandy loam", "sandy_loam"),
        ("heavy clay", "clay"),
        ("Clayton muck", None),
        ("Water", None),
    ],
)
def test_names_of_textures(text, texture):
    assert named_texture(text) == texture


@given(st.integers(0, 100), st.integers(0, 100))
def test_the_triangle_follows_the_usda_definitions(one, other):
    sand, silt, clay = min(one, other), abs(one - other), 100 - max(one, other)
    definitions = {
        "sand": silt + 1.5 * clay < 15,
        "loamy_sand": silt + 1.5 * clay >= 15 and silt + 2 * clay < 30,
        "sandy_loam": silt + 2 * clay >= 30 and ((7 <= clay < 20 and sand > 52) or (clay < 7 and silt < 50)),
        "loam": 7 <= clay < 27 and 28 <= silt < 50 and sand <= 52,
        "silt_loam": (silt >= 50 and 12 <= clay < 27) or (50 <= silt < 80 and clay < 12),
        "silt": silt >= 80 and clay < 12,
        "sandy_clay_loam": 20 <= clay < 35 and silt < 28 and sand > 45,
        "clay_loam": 27 <= clay < 40 and 20 < sand <= 45,
        "silty_clay_loam": 27 <= clay < 40 and sand <= 20,
        "sandy_clay": clay >= 35 and sand > 45,
        "silty_clay": clay >= 40 and silt >= 40,
        "clay": clay >= 40 and sand <= 45 and silt < 40,
    }
    assert [triangle_texture(sand, clay)] == [name for name, holds in definitions.items() if holds]
    assert preset_of(triangle_texture(sand, clay)) in presets()


# A sand inside a clay that covers the field's west, and beyond them water.
SOIL_SHAPES = [square(10, 10, 20), shapely.box(-500, -500, 50, 500), shapely.box(50, -500, 500, 500)]


@pytest.mark.parametrize("origin", [IOWA, (-46, -12)])
@pytest.mark.parametrize(
    "columns",
    [
        {
            "MUSYM": ["C", "S", "W"],
            "muname": ["Oakville fine sand, 2 percent slopes", "Paulding clay", "Water"],
        },
        {"texcl": ["FS", "SiC", None], "name": ["Clay pit", "b", "c"]},
        {"Sand_pct": [92, 20, 0], "Clay_pct": [3, 60, 0]},
        {"sand": [0.92, 0.2, -9999], "clay": [0.03, 0.6, None]},
        {"sand": ["92 %", "20,5", ""], "clay": ["3", "60", ""]},
        {"sandtotal_l": [1, 1, 1], "sandtotal_r": [92, 20, None], "claytotal_r": [3, 60, None]},
    ],
)
def test_soil_units_lie_where_the_map_has_them(tmp_path, columns, origin):
    soils = write(tmp_path / "soils.geojson", SOIL_SHAPES, origin, **columns)
    layout = import_layout(write(tmp_path / "a.geojson", [square(0, 0)], origin), soils=soils)
    areas_m2 = {
        unit.soil: unit.polygon.intersection(layout.fields[0].polygon).area for unit in layout.soil_units
    }
    assert areas_m2 == pytest.approx({"sand": 400, "clay": 4600}, abs=5)
    assert "no texture is given for 50%" in layout.notes[-1]


@pytest.mark.parametrize(
    ("shape", "columns", "cause"),
    [
        (square(0, 0), {"kind": ["peat"]}, "no column holds a soil texture.*'kind'"),
        (square(900, 0), {"texture": ["loam"]}, "lies on the fields"),
        (square(0, 0), {"sand": [420], "clay": [210]}, "more than the whole"),
    ],
)
def test_soil_maps_that_are_refused(field, tmp_path, shape, columns, cause):
    with pytest.raises(ValueError, match=rf"soils\.geojson: .*{cause}"):
        import_layout(field, soils=write(tmp_path / "soils.geojson", [shape], **columns))


def driven(world, heading=0.0, wetness=0.5, tool=1.0):
    """How far a tractor gets in a few seconds, and the deepest rut that it leaves."""
    x_m, y_m = world.fields[0].polygon.centroid.coords[0]
    env = start(world, "till", (x_m, y_m, heading), season={"wetness": wetness})
    drive(env, 20, tool=tool)
    rut_m = env.farm.query(np.full(40, env.pose[0] - 4 * np.cos(heading)), y_m + np.linspace(-2, 2, 40)).rut_m
    return np.hypot(env.pose[0] - x_m, env.pose[1] - y_m), rut_m.max()


def test_slope_changes_speed(field, tmp_path):
    world = import_world(field, elevation=geotiff(tmp_path / "a.tif", lambda x, y: 100 + 0.1 * x))
    uphill_m, level_m, downhill_m = driven(world)[0], driven(import_world(field))[0], driven(world, np.pi)[0]
    assert 1.02 * uphill_m < level_m <= downhill_m + 1e-6


def test_soil_changes_speed_and_ruts(field, tmp_path):
    def on(texture):
        soils = write(tmp_path / "soils.geojson", [square(-50, -50, 200)], texture=[texture])
        return import_world(field, soils=soils)

    sand, clay = on("sand"), on("clay")
    assert driven(sand, wetness=0.9)[0] > 1.02 * driven(clay, wetness=0.9)[0]
    assert driven(clay, wetness=0.9, tool=-1.0)[1] > 1.1 * driven(sand, wetness=0.9, tool=-1.0)[1] > 0


def test_the_map_shows_both(field, tmp_path):
    soils = write(tmp_path / "s.geojson", SOIL_SHAPES, texture=["loam", "clay", "water"])
    worlds = import_world(field), import_world(field, elevation=geotiff(tmp_path / "a.tif"), soils=soils)
    for colour in (CONTOUR, SOIL_COLOURS["loam"], SOIL_COLOURS["clay"]):
        counts = [(np.array(world_map(world, 400))[:, :400] == colour).all(axis=2).sum() for world in worlds]
        assert counts[0] == 0 < 100 < counts[1]
    assert list(SOIL_COLOURS) == list(presets())
