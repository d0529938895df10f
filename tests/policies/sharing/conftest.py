import numpy as np
import pytest
from world.importing.boundaries import square, write

from acres_env.world.importing.importer import import_world


@pytest.fixture(scope="session")
def farm(tmp_path_factory):
    """The folder of an imported world with weather of its own, and with a name wherever one can be."""
    folder = tmp_path_factory.mktemp("secret-home")
    shapes = [*(square(60 * place, 0, 30) for place in range(3)), None]
    write(folder / "secret-farm.geojson", shapes, name=[f"secret {place}" for place in range(4)])
    days = [f"{day},7.77,23.45,1" for day in np.arange("2019-04-01", "2020-01-01", dtype="datetime64[D]")]
    (folder / "secret-station.csv").write_text("\n".join(["date,tmin_c,tmax_c,rain_mm", *days]))
    import_world(folder / "secret-farm.geojson", weather=folder / "secret-station.csv").save(folder / "world")
    return folder / "world"


@pytest.fixture(autouse=True)
def _own_data_sets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
