import itertools

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from world.importing.boundaries import by_name, square, write

from acres_env.world.importing.importer import import_layout, import_world
from acres_env.world.importing.packing import pack
from acres_env.world.lattice import SURFACES, ZONE_CROP, ZONE_LANE, ZONE_OBSTACLE, ZONE_VERGE


def origin_of(field):
    return np.array(field.polygon.bounds[:2])


@pytest.mark.parametrize(
    "origin", [(5.5, 52), (-46, -12), (179.9995, -17), (-179.9995, 66), (0, 0), (25, 78)]
)
def test_scale_and_neighbours_are_true_anywhere(tmp_path, origin):
    shapes = [square(-100, -100, 200), square(150, 30), square(-500, 300, 50)]
    layout = import_layout(write(tmp_path / "f.geojson", shapes, origin))
    assert len(layout.places) == 1
    for field, shape in zip(layout.fields, shapes, strict=True):
        assert field.area_ha == pytest.approx(shape.area / 1e4, rel=1e-5)
        assert field.polygon.area == pytest.approx(shape.area, rel=1e-5)
        offset = origin_of(field) - origin_of(layout.fields[0])
        assert offset == pytest.approx(np.array(shape.bounds[:2]) + 100, abs=0.15)


def test_far_fields_are_packed_apart_each_with_its_verge(tmp_path):
    origins = [(5.5, 52), (-46, -12), (172, -43), (-93, 42)]
    files = [write(tmp_path / f"{n}.geojson", [square(0, 0)], origin) for n, origin in enumerate(origins)]
    world = import_world(files)
    assert np.prod(world.size_m) < 4 * 200**2
    lands = [place.land for place in world.layout.places]
    assert min(one.distance(other) for one, other in itertools.combinations(lands, 2)) >= 19
    for field in world.fields:
        for distance_m in (1, 24.6):
            ring = shapely.get_coordinates(field.polygon.buffer(distance_m).exterior.segmentize(2))
            assert (world.zone_at(*ring.T) == ZONE_VERGE).all()
            assert (world.surface_at(*ring.T) == SURFACES.index("grass")).all()


def test_a_long_sparse_chain_stays_compact(tmp_path):
    shapes = [square(300 * step, 300 * step, 60) for step in range(300)]
    layout = import_layout(write(tmp_path / "f.geojson", shapes))
    assert len(layout.fields) == 300
    assert np.prod(layout.size_m) <= 100e6  # Uncut, it would be 8,100 km2.
    assert any("chains" in note for note in layout.notes)


def test_every_feature_is_imported_or_skipped_with_its_reason(tmp_path):
    shapes = {
        "field": square(0, 0),
        "copy": square(0, 0).reverse(),
        "redrawn": square(0.2, 0),
        "ditch": shapely.box(0, 110, 300, 111),
        "flat": shapely.Polygon([(0, 120), (50, 120), (0, 120)]),
        "gate": shapely.Point(0, 0),
        "nothing": None,
        "bow tie": shapely.Polygon([(200, 0), (300, 100), (300, 0), (200, 100)]),
        "halves": shapely.box(400, 0, 500, 100),
        "left": shapely.box(400, 0, 450, 100),
        "right": shapely.box(450, 0, 500, 100),
        "mixed": shapely.GeometryCollection([square(0, 200), shapely.Point(0, 0)]),
    }
    crops = ["soy" if name == "field" else None for name in shapes]
    layout = import_layout(
        write(tmp_path / "f.geojson", list(shapes.values()), name=list(shapes), crop=crops)
    )
    assert {field.name: round(field.area_ha, 3) for field in layout.fields} == {
        "field": 1,
        "bow tie": 0.5,
        "left": 0.5,
        "right": 0.5,
        "mixed": 1,
    }
    causes = [
        "duplicate of 'field'",
        "duplicate of 'field'",
        "thin",
        "zero",
        "Point",
        "no geometry",
        "cover it",
    ]
    assert [each.name for each in layout.skipped] == [name for name in shapes if name not in by_name(layout)]
    for each, cause in zip(layout.skipped, causes, strict=True):
        assert cause in each.reason


