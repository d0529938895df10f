import math

import numpy as np
import pytest

from acres_env import FarmState, fieldwork
from acres_env.render.relief import shade

NORTH = math.pi / 2


def period_m(profile):
    spectrum = np.abs(np.fft.rfft(profile - profile.mean()))
    return len(profile) * 0.0625 / spectrum.argmax()


def test_untouched_ground_is_level(world):
    relief = FarmState(world).relief(30, 20, 34, 22)
    assert relief.height_m.shape == (32, 64)
    assert not (relief.height_m.any() or relief.seedlings.any() or relief.spray_film_m.any())
    assert np.ptp(relief.reflectance) == 0


@pytest.mark.parametrize("heading", [0, NORTH])
@pytest.mark.parametrize(("tool", "spacing_m"), [("tine", 0.375), ("disc", 0.25)])
def test_tillage_leaves_lines_along_its_way_on_risen_dark_soil(world, tool, spacing_m, heading):
    farm = FarmState(world)
    farm.till(30, 20, heading, width=8, length=8, tool=tool)
    relief = farm.relief(27, 17, 33, 23)
    seedbed = fieldwork.tillage_surface(tool, 0.15, 2.2, "silt_loam", farm.query(30, 20).theta)
    across = relief.height_m.mean(axis=0 if heading else 1)
    assert period_m(across) == pytest.approx(spacing_m)
    clods = relief.height_m - (across if heading else across[:, np.newaxis])
    assert clods.std() == pytest.approx(seedbed.roughness_m, rel=0.1)
    assert (across.mean() if tool == "tine" else across.max()) == pytest.approx(seedbed.rise_m, abs=0.006)
    assert relief.reflectance == pytest.approx(fieldwork.soil_reflectance_ratio(seedbed.saturation))
    assert relief.reflectance.max() < farm.relief(40, 20, 41, 21).reflectance.min()


def test_the_last_pass_decides_the_pattern(world):
    farm = FarmState(world)
    farm.till(30, 20, 0, width=8, length=8)
    farm.till(30, 20, NORTH, width=8, length=8, tool="disc")
    height_m = farm.relief(27, 17, 33, 23).height_m
    assert period_m(height_m.mean(axis=0)) == pytest.approx(0.25)
    assert height_m.mean(axis=1).std() < 0.002


def test_seedlings_come_up_in_the_drills_rows(world):
    farm = FarmState(world, date="05-20")
    farm.drill(87, 20, NORTH, width=8, length=8, crop="soybean")
    relief = farm.relief(84, 17, 90, 23)
    assert period_m(relief.height_m[0]) == pytest.approx(0.1875)
    assert not relief.seedlings.any()
    farm.advance(days=18)
    fine = farm.relief(84, 17, 90, 18, pixel_m=0.0125)
    assert fine.seedlings.mean() == pytest.approx(farm.field_stats(3).emergence, abs=0.02)
    assert fine.height_m[fine.seedlings > 0.2].mean() < fine.height_m[fine.seedlings == 0].mean()


def test_a_rut_holds_lugs_at_the_tyres_pitch_without_a_break(world):
    farm = FarmState(world)
    for y in np.arange(12, 30, 0.2):
        farm.wheel(30, y, NORTH, rut=0.06, diameter=1.8)
    relief = farm.relief(29, 15, 31, 27)
    line = relief.height_m[:, relief.grid.index(30.15, 20)[1]]
    along_m = relief.grid.y_m - 12
    assert line == pytest.approx(
        fieldwork.tread_pattern(-0.15625, along_m, 0.6, 0.252, 0.04) - 0.06, abs=1e-4
    )
    assert not relief.height_m[:, :8].any()


def test_windows_join_without_a_seam(world):
    farm = FarmState(world, wetness=0.6)
    farm.till(30, 20, 0.4, length=9)
    farm.wheel(30, 20, 1.1, speed=60)
    farm.spray(31, 21, 2.0)
    farm.spoil(28, 22, farm.dig(32, 22))
    whole = farm.relief(25, 15, 35, 25)
    halves = farm.relief(25, 15, 30.125, 25), farm.relief(30.125, 15, 35, 25)
    for name in ("height_m", "reflectance", "spray_film_m"):
        assert np.hstack([getattr(half, name) for half in halves]) == pytest.approx(
            getattr(whole, name), abs=1e-6
        )


def test_the_picture_has_north_up_and_its_light_from_the_north_west(world):
    farm = FarmState(world)
    farm.spoil(30, 23, 2000)
    picture = shade(farm.relief(27, 15, 33, 25)).mean(axis=2)
    level = picture[-1, 0]
    assert np.ptp(picture[80:]) == 0
    assert picture[22:28, 38:44].mean() > level * 0.95 > picture[36:42, 52:58].mean() * 1.2
