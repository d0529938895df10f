from itertools import pairwise, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.planning import AWKWARD, PLAIN, TASKS, begun, planned

from acres_env.envs.records import STEP, Term
from acres_env.policies.planning.bounds import widest_sweep_m
from acres_env.policies.planning.tsp import tour_cost


@pytest.mark.parametrize("field", [PLAIN, AWKWARD])
@pytest.mark.parametrize("task", TASKS)
def test_the_bound_is_below_the_planners_time_and_not_far_below(task, field):
    result = planned(task, field)
    assert (result.bound_s < result.time_s).all()
    assert (result.bound_s > result.time_s / 5).all()


@pytest.mark.parametrize("steering", [-1.0, 0.0, 1.0])
@pytest.mark.parametrize("task", ["harvest", "dig", "spray"])
def test_no_tool_works_faster_than_the_bound_allows(task, steering):
    simulation, done_m2 = begun(task, PLAIN, pose=(55.0, 55.0, 0.0)), []
    for _ in range(10):
        simulation.run(STEP, np.array([[steering, 1.0, 1.0]]))
        done_m2.append(simulation.terms()[0, Term.DONE_M2])
    machine = simulation.machine[0]
    assert 0 < sum(done_m2[4:]) <= widest_sweep_m(machine) * machine.top_speed_mps * 3


@given(st.integers(0, 2**32), st.integers(1, 63))
def test_the_tour_is_the_cheapest_of_all_orders(seed, wanted):
    legs = np.random.default_rng(seed).random((7, 6))
    points = [point for point in range(6) if wanted >> point & 1]
    least = min(sum(legs[leg] for leg in pairwise((6, *order))) for order in permutations(points))
    assert tour_cost(legs, wanted, np.full((64, 6), np.nan)) == pytest.approx(least)
