import numpy as np
import pytest
from support.planning import AWKWARD, PLAIN, TOUCHED, begun, drawn_world

from acres_env.envs.records import STEP
from acres_env.envs.simulation import Simulation
from acres_env.policies.planning import Planner, lower_bound_s


def actions_of(simulation, planner, steps=250):
    actions = []
    for _ in range(steps):
        actions.append(planner.act())
        simulation.run(STEP, actions[-1].astype(float))
    return np.array(actions)


@pytest.mark.parametrize("task", ["scout", "harvest"])
def test_a_row_acts_the_same_alone_in_a_batch_and_after_another_episode(task):
    alone = begun(task, AWKWARD, seeds=(7,))
    expected = actions_of(alone, Planner(alone))[:, 0]

    batch = begun(task, TOUCHED, seeds=(1, 2, 3), num_threads=2)
    planner = Planner(batch)
    actions_of(batch, planner, 40)
    batch.begin([None, None, 7], {"field": AWKWARD}, np.array([False, False, True]))
    np.testing.assert_array_equal(actions_of(batch, planner)[:, 2], expected)


@pytest.mark.parametrize("task", ["scout", "harvest", "spray"])
def test_asking_the_planner_changes_nothing(task):
    asked, replayed = begun(task, AWKWARD), begun(task, AWKWARD)
    planner = Planner(asked)
    for _ in range(250):
        actions = planner.act().astype(float)
        first, second = asked.run(STEP, actions), replayed.run(STEP, actions)
        np.testing.assert_array_equal(first.vectors, second.vectors)
        assert first.reports["reward"] == second.reports["reward"]
    np.testing.assert_array_equal(asked.farm().masks(), replayed.farm().masks())


def test_inactive_rows_get_zeros():
    simulation = begun("harvest", PLAIN, seeds=(0, 1))
    actions = Planner(simulation).act([False, True])
    assert not actions[0].any()
    np.testing.assert_array_equal(actions[1], Planner(simulation).act()[1])


def test_bad_calls_are_refused():
    simulation = Simulation("harvest", 2, world=drawn_world("harvest"))
    with pytest.raises(ValueError, match="reset"):
        Planner(simulation).act()
    with pytest.raises(ValueError, match="reset"):
        lower_bound_s(simulation)
    simulation.begin(0)
    with pytest.raises(ValueError, match="active must have the shape"):
        Planner(simulation).act([True])
