"""Score the baselines and the shipped policies on test fields. Prints the tables of docs/results.md.

Each score is kept in the --out folder as it is made, so that a stopped run goes on where it was.
"""

import argparse
import itertools
import json
from pathlib import Path

from acres_env import TASK_IDS, load_world
from acres_env.envs.config import load_config
from acres_env.envs.jobs import suitable_fields
from acres_env.io.atomic import write_text
from acres_env.policies.defaults import default_policy
from acres_env.policies.evaluation import evaluate
from acres_env.policies.task_setup import TaskSetup

BASELINES = ("planner", "random", "idle")
SCOUT_EPISODES = 5
SHARES = ("success", "done_share", "crushed_share")
SCOUT_COLUMNS = {
    "success": "Success, %",
    "crushed_m2": "Crushed, m²",
    "time_s": "Time, s",
    "return": "Return",
}
JOB_COLUMNS = {
    "done_share": "Done, %",
    "crushed_share": "Crushed, %",
    "time_s": "Time, s",
    "return": "Return",
}


def summary_of(out, task, title, world, preset, policy):
    path = out / f"{task}-{title}-{preset}-{policy}.json"
    if not path.exists():
        episodes = SCOUT_EPISODES if task == "scout" else 1
        results = evaluate(task, policy, world=world, config=preset, episodes_per_field=episodes)
        results.write_csv(path.with_suffix(".csv"), overwrite=True)
        write_text(path, json.dumps(results.summary()))
    return json.loads(path.read_text(encoding="utf-8"))


def cell(name, interval):
    scale, digits = (100, 1) if name in SHARES else (1, int(abs(interval["mean"]) < 100 and name == "return"))
    mean, low, high = (f"{interval[key] * scale:.{digits}f}" for key in ("mean", "low", "high"))
    return mean if low == high else f"{mean} ({low}, {high})"


def print_table(out, task, worlds, presets):
    columns = SCOUT_COLUMNS if task == "scout" else JOB_COLUMNS
    print(f"\n### {task.title()}\n\n| Test fields | Config | Policy | {' | '.join(columns.values())} |")
    print("|---" * 3 + "|---:" * len(columns) + "|")
    policies = list(dict.fromkeys((default_policy(task), *BASELINES)))
    for title, sources in worlds.items():
        suitable = [world for world in sources if len(suitable_fields(world, load_config(task), "test"))]
        for world, preset, policy in itertools.product(suitable[:1], presets, policies):
            summary = summary_of(out, task, title, world, preset, policy)
            metrics, first = summary["metrics"], policy == policies[0]
            place = f"{title}: {summary['fields']}, at least {metrics['lower_bound_s']['mean']:.0f} s"
            cells = [place * first, preset * first, policy, *(cell(name, metrics[name]) for name in columns)]
            print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument(
        "--world",
        nargs="+",
        action="append",
        metavar=("TITLE", "WORLD"),
        help="A title and its worlds; a task takes the first that suits it, and by default its own.",
    )
    parser.add_argument("--tasks", nargs="+", default=list(TASK_IDS))
    parser.add_argument("--configs", nargs="+", default=["default", "hard"])
    options = parser.parse_args()
    for task in options.tasks:
        own = load_world(TaskSetup(task).world)
        named = options.world or [[own.name, own]]
        worlds = {title: [load_world(source) for source in sources] for title, *sources in named}
        print_table(options.out, task, worlds, options.configs)


if __name__ == "__main__":
    main()
