"""Writes stored/: files.zip and expected.json. Only commit 9fa935c may run this.

    git worktree add ../released 9fa935c
    PYTHONPATH=../released:tests python tests/released/write_stored.py NEW_FOLDER

Two things are changed afterwards, so that the files name no machine: the folder's own path becomes a
placeholder, and TensorBoard's file loses the host's name. For a later format, add files and keep these.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np
from released.inputs import write_fields, write_weather
from released.readings import PLACEHOLDER, READINGS, centre, replace_in_text_files

import acres_env
from acres_env import FarmState, load_world
from acres_env.envs import make_fleet
from acres_env.world.brush import TerrainEditor
from acres_env.world.field_setup import FieldSetup


def acres(line):
    subprocess.run([Path(sys.executable).with_name("acres"), *line.split()], check=True)


def field_of(world, crop):
    return next(field.id for field in world.fields if field.crop == crop)


def write_worlds():
    write_fields("fields.geojson")
    write_weather("noaa.csv")
    acres("world import fields.geojson --weather noaa.csv --units us --year 2020 --out farm")
    acres("world export-acre farm --out exported")
    world = load_world("farm")
    editor = TerrainEditor(world)
    editor.stroke(1, "lower", [centre(world, 1)] * 10, radius_m=10)
    FieldSetup([{"field": 1, "crop": "potato", "soil": "clay", "wetness": 0.58}], editor.edits_m).save(
        "setup"
    )


def write_farm():
    """A season's work with every stamp and operation. The log starts from a state that has marks."""
    world = load_world("farm")
    corn, soybean, potato, empty = (field_of(world, crop) for crop in ("corn", "soybean", "potato", "empty"))
    farm = FarmState(world, date="05-10", wetness=0.8)
    x, y = centre(world, empty)
    for step in range(20):
        farm.wheel(x - 5 + 0.5 * step, y + 10, 0.1)
    farm.save("spring")

    farm = FarmState.load("spring", world, log=True)
    farm.till(x, y, 0, length=20)
    farm.till(x, y - 6, 0.2, length=12, tool="disc", depth=0.1)
    farm.drill(x, y, 0, length=16, crop="soybean")
    farm.advance(days=150)
    farm.wheel(*centre(world, 6), 0)
    farm.restore_field(6)
    farm.sow(5, "potato")
    farm.advance(days=10, seconds=1000)
    farm.set_wetness(0.9, corn)
    farm.wheel(x, y, 1.0)
    farm.spray(x + 4, y, 0, width=6, length=5)
    farm.spoil(x + 8, y - 11, farm.dig(x - 8, y - 11))
    x, y = centre(world, corn)
    for step in range(20):
        farm.wheel(x - 5 + 0.5 * step, y - 4, 0)
        farm.cut(x - 5 + 0.5 * step, y, 0)
    farm.body(*centre(world, soybean), 0.5, length=4, width=2, clearance=0.3)
    farm.lift(*centre(world, potato), 0)
    farm.save("autumn")
    farm.log.save("logs/farm")


def write_episode_logs():
    world = load_world("farm")
    jobs = {"dig": "potato", "till": "empty", "drill": "empty", "spray": "soybean"}
    starts = {task: (world, field_of(world, crop)) for task, crop in jobs.items()}
    starts["harvest"] = load_world("tile"), field_of(load_world("tile"), "corn")
    config = {"episode.log": True, "episode.tool_on": True, "season.wetness": 0.7}
    for task, (place, field) in starts.items():
        env = gym.make(acres_env.TASK_IDS[task], world=place, split="all", config=config)
        env.reset(seed=1, options={"field": field, "pose": (*centre(place, field), 3.0)})
        for step in range(12):
            env.step(np.array([0.4 * np.sin(step / 3), 0.6, 1], np.float32))
        env.unwrapped.save_log(f"logs/{task}")

    fleet = make_fleet("Acres/Harvest-v0", vehicles=2, world=world, split="all", config=config)
    field = field_of(world, "soybean")
    fleet.reset(seed=1, options={"field": field, "pose": (*centre(world, field), 0.0)})
    for _ in range(8):
        fleet.step(dict.fromkeys(fleet.agents, np.array([0.2, 0.6, 1], np.float32)))
    fleet.log.save("logs/fleet")


def write_run_and_data_sets():
    Path("short.toml").write_text("episode.longest_s = 20")
    acres("train harvest --world farm --config short.toml --steps 20000 --seed 3 --out run")
    acres("record harvest --policy planner --world farm --config short.toml --episodes 2 --id own/farm-v0")
    acres("record scout --policy pretrained --world tile --config short.toml --episodes 1")
    (events,) = Path("run/tensorboard").iterdir()
    events.rename(events.with_name("events.out.tfevents.0"))


def main(out, folder):
    source = Path(acres_env.__file__).parent
    commit = subprocess.check_output(["git", "-C", source, "rev-parse", "HEAD"], text=True)
    if not commit.startswith("9fa935c"):
        sys.exit(f"{source} is not of commit 9fa935c")
    out.mkdir()
    os.chdir(folder)
    os.environ.update(PYTHONPATH=str(source.parent), MINARI_DATASETS_PATH=str(folder / "datasets"))
    write_worlds()
    write_farm()
    write_episode_logs()
    write_run_and_data_sets()
    lines = [f"{json.dumps(name)}: {json.dumps(read())}" for name, read in READINGS.items()]
    (out / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    replace_in_text_files(folder, str(folder), PLACEHOLDER)
    shutil.make_archive(out / "files", "zip", folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(scratch).resolve())
