import json
import sys

import numpy as np
import pytest

from acres_env.cli.main import main
from acres_env.world.acre.folder import export_acre, import_acre
from acres_env.world.acre.parameters import read_farm_json, read_tractor_json
from acres_env.world.field_setup import FieldSetup
from acres_env.world.lattice import SURFACES
from acres_env.world.loading import load_world


@pytest.fixture
def folder(farm, tmp_path):
    export_acre(farm, tmp_path / "ACRE")
    return tmp_path / "ACRE"


def write(path, data):
    path.write_text(json.dumps(data))
    return path


def crops(world):
    return [field.crop for field in world.fields]


def test_the_tile_comes_back_with_its_fingerprint(tmp_path):
    tile = load_world("tile")
    export_acre(tile, tmp_path)
    assert (tmp_path / "Scouting/ground_classes.u8").stat().st_size == 3048**2
    assert (tmp_path / "surfaces.u8").stat().st_size == (tmp_path / "cover.u8").stat().st_size == 1000**2
    assert import_acre(tmp_path).fingerprint == tile.fingerprint


def test_a_setup_and_crop_values_come_back(farm, tmp_path):
    setup = FieldSetup(
        [{"field": 1, "soil": "custom"}, {"field": 2, "crop": "empty", "wetness": 1}], np.full((54, 67), 0.25)
    )
    world = farm.changed(field_setup=setup, crops={"potato": {"base_c": 5}})
    export_acre(world, tmp_path)
    assert import_acre(tmp_path).fingerprint == world.fingerprint


def test_rows_start_in_the_north_and_points_are_centimetres(folder):
    zones = np.fromfile(folder / "Scouting/ground_classes.u8", np.uint8).reshape(160, 200)
    assert zones[[0, 100, 159 - 8], 80].tolist() == [5, 0, 1]
    cover = np.fromfile(folder / "cover.u8", np.uint8).reshape(53, 66)
    assert cover[30, [26, 42, 58]].tolist() == [1, 2, 0]
    lane = json.loads((folder / "surface_polygons.json").read_text())["polygons"][1]
    assert sorted(lane["outer"]) == [[-5000, 3400], [-5000, 3800], [5000, 3400], [5000, 3800]]


def test_the_ground_classes_of_the_file_count(folder, tmp_path):
    zones = np.fromfile(folder / "Scouting/ground_classes.u8", np.uint8).reshape(160, 200)
    zones[0, :10] = 4
    zones.tofile(folder / "Scouting/ground_classes.u8")
    import_acre(folder).with_setup(FieldSetup([{"field": 1, "crop": "empty"}])).save(tmp_path / "w")
    assert load_world(tmp_path / "w").zone_at([2, 2, 40], [79.9, 79.4, 30]).tolist() == [4, 5, 5]
    zones[3, 7] = 6
    zones.tofile(folder / "Scouting/ground_classes.u8")
    with pytest.raises(ValueError, match="row 3, column 7 holds 6"):
        import_acre(folder)


TEMPLATE_CODES = ["asphalt", "concrete", "gravel", "field", "grass_lane", "grass"]
CLASS_CODES = ["field", "asphalt", "concrete", "gravel", "grass_lane", "grass"]


def state_schema(folder, schema):
    data = json.loads((folder / "fields.json").read_text())
    del data["schema"]
    write(folder / "fields.json", data | ({"schema": schema} if schema else {}))


@pytest.mark.parametrize(
    ("schema", "names"),
    [("acres-fields-2", TEMPLATE_CODES), (None, TEMPLATE_CODES), ("acres-fields-1", CLASS_CODES)],
)
def test_without_polygons_the_surface_cells_count(folder, schema, names):
    (folder / "surface_polygons.json").unlink()
    state_schema(folder, schema)
    codes = np.random.default_rng(0).integers(0, 6, (53, 66), np.uint8)
    codes.tofile(folder / "surfaces.u8")
    row, column = np.indices((52, 65))
    found = import_acre(folder).surface_at((column + 0.5) * 1.524, (row + 0.5) * 1.524)
    assert np.array_equal(np.take(SURFACES, found), np.take(names, codes[::-1][:52, :65]))


def test_surface_cells_are_written_as_template_codes(folder):
    codes = np.fromfile(folder / "surfaces.u8", np.uint8).reshape(53, 66)[::-1]
    assert [TEMPLATE_CODES[code] for code in codes[[0, 2, 20], 5]] == ["grass", "grass_lane", "field"]
    (folder / "surface_polygons.json").unlink()
    found = import_acre(folder).surface_at(8, [0.7, 3.8, 31])
    assert [SURFACES[code] for code in found] == ["grass", "grass_lane", "field"]


def test_a_folder_of_the_first_version_keeps_its_fingerprint(farm, folder):
    state_schema(folder, "acres-fields-1")
    assert import_acre(folder).fingerprint == farm.fingerprint


def test_crossed_rings_and_overlapping_holes_follow_the_even_odd_rule(folder):
    def square(west):
        return [[west, -100], [west + 200, -100], [west + 200, 100], [west, 100]]

    bow_tie = [[-1000, -1000], [1000, 1000], [1000, -1000], [-1000, 1000]]
    write(
        folder / "surface_polygons.json",
        {"polygons": [{"class": "Gravel", "outer": bow_tie, "holes": [square(400), square(500)]}]},
    )
    classes = import_acre(folder).surface_at([45, 50, 55.5, 59], [40, 45, 40, 40])
    assert [SURFACES[code] for code in classes] == ["gravel", "field", "field", "gravel"]


