"""Programs that follow the manual of commit 9fa935c keep working.

programs/ holds each page's Python blocks, its `acres` lines, and each command's options. Never edit them.
"""

import pkgutil
import runpy
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import pytest
from package.commands import COMMANDS, QUICK, parse
from released.inputs import write_fields, write_weather

import acres_env

PROGRAMS = Path(__file__).with_name("programs")
SHELL = {path.stem: path.read_text().splitlines() for path in sorted(PROGRAMS.glob("*.sh"))}
PAGES = {path.stem for path in PROGRAMS.glob("*.py")} | {
    page for page, lines in SHELL.items() if any(map(QUICK.match, lines))
}
OPTIONS = dict(line.split(":") for line in (PROGRAMS / "options.txt").read_text().splitlines())
NAMES = {
    "": "FarmState World load_world read_weather TASK_IDS envs fieldwork configs policies",
    ".fieldwork": """TillagePattern TillageSurface clod_height disc_pattern drill_pattern emergence_share
        soil_reflectance_ratio spoil_cone_radius_m spoil_volume_m3 spray_film_m tillage_clod_diameter_m
        tillage_optimum_theta tillage_surface tine_pattern tread_pattern tread_pitch_m tread_print_depth_m
        turned_soil_saturation""",
    ".envs": "make_sb3 make_fleet",
    ".envs.log": "EpisodeLog",
    ".envs.records": "STEP_UNENDED",
    ".envs.simulation": "Simulation",
    ".envs.single": "AcresEnv",
    ".envs.vector": "AcresVectorEnv",
    ".farm.log": "FarmLog",
    ".policies.actors": "load_network make_actor",
    ".policies.cluster": "connect run_episodes loopback_only",
    ".policies.evaluation": "evaluate run_episodes episode_list",
    ".policies.planning": "Planner lower_bound_s",
    ".policies.recording": "record rescore",
    ".policies.report": "write_report",
    ".policies.results": "paired_difference pooled gap",
    ".policies.seeds": "train_seeds",
    ".policies.training": "train",
    ".render.relief": "shade",
    ".vehicle.tyres": "tyre_contact",
    ".world.acre.folder": "export_acre import_acre",
    ".world.acre.parameters": "read_farm_json read_tractor_json",
    ".world.brush": "TerrainEditor",
    ".world.build": "build_world",
    ".world.crops": "crop_table degree_days",
    ".world.field_setup": "FieldSetup",
    ".world.geography": "to_lonlat write_geojson field_marks shared_fields",
    ".world.importing.importer": "import_world",
    ".world.layout": "Field Layout Place Surface",
    ".world.loading": "reopen rebuild",  # Pickles of worlds name these.
    ".world.soils": "soil_table surface_table presets theta_at_wetness SOIL_CLASSES",
    ".world.tractor_file": "write_tractor_json",
    ".world.weather": "read_season season_from_weather",
}


@pytest.fixture(autouse=True)
def _in_a_users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_fields("fields.geojson")
    write_weather("noaa.csv")


@pytest.mark.parametrize("page", sorted(PAGES - {"ray", "weather-season"}))
def test_a_pages_program_and_quick_commands_run(page, acres):
    if (program := PROGRAMS / f"{page}.py").exists():
        runpy.run_path(str(program), run_name="__main__")
    for line in filter(QUICK.match, SHELL.get(page, ())):
        acres(line)


def test_the_examples_that_need_a_years_weather_run(acres):
    weather = acres_env.read_weather("noaa.csv", units="us")
    runpy.run_path(str(PROGRAMS / "weather-season.py"), {"weather": weather})
    acres(*SHELL["weather"])


def test_the_ray_page_runs(monkeypatch):
    """In its own process, as RLlib changes much global state; and away from the user's Ray folder."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("RAY_TMPDIR", folder)
        monkeypatch.setenv("RAY_AUTH_TOKEN", uuid.uuid4().hex)
        # With -P, the program's own name does not hide the package `ray`.
        done = subprocess.run([sys.executable, "-P", PROGRAMS / "ray.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", SHELL)
def test_a_pages_commands_parse(page):
    for line in SHELL[page]:
        parse(line)


@pytest.mark.parametrize("command", OPTIONS)
def test_a_command_keeps_its_options(command):
    options = {name for each in COMMANDS[command].params for name in (*each.opts, *each.secondary_opts)}
    assert set(OPTIONS[command].split()) <= options


@pytest.mark.parametrize("module", NAMES)
def test_a_modules_names_import(module):
    for name in NAMES[module].split():
        assert pkgutil.resolve_name(f"acres_env{module}.{name}") is not None
