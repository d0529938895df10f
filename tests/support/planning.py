"""Worlds drawn for the planner, and a loop that scores any way of driving in them."""

from functools import cache
from types import SimpleNamespace

import numpy as np
from shapely import box
from world.drawn import layout_of

from acres_env.envs.records import STEP_UNENDED, Term
from acres_env.envs.simulation import Simulation
from acres_env.policies.planning import Planner, lower_bound_s
from acres_env.world.build import build_world
from acres_env.world.lattice import SAMPLE_M2

TASKS = ("scout", "harvest", "dig", "till", "drill", "spray")
PLAIN, AWKWARD, TOUCHED, NEIGHBOUR = 1, 2, 3, 4
POND = box(170, 55, 180, 65)
YARD = (20.0, 190.0, 0.0)  # A pose inside three walls, facing the closed end.
STAND = -0.5


@cache
def drawn_world(task):
    """A rectangle, an L with a pond, two fields that touch, a pole and a walled yard."""
    fields = [
        box(25, 25, 105, 85),
        box(140, 25, 250, 135) - box(205, 90, 250, 135) - POND,
        box(65, 120, 115, 210),
        box(65, 210, 115, 240),
    ]
    yard = box(10, 185, 27, 195) - box(10, 186, 26, 194)
    crops = ["potato" if task == "dig" else "corn"] * len(fields)
    return build_world(
        layout_of(fields, (275, 260), crops, obstacles=(POND, yard, box(117, 150, 117.3, 150.3)))
    )


def begun(task, field, seeds=(0,), pose=None, **settings):
    simulation = Simulation(task, len(seeds), world=drawn_world(task), **settings)
    simulation.begin(list(seeds), {"field": field, "pose": pose})
    return simulation


def finish(simulation, act=None):
    """Drive every slot to its end, by default with the planner. Each result has a value for each slot."""
    act, bound_s = act or Planner(simulation).act, lower_bound_s(simulation)
    outputs, collisions = simulation.observe(), np.zeros(simulation.rows)
    while not simulation.episodes["over"].all():
        driving = ~simulation.episodes["over"].repeat(simulation.vehicles_per_slot)
        simulation.run(STEP_UNENDED, np.array(act(), float), outputs)
        collisions += driving * simulation.stats["terms"][:, Term.COLLISIONS]
    reports = outputs.reports.reshape(simulation.slots, -1)
    return SimpleNamespace(
        **{name: reports[name][:, 0] for name in ("is_success", "terminated", "done_share", "time_s")},
        crushed_share=reports["crushed_m2"].sum(axis=1) / (simulation.episodes["samples"] * SAMPLE_M2),
        collisions=collisions.reshape(reports.shape).sum(axis=1),
        total=simulation.stats["total"].reshape(reports.shape).sum(axis=1),
        bound_s=bound_s,
    )


@cache
def planned(task, field):
    return finish(begun(task, field, seeds=(0, 1)))
