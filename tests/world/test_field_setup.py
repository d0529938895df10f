import json

import numpy as np
import pytest
import shapely
from shapely import box
from world.drawn import layout_of

from acres_env.world.brush import TerrainEditor
from acres_env.world.build import build_world
from acres_env.world.field_setup import FieldSetup
from acres_env.world.loading import load_world
from acres_env.world.lookup import ground_at
from acres_env.world.soils import SOIL_CLASSES

NODE = 1.524


def write(folder, *fields, schema="acres-field-setup-1", encoding="utf-8"):
    (folder / "field-setup.json").write_text(json.dumps({"schema": schema, "fields": fields}), encoding)
    return folder


def test_the_specifications_example(tmp_path):
    tile = load_world("tile")
    write(tmp_path, {"field": 21, "crop": "empty", "soil": "loamy_sand", "wetness": 0.58})
    np.zeros((1001, 1001), "<f4").tofile(tmp_path / "terrain-edits.f32")
    world = tile.with_setup(tmp_path)
    row = world.arrays.fields[21]
    assert (row.crop, row.wetness, row.wilting, row.field_capacity, row.saturated) == (
        -1,
        0.58,
        0.055,
        0.125,
        0.437,
    )
    assert np.array_equal(world.patch_xy, tile.patch_xy[tile.patch_field != 21])
    assert set(world.zone_at(*tile.patch_xy[tile.patch_field == 21].T)) == {5}
    assert (tile.field(21).crop, world.field(21).crop) == ("corn", "empty")


@pytest.mark.parametrize(
    ("change", "wheel_class", "wilting"),
    [
        ({}, "silty_clay_loam", 0.272),
        ({"soil": "sand", "wilting": 0.2}, "sand", 0.033),
        ({"soil": "clay_loam"}, "silty_clay_loam", 0.197),
        ({"soil": "custom"}, "silt_loam", 0.13),
        ({"soil": "custom", "wilting": 0.1}, "sandy_loam", 0.1),
    ],
)
def test_a_soil_sets_the_water_and_the_class_under_a_wheel(farm, change, wheel_class, wilting):
    world = farm.with_setup(FieldSetup([{"field": 2, **change}]))
    assert SOIL_CLASSES[ground_at(world.arrays, np.array(65.0), np.array(30.0))["soil"]] == wheel_class
    assert world.soils["wilting"].tolist() == [0.133, 0.133, wilting, 0.272]


def test_only_planted_fields_change_crop(farm):
    world = farm.with_setup(FieldSetup([{"field": 1, "crop": "potato"}, {"field": 3, "crop": "corn"}]))
    assert world.arrays.fields["crop"].tolist() == [-1, 2, 1, -1]
    assert "Field 3 stays empty" in world.layout.notes[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_setup_reads_as_people_save_it(farm, tmp_path, encoding):
    write(
        tmp_path, {"Field": "2", "CROP": " Corn", "soil": "Loamy Sand", "wetness": "0.5"}, encoding=encoding
    )
    (change,) = FieldSetup.load(tmp_path, farm).fields
    assert (change.field, change.crop, change.soil, change.wetness) == (2, "corn", "loamy_sand", 0.5)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"field": 4}, "unknown field 4"),
        ({"field": 1}, "field 1 is listed 2 times"),
        ({"field": True}, "should be a number"),
        ({"crop": "rice"}, "got 'rice'"),
        ({"soil": "peat"}, "soil must be one of"),
        ({"wetness": 58}, "less than or equal to 1"),
        ({"wetness": float("nan")}, "wetness"),
        ({"wetnes": 1}, "unknown key"),
        ({"crop": "corn", "Crop": "potato"}, "appears twice"),
        ({"wilting": 0.1}, 'needs "soil": "custom"'),
        *(
            ({"soil": "custom", key: value}, key)
            for key, value in [
                ("ks_mm_h", 0.009),
                ("ks_sealed_mm_h", 31),
                ("suction_m", 1.1),
                ("saturated", 0.61),
                ("field_capacity", 0.49),
                ("wilting", 0.32),
            ]
        ),
    ],
)
def test_a_bad_setup_is_refused(farm, tmp_path, change, cause):
    with pytest.raises(ValueError, match=f"field-setup.json: .*{cause}"):
        farm.with_setup(write(tmp_path, {"field": 1}, {"field": 2} | change))


