import itertools
from dataclasses import replace

import numba
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import MultiPolygon, Point, Polygon, box
from world.drawn import PRIORITY, holds, layout_of, small_farm, surface_class

from acres_env.world.baking import rasterise
from acres_env.world.build import build_world
from acres_env.world.lattice import SURFACES, ZONES
from acres_env.world.layout import Place, Surface
from acres_env.world.loading import load_world
from acres_env.world.lookup import ground_at
from acres_env.world.soils import SOIL_CLASSES, Hydraulics
from acres_env.world.storage.validation import SOIL_CLASS_COUNT, check_arrays

seeds = st.integers(0, 2**32)


def star(rng, x, y, radius):
    """A concave polygon; half of them have a hole."""
    turn = (np.arange(9) + rng.random(9)) * 2 * np.pi / 9
    ring = np.column_stack([np.cos(turn), np.sin(turn)]) * radius * rng.uniform(0.5, 1, (9, 1))
    return Polygon(ring + np.array([x, y]), [ring * 0.3 + np.array([x, y])] * rng.integers(2))


def random_layout(seed):
    rng = np.random.default_rng(seed)
    surfaces = tuple(
        Surface(
            str(rng.choice(list(PRIORITY))), star(rng, *rng.uniform(0, 40, 2), 8), [None, 20][rng.integers(2)]
        )
        for _ in range(6)
    )
    fields = [star(rng, 11, 17, 13), star(rng, 37, 19, 13)]  # Both may cross the world's edge.
    return layout_of(fields, (47.3, 30.9), ["corn", "soybean"], surfaces=surfaces)


@settings(max_examples=15)
@given(seeds)
def test_patches_follow_the_three_rules(seed):
    layout = random_layout(seed)
    expected = []
    for field, row, column in itertools.product(layout.fields, range(31), range(31)):
        x, y = 1.52 * (column + 0.5), row + 0.5
        corners = [(x + i * (0.76 + 0.38), y + j * (0.5 + 0.38)) for i in (-1, 1) for j in (-1, 1)]
        if (
            all(holds(field.polygon, *at) for at in corners)
            and surface_class(layout.surfaces, x, y) == "field"
        ):
            expected.append((field.id, x, y))
    world = build_world(layout)
    assert np.array_equal(np.column_stack([world.patch_field, world.patch_xy]), expected)
    assert world.arrays.fields["patches"].sum() == len(expected)
    check_arrays(world.arrays, np.zeros((3, 6)), {"size_m": world.size_m, "splits": "ab"})


@settings(max_examples=20)
@given(seeds)
def test_the_surface_map_follows_the_four_rules(seed):
    layout = random_layout(seed)
    world = build_world(layout)
    points = np.random.default_rng(seed).uniform(0, (47, 30.5), (200, 2))
    assert [SURFACES[code] for code in world.surface_at(*points.T)] == [
        surface_class(layout.surfaces, *point) for point in points
    ]
    centres = points // 0.5 * 0.5 + 0.25
    assert np.array_equal(ground_at(world.arrays, *points.T)["surface"], world.surface_at(*centres.T))


@settings(max_examples=10)
@given(seeds)
def test_the_sample_planes_agree_with_zone_at(seed):
    world = build_world(random_layout(seed))
    words = world.arrays.planes[world.arrays.page_planes]
    bits = (words[..., None] >> np.arange(32, dtype=np.uint32) & 1).transpose(2, 0, 3, 1, 4)
    bits = bits.reshape(4, 32 * len(words), -1)
    row, column = np.indices(bits.shape[1:])
    zones = world.zone_at((column + 0.5) * 0.38, (row + 0.5) * 0.25)
    assert np.array_equal(bits[0] + 2 * bits[1] + 4 * bits[2], zones)
    assert np.array_equal(bits[3], zones == 4)
    assert world.arrays.planes[:2].tolist() == [[0] * 32, [2**32 - 1] * 32]


@settings(max_examples=20)
@given(seeds, st.floats(0.05, 6))
def test_an_obstacle_takes_every_cell_that_it_touches(seed, radius):
    obstacle = star(np.random.default_rng(seed), 7.1, 7.3, radius)
    world = build_world(layout_of([], (15, 15), obstacles=(obstacle,)))
    y, x = np.indices((30, 30)) * 0.5
    assert np.array_equal(
        world.zone_at(x, y) == 4, shapely.intersects(obstacle, shapely.box(x, y, x + 0.5, y + 0.5))
    )


