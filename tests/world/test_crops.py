import math

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acres_env.world import crops
from acres_env.world.lattice import SAMPLE_M2

TABLE = crops.crop_table()


def test_the_default_day_and_the_days_to_maturity():
    daily = crops.degree_days(16, 28, TABLE["base_c"], TABLE["cap_c"])
    assert daily.tolist() == [12, 12, 15]
    growth = crops.growth(np.arange(200)[:, None] * daily, TABLE["maturity_gdd_c"])
    assert (growth == 1).argmax(axis=0).tolist() == [117, 92, 87]


def test_masses_of_a_sample_and_a_patch():
    assert SAMPLE_M2 * TABLE["yield_kg_m2"] == pytest.approx([0.105, 0.033, 0.380], abs=5.1e-4)
    assert 16 * SAMPLE_M2 * TABLE["yield_kg_m2"] == pytest.approx([1.67, 0.53, 6.08], abs=5e-3)


def test_constants():
    assert crops.cover_codes() == (1, 2, 9)
    assert TABLE["height_m"].tolist() == [2.5, 0.9, 0.5]
    assert TABLE["cap_c"].tolist() == [30, 30, 29]
    assert (crops.CRUSH_GROWTH, crops.CRUSH_PRESSURE_PA) == (0.02, 10_000)


@pytest.mark.parametrize(
    ("low", "high", "expected"), [(20, 38, 15), (2, 20, 5), (-5, 8, 0), (10, 10, 0), (32, 40, 21)]
)
def test_only_the_maximum_is_capped_and_only_the_minimum_raised(low, high, expected):
    assert crops.degree_days(low, high, 10, 30) == expected


@pytest.mark.parametrize(
    ("theta", "pond_m", "expected"),
    [
        (0.05, 0, 0),
        (0.1, 0, 0),
        (0.15, 0, 0.5),
        (0.2, 0, 1),
        (0.5, 0.01, 1),
        (0.5, 0.011, 0.5),
        (0.15, 1, 0.25),
    ],
)
def test_water_stress(theta, pond_m, expected):
    assert crops.water_stress(theta, pond_m, 0.1, 0.3) == pytest.approx(expected)


def test_stress_spans_at_least_a_hundredth():
    assert crops.water_stress(0.105, 0, 0.1, 0.101) == pytest.approx(0.5)


@given(st.floats(0, 1), st.integers(0, 16), st.integers(0, 16))
def test_heights(growth, crushed, harvested):
    crushed, harvested = crushed / 16, min(harvested, 16 - crushed) / 16
    assert crops.plant_height_m(2.5, growth) == pytest.approx(2.5 * (0.03 + 0.97 * growth))
    scale = max(0.015, (0.03 + 0.97 * growth) * (1 - 0.88 * crushed - 0.97 * harvested))
    assert crops.height_scale(growth, crushed, harvested) == pytest.approx(scale)


def test_compiled_code_gets_the_same():
    def every(x):
        return (
            crops.degree_days(16.0, 28.0 + x, 10.0, 30.0),
            crops.water_stress(x, 0.02, 0.1, 0.4),
            crops.growth(x, 2.0),
            crops.height_scale(x, 0.5, 0.25),
        )

    assert numba.njit(_nrt=False)(every)(0.2) == pytest.approx(every(0.2))


def test_an_override_changes_only_its_value():
    table = crops.crop_table({"soybean": {"yield_kg_m2": 0.5}})
    assert table["yield_kg_m2"].tolist() == [1.1, 0.5, 4.0]
    assert crops.crop_table()["yield_kg_m2"][1] == 0.35


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"rice": {}}, "unknown crop 'rice'"),
        ({"corn": 3}, "crops.corn must be a table"),
        ({"corn": {"yeild": 1}}, "unknown key 'yeild'"),
        ({"corn": {"cap_c": 5}}, "above base_c"),
        ({"corn": {"maturity_gdd_c": 0}}, "maturity_gdd_c"),
        ({"corn": {"height_m": math.nan}}, "height_m"),
    ],
)
def test_bad_overrides(overrides, cause):
    with pytest.raises(ValueError, match=cause):
        crops.crop_table(overrides)
