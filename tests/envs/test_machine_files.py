import pytest

from acres_env import configs
from acres_env.envs.config import load_config

VEHICLE = (configs.FOLDER / "vehicles" / "combine.toml").read_text().replace('name = "combine"', "")
TOOL = '[tool]\nkind = "header"\nwidth_m = 9\n'


@pytest.mark.parametrize("text", [VEHICLE + TOOL, f'[vehicle]\nname = "My rig"\n{VEHICLE}{TOOL}'])
def test_one_file_is_a_whole_machine_however_it_is_given(tmp_path, text):
    path, settings = tmp_path / "My Rig.TOML", tmp_path / "settings.toml"
    path.write_text(text)
    settings.write_text('vehicle = "My Rig.TOML"')
    expected = load_config(
        "harvest", {"vehicle": "combine", "tool": "header", "tool.width_m": 9}
    ).model_dump()
    expected["vehicle"]["name"] = "my rig"
    for given in (path, str(path), {"vehicle": path}, {"vehicle": str(path)}, settings, expected):
        assert load_config("harvest", given).model_dump() == expected
    changed = load_config("harvest", {"vehicle": path, "vehicle.mass_kg": 9000, "tool.length_m": 2})
    assert (changed.vehicle.mass_kg, changed.tool.length_m, changed.tool.width_m) == (9000, 2, 9)


def test_a_file_may_build_on_a_shipped_vehicle_and_keep_the_tasks_tool(tmp_path):
    (tmp_path / "heavy.toml").write_text('name = "sprayer"\nmass_kg = 15000')
    config = load_config("spray", {"vehicle": tmp_path / "heavy.toml"})
    assert (config.vehicle.mass_kg, config.vehicle.track_m, config.tool.width_m) == (15000, 2.28, 18)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "describes no vehicle"),
        ("wheelbase_m = ", "not valid TOML"),
        (VEHICLE.replace("track_m = 2.9", ""), "lacks track_m"),
        (VEHICLE + "colour = 3", "unknown key 'colour'"),
        (VEHICLE.replace('"rear"', '"both"'), "steering: Input should be 'front' or 'rear'"),
        (VEHICLE.replace("6.5", "1.7"), "at least half of wheelbase_m"),
        (VEHICLE + TOOL + "bunker_kg = 20001", "bunker_kg: .* 20000"),
        (VEHICLE + 'tool = "plough"', "tool.kind must be one of"),
        (VEHICLE + "tool = 3", "a name or a table"),
        ('name = "mine.toml"', "cannot name another file"),
    ],
)
def test_an_error_names_the_file_and_the_cause(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(ValueError, match=f"mine.toml: .*{cause}"):
        load_config("harvest", {"vehicle": tmp_path / "mine.toml"})


def test_a_missing_file_and_a_misspelt_name_are_refused():
    with pytest.raises(ValueError, match=r"vehicle 'none\.toml' is no file"):
        load_config("harvest", {"vehicle": "none.toml"})
    for change in ("maxum", {"name": "maxum", "mass_kg": 7000}):
        with pytest.raises(ValueError, match=r"combine, maxxum, polaris, sprayer"):
            load_config("harvest", {"vehicle": change})
