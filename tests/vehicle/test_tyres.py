import math

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acres_env.vehicle.tyres import rut_depth_m, tyre_contact
from acres_env.world import soils

SOILS = dict(zip((*soils.SOIL_CLASSES, "constant"), soils.soil_table(), strict=True))
TEMPLATES = dict(zip(soils.TEMPLATES, soils.surface_table(), strict=True))
PRESETS = soils.presets()
# Load, width and diameter.
MAXXUM = ((12_900, 0.54, 1.41), (19_400, 0.65, 1.81))
POLARIS = ((1655, 0.25, 0.64), (2025, 0.28, 0.64))
AREA, PRESSURE, SINKAGE, ROLLING_FIRM, ROLLING_SINKING, GRIP = range(6)


def contact(soil="silt_loam", surface="dry_soil", theta=0.3, pond_m=0.0, tilled=False, tyre=MAXXUM[1]):
    return tyre_contact(SOILS[soil], TEMPLATES[surface], theta, pond_m, tilled, *tyre)


def theta_at(name, wetness):
    return soils.theta_at_wetness(wetness, PRESETS[name].wilting, PRESETS[name].saturated)


@pytest.mark.parametrize("name", soils.SOIL_CLASSES)
def test_wetter_is_deeper_and_harder_to_roll_on(name):
    for tyre in MAXXUM + POLARIS:
        for tilled in (False, True):
            rows = np.array(
                [contact(name, theta=t, tilled=tilled, tyre=tyre) for t in np.linspace(0.01, 0.6)]
            )
            assert (np.diff(rows[:, [SINKAGE, ROLLING_SINKING]], axis=0) > 0).all()
            assert rows[-1, GRIP] < rows[0, GRIP]


@pytest.mark.parametrize("name", soils.SOIL_CLASSES)
def test_the_tractor_sinks_as_documented(name):
    for tyre in MAXXUM:
        most_m = 0.025 if name.endswith("sand") else 0.02
        assert 0.01 < contact(name, theta=theta_at(name, 0.35), tyre=tyre)[SINKAGE] < most_m
        assert 0.06 < contact(name, theta=theta_at(name, 1.0), tyre=tyre)[SINKAGE] < 0.15


@given(
    st.sampled_from(list(SOILS)),
    st.sampled_from(soils.TEMPLATES),
    st.floats(0.01, 0.6),
    st.floats(0, 0.05),
    st.booleans(),
    st.sampled_from(MAXXUM + POLARIS),
    st.floats(0.7, 1.5),
)
def test_a_wheel_crushes_and_is_never_stuck_on_level_ground(
    soil, surface, theta, pond_m, tilled, tyre, laden
):
    load_n = tyre[0] * laden
    row = contact(soil, surface, theta, pond_m, tilled, (load_n, *tyre[1:]))
    assert row[AREA] * row[PRESSURE] == pytest.approx(load_n)
    assert row[PRESSURE] > 10_000
    assert row[GRIP] > row[ROLLING_FIRM] + row[ROLLING_SINKING] + 0.03


def test_the_constant_soil_is_bekkers_wheel_at_any_wetness():
    free_m = (3 * 19.4 / ((3 - 0.73) * (41.6 + 0.65 * 2471) * math.sqrt(1.81))) ** (2 / (2 * 0.73 + 1))
    assert contact("constant", theta=0.1)[SINKAGE] == pytest.approx(free_m, rel=0.01)
    assert contact("constant", theta=0.1) == contact("constant", theta=0.5)


def test_what_firms_and_what_softens_the_ground():
    field_m = contact()[SINKAGE]
    assert contact(surface="sod_lane")[SINKAGE] < contact(surface="dirt_track")[SINKAGE] < field_m
    assert contact(surface="sod")[SINKAGE] < field_m
    assert field_m < contact(surface="wet_soil")[SINKAGE] < contact(surface="mud")[SINKAGE]
    assert field_m < contact(pond_m=0.01)[SINKAGE]
    assert field_m < contact(tyre=(25_000, 0.65, 1.81))[SINKAGE]
    assert field_m < contact(tilled=True)[SINKAGE] == contact(surface="sod_lane", tilled=True)[SINKAGE]
    assert contact(surface="sod", theta=0.5)[GRIP] > contact(theta=0.5)[GRIP]


def test_hard_ground_uses_its_template():
    assert contact(surface="gravel", theta=0.5)[SINKAGE:] == (0, 0.035, 0, 0.65)


def test_a_wheel_without_load_gives_numbers():
    assert np.isfinite(contact(tyre=(0.0, 0.65, 1.81))).all()


def test_a_rut_is_the_sinkage_less_the_rebound():
    assert rut_depth_m(np.array([0, 0.005, 0.03])) == pytest.approx([0, 0, 0.025])


def test_compiled_code_gets_the_same():
    def touch(soil, surface):
        return tyre_contact(soil[4], surface[4], 0.4, 0.005, False, 19_400.0, 0.65, 1.81)

    tables = soils.soil_table(), soils.surface_table()
    assert numba.njit(_nrt=False)(touch)(*tables) == pytest.approx(touch(*tables))
