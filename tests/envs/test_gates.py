import numpy as np
import pytest
from shapely import box
from world.drawn import layout_of

from acres_env.envs.kernel.actions import STAND
from acres_env.envs.records import STEP
from acres_env.envs.simulation import Simulation
from acres_env.envs.tasks.gate import gate_radius_m
from acres_env.policies.actors import make_actor
from acres_env.policies.planning import lower_bound_s
from acres_env.policies.recording.copies import shareable_world
from acres_env.world.build import build_world


@pytest.fixture(scope="module")
def plot():
    return build_world(layout_of([box(40, 40, 100, 80)], (140, 120)))


@pytest.fixture(scope="module")
def hedged(plot):
    return plot.changed(enclose=True, gates=[(70, 40)])


@pytest.mark.parametrize("task", ["scout", "harvest", "dig", "till", "drill", "spray"])
def test_a_fleet_queues_at_the_gate_clear_of_crop_and_hedge(task):
    simulation = Simulation(task, 16, world="hedgerow", vehicles=4, num_threads=1)
    simulation.begin(0)
    gates, machine = simulation.world.arrays.gates[simulation.episodes["field"]], simulation.machine[0]
    fleet, inward = simulation.vehicles.reshape(16, 4), gates["in_x"] + 1j * gates["in_y"]
    places = (fleet["x_m"] - gates["x_m"][:, None] + 1j * (fleet["y_m"] - gates["y_m"][:, None])) / inward[
        :, None
    ]
    np.testing.assert_allclose(fleet["along_x"][:, 0] + 1j * fleet["along_y"][:, 0], inward)
    assert (np.abs(places[:, 0] + 5) < 4).all()
    assert (places.real < 0).all()
    assert (np.abs(places) < 50).all()
    for row in range(64):
        assert not simulation.farm(row // 4).blocks(
            *simulation.pose(row), machine.wheelbase_m, machine.body_width_m
        )
    reports = simulation.run(
        STEP, np.tile([0, STAND, 1][: simulation.action_space.shape[0]], (64, 1))
    ).reports
    assert not reports["crushed_m2"].any()
    assert not reports["done_share"].any()


@pytest.mark.parametrize("vehicles", [1, 8])
def test_the_whole_start_queue_is_at_the_gate(vehicles):
    simulation = Simulation("combine", 48, vehicles=vehicles, num_threads=1)
    observed = simulation.begin(0).vectors
    assert observed[:, simulation.observation_names.index("at_gate")].all()
    length_m = 4.5 + 1.2 / 2 + 3.6 / 2 + 2  # From the header's front to the tail.
    radius_m = gate_radius_m(simulation.machine[0], vehicles)
    assert radius_m == pytest.approx(15 + (vehicles - 1) * (length_m + 1))


def test_the_gate_is_observed_after_the_columns_that_policies_know(plot, hedged):
    names = Simulation("harvest", world=plot).observation_names
    simulation = Simulation("harvest", world=hedged)
    assert simulation.observation_names[:-3] == names
    assert all(name.startswith("gate") for name in simulation.observation_names[-3:])
    outputs = simulation.begin(0, {"pose": (70, 70, np.pi / 2)})
    assert outputs.vectors[0, -3] < -0.99  # It is behind, and not where the vehicle was put.
    assert make_actor("pretrained", simulation)(outputs.vectors).shape == (1, 3)


@pytest.mark.parametrize("is_enclosed", [True, False])
def test_a_job_ends_when_parked_at_the_gate_with_enough_done(plot, hedged, is_enclosed):
    simulation = Simulation(
        "till", world=hedged if is_enclosed else plot, config={"episode.success_share": 0.004}
    )
    simulation.begin(0, None if is_enclosed else {"pose": (70, 36, np.pi / 2)})
    bound_s = lower_bound_s(simulation)[0]

    def act(speed, tool):
        return simulation.run(STEP, np.array([[0, speed, tool]])).reports[0]

    assert not act(STAND, -1).terminated  # Too little is done.
    while simulation.pose()[1] < 58:
        assert not act(0.3, 1).terminated
    assert not any(act(STAND, -1).terminated for _ in range(10))  # It is too far from the gate.
    while simulation.pose()[1] > 46:
        assert not act(-1, -1).terminated  # It moves.
    assert not any(act(STAND, 1).terminated for _ in range(10))  # Its tool is on.
    report = act(STAND, -1)
    assert (report.terminated, report.is_success) == (is_enclosed, True)
    assert (bound_s < report.time_s) == is_enclosed


def test_the_anonymous_copy_of_a_data_set_keeps_the_gates(hedged):
    copy = shareable_world(Simulation("harvest", world=hedged), share_weather=False)
    assert copy.arrays.gates.tolist() == hedged.arrays.gates.tolist()
