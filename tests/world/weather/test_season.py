import datetime
import hashlib
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acres_env.world import soils
from acres_env.world.crops import crop_table
from acres_env.world.lattice import CORN, NO_CROP
from acres_env.world.weather import water_balance
from acres_env.world.weather.season import Season, default_planting_day, default_season, field_days

SEASON = default_season()
SOILS = soils.hydraulics_table(soils.presets().values())
LOAM = SOILS[3:4]


def test_the_default_season_does_not_move():
    text = json.dumps([SEASON.to_json(), SEASON.evaporation_mm.tolist()])
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == "c075926cde931cc1"


def test_the_default_season_is_like_indianas():
    assert (SEASON.first_date, len(SEASON), SEASON.date(243)) == (
        datetime.date(2026, 4, 1),
        244,
        datetime.date(2026, 11, 30),
    )
    july = slice(SEASON.day("07-01"), SEASON.day("08-01"))
    assert 26 < SEASON.tmax_c[july].mean() < 32
    assert 550 < SEASON.rain_mm.sum() < 950


def test_dates():
    assert SEASON.day("2026-07-01") == SEASON.day("07-01") == SEASON.day(datetime.date(2026, 7, 1)) == 91
    for outside in ("2026-03-31", "2025-07-01", "12-01", "soon"):
        with pytest.raises(ValueError, match="2026-04-01 to 2026-11-30"):
            SEASON.day(outside)
    assert SEASON.weather(244)[:2] == (16, 28)


def test_json_round_trip_and_read_only_arrays():
    again = Season.from_json(json.loads(json.dumps(SEASON.to_json())))
    assert again == SEASON
    with pytest.raises(ValueError, match="read-only"):
        again.rain_mm[0] = 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "newer"),
        ({"rain_mm": [0]}, "same number of days"),
        ({"rain_mm": [-999] * 244}, "rain_mm"),
        ({"tmin_c": [50] * 244}, "above tmax_c on 2026-04-01"),
        ({"first_date": "April"}, "first_date"),
    ],
)
def test_a_bad_stored_season(change, cause):
    with pytest.raises(ValueError, match=cause):
        Season.from_json(SEASON.to_json() | change)


def test_evaporation_matches_the_worked_radiation_of_fao_56():
    # Its example 8: 32.2 MJ/m2 on 3 September at 20 degrees south.
    expected = 0.0023 * (20 + 17.8) * 4 * 0.408 * 32.2
    assert water_balance.potential_evaporation_mm(12, 28, 246, -20) == pytest.approx(expected, rel=2e-3)
    assert water_balance.potential_evaporation_mm(-5, 0, 355, 80) == 0


def test_growth_is_the_sum_of_the_days_from_planting_to_yesterday():
    days = field_days(SEASON, crop_table(), [NO_CROP, CORN], [0, 30], SOILS[:2])
    assert not days["growth"][:, 0].any()
    total = 0.0
    for day in range(len(SEASON)):
        assert days["growth"][day, 1] == pytest.approx(min(total / 1400, 1))
        if day >= 30:
            total += max(0, (min(SEASON.tmax_c[day], 30) + max(SEASON.tmin_c[day], 10)) / 2 - 10)


@pytest.mark.parametrize("kind", range(3))
def test_every_default_planting_ripens_by_mid_october(kind):
    planted = [default_planting_day(kind, field) for field in range(64)]
    days = field_days(SEASON, crop_table(), [kind] * 64, planted, np.tile(SOILS, 8))
    assert len(set(planted)) > 2
    assert (days["growth"][SEASON.day("10-15")] == 1).all()


@given(*(st.floats(0, most) for most in (1, 0.03, 1, 200, 12, 1)))
def test_water_stays_in_range_and_none_is_made(wetness, pond_m, growth, rain_mm, evaporation_mm, days):
    before = soils.theta_at_wetness(wetness, SOILS["wilting"], SOILS["saturated"])
    theta, pond = water_balance.water_day(before, pond_m, SOILS, growth, rain_mm, evaporation_mm, days)
    assert ((theta >= SOILS["wilting"] - 1e-12) & (theta <= SOILS["saturated"] + 1e-12)).all()
    assert ((pond >= 0) & (pond <= water_balance.DEEPEST_POND_M)).all()
    assert ((theta - before) * water_balance.BUCKET_M + pond - pond_m <= rain_mm / 1000 * days + 1e-12).all()


def test_the_balance_of_a_plain_day():
    theta, pond = water_balance.water_day(0.22, 0.0, LOAM, 0.6, 10.0, 4.0)
    assert (theta[0], pond[0]) == pytest.approx((0.22 + (10 - 1.15 * 4) / 1500, 0))


def test_a_storm_ponds_on_clay_and_not_on_sand():
    _, pond = water_balance.water_day(SOILS["field_capacity"], 0.0, SOILS, 0.0, 40.0, 2.0)
    assert pond[0] == 0
    assert pond[-1] > 0.01


def test_wet_soil_drains_to_field_capacity_and_dries_to_wilting():
    for evaporation_mm, end in ((0.0, "field_capacity"), (6.0, "wilting")):
        theta, pond = SOILS["saturated"], 0.02
        for _ in range(450):
            theta, pond = water_balance.water_day(theta, pond, SOILS, 0.7, 0.0, evaporation_mm)
        assert theta == pytest.approx(SOILS[end], abs=1e-4)


def test_hours_add_up_to_about_the_day():
    theta, pond = 0.2, 0.0
    for _ in range(24):
        theta, pond = water_balance.water_day(theta, pond, LOAM, 0.3, 12.0, 5.0, 1 / 24)
    assert theta == pytest.approx(water_balance.water_day(0.2, 0.0, LOAM, 0.3, 12.0, 5.0)[0], abs=1e-3)
