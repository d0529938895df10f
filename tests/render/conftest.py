import pytest
from world.drawn import small_farm

from acres_env.world.build import build_world


@pytest.fixture(scope="session")
def drawn():
    return build_world(small_farm())
