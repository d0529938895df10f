"""Writing one state into many farms."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from acres_env.compiled.jit import fixed_entry
from acres_env.compiled.records import Array
from acres_env.farm.pages import put_pages
from acres_env.farm.pool import Marks, PagePool
from acres_env.farm.records import Pool


@fixed_entry
def _put_into(pool: Pool, rows: Array, places: Array, contents: Array, done: int) -> int:
    """Go on from `done` rows until pages run short."""
    while done < len(rows) and pool.cursor[0].free >= 2 * len(places):
        put_pages(pool, rows[done], places, contents, True)
        done += 1
    return done


def write_many(
    farms: Sequence[tuple[PagePool, int]], marks: Marks, more: Mapping[str, Any] | None = None, tally: Any = 0
) -> None:
    """Make each (pool, row) equal to `marks`, and set `more` values of its `Farm` and its job's tally."""
    places, contents = (
        np.array(marks.places, np.int64, order="C"),
        np.array(marks.contents, np.uint32, order="C"),
    )
    for pool, own in itertools.groupby(farms, lambda farm: farm[0]):
        rows, done = np.array([row for _, row in own], np.int64), 0
        while (done := _put_into(pool.arrays, rows, places, contents, done)) < len(rows):
            pool.reserve((len(rows) - done + 1) * len(places))
        pool.arrays.tallies[rows] = tally
        for key, value in {**marks.header, **(more or {})}.items():
            pool.arrays.farms[key][rows] = value
