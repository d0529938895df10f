"""Collisions, cost, overlap, work outside the field and work rates, against sums made step by step."""

import gymnasium as gym
import numpy as np
import pytest
from shapely import box
from world.drawn import layout_of

from acres_env import TASK_IDS
from acres_env.envs.records import STEP
from acres_env.envs.simulation import Simulation
from acres_env.policies.evaluation import evaluate
from acres_env.policies.report import write_report
from acres_env.world.build import build_world

MINUTE = {"episode.longest_s": 60}


def swerve(observations):
    return np.column_stack([observations[:, -40] / 10 + 0.02, np.ones((len(observations), 2))])


@pytest.mark.parametrize("task", ["drill", "spray"])
def test_a_row_holds_the_totals_of_its_steps(world, task):
    rows = evaluate(task, swerve, world=world, config=MINUTE, episodes_per_field=3, num_envs=2).rows
    for row in rows:
        env = gym.make(TASK_IDS[task], world=world, split="test", config=MINUTE)
        simulation = env.unwrapped.simulation
        observation, _ = env.reset(seed=row["seed"], options={"field": row["field"]})
        terms, cost, over = 0.0, 0.0, False
        while not over:
            observation, _, terminated, truncated, info = env.step(swerve(observation[None])[0])
            terms, cost, over = terms + simulation.terms()[0], cost + info["cost"], terminated or truncated
        totals, config = dict(zip(simulation.term_names, terms, strict=True)), simulation.config
        m2_per_s = row["done_share"] * row["area_m2"] / row["time_s"]
        expected = {
            "collisions": totals["collisions"],
            "cost": cost,
            "overlap_share": totals["overlap_m2"] / row["area_m2"],
            "outside_share": totals["outside_m2"] / row["area_m2"],
            "ha_per_h": 0.36 * m2_per_s,
            "field_efficiency": m2_per_s / (config.tool.width_m * config.vehicle.top_speed_mps),
        }
        assert {name: row[name] for name in expected} == pytest.approx(expected)
    assert [name for name in expected if not any(row[name] for row in rows)] == []


def test_a_harvester_overlaps_with_its_empty_width_and_is_outside_in_a_neighbours_crop():
    world = build_world(layout_of([box(30.4, 20, 91.2, 50), box(91.2, 20, 121.6, 50)], (200, 80)))
    simulation = Simulation("combine", world=world, split="all")
    outputs = simulation.begin([0], {"field": 1, "pose": (10, 50, 0)})  # Along 88 m of the crop's edge.
    while simulation.vehicles[0].x_m < 160:
        simulation.run(STEP, np.array([[0.0, 1, 1]]), outputs)
    found = simulation.ask_kind("metrics", 0, outputs.reports[0], 1.0)
    own_m2, neighbours_m2 = (simulation.farm().field_stats(field).harvested_m2 for field in (1, 2))
    assert 0 < found["outside_share"] == pytest.approx(neighbours_m2)
    assert found["overlap_share"] == pytest.approx(88.2 * 6.1 - own_m2 - neighbours_m2, rel=0.03)


def test_a_fleets_efficiency_is_that_of_all_its_tools(world):
    simulation = Simulation("drill", world=world, vehicles=2)
    outputs = simulation.begin([0], {"field": 2, "pose": (68, 30, 0)})
    for _ in range(20):
        simulation.run(STEP, np.array([[0.0, 1, 1]] * 2), outputs)
    found, config = simulation.ask_kind("metrics", 0, outputs.reports[0], 1.0), simulation.config
    capacity_ha_per_h = 2 * 0.36 * config.tool.width_m * config.vehicle.top_speed_mps
    assert 0 < found["field_efficiency"] == pytest.approx(found["ha_per_h"] / capacity_ha_per_h)


def test_every_output_has_them(world, tmp_path):
    results = evaluate("drill", swerve, world=world, config={"episode.longest_s": 5})
    results.write_csv(tmp_path / "rows.csv")
    write_report(tmp_path / "page.html", results, swerve, world)
    names = {"collisions", "cost", "overlap_share", "outside_share", "ha_per_h", "field_efficiency"}
    assert names < {*results.summary()["metrics"]}
    assert names < {*(tmp_path / "rows.csv").read_text().splitlines()[0].split(",")}
    assert "Field efficiency" in (tmp_path / "page.html").read_text(encoding="utf-8")
