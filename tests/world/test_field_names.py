import numpy as np
import pytest
from world.importing.boundaries import square, write

from acres_env.envs.simulation import Simulation
from acres_env.render.field_labels import field_labels
from acres_env.render.world_map import world_map
from acres_env.world.importing.importer import import_world

NAMES = ["Home", "Müller Süd", "1", "Twin", "Twin", "HOME", "40", "8", "Поле"]


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    shapes = [square(50 * n, 0, 40) for n in range(len(NAMES))]
    return import_world(write(tmp_path_factory.mktemp("farm") / "farm.geojson", shapes, name=NAMES))


def test_a_field_is_found_by_id_or_name(farm):
    ids = {2: 2, "2": 2, "Home": 1, "HOME": 6, " mu\u0308ller  SÜD": 2, "1": 1, "name:1": 3, "40": 7}
    assert {asked: farm.find_field(asked).id for asked in ids} == ids


def test_a_reset_takes_names_as_well_as_ids(farm):
    simulation = Simulation("harvest", 3, world=farm, split="all")
    for asked, ids in [
        ("müller süd", [2, 2, 2]),
        (["Home", 7, "name:1"], [1, 7, 3]),
        (np.array(["2"] * 3), [2] * 3),
    ]:
        assert simulation.begin(0, {"field": asked}).reports["field"].tolist() == ids
    assert simulation.begin(0, {"field": [None, "HOME", None]}).reports["field"][1] == 6
    with pytest.raises(ValueError, match="2 fields are called 'Twin'"):
        simulation.begin(0, {"field": ["Home", "Twin", 1]})


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        *(("Twin", "2 fields .* id: 4, 5"), ("home", "id: 1, 6"), ("Muller", "such as 'Müller Süd'")),
        *((40, "fields 1 to 9"), ("0", "fields 1 to 9"), (True, "unknown field")),
    ],
)
def test_unknown_and_shared_names_are_refused(farm, asked, cause):
    with pytest.raises(ValueError, match=cause):
        farm.find_field(asked)


def test_maps_label_fields_by_name(farm):
    best = [labels[0] for labels in field_labels(farm.fields)]
    assert best == [
        "Home (#1)",
        "Muller Sud",
        "1 (#3)",
        "Twin (#4)",
        "Twin (#5)",
        "HOME (#6)",
        "40",
        "8",
        "#9",
    ]
    plain, by_name, by_id = (world_map(farm, 400, field=field).tobytes() for field in (None, "40", 7))
    assert plain != by_name == by_id
