"""Scoring a path from a GeoJSON file."""

import json
from pathlib import Path

import numpy as np
import pyproj
import pytest
import shapely
from typer.testing import CliRunner
from world.far_apart import HOME, ORIGINS, OUTLINE, degrees, line, there_and_back
from world.importing.boundaries import write

from acres_env.cli.main import app
from acres_env.envs.simulation import Simulation
from acres_env.policies.actors import make_actor
from acres_env.policies.evaluation import evaluate
from acres_env.policies.paths.placing import place
from acres_env.policies.paths.reading import read_lines
from acres_env.world.importing.importer import import_world
from acres_env.world.loading import load_world

DRILL_M = 2.95
SWATH = [(3, 5), (53, 5)]


def saved(content, **members):
    data = {"type": "FeatureCollection", "features": content} if isinstance(content, list) else content
    Path("path.geojson").write_text(json.dumps(data | members))
    return "path.geojson"


def poses(earth, content, **members):
    return place(read_lines(Path(saved(content, **members))), load_world(earth)).poses


@pytest.mark.parametrize("name", ORIGINS)
def test_a_path_works_its_own_field_from_its_start_to_its_end(earth, name):
    results = evaluate("drill", saved(there_and_back(ORIGINS[name])), world=earth)
    (row,) = results.rows
    assert (row["field_name"], results.split) == (name, load_world(earth).find_field(name).split)
    assert row["driven_m"] == pytest.approx(100 + 6 * np.pi, abs=1)
    assert row["done_share"] * row["area_m2"] == pytest.approx(100 * DRILL_M, rel=0.06)
    assert row["time_s"] < 70 and row["collisions"] == 0


def test_rows_are_the_same_in_any_batch(earth):
    settings = {"world": earth, "config": "hard", "episodes_per_field": 3}
    rows = evaluate("drill", saved(there_and_back()), **settings).rows
    assert evaluate("drill", "path.geojson", num_envs=2, **settings).rows == rows


def test_reversing_and_working_the_same_ground_again_is_overlap(earth):
    path = [line(SWATH), line([(53, 5), (23, 5)], reverse=True, tool=False), line([(23, 5), (53, 5)])]
    (row,) = evaluate("drill", saved(path), world=earth).rows
    assert row["driven_m"] == pytest.approx(110, abs=1)
    assert row["overlap_share"] * row["area_m2"] == pytest.approx(30 * DRILL_M, rel=0.15)


def test_a_full_bunker_stops_for_unloading(earth):
    roomy, small = (
        evaluate("harvest", saved(there_and_back()), world=earth, config={"tool.bunker_kg": kg}).rows[0]
        for kg in (2000, 100)
    )
    assert small["harvested_kg"] == pytest.approx(roomy["harvested_kg"], rel=0.03)
    assert small["harvested_kg"] > 200 and small["time_s"] > roomy["time_s"] + 4


def test_a_combine_delivers_whenever_its_path_returns_to_the_gate(earth):
    trip = [line([(-6, 5), (40, 5)]), line([(40, 5), (-6, 5)], reverse=True, tool=False)]
    onward = [line([(-6, 5), (40, 5)], tool=False)]
    config = {"tool.bunker_kg": 1000, "reward.unloaded_kg": 100}
    for path in (trip, trip + onward):
        (row,) = evaluate("combine", saved(path), world=earth, config=config).rows
        assert row["return"] == pytest.approx(100 * row["harvested_kg"], rel=0.01) and row["return"] > 10_000


def test_a_blocked_path_ends_soon_and_says_so():
    wall = write(Path("wall.geojson"), [shapely.box(-20, -6, 80, -4)], HOME)
    world = import_world(write(Path("home.geojson"), [OUTLINE], HOME), obstacles=wall)
    with pytest.warns(UserWarning, match=r"stuck \d+ m before the path's end"):
        (row,) = evaluate("drill", saved([line([(31, 20), (31, -12)])]), world=world).rows
    assert 5 <= row["collisions"] <= 10 and row["time_s"] < 100


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_path_through_a_pole_is_joined_again_behind_it(earth):
    (row,) = evaluate("drill", saved([line([(31, 20), (31, -15)])]), world=earth).rows
    assert 5 <= row["collisions"] <= 10 and row["driven_m"] > 35


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("east_m", [29.2, 33.2])
def test_a_vehicle_eases_past_what_its_path_only_grazes(earth, east_m):
    path = [line([(east_m, 20), (east_m, -12)])]
    (row,) = evaluate("drill", saved(path), world=earth).rows
    assert 1 <= row["collisions"] <= 8


def test_a_path_that_outlasts_the_time_limit_says_so(earth):
    with pytest.warns(UserWarning, match="time is up"):
        results = evaluate("drill", saved(there_and_back()), world=earth, config={"episode.longest_s": 10})
    assert results.rows[0]["time_s"] == 10


