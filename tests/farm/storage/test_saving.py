import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from farm.drives import drive, drives, starts
from hypothesis import given, settings

from acres_env import FarmState
from acres_env.farm import storage
from acres_env.farm.layers import CROP, FIELD_STATES, HEIGHTS, PASSES
from acres_env.farm.memory.pool import as_records
from acres_env.farm.memory.records import FieldState, Pass


@settings(max_examples=25)
@given(starts, drives, drives)
def test_a_loaded_or_copied_farm_is_identical_and_goes_on_alike(world, tmp_path_factory, start, first, then):
    farm, folder = FarmState(world, ground={"soil_class": "clay"}, **start), tmp_path_factory.mktemp("state")
    drive(farm, first)
    farm.save(folder)
    twins = [FarmState.load(folder, world), copy.deepcopy(farm)]
    assert all(twin.marks().same_as(farm.marks()) for twin in twins)
    results = drive(farm, then)
    for twin in twins:
        assert drive(twin, then) == results
        assert twin.marks().same_as(farm.marks())


@pytest.fixture
def farm(world):
    farm = FarmState(world)
    farm.wheel(30, 20, 0.3, speed=50)
    farm.till(40, 20, 0)
    farm.dig(30, 30)
    farm.advance(days=1)
    return farm


def test_a_pickle_holds_the_marks_and_not_the_world():
    farm = FarmState("tile", log=True)
    farm.wheel(*farm.world.patch_xy[0], 0)
    data = pickle.dumps(farm)
    twin = pickle.loads(data)
    assert len(data) < 10_000
    assert twin.world is farm.world
    assert twin.log.matches(farm)


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"schema": "acres-farm-state-3"}, "version 3, newer than 2"),
        ({"grown_s": 1e9}, "grown_s"),
        ({"day": 244}, "day is 244, out of the range 0 to 243"),
        ({"growth": 1.5}, "growth: it is out of range"),
        ({"clock_s": -1}, "clock_s"),
        ({"counts": [0]}, "counts"),
        ({"passes": 6}, "number of passes, 6, is out of range"),
        ({"prints": 10**15}, "number of prints"),
        ({"ground": {"soil_class": "peat"}}, "soil_class"),
    ],
)
def test_a_wrong_value_is_named(farm, tmp_path, changes, message):
    farm.save(tmp_path)
    edit(tmp_path / "farm-state.json", **changes)
    with pytest.raises(ValueError, match=message):
        FarmState.load(tmp_path, farm.world)


def fields_of(marks):
    return as_records(marks.layer(FIELD_STATES)[1], FieldState)[0]


@pytest.mark.parametrize(
    ("part", "value", "message"),
    [
        (lambda marks: marks.places[-1, :1], 10, "layer of a page is 10"),
        (lambda marks: marks.places[-1, 1:], 2**30, "place of a page"),
        (lambda marks: marks.layer(CROP)[0][-1], 500, "lies in no field"),
        (lambda marks: marks.layer(CROP)[1][:, :32], 0, "marked as standing"),
        (lambda marks: marks.places[0, :1], 3, "out of order"),
        (lambda marks: fields_of(marks)["crop"][1:], 3, "crop of a field is 3"),
        (lambda marks: fields_of(marks)["crop"][:1], 0, "crop outside the fields"),
        (lambda marks: fields_of(marks)["theta"], np.nan, "theta of a field is nan"),
        (lambda marks: fields_of(marks)["present"], True, "id of a field is 4"),
        (lambda marks: marks.layer(HEIGHTS)[1].view(np.float32), np.inf, "height of a pit"),
        (lambda marks: as_records(marks.layer(PASSES)[1], Pass)["tool"], 9, "tool of a pass"),
    ],
)
def test_a_page_out_of_range_is_named(farm, tmp_path, part, value, message):
    marks = farm.marks()
    part(marks)[...] = value
    storage.write_state(tmp_path, farm.world, farm.ground, marks)
    with pytest.raises(ValueError, match=message):
        FarmState.load(tmp_path, farm.world)


@pytest.mark.parametrize("name", ["farm-state.json", "farm-field.bin"])
def test_a_file_that_is_cut_short_or_missing_is_named(farm, tmp_path, name):
    farm.save(tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-9])
    with pytest.raises(ValueError, match=f"{name}: it is cut short"):
        FarmState.load(tmp_path, farm.world)
    (tmp_path / name).unlink()
    with pytest.raises(ValueError, match=f"{name}: there is no such file"):
        FarmState.load(tmp_path, farm.world)


def test_damage_and_another_world_are_named(farm, potato_world, tmp_path):
    farm.save(tmp_path)
    with pytest.raises(ValueError, match="belongs to another world"):
        FarmState.load(tmp_path, potato_world)
    pages = tmp_path / "farm-field.bin"
    pages.write_bytes(pages.read_bytes()[:-1] + b"x")
    with pytest.raises(ValueError, match="damaged"):
        FarmState.load(tmp_path / "farm-state.json", farm.world)


def test_saving_replaces_only_a_state_of_the_same_world(farm, potato_world, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "farm-field.bin").write_text("mine too")
    with pytest.raises(ValueError, match="overwrite=True"):
        farm.save(tmp_path)
    assert (tmp_path / "farm-field.bin").read_text() == "mine too"
    FarmState(farm.world).save(tmp_path, overwrite=True)
    farm.save(tmp_path)
    with pytest.raises(ValueError, match="another world"):
        FarmState(potato_world).save(tmp_path)
    assert FarmState.load(tmp_path, farm.world).digest() == farm.digest()
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "farm-field.bin",
        "farm-state.json",
        "notes.txt",
    ]


@pytest.mark.parametrize("first", range(3))
@pytest.mark.parametrize("second", range(3))
def test_saves_that_are_cut_off_leave_a_whole_state(farm, tmp_path, monkeypatch, first, second):
    replace = Path.replace
    farm.save(tmp_path)
    for renames in (first, second):
        earlier, left = FarmState.load(tmp_path, farm.world).digest(), iter(range(renames))

        def failing(path, target, left=left):
            if next(left, None) is None:
                raise OSError("No space left on device")
            return replace(path, target)

        farm.dig(20, 20)
        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            patch.setattr(Path, "replace", failing)
            farm.save(tmp_path)
        assert FarmState.load(tmp_path, farm.world).digest() in (earlier, farm.digest())


def test_a_first_save_that_is_cut_off_can_be_repeated(farm, tmp_path):
    (tmp_path / "farm-field.bin.new").write_bytes(b"left over")
    farm.save(tmp_path)
    assert FarmState.load(tmp_path, farm.world).digest() == farm.digest()
