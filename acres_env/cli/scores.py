"""Progress bars and tables of scores, for `acres train` and `acres eval`."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from acres_env.envs.simulation import WorldLike
    from acres_env.policies import evaluation
    from acres_env.policies.results import Interval, Results

_SHARES = ("success", "done_share", "crushed_share")


def progress_bar() -> Progress:
    """On standard error, and gone when it ends."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    return Progress(
        *columns,
        console=console,
        transient=True,
        refresh_per_second=2,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )


@contextmanager
def episode_bar(title: str) -> Iterator["evaluation.Progress"]:
    with progress_bar() as bar:
        job = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(
            job, completed=done, total=total, description=f"{title}: {done} of {total} episodes"
        )


def _cell(name: str, interval: "Interval", with_bounds: bool) -> str:
    mean, low, high = (f"{value:.1%}" if name in _SHARES else f"{value:,.1f}" for value in interval)
    return f"{mean}\n[dim]{low} to {high}[/]" if with_bounds else mean


def print_scores(results: "Results", columns: Mapping[str, Mapping[str, "Interval"]]) -> None:
    """A table with the metrics of `results` down the side, and a column for each of `columns`."""
    console = Console()
    console.print(
        Text(
            f"{results.task} on {results.world}, {results.split} split: {len(results.rows)} episodes in "
            f"{len(results.fields)} fields. {results.interval_note}"
        )
    )
    table = Table("metric")
    for title in columns:
        table.add_column(Text(title), justify="right", overflow="fold")
    for name in results.metric_names:
        table.add_row(name, *(_cell(name, each[name], results.has_intervals) for each in columns.values()))
    console.print(table)
    if results.seen_fields:
        console.print(
            f"Not held out: the policy was trained or selected on {results.seen_fields} of these fields."
        )


def leave_report(
    folder: Path,
    results: "Results",
    policy: str | Path,
    world: "WorldLike",
    columns: Mapping[str, Mapping[str, "Interval"]],
    as_json: bool,
) -> None:
    """Write the HTML page, and name it as the command's last word."""
    from acres_env.policies.report import REPORT, write_report

    with progress_bar() as bar:
        bar.add_task("Drawing the report", total=None)
        write_report(
            folder / REPORT, results, policy, world, columns, overwrite=True
        )  # A resumed run has one.
    print(f"Report: {folder / REPORT}", file=sys.stderr if as_json else sys.stdout)