def test_newer_and_cut_short_files_are_refused(farm, tmp_path):
    with pytest.raises(ValueError, match="version 2, newer than 1"):
        farm.with_setup(write(tmp_path, schema="acres-field-setup-2"))
    for edits, cause in [
        (np.zeros(9), "cut short"),
        (np.full((54, 67), 1.5), "out of the range"),
        (np.full((54, 67), np.nan), "nan"),
    ]:
        edits.astype("<f4").tofile(tmp_path / "terrain-edits.f32")
        with pytest.raises(ValueError, match=cause):
            farm.with_setup(write(tmp_path))
    (tmp_path / "field-setup.json").write_text('{"fields": [')
    with pytest.raises(ValueError, match="cut short"):
        farm.with_setup(tmp_path)


def test_a_setup_survives_its_folder_and_the_worlds(farm, tmp_path):
    editor = TerrainEditor(farm)
    editor.stroke(1, "raise", (10 * NODE, 40 * NODE), dt_s=1)
    setup = FieldSetup([{"field": 1, "soil": "custom", "wilting": 0.2, "wetness": 0}], editor.edits_m)
    setup.save(tmp_path / "setup")
    assert np.fromfile(tmp_path / "setup/terrain-edits.f32", "<f4").reshape(54, 67)[53 - 40, 10] == 0.5
    farm.with_setup(tmp_path / "setup").save(tmp_path / "world")
    world = load_world(tmp_path / "world")
    assert world.fingerprint == farm.with_setup(setup).fingerprint != farm.fingerprint
    assert world.height_at(10 * NODE, 40 * NODE) == pytest.approx(0.5)
    assert (world.field(1).soil.wilting, world.arrays.fields[1].wetness) == (0.2, 0)
    edits = editor.edits_m
    on_triangle = (
        edits[40, 10] + 0.75 * (edits[40, 11] - edits[40, 10]) + 0.25 * (edits[41, 11] - edits[40, 11])
    )
    assert world.height_at(10.75 * NODE, 40.25 * NODE) == pytest.approx(on_triangle)


@pytest.mark.parametrize("dt_s", [0.05, 3.0])
@pytest.mark.parametrize("mode", ["raise", "lower", "smooth", "flatten"])
def test_a_brush_follows_the_specification(mode, dt_s):
    polygon, heights = (
        box(4, 4, 20, 26),
        np.random.default_rng(0).uniform(0, 1.5, (21, 21)).astype(np.float32),
    )
    world = build_world(layout_of([polygon], (30, 30), heights_m=heights, height_step_m=NODE))
    path, edits = [(9 * NODE, 8 * NODE), (16.0, 14.0), (18.5, 17.0), (900.0, -900.0)], np.zeros((21, 21))
    for x, y in path:
        surface = heights + edits
        for row, column in np.ndindex(21, 21):
            if shapely.contains_xy(polygon, column * NODE, row * NODE):
                t = max(0, 1 - np.hypot(column * NODE - x, row * NODE - y) / 7)
                w, own = 3 * t**2 - 2 * t**3, surface[row, column]
                mean = surface[[row - 1, row + 1, row, row], [column, column, column - 1, column + 1]].mean()
                change = {
                    "raise": 0.4 * dt_s * w,
                    "lower": -0.4 * dt_s * w,
                    "smooth": min(1, 6 * dt_s * w) * (mean - own),
                    "flatten": min(1, 3 * dt_s * w) * (heights[8, 9] - own),
                }[mode]
                edits[row, column] = np.clip(edits[row, column] + change, -1, 1)
    editor = TerrainEditor(world)
    editor.stroke(1, mode, path, radius_m=7, dt_s=dt_s, rate_m_s=0.4)
    assert np.abs(edits).max() > 0.01
    assert np.allclose(editor.edits_m, edits, atol=1e-5)


@pytest.mark.parametrize(
    "arguments",
    [(9, "raise", (1, 1)), (1, "dig", (1, 1)), (1, "raise", (np.nan, 1)), (1, "raise", (9, 9), 0)],
)
def test_a_bad_stroke_changes_nothing(farm, arguments):
    editor = TerrainEditor(farm)
    with pytest.raises(ValueError, match=r"field|brush"):
        editor.stroke(*arguments)
    assert not editor.edits_m.any()
