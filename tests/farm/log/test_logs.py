import csv
import dataclasses
import json
import sys
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import shapely
from farm.drives import drive, drives, starts
from hypothesis import given, settings
from world.drawn import small_farm

from acres_env import FarmState
from acres_env.cli.main import main
from acres_env.farm.log import FarmLog, events, stamps_file
from acres_env.farm.storage import TableMeta
from acres_env.world.build import build_world
from acres_env.world.geography import forward_projection, local_crs


@settings(max_examples=25)
@given(starts, drives, drives)
def test_a_saved_log_replays_bit_for_bit(world, tmp_path_factory, start, before, calls):
    farm, folder = FarmState(world, **start), tmp_path_factory.mktemp("log")
    drive(farm, before)
    farm.start_log()
    results = drive(farm, calls)
    farm.log.save(folder)
    log = FarmLog.load(folder, world)
    twin, found = log.replay_with_events()
    assert twin.marks().same_as(farm.marks())
    assert log.replay().marks().same_as(farm.marks())
    assert log.matches(twin)
    for kind, names in ((events.HARVESTED, ("cut", "lift")), (events.WORKED, ("till", "drill", "spray"))):
        total = sum(result for result, (name, *_) in zip(results, calls, strict=True) if name in names)
        assert found["quantity"][found["kind"] == kind].sum() == pytest.approx(total)


def test_events_rebuild_the_patch_masks(potato_world):
    farm = FarmState(potato_world, log=True)
    for x, y, heading in np.random.default_rng(0).uniform((45, 20, 0), (65, 30, 6), (60, 3)):
        farm.wheel(x, y, heading, speed=20)
        farm.lift(x + 1, y, heading)
        farm.cut(x, y + 1, heading)
    crushed, harvested = (np.zeros(len(potato_world.patch_xy), np.uint16) for _ in range(2))
    for event in farm.log.events():
        if event.kind in (events.CRUSHED, events.HARVESTED):
            assert (event.x_m, event.y_m) == tuple(potato_world.patch_xy[event.patch])
            assert event.field == potato_world.patch_field[event.patch]
            assert event.area_m2 == pytest.approx(int(event.bits).bit_count() * 0.095)
            (crushed if event.kind == events.CRUSHED else harvested)[event.patch] |= int(event.bits)
    assert (crushed & harvested).any()
    assert np.array_equal((crushed & ~harvested, harvested), farm.masks())


def test_a_rut_has_an_event_for_each_5_mm_and_a_cell_one_for_each_work(world):
    farm = FarmState(world, log=True)
    for rut in (0.004, 0.005, 0.009, 0.012, 0.011, 0.03):
        farm.wheel(87.125, 20.125, 0, width=0.2, contact_area=0.01, speed=0, rut=rut)
    for work in (farm.till, farm.till, farm.drill, farm.spray):
        work(87.125, 20.125, 0, 0.2, 0.2)
    found = farm.log.events()
    assert found[["kind", "bits", "quantity"]].tolist() == [
        *((4, 0, depth_m) for depth_m in (0.005, 0.012, 0.03)),
        *((3, bit, 0.0625) for bit in (1, 2, 4)),
    ]
    assert set(found[["x_m", "y_m", "field", "agent"]].tolist()) == {(87.125, 20.125, 3, -1)}


def test_the_csv_has_the_specified_lines(world, tmp_path):
    FarmState(world).save(tmp_path / "state")
    farm = FarmState.load(tmp_path / "state", world, log=True)
    farm.wheel(*world.patch_xy[0], 0, width=0.9, contact_area=1.26, speed=0, rut=0)
    farm.advance(seconds=1.5)
    farm.cut(*world.patch_xy[-1], np.pi / 2, width=1.5)
    farm.wheel(87.125, 20.125, 0, width=0.2, contact_area=0.01, speed=0, rut=0.02)
    farm.restore_field(3)
    farm.replant(1)
    farm.log.save(tmp_path / "log")
    assert list(csv.reader((tmp_path / "log" / "farm-events.csv").read_text().splitlines())) == [
        ["environment_time_s", "action", "field", "quantity"],
        ["0.0", "load", "0", "0"],
        ["0.0", "crush_m2", "1", "1.52"],
        ["1.5", "harvest_kg", "2", "0.532"],
        ["1.5", "restore", "3", "1"],
        ["1.5", "reseed", "1", "0"],
    ]


