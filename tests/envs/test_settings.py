"""Every setting that is given takes effect, however it is spelt and in any order."""

from itertools import permutations

import pytest

from acres_env.envs.config import load_config


@pytest.mark.parametrize(
    "items", list(permutations([("tool", "disc"), ("tool.depth_m", 0.2), ("Tool", {"width_m": 4})]))
)
def test_a_tools_name_and_its_values_go_together(items):
    tool = load_config("till", dict(items)).tool
    assert (tool.kind, tool.depth_m, tool.width_m, tool.draft_kn_per_m) == ("disc", 0.2, 4, 3)


@pytest.mark.parametrize("items", list(permutations([("vehicle", "maxxum"), ("vehicle.clearance_m", 1)])))
def test_a_vehicles_name_and_its_values_go_together(items):
    vehicle = load_config("scout", dict(items)).vehicle
    assert (vehicle.name, vehicle.clearance_m, vehicle.mass_kg) == ("maxxum", 1, 6000)


@pytest.mark.parametrize(
    "config",
    [
        {"tool.width_m": 4, "tool": {"width_m": 5}},
        {"tool": "disc", "tool.kind": "tine"},
        {"season": None, "season.growth": 1},
        {"season.growth": 1, "season": None},
    ],
)
def test_a_setting_given_twice_is_refused(config):
    with pytest.raises(ValueError, match="is given twice"):
        load_config("till", config)


def test_a_date_replaces_only_the_tasks_own_growth_and_wetness():
    date = {"season.date": "07-01"}
    for earlier in (None, load_config("spray")):
        season = load_config("spray", earlier, date).season
        assert (season.growth, season.wetness) == (None, None)
    assert load_config("spray", {"preset": "hard", **date}).season.wetness == (0.7, 0.95)
    assert load_config("spray", {"season.growth": 0.5}, date).season.growth == 0.5
    assert load_config("spray", date, {"season.date": None}).season == load_config("spray").season
