import numpy as np
import pytest
from support.planning import AWKWARD, PLAIN, TASKS, TOUCHED, YARD, begun, finish, planned

from acres_env.envs.records import STEP
from acres_env.policies.planning import Planner

# A sprayer's body, 2.55 m wide, flattens young corn in every 18 m swath.
MAX_CRUSHED = {"scout": 0.03, "harvest": 0.02, "dig": 0.005, "till": 0.005, "drill": 0.005, "spray": 0.27}


@pytest.mark.parametrize("field", [PLAIN, AWKWARD, TOUCHED])
@pytest.mark.parametrize("task", TASKS)
def test_the_planner_does_the_job_without_a_collision(task, field, record_property):
    result = planned(task, field)
    record_property("collisions", result.collisions.tolist())
    record_property("crushed_share", result.crushed_share.tolist())
    assert result.terminated.all()
    assert (result.done_share >= 0.97).all()
    assert not result.collisions.any()
    opening_pass = 0.02 if (task, field) == ("harvest", TOUCHED) else 0  # 50 m of the neighbour's edge.
    assert (result.crushed_share <= MAX_CRUSHED[task] + opening_pass).all()


@pytest.mark.parametrize("task", TASKS)
def test_the_hard_preset(task):
    result = finish(begun(task, AWKWARD, config="hard"))
    assert result.terminated.all()
    assert (result.done_share >= 0.97).all()
    assert (result.bound_s < result.time_s).all()


@pytest.mark.parametrize("task", ["scout", "harvest"])
def test_it_backs_out_of_a_yard_after_another_policy_has_rammed_the_wall(task):
    simulation = begun(task, PLAIN, pose=YARD)
    for _ in range(8):
        simulation.run(STEP, np.array([[0.3, 1.0, 1.0][: simulation.action_space.shape[0]]]))
    assert simulation.vehicles["blocked"].all()
    result = finish(simulation)
    assert result.is_success.all()
    assert result.collisions <= 2


@pytest.mark.parametrize("task", ["scout", "harvest", "till"])
def test_it_finishes_when_a_fifth_of_its_actions_are_replaced(task):
    simulation, random = begun(task, PLAIN, seeds=(0, 1)), np.random.default_rng(0)
    planner = Planner(simulation)

    def disturbed():
        actions = planner.act()
        assert np.abs(actions).max() <= 1
        return np.where(random.random((2, 1)) < 0.2, np.clip(actions + random.normal(0, 0.3), -1, 1), actions)

    assert finish(simulation, disturbed).is_success.all()


def test_an_implement_too_heavy_to_pull_is_lifted_until_the_tractor_moves_again():
    heavy = {"pose": (30.0, 55.0, 0.0), "config": {"tool": {"draft_kn_per_m": 16.0}}}
    assert finish(begun("till", PLAIN, **heavy), lambda: [[0.0, 1.0, 1.0]]).done_share < 0.01
    assert finish(begun("till", PLAIN, **heavy)).done_share > 0.3


@pytest.mark.parametrize(
    ("task", "config"),
    [
        ("harvest", {"tool": {"width_m": 6.0, "left_m": -4.0}}),
        ("harvest", {"vehicle": {"top_speed_mps": 4.7, "turning_radius_m": 6.0}}),
        ("scout", {"vehicle": {"reverse_speed_mps": 0.0}}),
        ("drill", {"vehicle": {"reverse_speed_mps": 0.0}}),
        ("spray", {"tool": {"width_m": 30.0}}),
    ],
)
def test_other_machines(task, config):
    result = finish(begun(task, AWKWARD, config=config))
    assert result.is_success.all()
    assert (result.bound_s < result.time_s).all()


def test_three_harvesters_take_under_half_the_time_of_one():
    one, three = planned("harvest", AWKWARD), finish(begun("harvest", AWKWARD, seeds=(0, 1), vehicles=3))
    assert three.is_success.all()
    assert (three.bound_s < three.time_s).all()
    assert (three.time_s < one.time_s / 2).all()
    assert (three.crushed_share < one.crushed_share + 0.02).all()


def test_three_scouts_share_the_points():
    one, three = planned("scout", AWKWARD), finish(begun("scout", AWKWARD, seeds=(0, 1), vehicles=3))
    assert three.is_success.all()
    assert (three.bound_s < three.time_s).all()
    assert three.time_s.sum() < one.time_s.sum()
