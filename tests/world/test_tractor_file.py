import pytest

from acres_env.world.acre.parameters import TractorFile, read_tractor_json
from acres_env.world.soils import soil_table, surface_table
from acres_env.world.tractor_file import read_implement_type, write_tractor_json


@pytest.mark.parametrize(
    ("soil_class", "implement"), [("auto", None), ("clay", "potato_digger"), (None, None)]
)
def test_a_written_file_gives_the_same_tables(tmp_path, soil_class, implement):
    path, given = (
        tmp_path / "tractor.json",
        TractorFile({"gravel": {"friction": 0.5}}, soil_class, {"n": 1.0}),
    )
    write_tractor_json(path, given, implement)
    read = read_tractor_json(path)
    assert (read.soil_class, read_implement_type(path)) == (soil_class, implement)
    assert (surface_table(read.surfaces) == surface_table(given.surfaces)).all()
    assert (soil_table(read.soil) == soil_table(given.soil)).all()


def test_the_implement_as_typed(tmp_path):
    path = tmp_path / "tractor.json"
    path.write_text('{"Implement": {"Type": "Potato Digger", "mass_kg": 900}}', encoding="utf-8-sig")
    assert read_implement_type(path) == "potato_digger"
    path.write_text('{"implement": {"type": 3}}')
    with pytest.raises(ValueError, match="implement: type"):
        read_implement_type(path)


def test_bad_values_write_nothing(tmp_path):
    for bad in (TractorFile({}, "peat", {}), TractorFile({"ice": {}}, None, {})):
        with pytest.raises(ValueError, match="unknown"):
            write_tractor_json(tmp_path / "tractor.json", bad)
    assert not list(tmp_path.iterdir())
