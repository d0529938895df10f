import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from world.drawn import small_farm

from acres_env import FarmState
from acres_env.world.build import build_world
from acres_env.world.weather.season import Season


def steady_world(rain_mm, tmin_c=16.0, tmax_c=28.0):
    days = np.ones(244)
    return build_world(
        small_farm(), Season(datetime.date(2026, 4, 1), days * tmin_c, days * tmax_c, days * rain_mm)
    )


@pytest.fixture(scope="module")
def watered():
    return steady_world(7.0)


@pytest.mark.parametrize(
    ("crop", "daily", "days"), [("corn", 12, 117), ("soybean", 12, 92), ("potato", 15, 87)]
)
def test_default_days_ripen_each_crop_on_the_specified_day(watered, crop, daily, days):
    farm = FarmState(watered, wetness=0.6)
    farm.sow(1, crop)
    farm.advance(days=days - 1)
    stats = farm.field_stats(1)
    assert stats.gdd_c == pytest.approx(daily * (days - 1))
    assert stats.thermal_c == pytest.approx(12 * (days - 1))
    assert farm.cut(40, 20, 0) + farm.lift(40, 20, 0) == 0
    farm.advance(days=1)
    assert farm.field_stats(1).growth == 1
    assert farm.cut(40, 20, 0) + farm.lift(40, 20, 0) > 0
    assert farm.date == datetime.date(2026, 4, 1) + datetime.timedelta(days)


def test_growth_follows_the_water_stress():
    world = steady_world(0.0)
    soil = world.soils[1]
    for share_of_available, stress in [(0, 0), (0.25, 0.5), (0.5, 1), (1, 1)]:
        wetness = share_of_available * (soil.field_capacity - soil.wilting) / (soil.saturated - soil.wilting)
        farm = FarmState(world, growth=0, wetness=wetness)
        farm.advance(seconds=10)
        assert farm.field_stats(1).gdd_c == pytest.approx(12 * 10 / 86400 * stress, abs=1e-12)


def test_a_pond_halves_growth():
    farm = FarmState(steady_world(150.0), growth=0, wetness=1)
    farm.advance(days=1)
    before = farm.field_stats(1)
    farm.advance(days=1)
    assert before.pond_m > 0.01
    assert farm.field_stats(1).gdd_c - before.gdd_c == pytest.approx(6)


@settings(max_examples=15)
@given(st.lists(st.floats(0, 12), min_size=2, max_size=12), st.floats(0, 1))
def test_cutting_a_span_up_hardly_matters(world, spans, wetness):
    whole, parts = (FarmState(world, date="05-01", wetness=wetness) for _ in range(2))
    whole.advance(days=sum(spans))
    for days in spans:
        parts.advance(days=days)
    for key, slack in (("gdd_c", 0.1), ("thermal_c", 0.1), ("theta", 1e-4), ("pond_m", 1e-4)):
        assert parts.field_states()[key] == pytest.approx(whole.field_states()[key], abs=slack)


def test_a_dated_farm_waits_for_planting_and_tracks_the_worlds_days(world):
    farm = FarmState(world, date="04-01")
    farm.set_wetness(0.55)
    farm.advance(days=10)
    farm.advance(days=10)
    assert [stats.gdd_c for stats in farm.statistics().values()] == [0, 0, 0]
    farm.advance(days=50)
    for field, stats in farm.statistics().items():
        assert stats.theta == pytest.approx(world.arrays.days[70, field].theta, abs=0.01)
    # The world's growth knows no stress. Only the soybean has had any, from ponds on its clay.
    assert 0.1 < farm.field_stats(1).growth == pytest.approx(world.arrays.days[70, 1].growth)
    assert 0.1 < farm.field_stats(2).growth < world.arrays.days[70, 2].growth - 0.001


def test_a_field_sown_before_its_planting_date_grows_at_once(world):
    farm = FarmState(world, date="04-01")
    farm.replant(1)
    farm.advance(days=20)
    assert farm.field_stats(1).gdd_c == pytest.approx(farm.field_stats(1).thermal_c)
    assert farm.field_stats(1).gdd_c > 20
    assert farm.field_stats(2).gdd_c == 0


def test_turned_soil_dries_and_spray_evaporates(watered):
    farm = FarmState(watered, date="06-01", wetness=0.4)
    evaporation_m_s = watered.season.weather(watered.season.day("06-01")).evaporation_mm / 86_400_000
    farm.till(87, 20, 0, length=3)
    farm.spray(87, 50, 0, width=6)
    turned, crust = farm.query(87, [20, 30]).saturation
    assert turned > crust + 0.1
    assert farm.query(87, 50).spray_film_m == 1.5e-5
    farm.advance(seconds=100)
    assert farm.query(87, 50).spray_film_m == pytest.approx(1.5e-5 - 100 * evaporation_m_s)
    lost = 100 * evaporation_m_s / (0.01 * (0.43 - 0.089))
    assert farm.query(87, 20).saturation == pytest.approx(turned - lost, abs=1e-6)
    farm.advance(days=1)
    assert farm.query(87, 50).spray_film_m == 0
    assert farm.query(87, 20).saturation == farm.query(87, 30).saturation


def test_wetness_deepens_the_ruts_of_one_field(world):
    farm = FarmState(world, wetness=0.2)
    farm.set_wetness(0.9, field=1)
    farm.wheel(40, 20, 0)
    farm.wheel(57, 20, 0)
    wet, dry = farm.query([40, 57], 20).rut_m
    assert wet > 2 * dry > 0


@pytest.mark.parametrize(
    ("name", "args", "message"),
    [
        ("advance", (-1,), "days"),
        ("advance", (1e9,), "days"),
        ("advance", (0, float("nan")), "seconds"),
        ("set_wetness", (1.5,), "wetness"),
        ("set_wetness", (0.5, 4), "unknown field 4"),
        ("sow", (1, "wheat"), "unknown crop 'wheat'"),
        ("sow", (0, "corn"), "unknown field 0"),
        ("replant", (3,), "no crop to replant"),
        ("restore_field", (1.5,), "unknown field"),
        ("dig", (40, 20, 0, 0.6, 1, -1), "depth"),
        ("spoil", (40, 20, -5), "kg"),
        ("query", ([1, 2], [1, 2, 3]), "matching shapes"),
        ("query", (float("nan"), 2), "finite"),
        ("relief", (0, 0, 1000, 1000), "at most"),
        ("window", (5, 0, 1, 1), "west < east"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(world, name, args, message):
    farm = FarmState(world, log=True)
    with pytest.raises(ValueError, match=message):
        getattr(farm, name)(*args)
    assert farm.marks().same_as(FarmState(world).marks())
    assert not farm.log.operations
