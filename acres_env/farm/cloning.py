"""Writing one state into many farms."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from acres_env.farm.pool import Marks, PagePool


def write_many(
    places: Sequence[tuple[PagePool, int]], marks: Marks, more: Mapping[str, Any] | None = None
) -> None:
    """Make each (pool, row) equal to `marks`, and set `more` values of its `Farm`."""
    for pool, own in itertools.groupby(places, lambda place: place[0]):
        rows = np.array([row for _, row in own], np.int64)
        for row in rows.tolist():
            pool.put(row, marks.places, marks.contents, clear=True)
        for key, value in {**marks.header, **(more or {})}.items():
            pool.arrays.farms[key][rows] = value