@pytest.mark.parametrize(
    ("x", "y", "zone", "field"),
    [
        (40, 30, "crop", 1),
        (7.9, 30, "edge_band", 1),
        (8.1, 30, "crop", 1),
        (28.9, 43, "edge_band", 1),
        (54, 30, "edge_band", 1),
        (56, 30, "edge_band", 2),
        (23, 43, "obstacle", 0),
        (19.9, 43, "edge_band", 1),
        (77.4, 30.4, "obstacle", 0),
        (77.6, 30.4, "other", 0),
        (88, 30, "other", 3),
        (50, 4, "lane", 0),
        (50, 8, "verge", 0),
        *((x, 30, "obstacle", 0) for x in (-0.01, 100.01, 1e300, np.nan, -np.inf)),
    ],
)
def test_zones_of_a_drawn_farm(farm, x, y, zone, field):
    assert (ZONES[farm.zone_at(x, y)], farm.field_at(x, y)) == (zone, field)


def test_queries_take_scalars_and_arrays(farm):
    for query in (farm.zone_at, farm.field_at, farm.surface_at, farm.height_at):
        assert np.isscalar(query(50, 4))
        assert query([[50], [40]], [4, 8, 30]).shape == (2, 3)
        assert query([], []).shape == (0,)
        assert np.isfinite(query(np.nan, np.inf))


def test_an_empty_field_has_slots_but_lists_no_patches(farm):
    assert farm.arrays.fields["patches"][3] == 9 * 58
    assert set(farm.patch_field) == {1, 2}
    assert farm.field_ids("train") == (1, 2, 3)
    with pytest.raises(ValueError, match="unknown field 4"):
        farm.field(4)
    with pytest.raises(ValueError, match="unknown split 'dev'"):
        farm.field_ids("dev")


def test_the_later_of_overlapping_fields_has_the_ground():
    world = build_world(layout_of([box(5, 5, 60, 60), box(40, 5, 90, 60)]))
    assert world.field_at([39, 41], 30).tolist() == [1, 2]
    assert (
        world.patch_xy[world.patch_field == 1, 0].max() < 40 < world.patch_xy[world.patch_field == 2, 0].min()
    )


def test_strips_that_share_a_row_of_pages_each_keep_their_patches():
    world = build_world(layout_of([box(0, y, 100, y + 2.9) for y in (7.55, 10.55, 13.55)]))
    assert world.arrays.fields["patches"].tolist() == [0, *[2 * 64] * 3]
    assert np.array_equal(world.field_at(*world.patch_xy.T), world.patch_field)


def test_nothing_grows_under_an_obstacle_or_beyond_the_land():
    layout = layout_of([box(5, 5, 95, 60)], obstacles=(box(20, 20, 30, 30),))
    world = build_world(replace(layout, places=(Place(box(0, 0, 70, 80)),)))
    assert not shapely.contains_xy(box(20, 20, 30, 30), world.patch_xy).any()
    assert 68 < world.patch_xy[:, 0].max() < 70
    assert world.zone_at(80, 30) == 4


def test_a_field_takes_the_soil_with_most_cells_and_a_wheel_the_texture_group_below_it(farm):
    assert farm.soils.dtype == Hydraulics.dtype
    assert (
        farm.arrays.fields["wilting"][1:].tolist()
        == farm.soils["wilting"][1:].tolist()
        == [0.133, 0.272, 0.272]
    )
    soils = ground_at(farm.arrays, np.array([57.0, 63.0]), np.array([30.0, 30.0]))["soil"]
    assert [SOIL_CLASSES[soil] for soil in soils] == ["silt_loam", "silty_clay_loam"]
    assert len(SOIL_CLASSES) == SOIL_CLASS_COUNT


def sites_of(world, field_id, kind):
    row = world.arrays.fields[field_id]
    sites = world.arrays.sites[row[f"{kind}_first"] :][: row[f"{kind}_count"]]
    return (
        np.column_stack([sites["x_m"], sites["y_m"]]),
        np.column_stack([sites["out_x"], sites["out_y"]]),
        sites["depth_m"],
    )


