from dataclasses import replace

import pytest
from world.drawn import small_farm

from acres_env.world.build import build_world


@pytest.fixture(scope="session")
def world():
    """Field 1 is corn, 2 is soybean and 3 is empty."""
    return build_world(small_farm())


@pytest.fixture(scope="session")
def potato_world():
    layout = small_farm()
    return build_world(replace(layout, fields=(replace(layout.fields[0], crop="potato"), *layout.fields[1:])))
