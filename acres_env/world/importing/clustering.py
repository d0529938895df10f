"""Single-linkage clustering of fields by distance, and bisection of a cluster, anywhere on Earth.

A field is its box (west, south, east, north) in degrees. Fields with one `tie` label are never parted.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Rows = NDArray[np.int64]

DEGREE_M = 111_320.0  # Within 1% at any latitude, which is enough to tell near from far.


class FieldBoxes(NamedTuple):
    boxes: Floats
    ties: Rows


def degree_m(boxes: Floats) -> Floats:
    """The metres in a degree east and a degree north at each box."""
    east = np.cos(np.radians((boxes[..., 1] + boxes[..., 3]) / 2))
    return np.stack([DEGREE_M * east, np.full_like(east, DEGREE_M)], axis=-1)


def size_m(boxes: Floats) -> Floats:
    return (boxes[..., 2:] - boxes[..., :2]) * degree_m(boxes)


def padded(boxes: Floats, margin_m: float) -> Floats:
    margin = margin_m / degree_m(boxes)
    return np.concatenate([boxes[..., :2] - margin, boxes[..., 2:] + margin], axis=-1)


def total_bounds(boxes: Floats) -> Floats:
    return np.concatenate([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)])


def connected_components(count: int, links: Iterable[tuple[int, int]]) -> Rows:
    """For each of `count` items, the lowest item that a chain of `links` joins it to (union-find)."""
    parents = list(range(count))

    def root(item: int) -> int:
        while parents[item] != item:
            parents[item] = parents[parents[item]]
            item = parents[item]
        return item

    for one, other in links:
        low, high = sorted((root(one), root(other)))
        parents[high] = low
    return np.array([root(item) for item in range(count)], dtype=np.int64)


def first_with_label(labels: Rows) -> Rows:
    """For each item, the first one with the same label."""
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return first[inverse]


def clusters(extents: FieldBoxes, rows: Rows, gap_m: float) -> list[Rows]:
    """`rows` in groups, such that boxes within `gap_m` of each other share one."""
    reach = np.asarray(shapely.box(*padded(extents.boxes[rows], gap_m / 2).T))
    blobs = shapely.get_parts(shapely.union_all(reach))
    blob, item = shapely.STRtree(shapely.centroid(reach)).query(blobs, predicate="intersects")
    near = blob[np.argsort(item)]
    labels = connected_components(
        len(rows), [*enumerate(first_with_label(near)), *enumerate(first_with_label(extents.ties[rows]))]
    )
    order = np.argsort(labels, kind="stable")
    return np.split(rows[order], np.flatnonzero(np.diff(labels[order])) + 1)


def bisect(extents: FieldBoxes, rows: Rows, counted: Rows, share: float) -> list[Rows]:
    """Cut about `share` of `counted` off one end of `rows`, where the gap is widest.

    `counted` is a part of `rows`. Where all of it is tied together, `rows` comes back whole.
    """
    leaders = rows[first_with_label(extents.ties[rows])]
    counted = np.unique(leaders[np.isin(rows, counted)])
    if len(counted) < 2:
        return [rows]
    boxes = extents.boxes[counted]
    axis = int(np.argmax(size_m(total_bounds(boxes))))
    middles = (extents.boxes[:, axis] + extents.boxes[:, axis + 2]) / 2
    order = np.argsort(middles[counted], kind="stable")
    low, high = boxes[order, axis], boxes[order, axis + 2]
    gaps = np.minimum.accumulate(low[::-1])[::-1][1:] - np.maximum.accumulate(high)[:-1]
    gaps += np.diff(middles[counted[order]])  # Where one long field spans them all, cut between rows.
    fewest, most = np.clip(np.round(np.array([0.85, 1.15]) * share * len(counted)), 1, len(gaps)).astype(int)
    last = counted[order[fewest - 1 + np.argmax(gaps[fewest - 1 : most])]]
    before = (middles[leaders] < middles[last]) | ((middles[leaders] == middles[last]) & (leaders <= last))
    return [rows[before], rows[~before]]
