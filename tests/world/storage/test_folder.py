import copy
import json
import os
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from world.drawn import small_farm

from acres_env.world.baking.bake import bake
from acres_env.world.build import build_world
from acres_env.world.loading import load_world
from acres_env.world.storage import cache
from acres_env.world.storage.folder import write_contents
from acres_env.world.world import OPEN_WORLDS


@pytest.fixture
def saved(farm, tmp_path):
    farm.save(tmp_path / "farm")
    return tmp_path / "farm"


@pytest.fixture
def cache_dir(tmp_path, monkeypatch):
    monkeypatch.setenv("ACRES_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def python(code):
    return subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def test_a_saved_world_loads_as_it_was(farm, saved):
    loaded = load_world(saved)
    assert (loaded.name, loaded.fingerprint, loaded.size_m) == (farm.name, farm.fingerprint, (100, 80))
    assert (loaded.layout, loaded.season) == (small_farm(), farm.season)
    assert all(
        np.array_equal(a, b) and a.dtype == b.dtype for a, b in zip(farm.arrays, loaded.arrays, strict=True)
    )
    assert build_world(*loaded.description).fingerprint == farm.fingerprint
    with pytest.raises(ValueError, match="already exists"):
        farm.save(saved)


def test_the_fingerprint_follows_the_content_and_not_the_labels(farm):
    assert build_world(replace(small_farm(), name="other", notes=("a",))).fingerprint == farm.fingerprint
    others = [
        build_world(replace(small_farm(), obstacles=())),
        farm.changed(crops={"corn": {"yield_kg_m2": 1.2}}),
        farm.changed(weather=replace(farm.season, rain_mm=farm.season.rain_mm + 1)),
    ]
    assert len({world.fingerprint for world in (farm, *others)}) == 4


def test_every_damaged_file_is_named(saved):
    for path in saved.iterdir():
        whole = path.read_bytes()
        if whole:
            flipped = bytearray(whole)
            flipped[len(whole) // 8] ^= 1
            for data, cause in ((whole[:-1], "cut short"), (flipped, "damaged")):
                path.write_bytes(data)
                with pytest.raises(ValueError, match=f"{path.name}(: it)? is .*{cause}"):
                    load_world(saved)
        path.unlink()
        with pytest.raises(ValueError, match=f"{path.name}: there is no such file|no world.json"):
            load_world(saved)
        path.write_bytes(whole)
    assert load_world(saved).name == "drawn"


def test_a_newer_world_is_refused(saved):
    header = json.loads((saved / "world.json").read_text())
    (saved / "world.json").write_text(json.dumps(header | {"version": 3}))
    with pytest.raises(ValueError, match="version 3, newer than 2"):
        load_world(saved)


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("page_planes", ..., -1),
        ("ground_index", ..., 10**6),
        ("ground_pages", ..., 60_000),
        ("grounds", "field", 4),
        ("grounds", "soil", -1),
        ("parts", "more", 1),
        ("parts", "field", 9),
        ("parts", "field", 1),
        ("fields", "crop", 3),
        ("fields", "edge_count", 2**31 - 1),
        ("fields", "page_column", 8),
        ("terrain", "step_m", 0),
        ("heights_m", ..., np.nan),
        ("sites", "x_m", np.inf),
    ],
)
def test_an_index_out_of_range_is_refused_even_with_a_right_checksum(tmp_path, name, key, value):
    contents = bake(small_farm())
    array = getattr(contents.arrays, name).copy()
    array[key] = value
    write_contents(tmp_path / "w", contents._replace(arrays=contents.arrays._replace(**{name: array})))
    with pytest.raises(ValueError, match=f"its array {name} has"):
        load_world(tmp_path / "w")


@pytest.mark.parametrize(
    ("world", "cause"), [("tiel", "not one of tile, county"), (__file__, "is a file"), (3, "got 3")]
)
def test_what_is_no_world_is_refused(world, cause):
    with pytest.raises(ValueError, match=cause):
        load_world(world)


def test_a_world_is_shared_and_pickles_by_reference(saved, cache_dir):
    for world in (load_world("tile"), load_world(saved), build_world(small_farm())):
        data = pickle.dumps(world)
        assert len(data) < 400
        assert pickle.loads(data) is copy.deepcopy(world) is load_world(world) is world
    out, _ = python(f"import pickle; print(pickle.loads({data!r}).fingerprint)").communicate()
    assert out.strip() == world.fingerprint


def test_a_program_that_only_builds_a_world_pickles_it_by_reference(cache_dir):
    code = """
import pickle, shapely
from acres_env.world.build import build_world
from acres_env.world.layout import Layout, Place
print(pickle.dumps(build_world(Layout("bare", (20, 20), (Place(shapely.box(0, 0, 20, 20)),), ())), 0))
"""
    out, error = python(code).communicate()
    assert r"acres_env.world.loading\nreopen" in out, error


def test_a_pickle_notices_that_its_folder_holds_another_world(farm, saved):
    data = pickle.dumps(load_world(saved))
    OPEN_WORLDS.pop((str(saved.resolve()), farm.fingerprint), None)
    saved.rename(saved.with_name("old"))
    farm.changed(crop_season="legacy").save(saved)
    with pytest.raises(ValueError, match="has changed"):
        pickle.loads(data)


def test_worlds_work_without_a_cache(cache_dir):
    cache_dir.write_text("a file is in the way")
    contents, folder = cache.cached("a", lambda: bake(small_farm()))
    assert folder is None
    assert (
        pickle.loads(pickle.dumps(build_world(small_farm()))).fingerprint == contents.summary["fingerprint"]
    )


def test_a_damaged_cache_is_rebuilt_and_stale_entries_go(cache_dir):
    made = []

    def make():
        made.append(1)
        return bake(small_farm())

    stale, folder = (cache.cached(key, make)[1] for key in ("stale", "a"))
    os.utime(stale, (0, 0))
    cache.cached("a", make)
    assert len(made) == 2
    (folder / "planes.bin").write_bytes(b"")
    assert cache.cached("a", make)[1] == folder
    assert len(made) == 3
    assert load_world(folder).name == "drawn"
    assert not stale.exists()


def test_two_processes_build_a_world_once_and_the_other_loads_it_lightly(cache_dir):
    code = (
        "import sys, acres_env; print(acres_env.load_world('tile').fingerprint,"
        "any(name in sys.modules for name in ('shapely', 'numba', 'pydantic', 'pandas', 'PIL')))"
    )
    loader, builder = sorted(process.communicate() for process in [python(code), python(code)])
    assert loader == (builder[0].replace("True", "False"), "")
    assert builder[1] == "Building the world tile; later runs load it from the cache.\n"