def test_a_thin_polygon_is_kept_exactly_if_it_holds_a_patch(tmp_path):
    shapes = [shapely.box(0, 10.13 * n, 30, 10.13 * n + 1.5 + 0.05 * n) for n in range(30)]
    world = import_world(write(tmp_path / "f.geojson", shapes))
    assert (world.arrays.fields["patches"][1:] > 0).all()
    kept = {int(field.name.split()[1]) - 1 for field in world.fields}
    # A patch with its margin is 1.76 m from south to north, and there is a row of them every metre.
    assert set(range(26, 30)) < kept < set(range(6, 30))


@pytest.mark.parametrize("order", [1, -1])
def test_a_plot_inside_a_field_keeps_its_ground(tmp_path, order):
    path = write(tmp_path / "f.geojson", [square(50, 50, 40), square(0, 0, 200)][::order], name="ab"[::order])
    world = import_world(path)
    plot, field = (by_name(world.layout)[name] for name in "ab")
    assert world.field_at(*origin_of(field) + 70) == plot.id
    assert (field.area_ha, world.layout.obstacles, plot.split) == (pytest.approx(4), (), field.split)


def test_holes_are_obstacles_unless_a_field_lies_in_them(tmp_path):
    outer = square(0, 0, 400) - square(20, 20, 10) - square(100, 20, 50) - square(100, 100, 250)
    shapes = [outer, square(100, 20, 50), square(120, 120, 30)]
    world = import_world(write(tmp_path / "f.geojson", shapes))
    points = origin_of(world.fields[0]) + np.array([(25, 25), (125, 45), (135, 135), (110, 135), (300, 300)])
    assert world.zone_at(*points.T).tolist() == [
        ZONE_OBSTACLE,
        ZONE_CROP,
        ZONE_CROP,
        ZONE_VERGE,
        ZONE_OBSTACLE,
    ]


def test_parts_of_a_field_are_joined_by_land_or_become_fields_of_one_split(tmp_path):
    near = shapely.MultiPolygon([square(0, 0), square(300, 0)])
    far = shapely.MultiPolygon([square(0, 5000), square(0, 9000), square(0, 20_000)])
    layout = import_layout(write(tmp_path / "f.geojson", [near, far], name=["near", "far"]))
    assert list(by_name(layout)) == ["near", "far (part 1)", "far (part 2)", "far (part 3)"]
    assert layout.fields[0].area_ha == pytest.approx(2)
    assert all(place.land.geom_type == "Polygon" for place in layout.places)
    assert len({field.split for field in layout.fields[1:]}) == 1


def test_roads_lanes_and_obstacles(tmp_path):
    fields = write(tmp_path / "f.geojson", [square(0, 0), square(400, 0), square(200, 45, 10)])
    road, far_road = shapely.LineString([(-5000, -10), (5000, -10)]), shapely.LineString([(0, 900), (9, 900)])
    world = import_world(
        fields,
        roads=write(tmp_path / "r.geojson", [road, far_road]),
        lanes=write(tmp_path / "l.geojson", [shapely.LineString([(50, -10), (50, 100)])]),
        obstacles=write(tmp_path / "o.geojson", [shapely.Point(20, 20), square(195, 40, 20)]),
    )
    points = origin_of(world.fields[0]) + np.array([(300, -10), (50, 50), (20, 20), (205, 50)])
    assert world.zone_at(*points.T).tolist() == [ZONE_LANE, ZONE_LANE, ZONE_OBSTACLE, ZONE_OBSTACLE]
    assert [SURFACES[code] for code in world.surface_at(*points[:2].T)] == ["asphalt", "grass_lane"]
    assert [each.reason for each in world.layout.skipped] == [
        "it holds no patch: roads, lanes or obstacles cover it"
    ]
    assert world.size_m[0] < 700
    assert any("Left out 1 of the roads" in note for note in world.layout.notes)


@settings(max_examples=30)
@given(
    st.lists(st.tuples(*[st.floats(-3000, 3000)] * 2, *[st.floats(50, 3000)] * 2), min_size=1, max_size=30)
)
def test_packed_boxes_lie_apart_inside_the_world_on_the_lattice(boxes):
    bounds = np.array([(x, y, x + wide, y + tall) for x, y, wide, tall in boxes])
    offsets, size_m = pack(bounds)
    placed = shapely.box(*(bounds - np.tile(offsets, 2)).T)
    assert shapely.box(0, 0, *size_m).buffer(-19.9).contains(shapely.union_all(placed))
    assert all(one.distance(other) > 19.9 for one, other in itertools.combinations(placed, 2))
    assert offsets / (1.52, 1) == pytest.approx(np.round(offsets / (1.52, 1)), abs=1e-6)
