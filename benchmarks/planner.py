"""The planner's scores on enclosed `test` fields of 1 ha or more, or against a folder of paths.

python benchmarks/planner.py hedgerow
python benchmarks/planner.py dutch --paths FOLDER
"""

import argparse
from pathlib import Path

import numpy as np

from acres_env.policies.evaluation import evaluate
from acres_env.world.loading import load_world

JOBS = {
    "Combine": ("combine", None),
    "Till": ("till", None),
    "Drill": ("drill", None),
    "Spray, 27 m": ("spray", {"vehicle": "sprayer", "tool.width_m": 27}),
    "Harvest": ("harvest", None),
    "Harvest, left": ("harvest", {"tool.left_m": 2.5}),
}
SHARES = ("success", "done_share", "crushed_share", "overlap_share", "outside_share")


def print_row(name, rows):
    shares = (f"{100 * np.mean([row[key] for row in rows]):.1f}" for key in SHARES)
    others = (
        f"{np.mean([row[key] for row in rows]):.2f}" for key in ("collisions", "field_efficiency", "return")
    )
    print("|", " | ".join([name, str(len(rows)), *shares, *others]), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("world")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--paths", type=Path, help="GeoJSON paths for Drill")
    arguments = parser.parse_args()
    world = load_world(arguments.world)
    print("| Job | Fields |", " | ".join([*SHARES, "collisions", "field_efficiency", "return"]), "|")
    if arguments.paths:
        given = [
            evaluate("drill", path, world=world).rows[0] for path in sorted(arguments.paths.glob("*.geojson"))
        ]
        own = [evaluate("drill", "planner", world=world, field=row["field"]).rows[0] for row in given]
        print_row("Paths", given)
        print_row("Planner", own)
        for key in ("return", "field_efficiency"):
            print(
                f"The planner's {key} is higher in",
                sum(a[key] > b[key] for a, b in zip(own, given, strict=True)),
            )
        return
    for name in arguments.jobs:
        task, config = JOBS[name]
        rows = evaluate(task, "planner", world=world, config=config).rows
        print_row(name, [row for row in rows if world.field(row["field"]).polygon.area >= 1e4])


if __name__ == "__main__":
    main()
