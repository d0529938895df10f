"""The six `-v0` tasks give the episodes that they gave when they were released."""

import numpy as np
import pytest
from released.golden.episodes import FOLDER, KINDS, play

TASKS = ("scout", "harvest", "dig", "till", "drill", "spray")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("task", TASKS)
def test_a_golden_episode_is_unchanged(task, kind):
    golden = dict(np.load(FOLDER / f"{task}-{kind}.npz"))
    found = play(task, golden.pop("seed"), golden.pop("field"), golden.pop("actions"))
    assert found.keys() == golden.keys()
    for name, expected in golden.items():
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(found[name], expected, rtol=0, atol=1e-5, err_msg=name)
        else:
            np.testing.assert_array_equal(found[name], expected, err_msg=name)
