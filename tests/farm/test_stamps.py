import math
from dataclasses import replace

import numpy as np
import pytest
from farm.plain import DOUBT_M, SAMPLE_M2, PlainFarm, bits_of, depth_inside
from hypothesis import given
from hypothesis import strategies as st
from shapely import Polygon, box
from world.drawn import layout_of

from acres_env import FarmState
from acres_env.world.build import build_world
from acres_env.world.layout import survey_shape

LAYOUT = layout_of(
    [
        Polygon([(3, 3), (24, 3), (17, 37), (3, 37)]),
        Polygon([(24, 3), (34, 3), (34, 37), (17, 37)]),
        box(34, 3, 47, 37),
    ],
    size_m=(50, 40),
    crops=["corn", "soybean", "potato"],
)
FLAT = build_world(LAYOUT)
_STEPS = np.zeros(survey_shape(LAYOUT.size_m), np.float32)
_STEPS[:, ::4], _STEPS[::5] = 0.95, -0.85
STEEP = build_world(replace(LAYOUT, edits_m=_STEPS))

headings = st.floats(-7, 7) | st.sampled_from([quarter * math.pi / 4 for quarter in range(-4, 5)] + [1e-9])
sizes = st.floats(0.01, 4) | st.floats(4, 60)
place = {"x": st.floats(-5, 55), "y": st.floats(-5, 45), "heading": headings}
calls = st.one_of(
    st.tuples(
        st.just("wheel"),
        st.fixed_dictionaries(
            place
            | {
                "width": sizes,
                "contact_area": st.floats(0, 0.5),
                "speed": st.floats(-8, 8),
                "dt": st.floats(0, 0.5),
            }
            | {"pressure": st.sampled_from([0, 10_000, 10_000.01, 9e4, 9e4, 9e4])}
        ),
    ),
    st.tuples(
        st.just("body"),
        st.fixed_dictionaries(
            place | {"length": sizes, "width": sizes, "clearance": st.sampled_from([0.1, 0.33, 0.5, 0.55, 1])}
        ),
    ),
    st.tuples(st.sampled_from(["cut", "lift"]), st.fixed_dictionaries(place | {"width": sizes})),
)


@pytest.mark.parametrize("world", [FLAT, STEEP], ids=["flat", "steep"])
@given(
    stamps=st.lists(calls, min_size=8, max_size=30),
    growth=st.sampled_from([1, 1, 1, 0.999, 0.3, 0.021, 0.02]),
)
def test_stamps_equal_the_sample_by_sample_rules(world, stamps, growth):
    farm, plain = FarmState(world, growth=growth), PlainFarm(world, growth)
    for name, arguments in stamps:
        room = {"room_kg": 1e9} if name in ("cut", "lift") else {}
        result, expected = getattr(farm, name)(**arguments, **room), getattr(plain, name)(**arguments)
        assert plain.doubtful.any() or result == pytest.approx(expected, abs=1e-9)
    plain.assert_equals(farm)


def test_stamps_are_as_exact_far_from_the_origin():
    world = build_world(layout_of([box(19_950, 5, 19_990, 35)], size_m=(20_000, 40)))
    farm, plain, random = FarmState(world), PlainFarm(world), np.random.default_rng(0)
    for x, y, heading in random.uniform((19_950, 5, -4), (19_990, 35, 4), (300, 3)):
        for each in (farm, plain):
            each.wheel(x, y, heading, 0.6, 0.3, 9e4, 2.0, 0.1)
    plain.assert_equals(farm)
    assert plain.crushed.sum() > 1000


@given(x=st.floats(8, 28), y=st.floats(8, 30), heading=headings, room_kg=st.floats(0, 3))
def test_a_filling_bunker_takes_what_fits_in_the_order_of_the_bits(x, y, heading, room_kg):
    whole, farm = FarmState(FLAT), FarmState(FLAT)
    whole.cut(x, y, heading)
    taken_kg = farm.cut(x, y, heading, room_kg=room_kg)
    offered, taken, sample_kg = bits_of(whole.masks()[1]), bits_of(farm.masks()[1]), PlainFarm(FLAT).sample_kg
    left = offered & ~taken
    assert taken_kg == pytest.approx((taken * sample_kg).sum())
    assert taken_kg <= room_kg + 1e-8
    assert not (taken & ~offered).any()
    assert not (left & (sample_kg < room_kg - taken_kg - 1e-8)).any()
    assert not (taken & np.logical_or.accumulate(left, axis=1)).any()


