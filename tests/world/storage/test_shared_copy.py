"""A world in use is safe from copies over its files. SIGBUS would kill only a child process."""

import pickle
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from world.drawn import small_farm

from acres_env.world.baking.bake import bake
from acres_env.world.loading import load_world
from acres_env.world.storage import cache


@pytest.fixture(autouse=True)
def saved(farm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ACRES_CACHE_DIR", str(tmp_path / "cache"))
    farm.save("farm")
    farm.changed(crop_season="legacy").save("other")


def python(code):
    script = f"from pathlib import Path\nfrom acres_env import load_world\n{textwrap.dedent(code)}"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize(("name", "has_cache"), [("farm", True), ("farm", False), ("tile", True)])
def test_a_world_in_use_outlives_its_files(name, has_cache):
    if not has_cache:
        Path("cache").touch()
    code = f"""
    world = load_world({name!r})
    before = [array.tobytes() for array in world.arrays]
    for size in (1, 0):
        for file in filter(Path.is_file, Path().rglob("*")):
            file.write_bytes(b"x" * size * file.stat().st_size)
        print([array.tobytes() for array in world.arrays] == before, len(world.fields) > 0)
    """
    assert python(code).split() == ["True"] * 4


def test_a_change_is_noticed_while_the_earlier_world_is_still_in_use(farm):
    world = load_world("farm")
    unpickle = f"""
    import pickle
    try:
        pickle.loads({pickle.dumps(world)!r})
    except ValueError as error:
        print(error)
    """
    shutil.copyfile("other/days.bin", "farm/days.bin")
    assert "days.bin is damaged" in python(unpickle)
    shutil.copytree("other", "farm", dirs_exist_ok=True)
    assert "has changed" in python(unpickle)
    assert load_world("farm").fingerprint == load_world("other").fingerprint != world.fingerprint
    assert world.arrays.days.tobytes() == farm.arrays.days.tobytes()


@pytest.mark.parametrize("has_cache", [True, False])
def test_loading_again_takes_no_more_memory(has_cache):
    if not has_cache:
        Path("cache").touch()
    worlds = [load_world("farm") for _ in range(3)]
    assert len({world.arrays.planes.ctypes.data for world in worlds}) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows what a process has mapped")
def test_processes_map_the_same_copy():
    code = """
    address = (world := load_world("farm")).arrays.planes.ctypes.data
    for line in Path("/proc/self/maps").read_text().splitlines():
        first, stop = (int(end, 16) for end in line.split()[0].split("-"))
        if first <= address < stop:
            mapped = " ".join(line.split()[3:])
    """
    python(code)  # It leaves the address of a copy that is gone.
    here = {"load_world": load_world, "Path": Path}
    exec(textwrap.dedent(code), here)
    assert python(code + "print(mapped)") == here["mapped"]


@pytest.mark.parametrize("damage", ["another world", "a file", "an empty header"])
def test_a_spoilt_cache_entry_is_made_again(farm, damage):
    _, folder = cache.cached("a", lambda: bake(small_farm()))
    if damage == "another world":
        shutil.copytree("other", folder, dirs_exist_ok=True)
    elif damage == "a file":
        shutil.rmtree(folder)
        folder.touch()
    else:
        (folder / "world.json").write_bytes(b"")
    contents, again = cache.cached("a", lambda: bake(small_farm()))
    assert (contents.summary["fingerprint"], again) == (farm.fingerprint, folder)
