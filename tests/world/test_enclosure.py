import json
import pickle
from dataclasses import astuple, replace

import numpy as np
import pytest
import shapely
from shapely import MultiPolygon, Point, box
from world.drawn import layout_of
from world.gates import faults
from world.importing.boundaries import square, write

from acres_env.world.acre.folder import export_acre, import_acre
from acres_env.world.build import build_world
from acres_env.world.enclosure.enclose import enclosed
from acres_env.world.geography import to_lonlat
from acres_env.world.importing.importer import import_world
from acres_env.world.lattice import ZONE_CROP, ZONE_OBSTACLE, ZONE_VERGE
from acres_env.world.layout import Gate, Surface
from acres_env.world.loading import load_world

SIZE_M = (300, 300)
PLAIN = box(40, 40, 140, 120)
GRID = [square(30 + 60 * column, 30 + 60 * row, 60) for row in range(4) for column in range(4)]
SHAPES = {
    "hemmed in": GRID,
    "round": [Point(150, 150).buffer(60)],
    "wedge": [shapely.Polygon([(40, 40), (260, 50), (40, 75)])],
    "narrow": [box(40, 40, 240, 44)],
    "two parts": [MultiPolygon([square(40, 40, 60), square(130, 60, 60)])],
    "parted by another": [MultiPolygon([square(40, 40, 60), square(160, 40, 60)]), box(100, 30, 160, 130)],
    "inside another": [square(40, 40, 220) - square(120, 120, 60), square(120, 120, 60)],
}


@pytest.fixture(scope="module")
def hedged():
    return build_world(layout_of([PLAIN, box(140, 40, 240, 120)], SIZE_M)).changed(enclose=True)


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("turn_deg", [0, 7])
def test_a_combine_can_reach_and_enter_every_field(name, turn_deg):
    polygons = [shapely.affinity.rotate(each, turn_deg, (150, 150)) for each in SHAPES[name]]
    layout = enclosed(layout_of(polygons, SIZE_M))
    assert faults(layout) == []
    for field, before in zip(layout.fields, polygons, strict=True):
        assert before.buffer(1e-6).covers(field.polygon)
        assert field.area_ha == pytest.approx(field.polygon.area / 1e4)
        assert field.polygon.area > before.area / 2


def test_hedges_stand_where_the_manual_says(hedged):
    assert [field.polygon.bounds for field in hedged.fields] == [(40, 40, 138, 120), (142, 40, 240, 120)]
    x_m = np.array([139.3, 139.7, 140.3, 140.7])
    assert (hedged.zone_at(x_m, 80) == ZONE_OBSTACLE).tolist() == [False, True, True, False]
    ring = shapely.get_coordinates(PLAIN.buffer(1.0).exterior.segmentize(1))
    assert (hedged.zone_at(*ring[ring[:, 0] < 138].T) != ZONE_OBSTACLE).all()
    ring = shapely.get_coordinates(PLAIN.buffer(2.1).exterior.segmentize(0.1))
    assert 10 <= 0.1 * (hedged.zone_at(*ring[ring[:, 0] < 139].T) != ZONE_OBSTACLE).sum() < 12


def test_the_gate_faces_the_road_and_holes_stay():
    pond, road = square(80, 70, 10), Surface("asphalt", box(160, 0, 166, 300))
    layout = enclosed(layout_of([PLAIN - pond], SIZE_M, surfaces=(road,), obstacles=(pond,)))
    (gate,) = layout.gates
    assert (gate.x_m, gate.in_x, gate.in_y) == pytest.approx((140, -1, 0))
    assert layout.fields[0].polygon == PLAIN - pond
    assert pond in layout.obstacles


def test_a_given_gate_is_used_even_where_neighbours_hem_it_in():
    layout = enclosed(layout_of(GRID, SIZE_M), [(120, 148)])
    assert astuple(layout.gates[5]) == pytest.approx((6, 120, 148, 0, -1), abs=0.3)
    assert faults(layout) == []


def test_gates_survive_every_copy(hedged, tmp_path):
    hedged.save(tmp_path / "saved")
    export_acre(hedged, tmp_path / "acre")
    copies = (
        load_world(tmp_path / "saved"),
        pickle.loads(pickle.dumps(hedged)),
        import_acre(tmp_path / "acre"),
    )
    for copy in (*copies, hedged.changed(crops={"corn": {"yield_kg_m2": 1.3}})):
        assert copy.arrays.gates["present"].tolist() == [False, True, True]
        np.testing.assert_allclose(copy.arrays.gates.tolist(), hedged.arrays.gates.tolist(), atol=1e-5)


def test_a_file_gives_gates_on_earth_or_in_metres(tmp_path):
    write(tmp_path / "fields.geojson", [square(0, 0), square(5000, 0)])
    write(tmp_path / "gates.geojson", [Point(5030, 103), Point(-2, 70)])
    world = import_world(tmp_path / "fields.geojson", enclose=True, gates=tmp_path / "gates.geojson")
    given = [
        each["geometry"]["coordinates"]
        for each in json.loads((tmp_path / "gates.geojson").read_text())["features"]
    ]
    found = [to_lonlat(world, Point(gate.x_m, gate.y_m)).coords[0] for gate in world.layout.gates]
    np.testing.assert_allclose(found, given[::-1], atol=4e-5)
    (tmp_path / "gates.wkt").write_text("POINT (70 38)")
    (gate,) = enclosed(layout_of([PLAIN], SIZE_M), tmp_path / "gates.wkt").gates
    assert astuple(gate) == pytest.approx((1, 70, 40, 0, 1))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("POINT (290 290)", r"gates.wkt: gate 1 lies 227 m from the boundary"),
        ("LINESTRING (40 40, 50 40)", "must be points, but it holds a LineString"),
        ("POINT EMPTY", "holds no points"),
        ("north side", "not WKT"),
    ],
)
def test_bad_gate_files_are_refused(tmp_path, text, message):
    (tmp_path / "gates.wkt").write_text(text)
    with pytest.raises(ValueError, match=message):
        enclosed(layout_of([PLAIN], SIZE_M), tmp_path / "gates.wkt")


def test_what_cannot_be_enclosed_is_refused(hedged):
    with pytest.raises(ValueError, match="enclosed already"):
        hedged.changed(enclose=True)
    with pytest.raises(ValueError, match="need --enclose"):
        hedged.changed(gates=[(40, 60)])
    with pytest.raises(ValueError, match="pairs of finite"):
        enclosed(layout_of([PLAIN], SIZE_M), [(np.nan, 1)])
    with pytest.raises(ValueError, match="no room for a gate"):
        enclosed(layout_of([box(5, 5, 95, 75)]))
    with pytest.raises(ValueError, match="unit vector"):
        build_world(replace(hedged.layout, gates=(Gate(1, 40, 60, 0, 0),)))


def test_ground_that_a_field_gives_up_leaves_its_given_zone():
    layout = layout_of(
        [PLAIN, box(140, 40, 240, 120)], SIZE_M, zones=np.full((600, 600), ZONE_CROP, np.uint8)
    )
    assert build_world(enclosed(layout)).zone_at([100, 138.7], 80).tolist() == [ZONE_CROP, ZONE_VERGE]