@pytest.mark.parametrize(
    ("field", "tool", "sample_kg", "patch_kg"),
    [(1, "cut", 0.105, 1.67), (2, "cut", 0.033, 0.53), (3, "lift", 0.380, 6.08)],
)
def test_the_masses_of_a_sample_and_a_patch(field, tool, sample_kg, patch_kg):
    patches = np.flatnonzero(FLAT.patch_field == field)
    patch, farm = patches[len(patches) // 2], FarmState(FLAT)
    x, y = FLAT.patch_xy[patch]
    take = getattr(farm, tool)
    first_kg = take(x, y, 0, width=1.0, room_kg=1.5 * sample_kg)
    assert first_kg == pytest.approx(sample_kg, abs=5.1e-4)
    assert farm.masks()[1][patch] == 1 << 1  # Sample (1, 0), the first under the header.
    assert first_kg + take(x - 0.38, y, 0, width=1.0) + take(x + 0.38, y, 0, width=1.0) == pytest.approx(
        patch_kg, abs=5e-3
    )
    assert farm.masks()[1][patch] == 0xFFFF


@pytest.mark.parametrize(("i", "j"), [(0, 0), (3, 0), (1, 2), (3, 3)])
def test_sample_i_j_is_bit_4j_plus_i(i, j):
    farm, (x, y) = FarmState(FLAT), FLAT.patch_xy[40]
    place = x + 0.38 * (i - 1.5), y + 0.25 * (j - 1.5), 0.3
    assert farm.wheel(*place, width=0.1, contact_area=0.001, speed=0) == pytest.approx(SAMPLE_M2)
    assert farm.masks()[0][40] == 1 << 4 * j + i
    assert farm.wheel(*place, width=0.1, contact_area=0.001, speed=0) == 0


def test_a_sample_exactly_on_an_edge_is_inside():
    farm, (x, y) = FarmState(FLAT), FLAT.patch_xy[40]
    farm.body(x, y, 0.0, 0.38, 0.25, 0.1)
    assert farm.masks()[0][40] == 0b0000_0110_0110_0000


def test_a_stamp_misses_patches_more_than_a_metre_above_or_below_it():
    crushed = [FarmState(FLAT).wheel(10, 20, 0, z=z) for z in (-1.01, -0.99, 0.99, 1.01)]
    assert [area > 0 for area in crushed] == [False, True, True, False]


@given(
    st.lists(
        st.tuples(*place.values(), st.floats(0.05, 9), st.floats(0, 0.3), st.booleans()),
        min_size=3,
        max_size=15,
    )
)
def test_ruts_and_tillage_equal_the_cell_by_cell_rules(stamps):
    farm = FarmState(FLAT)
    cells = farm.window(-16, -16, 66, 56).cells
    xs, ys = np.meshgrid(cells.x_m, cells.y_m)
    rut_mm, tilled, doubtful = np.zeros(xs.shape), np.zeros(xs.shape, bool), np.zeros(xs.shape, bool)
    for x, y, heading, width, rut_m, tills in stamps:
        depth = depth_inside(xs, ys, x, y, heading, 0.65, width)
        doubtful |= abs(depth) < DOUBT_M
        if tills:
            farm.till(x, y, heading, width, 0.65)
            rut_mm[depth >= 0], tilled[depth >= 0] = 0, True
        else:
            farm.wheel(x, y, heading, width, contact_area=0, speed=5, rut=rut_m)
            rut_mm[depth >= 0] = np.maximum(rut_mm[depth >= 0], min(math.floor(rut_m * 1000 + 0.5), 255))
    window = farm.window(-16, -16, 66, 56)
    assert ((window.rut_mm == rut_mm) & (window.tilled == tilled) | doubtful).all()
    assert farm.record.counts[6] == (window.rut_mm > 10).sum()


@pytest.mark.parametrize(
    "bad",
    [{"x": math.nan}, {"heading": math.inf}, {"width": 0}, {"width": -1}, {"y": 1e30}, {"pressure": "high"}],
)
def test_a_bad_argument_is_named_and_changes_nothing(bad):
    farm = FarmState(FLAT)
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must"):
        farm.wheel(**{"x": 10, "y": 20, "heading": 0} | bad)
    assert farm.marks().same_as(FarmState(FLAT).marks())


def test_farms_are_independent_and_hold_only_what_they_touched():
    farm, other = FarmState("tile"), FarmState("tile")
    farm.wheel(*farm.world.patch_xy[1234], 0.5)
    assert farm.masks()[0].any()
    assert not other.masks()[0].any()
    assert farm.marks().contents.nbytes <= 2304