def test_a_fresh_replay_leaves_out_the_marks_at_the_start(world):
    farm, plain = FarmState(world, growth=0.4), FarmState(world, growth=0.4)
    farm.wheel(30, 20, 0)
    farm.till(30, 30, 0)
    farm.start_log()
    for each in (farm, plain):
        each.wheel(30.5, 20, 0)
    assert farm.log.replay(fresh=True).digest() == plain.digest() != farm.digest()


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("kind", 7),
        ("tool", 0),
        ("x_m", np.nan),
        ("along_x", 0.0),
        ("width_m", 1e9),
        ("depth_m", -1),
        ("speed_mps", 1e9),
    ],
)
def test_a_stamp_out_of_range_reaches_no_kernel(world, tmp_path, key, value):
    farm = FarmState(world, log=True)
    farm.till(30, 20, 0)
    farm.log.save(tmp_path)
    stamps, header = farm.log.stamps.copy(), json.loads((tmp_path / "farm-log.json").read_text())
    stamps[key] = value
    rows = stamps_file.packed(stamps)
    rows.tofile(tmp_path / "stamps.bin")
    (tmp_path / "farm-log.json").write_text(json.dumps(header | {"stamps": dict(TableMeta.of(rows))}))
    with pytest.raises(ValueError, match=r"stamps\.bin: .* out of the range"):
        FarmLog.load(tmp_path, world)
    with pytest.raises(ValueError, match="out of the range"):
        dataclasses.replace(farm.log, stamps=stamps).events()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": "save"}, "unknown operation 'save'"),
        ({"arguments": {"hours": 1}}, "wrong arguments for advance"),
        ({"arguments": {"seconds": "1"}}, "seconds must be a finite number"),
        ({"after_stamps": 5}, "out of range"),
    ],
)
def test_a_log_holds_only_known_operations(world, tmp_path, change, message):
    farm = FarmState(world, log=True)
    farm.advance(days=1)
    farm.log.save(tmp_path)
    header = json.loads((tmp_path / "farm-log.json").read_text())
    header["operations"][0] |= change
    (tmp_path / "farm-log.json").write_text(json.dumps(header))
    with pytest.raises(ValueError, match=message):
        FarmLog.load(tmp_path, world).replay()


def test_a_log_is_kept_only_when_asked_and_overwrites_nothing(world, tmp_path):
    with pytest.raises(ValueError, match="log=True"):
        _ = FarmState(world).log
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ValueError, match="already exists"):
        FarmState(world, log=True).log.save(tmp_path)


@pytest.fixture
def acres(monkeypatch, capsys):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["acres", "replay", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_the_command_says_whether_the_state_matches(acres, tmp_path):
    farm = FarmState("tile")
    x, y = farm.world.patch_xy[500]
    farm.wheel(x, y, 0)
    farm.start_log()
    taken_kg = farm.cut(x, y, 0)
    farm.log.save(tmp_path / "log")
    status, out, _ = acres(tmp_path / "log", "--out", tmp_path / "out", "--json")
    assert (status, json.loads(out)["matches"]) == (0, True)
    assert json.loads(out)["harvested_kg"] == pytest.approx(taken_kg)
    assert FarmState.load(tmp_path / "out", "tile").marks().same_as(farm.marks())
    assert (tmp_path / "out" / "farm-events.csv").read_text() == (
        tmp_path / "log" / "farm-events.csv"
    ).read_text()

    status, out, _ = acres(tmp_path / "log", "--fresh", "--json")
    assert (status, json.loads(out)["matches"], json.loads(out)["crushed_m2"]) == (0, False, 0)
    FarmState("tile").save(tmp_path / "log" / "start")
    status, out, _ = acres(tmp_path / "log")
    assert status == 1
    assert "DIFFERS" in out
    for words, message in [
        ([tmp_path / "log", "--out", tmp_path / "out"], "already exists"),
        ([tmp_path / "log", "--geojson", tmp_path / "tracks.geojson"], "nowhere on Earth"),
        ([tmp_path / "out"], "is not a log"),
    ]:
        status, out, error = acres(*words)
        assert (status, out) == (2, "")
        assert message in error


def test_tracks_and_damage_are_exported_where_they_lie(acres, tmp_path):
    pytest.importorskip("pyproj")
    layout, crs = small_farm(), local_crs(5.5, 52.5)
    build_world(replace(layout, places=(replace(layout.places[0], crs=crs),))).save(tmp_path / "world")
    env = gym.make(
        "Acres/Scout-v0", world=tmp_path / "world", config={"episode.log": True, "season.wetness": 0.8}
    )
    env.reset(seed=0, options={"field": 1, "pose": (10, 20, 0.3)})
    for _ in range(12):
        info = env.step(np.array([0.1, 1.0]))[-1]
    env.unwrapped.save_log(tmp_path / "log")
    (tmp_path / "world").rename(tmp_path / "moved")
    assert "--world" in acres(tmp_path / "log")[2]
    assert (
        acres(tmp_path / "log", "--world", tmp_path / "moved", "--geojson", tmp_path / "drive.geojson")[0]
        == 0
    )
    shapes = {
        feature["properties"]["kind"]: forward_projection(crs)(shapely.geometry.shape(feature["geometry"]))
        for feature in json.loads((tmp_path / "drive.geojson").read_text())["features"]
    }
    assert shapes["track"].coords[-1] == pytest.approx(env.unwrapped.pose[:2], abs=0.01)
    assert shapes["crushed"].area == pytest.approx(info["crushed_m2"], rel=1e-3)
    assert shapes["rut"].area == pytest.approx(env.unwrapped.farm.field_stats(1).rut_m2, rel=1e-2)
    assert shapes["crushed"].within(shapes["track"].buffer(2.5))
