import pytest
from hypothesis import given
from hypothesis import strategies as st

from acres_env.checks import validated
from acres_env.world import soils
from acres_env.world.lattice import SURFACES


def test_presets():
    assert {name: tuple(dict(soil).values()) for name, soil in soils.presets().items()} == {
        "sand": (360, 210, 0.049, 0.437, 0.091, 0.033),
        "loamy_sand": (150, 61.1, 0.061, 0.437, 0.125, 0.055),
        "sandy_loam": (100, 25.9, 0.110, 0.453, 0.207, 0.095),
        "loam": (40, 13.2, 0.089, 0.463, 0.270, 0.117),
        "silt_loam": (33, 6.8, 0.167, 0.501, 0.330, 0.133),
        "silty_clay_loam": (15, 1.5, 0.273, 0.471, 0.366, 0.208),
        "clay_loam": (12, 2.3, 0.209, 0.464, 0.318, 0.197),
        "clay": (4, 0.6, 0.316, 0.475, 0.396, 0.272),
    }


def test_every_preset_but_clay_loam_has_a_class():
    assert [soils.preset_class(name) for name in soils.presets()] == [0, 1, 2, 3, 4, 5, None, 6]


@pytest.mark.parametrize(
    ("wilting", "name"),
    [
        (0.197, "silty_clay_loam"),
        (0.19, "silty_clay_loam"),
        (0.189, "silt_loam"),
        (0.101, "silt_loam"),
        (0.10, "sandy_loam"),
    ],
)
def test_texture_groups(wilting, name):
    assert soils.SOIL_CLASSES[soils.texture_class(wilting)] == name


def test_templates_follow_the_surface_classes():
    rows = dict(zip(SURFACES, soils.surface_table(), strict=False))
    assert {name: (row.friction, row.rolling) for name, row in rows.items() if not row.soil} == {
        "asphalt": (0.9, 0.015),
        "concrete": (0.85, 0.012),
        "gravel": (0.65, 0.035),
    }
    assert {
        name: (row.traffic_compaction, row.root_cohesion_pa) for name, row in rows.items() if row.soil
    } == {
        "field": (0, 0),
        "grass_lane": (0.6, 3000),
        "grass": (0.2, 6000),
        "dirt": (0.7, 0),
    }


@given(st.floats(0, 1))
def test_wetness_runs_from_wilting_to_saturation(wetness):
    theta = soils.theta_at_wetness(wetness, 0.1, 0.5)
    assert theta == pytest.approx(0.1 + 0.4 * wetness)


def test_a_custom_soil_may_lie_on_its_bounds():
    assert (
        soils.SoilWater(saturated=0.3, field_capacity=0.28, wilting=0.26, ks_sealed_mm_h=30).wilting == 0.26
    )


@pytest.mark.parametrize(
    "values",
    [
        {"ks_sealed_mm_h": 31},
        {"field_capacity": 0.49},
        {"wilting": 0.32},
        {"saturated": 0.61},
        {"suction_m": 0},
    ],
)
def test_a_custom_soil_out_of_range(values):
    with pytest.raises(ValueError, match=next(iter(values))):
        validated(soils.SoilWater, values, "soil")


def test_overrides():
    table = soils.soil_table({"kphi": 900})
    assert table[soils.CONSTANT_SOIL].firm_kphi == table[soils.CONSTANT_SOIL].soft_kphi == 900_000
    assert (table[:-1] == soils.soil_table()[:-1]).all()
    assert soils.surface_table({"gravel": {"friction": 0.5}})[3].friction == 0.5
    with pytest.raises(ValueError, match="unknown surface template 'ice'"):
        soils.surface_table({"ice": {}})
    with pytest.raises(ValueError, match="soil: n"):
        soils.soil_table({"n": 3})
