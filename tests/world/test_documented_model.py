"""What the manual says of the season and the water is what the model does."""

import re
from pathlib import Path

import numpy as np
import pytest
from shapely import box
from world.drawn import layout_of

from acres_env.world.brush import TerrainEditor
from acres_env.world.build import build_world
from acres_env.world.description import planting_day
from acres_env.world.field_setup import FieldSetup
from acres_env.world.lattice import CROPS

MODEL = (Path(__file__).parents[2] / "docs" / "model.md").read_text(encoding="utf-8")


def span(season, days):
    first, last = season.date(min(days)), season.date(max(days))
    return f"{first.day}{f' {first:%B}' * (first.month != last.month)} to {last.day} {last:%B}"


@pytest.mark.parametrize("crop", CROPS)
def test_the_planting_and_ripening_dates(crop):
    plots = [box(3 * n, 0, 3 * n + 2, 2) for n in range(30)]  # More than any window has days.
    world = build_world(layout_of(plots, crops=[crop] * len(plots)))
    ripe_days = (world.arrays.days["growth"][:, 1:] >= 1).argmax(axis=0)
    planted = span(world.season, [planting_day(field) for field in world.fields])
    assert f"| {crop} | {planted} | {span(world.season, ripe_days)} |" in re.findall(r"\|.*", MODEL)


def test_a_terrain_edit_leaves_the_water_as_it_is(farm):
    editor = TerrainEditor(farm)
    editor.stroke(1, "lower", [(40, 25)] * 20, radius_m=10)
    hollowed = farm.with_setup(FieldSetup([], editor.edits_m))
    assert hollowed.height_at(40, 25) < -0.1
    assert np.array_equal(hollowed.arrays.days, farm.arrays.days)
