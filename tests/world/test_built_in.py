from collections import Counter

import numpy as np
import pytest
import shapely
from world.gates import faults

from acres_env.render import palette
from acres_env.render.world_map import world_map
from acres_env.world.generator.generate import generate
from acres_env.world.lattice import SURFACES
from acres_env.world.loading import load_world


@pytest.mark.parametrize(
    ("name", "fingerprint", "patches"),
    [
        ("tile", "c8dc93ec3313ad78", 698_082),
        ("county", "6cd4536e61ae96a4", 5_555_976),
        ("hedgerow", "9e988c45d8f8552c", 9_962_881),
    ],
)
def test_the_fingerprints_are_pinned(name, fingerprint, patches):
    world = load_world(name)
    fields = world.arrays.fields
    assert (world.fingerprint, fields["patches"][fields["crop"] >= 0].sum()) == (fingerprint, patches)


@pytest.mark.parametrize(
    "make", [lambda: load_world("tile").layout, lambda: generate("tile")], ids=["shipped", "generated"]
)
def test_the_tile_is_like_the_specifications(make):
    layout = make()
    assert layout.size_m == (1524, 1524)
    assert Counter(field.crop for field in layout.fields) == {"corn": 28, "soybean": 19, "empty": 12}
    assert {each.surface for each in layout.surfaces} == set(SURFACES[1:])
    assert {field.split for field in layout.fields} == {"train", "val", "test"}
    assert len({unit.soil for unit in layout.soil_units}) >= 3
    points = shapely.get_coordinates([field.polygon for field in layout.fields])
    assert np.array_equal(points, points.round(2))


def test_the_county_is_split_by_whole_farms():
    county = load_world("county")
    counts = Counter((field.split, field.crop) for field in county.fields)
    assert len(counts) == 12
    assert min(counts.values()) >= 5
    assert sum(counts["test", crop] for crop in ("corn", "soybean", "potato")) >= 60
    assert len(county.layout.places) >= 6
    for place in county.layout.places:
        assert len({field.split for field in county.fields if place.land.contains(field.polygon)}) == 1
    assert not {field.polygon for field in county.fields} & {
        field.polygon for field in load_world("tile").fields
    }


@pytest.mark.parametrize("name", ["tile", "county"])
def test_fields_are_awkward_and_reachable(name):
    world = load_world(name)
    polygons = np.array([field.polygon for field in world.fields])
    areas = shapely.area(polygons)
    assert 3000 <= areas.min() < 5000
    assert 80_000 < areas.max() <= 100_000
    assert np.mean(shapely.get_num_interior_rings(polygons) > 0) == pytest.approx(1 / 5, abs=0.02)
    assert np.mean(areas < 0.95 * shapely.area(shapely.convex_hull(polygons))) > 0.3
    own, other = shapely.STRtree(polygons).query(polygons, "dwithin", 0.02)
    touching = own[(own != other) & (world.arrays.fields["crop"][other + 1] >= 0)]
    assert len(set(touching)) / len(polygons) == pytest.approx(1 / 4, abs=0.02)
    assert not world.arrays.terrain["steep"][0]

    blocked = shapely.STRtree([*polygons, *world.layout.obstacles])
    for place in world.layout.places:
        # Where the middle of a tractor can be without its entering a field.
        free = (place.land - shapely.union_all(blocked.geometries[blocked.query(place.land)])).buffer(-1.6, 2)
        network = max(shapely.get_parts(free), key=lambda part: part.area)
        assert shapely.dwithin(network, polygons[shapely.contains(place.land, polygons)], 2).all()


def test_hedgerow_is_enclosed_awkward_and_split_by_whole_farms():
    world = load_world("hedgerow")
    counts = Counter((field.split, field.crop == "potato") for field in world.fields)
    for split, least in (("train", 200), ("val", 40), ("test", 60)):
        assert counts[split, False] >= least
        assert counts[split, True] >= 5
    for place in world.layout.places:
        assert len({field.split for field in world.fields if place.land.contains(field.polygon)}) == 1
    polygons = np.array([field.polygon for field in world.fields])
    areas_ha = shapely.area(polygons) / 1e4
    assert 1 <= areas_ha.min() < 2.5 < np.median(areas_ha) < 3.5 < 15 < areas_ha.max() <= 20
    assert np.mean(shapely.get_num_interior_rings(polygons) > 0) == pytest.approx(1 / 3, abs=0.02)
    assert np.mean(shapely.area(polygons) < 0.95 * shapely.area(shapely.convex_hull(polygons))) > 0.3
    assert faults(world.layout) == []


def test_the_map_shows_each_thing_where_it_is(farm):
    picture = world_map(farm, 500, ids=False)
    for x, y, colour in [
        (40, 60, palette.CROP_COLOURS["corn"]),
        (65, 60, palette.CROP_COLOURS["soybean"]),
        (23, 43, palette.OBSTACLE),
        (50, 4, palette.SURFACE_COLOURS["dirt"]),
    ]:
        assert picture.getpixel((16 + 5 * x, 46 + 5 * (80 - y))) == colour
    assert world_map(farm, 500).tobytes() != picture.tobytes()
    with pytest.raises(ValueError, match="from 200 to 6000 pixels"):
        world_map(farm, 10**6)