def test_without_a_season_file_the_survey_gives_the_crops(folder):
    (folder / "crops_2026.json").unlink()
    assert crops(import_acre(folder)) == ["soybean", "corn", "potato"]
    data = json.loads((folder / "fields.json").read_text())
    for field in data["fields"]:
        del field["cover"]
    write(folder / "fields.json", data)
    assert [field.surveyed for field in import_acre(folder).fields] == ["corn", "soybean", "unassigned"]


def test_seasons_and_generated_crops(farm):
    assert farm.changed(crop_season="2026").fingerprint == farm.fingerprint
    assert crops(farm.changed(crop_season="legacy")) == ["soybean", "corn", "potato"]
    assert crops(farm.changed(generated_crops=False)) == ["corn", "empty", "empty"]
    with pytest.raises(ValueError, match="only the legacy season"):
        farm.changed(crop_season="legacy").changed(crop_season="2026")
    with pytest.raises(ValueError, match="unknown crop season '2025'"):
        farm.changed(crop_season="2025")


def test_a_season_file_plants_the_fields(farm, tmp_path):
    def season(planted):
        fields = [{"field": 3, "crop": "corn", "planted": planted}]
        return write(tmp_path / "s.json", {"tmin_c": [16] * 244, "tmax_c": [28] * 244, "fields": fields})

    world = farm.changed(crop_season=season("2026-04-11"))
    assert crops(world) == ["empty", "empty", "corn"]
    assert world.arrays.days["growth"][[10, 11, 126, 127], 3] == pytest.approx(
        [0, 12 / 1400, 116 * 12 / 1400, 1]
    )
    assert "no rain_mm" in world.layout.notes[0]
    for planted, cause in (("2025-04-11", "no date of the season"), ("04/11/2026", "year-month-day")):
        with pytest.raises(ValueError, match=cause):
            farm.changed(crop_season=season(planted))


def test_farm_json(farm, tmp_path):
    blocks = {"water": {}, "crops": {"Corn": {"yield_kg_m2": 1.3}}, "harvester": {"offset_y_m": 2}}
    path = write(tmp_path / "farm.json", blocks)
    assert farm.changed(crops=path).arrays.crops["yield_kg_m2"].tolist() == [1.3, 0.35, 4.0]
    cutter = read_farm_json(path).harvester
    assert (cutter.left_m, cutter.width_m, cutter.bunker_capacity_kg, cutter.potato_digger.pto_kw) == (
        -2,
        3,
        600,
        20,
    )


def test_tractor_json(tmp_path):
    blocks = {"engine": {}, "surfaces": {"gravel": {"friction": 0.5}}, "soil": {"class": "Loam", "n": 1}}
    assert read_tractor_json(write(tmp_path / "t.json", blocks)) == (
        {"gravel": {"friction": 0.5}},
        "loam",
        {"n": 1},
    )
    assert read_tractor_json(write(tmp_path / "t.json", {"soil": {"class": ""}})).soil_class is None


@pytest.mark.parametrize(
    ("read", "data", "cause"),
    [
        (read_farm_json, {"harvester": {"width_m": 12.5}}, "width_m"),
        (read_farm_json, {"harvester": {"bunker_capacity_kg": 2001}}, "bunker_capacity_kg"),
        (read_farm_json, {"crops": {"rice": {}}}, "unknown crop 'rice'"),
        (read_farm_json, {"crops": {"corn": {"cap_c": 5}}}, "above base_c"),
        (read_farm_json, {"crop": {}}, "no block 'crops' or 'harvester'"),
        (read_farm_json, [], "one JSON object"),
        (read_tractor_json, {"soil": {"class": "peat"}}, "got 'peat'"),
        (read_tractor_json, {"surfaces": {"ice": {}}}, "unknown surface template"),
    ],
)
def test_bad_parameters_are_refused(tmp_path, read, data, cause):
    with pytest.raises(ValueError, match=f"p.json: .*{cause}"):
        read(write(tmp_path / "p.json", data))


def test_the_commands(farm, tmp_path, monkeypatch, capsys):
    def acres(line):
        monkeypatch.setattr(sys, "argv", ["acres", "world", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code

    monkeypatch.chdir(tmp_path)
    farm.save("a")
    FieldSetup([{"field": 3, "crop": "corn"}]).save("setup")
    days = np.datetime64("2020-04-01") + np.arange(244)
    (tmp_path / "w.csv").write_text(
        "date,tmin_c,tmax_c,rain_mm\n" + "".join(f"{day},16,28,2\n" for day in days)
    )
    assert (
        acres("setup a --out b --season legacy --field-setup setup --no-generated-crops --weather w.csv") == 0
    )
    assert acres("export-acre b --out c") == acres("import-acre c --out d") == 0
    world = load_world("d")
    assert (crops(world), world.season.first_date.year) == (["soybean", "empty", "corn"], 2020)
    assert world.fingerprint == load_world("b").fingerprint
    assert acres("setup a --out b --season legacy") == acres("import-acre setup --out e") == 2
    assert "fields.json: there is no such file" in capsys.readouterr().err
    assert not (tmp_path / "e").exists()
