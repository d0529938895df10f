import math
from dataclasses import replace

import numpy as np
import pytest
from farm.drives import drive, drives, starts
from hypothesis import given, settings
from hypothesis import strategies as st
from world.drawn import small_farm

from acres_env import FarmState
from acres_env.world.build import build_world

NORTH = math.pi / 2


def test_a_field_goes_from_tillage_to_harvest(world):
    farm = FarmState(world, date="05-10")
    farm.wheel(86, 30, NORTH, rut=0.05)
    assert farm.field_stats(3).rut_m2 > 0
    assert farm.till(87.5, 40, NORTH, width=15, length=60) == 900
    assert farm.field_stats(3).rut_m2 == 0

    # A strip of 16 samples, or 25 cells, by 160.
    assert farm.drill(86.64, 40, NORTH, width=6.08, length=40, crop="soybean") == 25 * 160 / 16
    strip_m2 = 16 * 160 * 0.095
    sown = farm.field_stats(3)
    assert (sown.crop, sown.growth, sown.emergence, sown.tilled_m2) == ("soybean", 0, 0, 900)
    assert sown.planted_m2 == pytest.approx(strip_m2)
    assert farm.wheel(86, 30, NORTH) == 0

    farm.advance(days=25)
    young = farm.field_stats(3)
    assert 0 < young.emergence == pytest.approx((young.thermal_c - 60) / 340)
    assert farm.query([86, 93], 40).standing.tolist() == [True, False]
    assert farm.body(86, 40, 0, 4, 2, clearance=0.55) == 0
    assert farm.wheel(93, 40, NORTH) == 0
    crushed_m2 = farm.wheel(86, 40, NORTH)
    assert crushed_m2 > 0
    assert farm.spray(87.5, 40, NORTH, width=15, length=60) == 900
    assert farm.cut(86, 50, NORTH) == 0

    farm.advance(days=240)
    ripe = farm.field_stats(3)
    assert (ripe.growth, ripe.emergence, ripe.sprayed_m2, ripe.plant_height_m) == (1, 1, 900, 0.9)
    taken_kg = sum(farm.cut(87.5, y, NORTH, width=15) for y in np.arange(10, 70, 0.5))
    assert taken_kg == pytest.approx((strip_m2 - crushed_m2) * 0.35)
    assert taken_kg == pytest.approx(ripe.standing_yield_kg)
    assert farm.field_stats(3).harvested_kg == pytest.approx(taken_kg)
    assert farm.field_stats(3).standing_m2 == 0

    farm.drill(92, 20, NORTH, width=1.52, length=1, crop="soybean")
    assert farm.field_stats(3).planted_m2 == pytest.approx(1.52)
    assert farm.field_stats(3).growth == 0


@pytest.mark.parametrize(("crop", "patch_kg"), [("corn", 1.67), ("soybean", 0.53), ("potato", 6.08)])
def test_standing_yield_of_a_sown_field(world, crop, patch_kg):
    farm = FarmState(world, date="05-01")
    farm.sow(3, crop.title())
    farm.advance(days=40)
    stats, patches = farm.field_stats(3), world.arrays.fields[3].patches
    assert 0 < stats.growth < 1
    assert stats.standing_yield_kg / stats.growth / patches == pytest.approx(patch_kg, abs=0.005)


def test_replanting_clears_one_fields_masks_and_growth(world):
    farm = FarmState(world)
    farm.body(55, 30, 0, 20, 4, 0)
    farm.cut(40, 20, 0)
    farm.wheel(40, 50, 0, rut=0.05)
    before = farm.statistics()
    farm.replant(1)
    after = farm.statistics()
    assert (after[1].growth, after[1].standing_m2) == (0, before[1].planted_m2)
    assert after[1].rut_m2 == before[1].rut_m2 > 0
    assert after[2] == before[2]
    assert farm.crushed_m2 == before[2].crushed_m2 > 0


def test_restoring_clears_one_fields_marks_and_keeps_its_growth(world):
    farm = FarmState(world, growth=0.5)
    for y, work in ((20, farm.till), (30, farm.drill), (60, farm.spray)):
        work(55, y, 0, width=3, length=20)
    farm.wheel(55, 50, 0, speed=100, rut=0.05)
    farm.spoil(40, 25, farm.dig(30, 25))
    before, marks = farm.statistics(), farm.window(5, 10, 55, 70)
    cells = np.count_nonzero(marks.rut_mm) + np.count_nonzero(marks.height_m)
    assert farm.restore_field(1) == cells > 0
    assert farm.field_stats(1) == FarmState(world, growth=0.5).field_stats(1)
    assert farm.field_stats(2) == before[2]
    assert farm.record.counts[6] * 0.0625 == before[2].rut_m2 > 0


def test_restoring_keeps_a_drilled_crop_once_it_is_up(world):
    farm = FarmState(world, date="06-01")
    farm.drill(87, 40, NORTH, length=20, crop="corn")
    farm.restore_field(3)
    assert farm.field_stats(3).planted_m2 == 0
    farm.drill(87, 40, NORTH, length=20, crop="corn")
    farm.advance(days=20)
    planted_m2 = farm.field_stats(3).planted_m2
    farm.till(87, 40, 0)
    farm.restore_field(3)
    assert farm.field_stats(3).standing_m2 == planted_m2 > 50


