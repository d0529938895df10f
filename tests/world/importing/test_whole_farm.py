"""Task data, terrain, soils, hedges and gates in one import."""

import pytest
import shapely
from world.importing.boundaries import on_earth, write
from world.importing.whole_farm import FIELDS, GATE, plane, write_farm_files

from acres_env.world.geography import from_lonlat
from acres_env.world.importing.importer import import_world
from acres_env.world.loading import load_world


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    write_farm_files(folder := tmp_path_factory.mktemp("farm"))
    return folder


@pytest.mark.parametrize("at_import", [True, False])
def test_hedges_leave_the_terrain_and_the_soils_where_they_were(files, tmp_path, at_import):
    hedges = {"enclose": True, "gates": files / "gates.geojson"}
    ground = {"elevation": files / "elevation.tif", "soils": files / "soils.geojson"}
    world = import_world(files / "TASKDATA.zip", **ground, **(hedges if at_import else {}))
    (world if at_import else world.changed(**hedges)).save(tmp_path / "farm")
    world = load_world(tmp_path / "farm")
    assert len(world.fields) == len(world.layout.gates) == 3
    for name, shape in FIELDS.items():
        middle = from_lonlat(world, on_earth(shape.centroid))
        assert world.find_field(name).polygon.contains(middle)
        assert world.height_at(middle.x, middle.y) == pytest.approx(
            plane(*shape.centroid.coords[0]), abs=0.05
        )
        soils = [unit.soil for unit in world.layout.soil_units if unit.polygon.contains(middle)]
        assert soils == ["sand" if name == "Home" else "clay"]
    gate = world.arrays.gates[world.find_field("Home").id]
    assert from_lonlat(world, on_earth(GATE)).distance(shapely.Point(gate["x_m"], gate["y_m"])) < 2


def test_a_gate_far_from_the_farm_is_refused(files, tmp_path):
    gates = write(tmp_path / "far.geojson", [shapely.Point(9000, 0)])
    with pytest.raises(ValueError, match=r"far\.geojson.*on no land"):
        import_world(files / "TASKDATA.zip", enclose=True, gates=gates)