def test_sites_point_out_of_their_fields():
    world = load_world("tile")
    for field in world.fields:
        outline = field.polygon.exterior
        at, out, _ = sites_of(world, field.id, "edge")
        assert 100 < len(at) <= 256
        assert shapely.distance(shapely.points(at), outline).max() < 1e-6
        assert shapely.contains_xy(field.polygon, at - 0.01 * out).all()
        assert not shapely.contains_xy(field.polygon, at + 0.01 * out).any()
        at, out, depth = sites_of(world, field.id, "inner")
        assert 0 < len(at) <= 64
        assert np.allclose(shapely.distance(shapely.points(at), outline), depth)
        assert shapely.distance(shapely.points(at + out * depth[:, None]), outline).max() < 1e-3
        if field.polygon.buffer(-18).area > 20:
            assert shapely.distance(shapely.points(at), field.polygon.boundary).min() >= 17


def test_awkward_fields_have_sites_if_they_have_slots():
    one_patch, sliver, framed = box(4, 3.5, 6.6, 5.5), box(10, 3, 40, 4), box(10, 10, 60, 60)
    two_parts = MultiPolygon([box(70, 10, 80, 60), box(85, 10, 95, 60)])
    frame = Surface("grass", framed - framed.buffer(-6))
    world = build_world(layout_of([one_patch, sliver, framed, two_parts], surfaces=(frame,)))
    rows = world.arrays.fields
    assert rows["patches"][1:3].tolist() == [1, 0]
    assert (
        (rows["edge_count"] > 0).tolist()
        == (rows["inner_count"] > 0).tolist()
        == [False, True, False, True, True]
    )
    assert sites_of(world, 4, "inner")[2].min() > 3.5
    assert max(framed.exterior.distance(Point(at)) for at in sites_of(world, 3, "edge")[0]) < 1e-6


def test_heights_lie_on_two_triangles_and_are_clamped():
    heights = np.array([[0.0, 1.0], [2.0, 7.0]])
    world = build_world(layout_of([], (10, 10), heights_m=heights, height_step_m=10))
    x, y = np.array([(5, 5), (7.5, 2.5), (2.5, 7.5), (10, 10), (-3, 5), (99, 99)]).T
    assert world.height_at(x, y) == pytest.approx([3.5, 0.75 + 0.25 * 6, 1.5 + 0.25 * 5, 7, 1, 7])
    assert world.arrays.terrain["steep"][0]


def test_all_worlds_have_one_numba_type_and_are_frozen(farm):
    edited = build_world(layout_of([], (1, 1), edits_m=np.zeros((2, 2))))
    assert len({numba.typeof(world.arrays) for world in (farm, edited, load_world("tile"))}) == 1
    for array in (*farm.arrays, *load_world("tile").arrays, farm.patch_xy, farm.patch_field, farm.soils):
        assert type(array) is np.ndarray
        assert not array.flags.writeable


def test_the_height_of_a_band_changes_nothing(farm, monkeypatch):
    monkeypatch.setattr(rasterise, "_BAND_PAGES", 1)
    banded = build_world(small_farm())
    assert np.array_equal(banded.patch_xy, farm.patch_xy)
    for pool, index in (("planes", "page_planes"), ("ground_pages", "ground_index")):
        assert np.array_equal(*(getattr(w.arrays, pool)[getattr(w.arrays, index)] for w in (farm, banded)))


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        (layout_of([], (60_000, 60_000)), "at most 2,500 km2"),
        (layout_of([], (0, 5)), "above 0"),
        (layout_of([box(0, 0, 9, 9)], crops=["rice"]), "field 1: crop must be one of"),
        (layout_of([Polygon([(0, 0), (9, 9), (9, 0), (0, 5)])]), "Self-intersection"),
        (layout_of([], surfaces=(Surface("ice", box(0, 0, 1, 1)),)), "got 'ice'"),
        (layout_of([], edits_m=np.zeros((3, 3))), "terrain edits must have the shape"),
        (layout_of([], (20_000, 6000), edits_m=np.zeros((3, 3))), "over the limit of 100"),
        (layout_of([], heights_m=np.full((2, 2), np.nan)), "finite heights"),
    ],
)
def test_a_bad_layout_is_refused(layout, cause):
    with pytest.raises(ValueError, match=cause):
        build_world(layout)
