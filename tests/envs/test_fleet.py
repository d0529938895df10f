import copy
import math
import pickle

import gymnasium as gym
import numpy as np
import pytest
import shapely
from pettingzoo.test import parallel_api_test, parallel_seed_test
from shapely import affinity
from world.drawn import layout_of
from world.row_of_fields import row_of_fields

from acres_env import TASK_IDS
from acres_env.envs import make_fleet, make_sb3
from acres_env.farm.log.events import CRUSHED, HARVESTED
from acres_env.render.palette import VEHICLE_COLOURS
from acres_env.world.build import build_world
from acres_env.world.lattice import SAMPLE_M2

AHEAD, STAND = [0, 1, -1], [0, -0.55, -1]


@pytest.fixture(scope="module")
def world():
    return row_of_fields()


def place(fleet, *poses):
    for vehicle, (x_m, y_m, heading) in zip(fleet.simulation.vehicles, poses, strict=True):
        vehicle["x_m"], vehicle["y_m"] = x_m, y_m
        vehicle["along_x"], vehicle["along_y"] = math.cos(heading), math.sin(heading)


def drive(fleet, actions):
    return fleet.step(dict(zip(fleet.agents, actions, strict=True)))


def wander(fleet, steps, seed=0):
    """Actions that mostly go ahead with the tool on."""
    shape = steps, len(fleet.possible_agents), 3
    return np.random.default_rng(seed).uniform([-1, 0, -0.2], 1, shape)


def bodies(fleet):
    machine = fleet.simulation.machine[0]
    side_m = machine.body_width_m / 2
    body = shapely.box(machine.body_rear_m, -side_m, machine.body_front_m, side_m)
    return [
        affinity.translate(affinity.rotate(body, heading, (0, 0), use_radians=True), x_m, y_m)
        for x_m, y_m, heading in fleet.poses.values()
    ]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("scout", {"vehicles": 2}),
        ("harvest", {"vehicles": 3, "observation": "image"}),
        ("till", {"vehicles": 8, "rewards": "shared"}),
        ("dig", {"vehicles": 2}),
        ("drill", {"vehicles": 4}),
        ("spray", {"vehicles": 5}),
    ],
)
def test_pettingzoo_accepts_it(world, task, settings):
    if task == "dig":
        world = build_world(layout_of([shapely.box(30, 25, 70, 55)], crops=["potato"]))

    def make():
        return make_fleet(TASK_IDS[task], world=world, max_episode_steps=30, **settings)

    parallel_api_test(make(), 40)
    parallel_seed_test(make, 40)
    fleet = make()
    observations, _ = fleet.reset(seed=0)
    assert all(observations[agent] in fleet.observation_space(agent) for agent in fleet.agents)
    assert fleet.state() in fleet.state_space


@pytest.mark.parametrize(("other_y_m", "blocks"), [(20, True), (26, False)])
def test_a_vehicle_blocks_another(world, other_y_m, blocks):
    fleet = make_fleet("harvest", 2, world=world, config={"report_terms": True})
    fleet.reset(seed=0)
    place(fleet, (20, 20, 0), (40, other_y_m, math.pi / 2))
    collisions = sum(
        drive(fleet, [AHEAD, STAND])[4]["vehicle_0"]["reward_terms"]["collisions"] for _ in range(40)
    )
    assert (collisions > 0, fleet.poses["vehicle_0"][0] < 40) == (blocks, blocks)
    assert fleet.poses["vehicle_1"][:2] == (40, other_y_m)


def test_bodies_never_overlap(world):
    fleet, nearest_m = make_fleet("till", 8, world=world), math.inf
    fleet.reset(seed=1)
    place(
        fleet,
        *((45 + 12 * math.cos(a), 55 + 12 * math.sin(a), a + math.pi) for a in np.arange(8) * math.pi / 4),
    )
    for actions in wander(fleet, 60):
        drive(fleet, actions)
        shapes = bodies(fleet)
        pairs = [(one, other) for index, one in enumerate(shapes) for other in shapes[:index]]
        assert max(one.intersection(other).area for one, other in pairs) < 1e-3
        nearest_m = min(nearest_m, *(one.distance(other) for one, other in pairs))
    assert nearest_m < 0.5


def test_vehicles_sense_each_other_nearest_first(world):
    fleet = make_fleet("harvest", 3, world=world)
    fleet.reset(seed=0)
    place(fleet, (50, 20, 0), (30, 20, math.pi), (50, 25, math.pi / 2))
    seen = dict(zip(fleet.observation_names, drive(fleet, [STAND] * 3)[0]["vehicle_0"], strict=True))
    parts = "ahead", "left", "distance", "cosine", "sine", "speed"
    assert [seen[f"mate_0_{part}"] for part in parts] == pytest.approx([0, 1, 5 / 25, 0, 1, 0], abs=1e-6)
    assert [seen[f"mate_1_{part}"] for part in parts] == pytest.approx([-1, 0, 20 / 40, -1, 0, 0], abs=1e-6)


