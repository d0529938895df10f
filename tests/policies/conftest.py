import pytest
from world.far_apart import imported
from world.plots import plots


@pytest.fixture(scope="session")
def world():
    return plots()


@pytest.fixture(scope="session")
def world_folder(world, tmp_path_factory):
    folder = tmp_path_factory.mktemp("worlds") / "plots"
    world.save(folder)
    return str(folder)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def earth(tmp_path_factory):
    """The folder of a world with fields on three continents."""
    folder = tmp_path_factory.mktemp("earth")
    imported(folder).save(folder / "world")
    return str(folder / "world")
