"""`acres train`: train a policy, and score it on held-out fields."""

import json
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from acres_env.cli.eval import Task
from acres_env.cli.scores import episode_bar, leave_report, print_scores, progress_bar
from acres_env.cli.world import AsJson
from acres_env.files import write_text

if TYPE_CHECKING:
    from acres_env.policies.results import Results
    from acres_env.policies.training import Standing


def train(
    task: Task,
    world: Annotated[
        str | None, typer.Option(metavar="W", help="tile, county (the default) or a world's folder.")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(metavar="M", help="Wall time for training and selection; by default 5.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(metavar="N", help="A budget in place of minutes, which repeats exactly.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="S", help="By default 0.")] = None,
    config: Annotated[str | None, typer.Option(metavar="C", help="hard or a TOML file.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run's folder; by default a fresh one under runs/.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the run in --out, or the task's latest.")
    ] = False,
    start_from: Annotated[
        str | None, typer.Option(metavar="P", help="Begin with the weights of pretrained or of a run.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Train PPO on a world's train fields, select on val, and report on test.

    \b
    Examples:
      acres train harvest --minutes 2
      acres train scout --world my-farm --out runs/mine
      acres train scout --out runs/mine --resume --minutes 20
    """
    from acres_env.policies import training

    with progress_bar() as bar:
        job, told = bar.add_task("Starting", total=1), dict[Path, int]()

        def watch(folder: Path, standing: "Standing") -> None:
            bar.update(job, completed=standing.share, description=f"{folder}: {standing.steps:,} steps")
            for row in standing.curve[told.get(folder, 0) :]:
                print(_curve_line(row), file=sys.stderr)
            told[folder] = len(standing.curve)

        try:
            folder = training.train(
                task,
                world=world,
                minutes=minutes,
                steps=steps,
                seed=seed,
                config=config,
                out=out,
                resume=resume,
                start_from=start_from,
                watcher=watch,
            )
        except KeyboardInterrupt:
            for folder in told:
                again = shlex.join(["acres", "train", task, "--out", str(folder), "--resume"])
                print(f"Stopped. To go on from the last checkpoint: {again}", file=sys.stderr)
            raise
    _report(folder, world, as_json)


def _curve_line(row: dict[str, float]) -> str:
    share = "done_share" if "val_done_share" in row else "success"
    return (
        f"{row['elapsed_s']:5.0f} s {row['steps']:12,.0f} steps   validation: "
        f"return {row['val_return']:7.1f}, {share} {row[f'val_{share}']:6.1%}, "
        f"crushed {row['val_crushed_m2']:.0f} m2"
    )


def _report(folder: Path, world_name: str | None, as_json: bool) -> None:
    """Score the run beside idle and random, on the most held-out split that the world has."""
    from acres_env.envs.tables import suitable_fields
    from acres_env.policies.evaluation import evaluate
    from acres_env.policies.results import write_rows
    from acres_env.policies.runs import read_run
    from acres_env.world.loading import load_world

    run = read_run(folder)
    world = load_world(world_name or run.world)
    split = next(name for name in ("test", "val", "train") if len(suitable_fields(world, run.config, name)))
    scores: dict[str, Results] = {}
    for name, policy in {"trained": folder, "idle": "idle", "random": "random"}.items():
        with episode_bar(f"Scoring {name}") as progress:
            scores[name] = evaluate(
                run.task, policy, world=world, split=split, config=run.config, progress=progress
            )
    summary = scores["trained"].summary() | {name: scores[name].summary() for name in ("idle", "random")}
    write_rows(folder / "episodes.csv", [row for results in scores.values() for row in results.rows])
    write_text(folder / "summary.json", json.dumps(summary, indent=1))
    columns = {name: results.metrics() for name, results in scores.items()}
    if as_json:
        print(json.dumps(summary))
    else:
        print_scores(scores["trained"], columns)
        print(f"The run is in {folder}; `acres eval {run.task} --policy` takes that folder.")
    leave_report(folder, scores["trained"], folder, world, columns, as_json)