def test_each_sample_is_credited_to_one_agent(world):
    fleet = make_fleet("harvest", 3, world=world, config={"episode.log": True})
    fleet.reset(seed=0, options={"field": 1})
    place(fleet, (24, 55, 0), (45, 34, math.pi / 2), (66, 56, math.pi))
    for actions in wander(fleet, 80):
        infos = list(drive(fleet, actions)[4].values())
    events = fleet.log.events()
    for kind, masks, key in zip(
        (CRUSHED, HARVESTED), fleet.farm.masks(), ("crushed_m2", "harvested_kg"), strict=True
    ):
        own, summed = events[events["kind"] == kind], np.zeros(len(masks), int)
        np.add.at(summed, own["patch"], own["bits"])
        assert np.array_equal(summed, masks)
        assert np.bitwise_count(own["bits"]).sum() == np.bitwise_count(masks).sum()
        by_agent = np.bincount(own["agent"], own["quantity"])
        assert by_agent.min() > 0
        assert by_agent == pytest.approx([info[key] for info in infos])
    crushed_m2 = np.bitwise_count(fleet.farm.masks()[0]).sum() * SAMPLE_M2
    assert sum(info["crushed_m2"] for info in infos) == pytest.approx(crushed_m2)


@pytest.mark.parametrize("rewards", ["individual", "shared"])
def test_the_batched_form_agrees_and_shares_within_each_fleet(world, rewards):
    settings = {"world": world, "vehicles": 3, "max_episode_steps": 40}
    venv = make_sb3("harvest", 2, rewards=rewards, **settings)
    fleet, alone = make_fleet("harvest", rewards=rewards, **settings), make_fleet("harvest", **settings)
    venv.seed(5)
    venv.reset()
    fleet.reset(seed=5)
    alone.reset(seed=5)
    returns, differ = np.zeros(6), False
    for actions, others in zip(wander(fleet, 40), wander(fleet, 40, seed=1), strict=True):
        observations, paid, dones, infos = venv.step(np.vstack([actions, others]))
        seen, own, _, truncations, _ = drive(fleet, actions)
        earned = list(drive(alone, actions)[1].values())
        expected = [sum(earned) / 3] * 3 if rewards == "shared" else earned
        assert list(own.values()) == pytest.approx(expected)
        assert paid[:3] == pytest.approx(expected)
        assert dones[:3].tolist() == list(truncations.values())
        assert dones.any() or np.array_equal(observations[:3], list(seen.values()))
        returns, differ = returns + paid, differ or len(set(earned)) == 3
    assert differ and not fleet.agents
    assert [info["episode"]["r"] for info in infos] == pytest.approx(returns, abs=1e-3)


def test_sb3_trains_one_policy_for_all_vehicles(world):
    from stable_baselines3 import PPO

    venv = make_sb3("scout", 4, vehicles=3, rewards="shared", world=world, max_episode_steps=10)
    model = PPO("MlpPolicy", venv, n_steps=16, batch_size=96, n_epochs=1, seed=0, device="cpu")
    before = model.policy.parameters_to_vector()
    model.learn(2 * 16 * 12)
    assert not np.array_equal(before, model.policy.parameters_to_vector())
    assert [episode["l"] for episode in model.ep_info_buffer] == [10] * 36
    fleet = make_fleet("scout", 3, world=world)
    observations, _ = fleet.reset(seed=0)
    assert len(fleet.step({agent: model.predict(seen)[0] for agent, seen in observations.items()})[1]) == 3


def test_snapshots_and_copies_go_on_alike(world):
    fleet = make_fleet("harvest", 3, world=world, rewards="shared", max_episode_steps=40)
    fleet.reset(seed=2)
    actions = wander(fleet, 40)

    def play(env, actions):
        return [drive(env, each)[1] for each in actions], env.poses, env.farm.digest()

    play(fleet, actions[:15])
    snapshot, copies = fleet.snapshot(), [copy.deepcopy(fleet), pickle.loads(pickle.dumps(fleet))]
    expected = play(fleet, actions[15:])
    assert not fleet.agents
    assert list(fleet.restore(snapshot)) == fleet.agents == fleet.possible_agents
    assert [play(env, actions[15:]) for env in (fleet, *copies)] == [expected] * 3


def test_the_picture_shows_every_vehicle(world):
    fleet = make_fleet("harvest", 4, world=world, render_mode="rgb_array")
    fleet.reset(seed=0, options={"field": 1})
    place(fleet, (25, 45, 0), (45, 35, 0), (65, 50, 1), (55, 75, 2))
    frame = fleet.render().astype(int)
    shown = [(abs(frame - colour[:3]).max(axis=2) < 4).sum() > 20 for colour in VEHICLE_COLOURS[:5]]
    assert shown == [True] * 4 + [False]


def test_bad_input_is_refused_and_changes_nothing(world):
    for vehicles in (1, 9, 2.0):
        with pytest.raises(ValueError, match="vehicles must be an integer from 2 to 8"):
            make_fleet("scout", vehicles, world=world)
    for make in (make_fleet, make_sb3):
        with pytest.raises(ValueError, match="rewards must be 'individual' or 'shared'"):
            make("scout", world=world, rewards="team")
    fleet = make_fleet("harvest", 2, world=world)
    with pytest.raises(ValueError, match="call reset"):
        fleet.step({})
    with pytest.raises(ValueError, match="unknown reset option 'feild'"):
        fleet.reset(options={"feild": 1})
    fleet.reset(seed=0)
    poses = fleet.poses
    for actions, message in [
        ({"vehicle_0": AHEAD}, "the keys vehicle_0, vehicle_1"),
        ([AHEAD, AHEAD], "must be a dict"),
        ({"vehicle_0": AHEAD, "vehicle_1": [0, 1]}, "shape"),
        ({"vehicle_0": AHEAD, "vehicle_1": [0, math.nan, 0]}, "row 1 has a NaN"),
    ]:
        with pytest.raises(ValueError, match=message):
            fleet.step(actions)
    assert fleet.poses == poses


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_gymnasium_refuses_fleets(world, make):
    with pytest.raises(ValueError, match="make_fleet"):
        make("Acres/Scout-v0", world=world, vehicles=2)
