import numba
import numpy as np
import pytest

from acres_env import fieldwork as fw
from acres_env.world.soils import SOIL_CLASSES, soil_table


def call_each(soil, x):
    return (
        fw.tillage_optimum_theta(soil),
        fw.tillage_clod_diameter_m(fw.TillagePattern.DISC, 2.0, soil, x),
        fw.tillage_surface(1, 0.15, 2.0, soil, x).ridge_m,
        fw.soil_reflectance_ratio(x),
        fw.turned_soil_saturation(0.9, x, 0.4, 600.0, 4.0),
        fw.spray_film_m(1.5e-5, 100 * x, 4.0),
        fw.emergence_share(1000 * x),
        fw.tread_pitch_m(x),
        fw.tread_print_depth_m(x / 20, 1.8),
        fw.spoil_volume_m3(100.0, soil, x),
        fw.spoil_cone_radius_m(x),
        fw.tine_pattern(x / 10, 0.3, 0.05, 0.25),
        fw.disc_pattern(x / 20, 0.05, 0.02),
        fw.drill_pattern(x / 20, 0.05, 0.01, 0.03),
        fw.tread_pattern(-0.1, x, 0.6, 0.25, 0.04),
        fw.clod_height(-700 * x, x, 0.03, 0.01),
    )


def test_all_sixteen_agree_on_numbers_on_arrays_and_compiled():
    xs = np.array([0.2, 0.31, 0.42])
    plain = np.array([call_each("silt_loam", x) for x in xs])
    assert plain.shape[1] == len([name for name in fw.__all__ if name.islower()]) == 16
    assert np.transpose(call_each(["silt_loam"] * 3, xs)) == pytest.approx(plain)
    compiled = numba.njit(_nrt=False)(call_each)
    assert np.array([compiled(soil_table()[4], x) for x in xs]) == pytest.approx(plain)


def test_numbers_give_floats_and_arrays_broadcast():
    assert {type(value) for value in call_each("clay", 0.3)} == {float}
    surface = fw.tillage_surface([["tine"], ["Disc"]], 0.1, 2, SOIL_CLASSES, 0.3)
    assert {part.shape for part in surface} == {(2, 7)}
    assert surface.clod_m[1, 3] == fw.tillage_clod_diameter_m(pattern=2, speed_mps=2, soil="loam", theta=0.3)


def test_a_soil_index_is_clamped():
    by_id = fw.tillage_optimum_theta(["sand", "sand", "loam", "clay", "clay"])
    assert fw.tillage_optimum_theta([-3, 0, 3, 6, 7]).tolist() == by_id.tolist()


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        (fw.tillage_optimum_theta, ["peat"], "soil must be .* silt_loam.*'peat'"),
        (fw.tillage_optimum_theta, [1.5], "soil must be a whole number"),
        (fw.tillage_clod_diameter_m, ["plough", 2, "loam", 0.3], "pattern must be"),
        (fw.tillage_clod_diameter_m, [4, 2, "loam", 0.3], "pattern must be"),
        (fw.tillage_clod_diameter_m, [1, 2, "loam", 30], "theta must be within 0 to 1"),
        (fw.tillage_clod_diameter_m, [1, [1, 2], "loam", [0.1, 0.2, 0.3]], r"speed_mps \(2,\), theta \(3,\)"),
        (fw.emergence_share, [[1, np.nan]], "gdd_since_sowing must be finite"),
        (fw.emergence_share, ["many"], "must be a number"),
        (fw.spoil_cone_radius_m, [-1], "volume_m3 must be 0 or more"),
        (fw.spoil_cone_radius_m, [1, 35], "repose_rad"),
        (fw.tread_pitch_m, [-1], "tyre_diameter_m must be 0 or more"),
    ],
)
def test_bad_arguments(function, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        function(*arguments)
