import csv
from collections import Counter

import pytest

from acres_env.world.importing.importer import import_layout, import_world

SKIPPED = {
    "acre_geometry.parquet": 3,
    "netherlands": 0,
    "brpgewaspercelen_definitief_2023.gpkg": None,  # Whether a ditch holds a patch depends on the lattice.
    "Feldbloecke_2026_GPKG.zip": 0,
    "LEM_dataset.zip": 0,
    "NationalCSB_2017-2024_rev23.zip": 0,
    "LU_ExistingLandUse_SIGEC2022.gml.zip": 0,
    "test_2_cell.json": 0,
    "sensor_farm_boundary.geojson": 0,
}


@pytest.mark.parametrize("name", SKIPPED)
def test_every_polygon_is_accounted_for_with_its_true_area(shared_data, name):
    with (shared_data / "fields" / "expected.csv").open() as file:
        left = [float(row["area_ha"]) for row in csv.DictReader(file) if row["file"].startswith(name)]
    layout = import_layout(shared_data / "fields" / name)
    for field in layout.fields:
        nearest = min(left, key=lambda area_ha: abs(area_ha - field.area_ha))
        assert field.area_ha == pytest.approx(nearest, rel=1e-4, abs=1e-5)
        assert field.polygon.area / 1e4 == pytest.approx(nearest, rel=0.005)
        left.remove(nearest)
    assert len(left) == len(layout.skipped)
    assert SKIPPED[name] in (None, len(left))
    assert len({field.split for field in layout.fields}) == min(3, len(layout.fields))


def test_acre_has_both_crops_in_every_split(shared_data):
    layout = import_layout(shared_data / "fields" / "acre_geometry.parquet")
    counts = Counter((field.split, field.crop) for field in layout.fields)
    assert all(counts[split, crop] >= 3 for split in ("train", "val", "test") for crop in ("corn", "soybean"))
    assert [each.name for each in layout.skipped] == ["8", "92S", "96E"]
    assert any("'Sorghum' (3)" in note for note in layout.notes)


def test_every_ditch_that_is_kept_has_a_patch(shared_data):
    world = import_world(shared_data / "fields" / "brpgewaspercelen_definitief_2023.gpkg")
    assert (world.arrays.fields["patches"][1:] > 0).all()
