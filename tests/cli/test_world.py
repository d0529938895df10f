import importlib.util
import json
import sys

import numpy as np
import pytest
from PIL import Image
from world.importing.boundaries import square, write

from acres_env.cli.main import main
from acres_env.world.loading import load_world


@pytest.fixture
def acres(tmp_path, monkeypatch, capsys):
    """Runs `acres world ...` beside a file of fields; returns the exit status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    shapes = [square(0, 0), square(110, 0), square(220, 0), square(0, 0)]
    crops = ["Soybeans", None, "Wheat", None]
    write(tmp_path / "f.geojson", shapes, name=["[red]a[/b] :smile:", "b", "c", "d"], crop=crops)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["acres", "world", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_import_then_info(acres):
    status, out, err = acres("import f.geojson --out w --crop potato --json")
    assert (status, "Reading" in err) == (0, True)
    facts = json.loads(out)
    assert json.loads(acres("info w --json")[1]) == facts
    assert facts["patches"] == len(load_world("w").patch_xy)
    assert [field["crop"] for field in facts["fields"]] == ["soybean", "potato", "empty"]
    assert set(facts["fields"][0]) == {"id", "name", "crop", "area_ha", "split"}
    assert facts["skipped"] == [{"name": "d", "reason": "it is a duplicate of '[red]a[/b] :smile:'"}]
    text = acres("info w")[1]
    assert text.count("[red]a[/b] :smile:") == 2
    assert "'Wheat' (1)" in text


def test_bad_input_gives_one_message_and_changes_nothing(acres, tmp_path):
    status, out, err = acres("import f.geojson --out w --crop wheat")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert not (tmp_path / "w").exists()
    acres("import f.geojson --out w")
    fingerprint = load_world("w").fingerprint
    status, _, err = acres("import f.geojson --out w --crop potato")
    assert (status, "already exists" in err, load_world("w").fingerprint) == (2, True, fingerprint)


def test_the_missing_extra_is_named(acres, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    status, _, err = acres("import f.geojson --out w")
    assert (status, "[gis]" in err) == (2, True)


def test_map_replaces_no_picture_unasked(acres, tmp_path):
    acres("import f.geojson --out w")
    (tmp_path / "w.png").write_text("mine")
    assert acres("map w --size 400")[:2] == (0, "Wrote w-2.png\n")
    assert (tmp_path / "w.png").read_text() == "mine"
    status, _, err = acres("map w --out w.png --size 400")
    assert (status, "--force" in err, (tmp_path / "w.png").read_text()) == (2, True, "mine")
    acres("map w --out w.png --size 400 --force")
    with Image.open(tmp_path / "w.png") as picture:
        assert len(picture.getcolors(1 << 20)) > 4


def test_weather_follows_the_hemisphere_of_the_fields(acres, tmp_path):
    days = np.arange("2020-01-01", "2022-01-01", dtype="datetime64[D]")
    (tmp_path / "w.csv").write_text("DATE,cold,TMAX,PRCP\n" + "".join(f"{day},50,77,0.1\n" for day in days))
    write(tmp_path / "south.geojson", [square(0, 0)], origin=(-46, -12))
    options = "--weather w.csv --units us --tmin-column cold"
    assert "2020-04-01" in acres(f"import f.geojson --out north {options} --year 2020")[1]
    acres(f"import south.geojson --out south {options}")
    season = load_world("south").season
    assert (str(season.first_date), season.latitude_deg) == ("2020-10-01", -12)
    assert (season.tmin_c[0], season.tmax_c[0], season.rain_mm[0]) == (10, 25, 2.54)
    status, _, err = acres("import f.geojson --out w --year 2020")
    assert (status, "--weather" in err) == (2, True)
