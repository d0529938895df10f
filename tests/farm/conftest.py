import pytest
from farm.drives import drawn_world


@pytest.fixture(scope="session")
def world():
    return drawn_world("corn")


@pytest.fixture(scope="session")
def potato_world():
    return drawn_world("potato")
