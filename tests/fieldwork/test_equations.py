import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acres_env import fieldwork as fw
from acres_env.fieldwork import TillagePattern
from acres_env.world.soils import SOIL_CLASSES, soil_table

SOILS = dict(zip(SOIL_CLASSES, soil_table(), strict=False))
THETAS = np.linspace(0, 0.6, 1201)
classes = st.sampled_from(SOIL_CLASSES)
tools = st.sampled_from(["tine", "disc", "spoil"])
thetas, sizes, shares = st.floats(0, 0.6), st.floats(0.01, 1), st.floats(0, 1)


@pytest.mark.parametrize("name", SOIL_CLASSES)
def test_the_optimum_is_the_inflection_of_the_retention_curve(name):
    soil, suction = SOILS[name], np.logspace(-2, 3, 20_001)
    theta = soil.theta_r + (soil.theta_s - soil.theta_r) * (1 + suction**soil.n) ** (1 / soil.n - 1)
    assert fw.tillage_optimum_theta(name) == pytest.approx(theta[np.diff(theta).argmin()], abs=1e-4)


@given(tools, st.floats(0, 10), classes, thetas)
def test_clods_follow_their_formula(tool, speed, name, theta):
    soil = SOILS[name]
    off = (theta - fw.tillage_optimum_theta(name)) / (soil.theta_s - soil.theta_r)
    clod_mm = (8 + 40 * soil.clay) * (1 + (25 if off < 0 else 15) * off**2 * (0.5 + 2 * soil.clay))
    if soil.liquid_limit:
        liquidity = (theta / soil.firm_mg_m3 - soil.plastic_limit) / (soil.liquid_limit - soil.plastic_limit)
        clod_mm *= 1 + 1.5 * max(0, liquidity)
    clod_mm *= (2.2 / max(speed, 0.5)) ** 0.2 * {"tine": 1, "disc": 0.7, "spoil": 1.8}[tool]
    assert fw.tillage_clod_diameter_m(tool, speed, name, theta) == pytest.approx(
        min(max(clod_mm, 5), 150) / 1000
    )


@pytest.mark.parametrize("name", SOIL_CLASSES)
def test_clods_are_finest_at_the_optimum_and_finer_at_speed(name):
    clods = fw.tillage_clod_diameter_m("tine", 2.2, name, THETAS)
    assert THETAS[clods.argmin()] == pytest.approx(fw.tillage_optimum_theta(name), abs=5e-4)
    assert clods.min() == pytest.approx(0.008 + 0.04 * SOILS[name].clay, rel=1e-3)
    assert (np.diff(fw.tillage_clod_diameter_m("tine", [0.5, 1, 2, 4], name, 0.3)) < 0).all()


def test_clods_are_finest_at_a_plastic_limit_below_the_optimum():
    soil = soil_table()[SOIL_CLASSES.index("silt_loam")]
    soil.plastic_limit = 0.2
    assert 0.2 * soil.firm_mg_m3 < fw.tillage_optimum_theta(soil) - 0.03
    clods = fw.tillage_clod_diameter_m("tine", 2.2, soil, THETAS)
    assert THETAS[clods.argmin()] == pytest.approx(0.2 * soil.firm_mg_m3, abs=5e-4)


def test_clods_stop_at_5_and_150_mm():
    assert fw.tillage_clod_diameter_m(
        ["disc", "spoil"], [20, 0], ["sand", "clay"], [0.257, 0.6]
    ).tolist() == [0.005, 0.15]


@given(tools, sizes, st.floats(0, 5), classes, thetas, st.floats(1.35, 1.8))
def test_the_tilled_surface(tool, depth_m, speed, name, theta, density):
    soil = SOILS[name]
    surface = fw.tillage_surface(tool, depth_m, speed, name, theta, density)
    assert (depth_m + surface.rise_m) * soil.loose_mg_m3 == pytest.approx(depth_m * density)
    assert surface.clod_m == fw.tillage_clod_diameter_m(tool, speed, name, theta)
    assert surface.roughness_m == pytest.approx(0.4 * surface.clod_m)
    assert surface.saturation == pytest.approx(
        np.clip((theta - soil.theta_r) / (soil.theta_s - soil.theta_r), 0, 1)
    )
    assert 0 <= surface.plastic_share <= 1
    assert 0 <= surface.ridge_m < depth_m


def test_the_default_density_is_the_firm_one_and_loose_soil_does_not_rise():
    rise_m = fw.tillage_surface("tine", 0.2, 2, "silt_loam", 0.3, [0, -1, 1.4, 1.12, 1.0]).rise_m
    assert rise_m == pytest.approx([0.05, 0.05, 0.05, 0, 0])


def test_no_tool_or_no_depth_leaves_nothing():
    assert fw.tillage_surface(TillagePattern.NONE, 0.2, 2, "clay", 0.4) == fw.TillageSurface() == (0,) * 6
    assert fw.tillage_surface("tine", 0.0099, 2, "clay", 0.4) == fw.TillageSurface()
    assert all(fw.tillage_surface("tine", 0.01, 2, "clay", 0.4))


def test_furrows_stay_open_in_plastic_soil_and_discs_level():
    dry, wet = (fw.tillage_surface("tine", 0.2, 2, "silt_loam", theta) for theta in (0.2, 0.46))
    assert (dry.plastic_share, wet.plastic_share) == (0, 1)
    assert 0 < fw.tillage_surface("disc", 0.2, 2, "silt_loam", 0.2).ridge_m < dry.ridge_m < wet.ridge_m
    assert fw.tillage_surface("tine", 0.2, 2, "sand", 0.45).plastic_share == 0


def test_reflectance():
    wet = 0.45 + 0.55 * math.exp(-2.5)
    assert fw.soil_reflectance_ratio([-1, 0, 0.4, 1, 2]) == pytest.approx(
        [1, 1, 0.45 + 0.55 / math.e, wet, wet]
    )


