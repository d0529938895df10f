import pytest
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