def test_every_spelling_gives_the_same_poses(earth):
    plain = there_and_back()
    expected = poses(earth, plain)

    def changed(change):
        return [each | {"geometry": change(each["geometry"]["coordinates"])} for each in plain]

    def string(points):
        return {"type": "LineString", "coordinates": points}

    marker = {"type": "Feature", "properties": None, "geometry": {"type": "Point", "coordinates": [5, 52]}}
    spellings = [
        changed(lambda points: string([[*point, 1.5] for point in points])),
        changed(lambda points: string([point for point in points for _ in range(2)])),
        changed(lambda points: {"type": "MultiLineString", "coordinates": [points[:2], [], points[1:]]}),
        changed(lambda points: {"type": "GeometryCollection", "geometries": [string(points)]}),
        [marker, *plain, marker | {"geometry": None}],
        *(
            [plain[0] | {"properties": {"tool": on}}, plain[1] | {"properties": {"Tool": off}}, plain[2]]
            for on, off in [(1, 0), (1.0, 0.0), ("True", "false"), ("1", " 0"), (None, "no"), ("", "OFF")]
        ),
    ]
    for spelling in spellings:
        assert poses(earth, spelling) == pytest.approx(expected)
    to_grid = pyproj.Transformer.from_crs("EPSG:4326", "EPSG:28992", always_xy=True).transform
    on_grid = changed(lambda points: string([to_grid(*point) for point in points]))
    for content, name in [(on_grid, "EPSG::28992"), (plain, "OGC:1.3:CRS84"), (plain, "EPSG:6.6:4326")]:
        crs = {"type": "name", "properties": {"name": f"urn:ogc:def:crs:{name}"}}
        assert poses(earth, content, crs=crs)[:, :2] == pytest.approx(expected[:, :2], abs=0.01)
    for bare in (line(SWATH), line(SWATH)["geometry"]):
        assert poses(earth, bare) == pytest.approx(poses(earth, [line(SWATH)]))


def test_a_gap_is_crossed_with_the_tool_off_and_reverse_turns_the_heading(earth):
    back = line([(50, 5), (45, 5)], reverse="true")
    x_m, _, heading_rad, gear, tool = poses(
        earth, [line([(0, 5), (20, 5)]), line([(30, 5), (50, 5)]), back]
    ).T
    along_m = np.cumsum(np.abs(np.diff(x_m, prepend=x_m[0])))
    assert along_m[tool == 0][[0, -1]] == pytest.approx([20.5, 30], abs=0.3)
    assert along_m[gear < 0][[0, -1]] == pytest.approx([50.5, 55], abs=0.3)
    assert heading_rad == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([], "has no LineString"),
        ([line(SWATH, (6.5, 52))], "on no land of the world"),
        ([line([(3, 5), (900, 5)])], "leaves the land"),
        ([line([(3, -3), (20, -3)])], "works in no field"),
        ([line([(3, 5), (3, 5)])], "has no length"),
        ([line([(31, -7), (31, 20)])], "no room at the path's start"),
        ([line(SWATH), line(SWATH, tool="lifted")], "feature 2: tool must be true or false"),
        ([line(SWATH), 7], "feature 2 is not valid GeoJSON"),
        ({"type": "LineString", "coordinates": [[5.5, 52], [5.5]]}, "two or more finite numbers"),
        ({"type": "LineString", "coordinates": [[6e5, 5e6], [6e5, 5.1e6]]}, "state its projection"),
        (line(SWATH) | {"crs": {"properties": {"name": "+proj=tmerc"}}}, "by an EPSG code"),
        ({"type": "LineString", "coordinates": degrees(SWATH) * 31_000}, "length in km"),
    ],
)
def test_a_bad_path_is_refused(earth, content, message):
    with pytest.raises(ValueError, match=f"path.geojson: .*{message}"):
        evaluate("drill", saved(content), world=earth)


def test_what_a_path_cannot_drive_is_refused(earth, world):
    path = saved(there_and_back())
    for task, settings, message in [
        ("scout", {"world": earth}, "cannot drive scout"),
        ("drill", {"world": world}, "lies nowhere on Earth"),
        ("drill", {"world": earth, "field": "Fiji"}, "covers field"),
        ("dig", {"world": earth}, "no potato field"),
    ]:
        with pytest.raises(ValueError, match=message):
            evaluate(task, path, **settings)
    with pytest.raises(ValueError, match="cannot drive a fleet"):
        make_actor(path, Simulation("drill", world=earth, split="all", vehicles=2))


def test_the_command_compares_others_on_the_paths_field(earth):
    command = ["eval", "drill", "--policy", "idle", "--world", earth, "--json"]
    path = saved(there_and_back(ORIGINS["Brazil"]))
    for folder, more in {"a": ["--compare", path], "b": ["--field", "brazil"]}.items():
        said = CliRunner().invoke(app, [*command, *more, "--out", folder], catch_exceptions=False).stdout
        assert json.loads(said)["episodes"] == 1 and Path(folder, "report.html").is_file()
        assert {row.split(",")[2] for row in Path(folder, "episodes.csv").read_text().splitlines()[1:]} == {
            "Brazil"
        }


def test_a_path_of_fields2cover_scores_as_it_was_planned(shared_data):
    world = import_world(shared_data / "fields" / "netherlands" / "nl_field_113.wkt")
    (row,) = evaluate("drill", shared_data / "paths" / "nl_field_113.geojson", world=world).rows
    assert row["done_share"] > 0.97 and row["overlap_share"] < 0.07 and row["field_efficiency"] > 0.8
