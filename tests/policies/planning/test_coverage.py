"""The planner works as a farmer would, behind hedges and with any machine."""

from functools import cache

import numpy as np
import pytest
import shapely
from shapely import box
from support.planning import PLAIN, begun, finish
from world.drawn import layout_of

from acres_env.envs.records import STEP, STEP_UNENDED, Term
from acres_env.envs.simulation import Simulation
from acres_env.policies.planning import Planner
from acres_env.world.build import build_world

RECTANGLE, ELL, WEDGE = 1, 2, 3
SPRAYER = {"vehicle": "sprayer", "tool.width_m": 27}


@cache
def hedged():
    pole = shapely.Point(290, 70).buffer(1)
    fields = [
        box(40, 40, 190, 130),
        box(240, 40, 400, 190) - box(300, 100, 400, 190) - pole,
        shapely.Polygon([(40, 170), (200, 170), (40, 290)]),
    ]
    return build_world(layout_of(fields, (440, 330), ["corn"] * 3, obstacles=(pole,))).changed(enclose=True)


def start(task, field, **settings):
    simulation = Simulation(task, 1, world=hedged(), **settings)
    simulation.begin(0, {"field": field})
    return simulation


def track(simulation):
    """The vehicle's state after each step, and the sums of the reward terms."""
    planner, states, terms = Planner(simulation), [], 0
    while not simulation.episodes["over"].all():
        simulation.run(STEP_UNENDED, planner.act().astype(float))
        states.append(simulation.vehicles[:1].copy())
        terms = terms + simulation.stats["terms"][0]
    return np.concatenate(states), terms


@pytest.mark.parametrize("field", [RECTANGLE, ELL, WEDGE])
@pytest.mark.parametrize(
    ("task", "config", "least_done", "most_crushed"),
    [
        ("combine", {}, 0.97, 0.01),
        ("drill", {}, 0.97, 0.001),
        ("spray", SPRAYER, 0.95, 0.08),
        ("harvest", {}, 0.82, 0.17),
        ("harvest", {"tool.left_m": 2.5}, 0.82, 0.17),
    ],
)
def test_jobs_behind_a_hedge(task, config, least_done, most_crushed, field):
    result = finish(start(task, field, config=config))
    assert result.terminated.all()
    assert result.done_share >= least_done
    assert result.crushed_share <= most_crushed
    assert result.collisions <= (4 if task == "harvest" else 1)


def test_a_drill_works_long_parallel_swaths_and_then_the_headland():
    states, terms = track(start("drill", RECTANGLE))
    working = states[states["tool_on"]]
    inside_m = shapely.distance(
        box(40, 40, 190, 130).exterior, shapely.points(working["x_m"], working["y_m"])
    )
    core = len(working) // 2  # The headland is two fifths of this field.
    assert (abs(working["along_y"][:core]) < 0.05).mean() > 0.97
    assert inside_m[:core].min() > 7  # The tractor is 3 m ahead of its drill.
    assert inside_m[-len(working) // 4 :].max() < 15
    assert terms[Term.OVERLAP_M2] < 0.1 * terms[Term.DONE_M2]


def test_a_combine_opens_the_headland_and_unloads_before_it_is_full():
    states, terms = track(start("combine", RECTANGLE))
    cutting = states[states["taken_kg"] > 0]
    first = cutting[: len(cutting) // 6]
    assert shapely.dwithin(
        box(40, 40, 190, 130).exterior, shapely.points(first["x_m"], first["y_m"]), 6
    ).all()
    assert 4000 < states["bunker_kg"].max() < 7950
    assert terms[Term.UNLOADED_KG] == pytest.approx(terms[Term.HARVESTED_KG])
    assert terms[Term.HARVESTED_KG] > 8000


def test_unloading_at_the_gate_does_not_end_the_job_early():
    assert finish(start("combine", RECTANGLE, config={"episode.success_share": 0.2})).done_share > 0.97


def test_three_combines_share_a_field_and_all_get_home():
    one, three = finish(start("combine", ELL)), finish(start("combine", ELL, vehicles=3))
    assert three.is_success.all()
    assert three.time_s < 0.6 * one.time_s


def test_it_takes_over_a_combine_that_has_been_driven_about_at_random():
    simulation, random = start("combine", RECTANGLE), np.random.default_rng(0)
    for steer in np.append(np.zeros(20), random.uniform(-1, 1, 20).repeat(10)):
        simulation.run(STEP, np.array([[steer, 1.0, 1.0]]))
    assert finish(simulation).is_success.all()


def test_it_stops_when_the_rest_is_out_of_reach():
    wall = box(60, 0, 61, 120)
    world = build_world(layout_of([box(20, 20, 100, 100) - wall], (120, 120), ["corn"], obstacles=(wall,)))
    simulation = Simulation("drill", 1, world=world)
    simulation.begin(0, {"field": 1, "pose": (10.0, 50.0, 0.0)})
    states, _ = track(simulation)
    assert simulation.stats["done_share"] == pytest.approx(0.5, abs=0.04)
    assert not states["moved_m"][len(states) * 2 // 3 :].any()


def test_a_harvester_stops_when_only_an_alley_that_it_cannot_cut_is_left():
    walls = box(28, 30, 29.5, 100), box(35, 30, 36.5, 100)
    field = box(20, 20, 56, 110) - shapely.union_all(walls)
    simulation = Simulation(
        "harvest",
        1,
        world=build_world(layout_of([field], (90, 130), ["corn"], obstacles=walls)),
        max_episode_steps=5000,
    )
    simulation.begin(0)
    states, _ = track(simulation)
    assert simulation.stats["done_share"] > 0.85
    assert len(states) < 3000 or not states["moved_m"][3000:].any()


def test_work_that_is_put_back_is_done_again():
    simulation = begun("dig", PLAIN)
    planner = Planner(simulation)
    for _ in range(600):
        simulation.run(STEP, planner.act().astype(float))
    simulation.farm().restore_field(PLAIN)
    assert finish(simulation, planner.act).done_share > 0.99


@pytest.mark.parametrize("steering", ["front", "rear"])
def test_scouts_may_steer_with_either_axle(steering):
    result = finish(
        begun("scout", PLAIN, config={"vehicle.steering": steering, "vehicle.rear_overhang_m": 1.0})
    )
    assert result.is_success.all()
    assert not result.collisions.any()