def test_turned_soil_dries_to_the_surface_round_it():
    # 1 mm from a 10 mm layer that holds 4 mm is a quarter of its saturation.
    dried = fw.turned_soil_saturation(0.9, 0.3, 0.4, [-5, 0, 21_600, 86_400], 4)
    assert dried == pytest.approx([0.9, 0.9, 0.65, 0.3])


def test_spray_evaporates():
    assert fw.spray_film_m(1.5e-5, [0, 162, 325], 4) == pytest.approx([1.5e-5, 0.75e-5, 0])


def test_emergence():
    assert fw.emergence_share([-1, 60, 230, 400, 900]).tolist() == [0, 0, 0.5, 1, 1]


def test_tread_pitch_and_print_depth():
    assert math.pi * 1.8 / fw.tread_pitch_m(1.8) == pytest.approx(23, abs=0.6)
    assert fw.tread_pitch_m(1) == 0.14
    assert fw.tread_print_depth_m([0, 0.0049, 0.02, 0.3], 1.0) == pytest.approx([0, 0, 0.015, 0.04])
    assert fw.tread_print_depth_m(0.3, 0.99) == 0.025


@given(sizes, classes, thetas, st.floats(0.2, 1.2))
def test_spoil_conserves_mass(pit_m3, name, theta, repose):
    soil = SOILS[name]
    volume = fw.spoil_volume_m3(1000 * pit_m3 * (soil.firm_mg_m3 + theta), name, theta)
    assert volume * soil.loose_mg_m3 == pytest.approx(pit_m3 * soil.firm_mg_m3)
    radius = fw.spoil_cone_radius_m(volume, repose)
    assert math.pi * radius**3 * math.tan(repose) / 3 == pytest.approx(volume)


def test_the_default_cone_stands_at_35_degrees():
    assert fw.spoil_cone_radius_m([0, 2]) == pytest.approx([0, fw.spoil_cone_radius_m(2, math.radians(35))])


@given(sizes, sizes, sizes)
def test_a_tine_furrow_rises_from_slot_to_crest(spacing, ridge, crescent):
    heights = fw.tine_pattern(np.linspace(0, spacing / 2, 1001), spacing, ridge, crescent)
    assert (heights[0], heights[-1]) == pytest.approx((-0.6 * ridge, 0.4 * ridge))
    assert (np.diff(heights) > -1e-12).all()
    assert fw.tine_pattern(crescent / 2, spacing, ridge, crescent) == pytest.approx(0.4 * ridge)
    if crescent >= spacing:
        assert heights.mean() == pytest.approx(0, abs=1e-3)


@given(sizes, sizes, shares)
def test_a_roller_groove(width, groove, share):
    assert fw.disc_pattern([0, width / 2, width], width, groove).tolist() == [-groove, 0, 0]
    assert -groove <= fw.disc_pattern(share * width, width, groove) <= 0


@given(st.floats(0.05, 0.2), sizes, sizes, shares)
def test_a_drill_row(width, sinkage, depth, share):
    heights = fw.drill_pattern([0, 0.01, width / 2], width, sinkage, depth)
    assert heights == pytest.approx([-sinkage - depth / 3, -sinkage, 0])
    assert heights[0] <= fw.drill_pattern(share * width, width, sinkage, depth) <= 0


def test_a_tread_print_is_a_repeating_chevron_within_the_tyre():
    lateral, along = np.linspace(-0.5, 0.5, 200)[:, None], np.linspace(-1, 1, 401)
    heights = fw.tread_pattern(lateral, along, 0.6, 0.25, 0.04)
    inside = np.abs(lateral[:, 0]) <= 0.3
    assert not heights[~inside].any()
    assert (heights[inside].min(axis=1) == -0.04).all()
    assert (heights[inside].max(axis=1) == 0).all()
    assert fw.tread_pattern(lateral, along + 0.25, 0.6, 0.25, 0.04) == pytest.approx(heights, abs=1e-9)
    out = np.linspace(0.01, 0.29, 20)
    assert (fw.tread_pattern(out, out, 0.6, 0.25, 0.04) == -0.04).all()
    assert (fw.tread_pattern(-out, out + 0.125, 0.6, 0.25, 0.04) == -0.04).all()


@pytest.mark.parametrize(("origin_m", "clod_m"), [(0, 0.005), (-300, 0.03), (250_000, 0.15)])
def test_the_clod_field_has_zero_mean_and_the_given_roughness(origin_m, clod_m):
    x, y = origin_m + 300 * clod_m * np.random.default_rng(0).random((2, 200_000))
    heights = fw.clod_height(x, y, clod_m, 0.02) / 0.02
    assert (heights.mean(), heights.std()) == pytest.approx((0, 1), abs=0.01)


def test_clods_are_continuous_and_of_the_given_size():
    axis = np.arange(400) * 0.0025
    heights = fw.clod_height(axis[:, None], axis, 0.05, 0.02)
    assert np.abs(np.diff(heights)).max() < 0.02
    core = heights[1:-1, 1:-1]
    sides = heights[2:, 1:-1], heights[:-2, 1:-1], heights[1:-1, 2:], heights[1:-1, :-2]
    assert (core > np.max(sides, axis=0)).sum() == pytest.approx(1 / 0.05**2, rel=0.05)


def test_sizes_of_zero_give_flat_ground():
    assert fw.clod_height(1, 2, 0, 0.01) == fw.disc_pattern(0, 0, 0.1) == fw.tine_pattern(0, 0, 0, 0) == 0
    assert fw.tread_pattern(0, 1, 0, 0, 0) == fw.drill_pattern(0, 0, 0, 0) == 0