@settings(max_examples=25)
@given(starts, drives)
def test_statistics_windows_and_queries_agree(world, start, calls):
    farm = FarmState(world, **start)
    drive(farm, calls)
    window, statistics = farm.window(-20, -20, 120, 100), farm.statistics()
    owner = world.field_at(*np.meshgrid(window.cells.x_m, window.cells.y_m))
    assert np.array_equal(window.standing * 1 + window.crushed + window.harvested, window.planted)
    for field, stats in statistics.items():
        for name in ("planted", "standing", "crushed", "harvested"):
            area_m2 = getattr(window, name)[window.field == field].sum() * 0.095
            assert getattr(stats, f"{name}_m2") == pytest.approx(area_m2)
        for name in ("tilled", "seeded", "sprayed"):
            assert getattr(stats, f"{name}_m2") == getattr(window, name)[owner == field].sum() / 16
        assert stats.rut_m2 == (window.rut_mm[owner == field] > 10).sum() / 16
        assert stats.spoil_m3 - stats.pit_m3 == pytest.approx(
            window.height_m[owner == field].sum() / 16, abs=1e-4
        )
    assert farm.crushed_m2 == pytest.approx(sum(stats.crushed_m2 for stats in statistics.values()))
    assert farm.record.counts[6] == (window.rut_mm > 10).sum()

    x, y = np.random.default_rng(0).uniform((-5, -5), (105, 85), (20_000, 2)).T
    found = farm.query(x, y)
    for name in ("standing", "crushed", "harvested"):
        assert np.array_equal(getattr(found, name), getattr(window, name)[window.samples.index(x, y)])
    for name in ("tilled", "seeded", "sprayed", "height_m"):
        assert np.array_equal(getattr(found, name), getattr(window, name)[window.cells.index(x, y)])
    assert np.array_equal(found.rut_m, window.rut_mm[window.cells.index(x, y)] / 1000)
    assert farm.query(x[0], y[0]) == tuple(values[0] for values in found)


def test_a_window_holds_the_patch_masks(world):
    farm = FarmState(world)
    farm.wheel(30, 30, 0.7, speed=80)
    farm.cut(31, 30, 2.0, width=9)
    window, (i, j) = farm.window(0, 0, 100, 80), np.divmod(np.arange(16), 4)[::-1]
    at = window.samples.index(
        world.patch_xy[:, :1] + 0.38 * (i - 1.5), world.patch_xy[:, 1:] + 0.25 * (j - 1.5)
    )
    for layer, masks in zip((window.crushed, window.harvested), farm.masks(), strict=True):
        assert masks.any()
        assert np.array_equal(layer[at] @ (1 << np.arange(16)), masks)


def test_a_pit_yields_firm_soil_and_its_spoil_is_a_swollen_cone(world):
    farm = FarmState(world)
    theta = farm.query(30, 20).theta
    dug_kg = farm.dig(30, 20, NORTH, width=2, length=3, depth=0.5)
    assert dug_kg == pytest.approx(3 * 1000 * (1.40 + theta))
    volume_m3 = farm.spoil(40.125, 20.125, dug_kg)
    assert volume_m3 == pytest.approx(3 * 1.40 / 1.12)
    stats = farm.field_stats(1)
    assert (stats.pit_m3, stats.spoil_m3) == pytest.approx((3, volume_m3))
    slope, away_m = math.tan(math.radians(35)), np.arange(0, 3, 0.25)
    radius_m = (3 * volume_m3 / (math.pi * slope)) ** (1 / 3)
    heights_m = farm.query(40.125 + away_m, 20.125).height_m
    assert heights_m == pytest.approx(np.maximum(radius_m - away_m, 0) * slope, abs=0.002)


@settings(max_examples=25)
@given(st.lists(st.tuples(*[st.floats(-2, 2)] * 5, st.floats(0.05, 1.5)), min_size=1, max_size=5))
def test_moving_soil_about_conserves_its_mass(world, loads):
    farm = FarmState(world)
    for x, y, heading, to_x, to_y, depth in loads:
        farm.spoil(35 + to_x, 25 + to_y, farm.dig(35 + x, 25 + y, heading, 1.5, 2, depth))
    stats = farm.field_stats(1)
    assert stats.spoil_m3 * 1.12 == pytest.approx(stats.pit_m3 * 1.40, abs=1e-4)


def test_a_hard_surface_cannot_be_dug(world):
    farm = FarmState(world, ground={"surface": "asphalt"})
    assert farm.dig(30, 20) == 0
    assert not len(farm.marks().places)


def test_on_a_cliff_a_stamp_reaches_only_patches_near_its_height():
    cliff_m = np.zeros((81, 101), np.float32)
    cliff_m[:, 31:] = 5
    world = build_world(replace(small_farm(), heights_m=cliff_m))
    farm = FarmState(world, log=True)
    farm.body(29, 20, 0, 12, 2, 0)
    assert farm.query([27, 33], 20).crushed.tolist() == [True, False]
    farm.body(29, 20, 0, 12, 2, 0, z=5)
    assert farm.query(33, 20).crushed
    assert farm.log.matches(farm.log.replay())
