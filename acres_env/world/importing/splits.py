"""A spatially blocked split of the fields into train, val and test.

Whole districts are assigned first. Only while that leaves a split too small, or without a crop that it could
have, is the largest group divided: into farms, then into blocks of touching fields, and last by a cut.
"""

import numpy as np
import shapely
from numpy.typing import NDArray

from acres_env.world.importing import clustering
from acres_env.world.importing.clustering import FieldBoxes, Rows
from acres_env.world.lattice import CROPS, SPLITS

_FRACTIONS = np.array([0.6, 0.2, 0.2])
_MIN_FRACTIONS = np.array([1 / 3, 0.1, 0.1])  # Three equal farms stay whole.
_MAX_FRACTIONS = np.array([0.8, 1 / 3, 1 / 3])
_PRIORITY = np.array([4, 1, 2])  # With too few fields, train is served first and val last.
_GAPS_M = (1000.0, 300.0, 50.0)
_MAX_DIVISIONS = 40
_STRAY = 0.1  # Of the largest part of a divided group.
_PLANTED, _ANY = 0, 1  # Columns of the table of kinds; one for each crop follows.
_KIND_PRIORITY = np.array([100, 100, *[1] * len(CROPS)])

Flags = NDArray[np.bool_]


def assign_splits(extents: FieldBoxes, crops: list[str]) -> list[str]:
    """The split of each field."""
    rows = np.arange(len(crops))
    is_crop = np.array(crops)[:, None] == np.array(CROPS)
    kinds = np.column_stack([is_crop.any(axis=1), np.ones(len(crops), dtype=bool), is_crop])
    groups = clustering.clusters(extents, rows, _GAPS_M[0])
    assigned = _assign(groups, kinds)
    for _ in range(_MAX_DIVISIONS):
        short = _short_kinds(assigned, kinds, extents.ties)
        # Where no group holds two fields of a short kind, their neighbours of other kinds are in the way.
        if not short or not any(
            _divide(groups, extents, kinds[:, kind]) for kind in (*short, _PLANTED, _ANY)
        ):
            break
        assigned = _assign(groups, kinds)
    return [SPLITS[split] for split in assigned]


def _assign(groups: list[Rows], kinds: Flags) -> Rows:
    """Give each group to the split that wants its kinds of field most: rare crops first, then the largest."""
    counts = np.array([kinds[group].sum(axis=0) for group in groups])
    wanted = _FRACTIONS[:, None] * np.maximum(counts.sum(axis=0), 1)
    held = np.zeros_like(wanted)
    groups_left = (counts > 0).sum(axis=0)
    assigned = np.zeros(len(kinds), dtype=np.int64)
    rarity = np.where(counts > 0, groups_left, len(SPLITS)).min(axis=1).clip(max=len(SPLITS))
    for index in np.lexsort((-counts[:, _ANY], -counts[:, _PLANTED], rarity)):
        count = counts[index]
        imbalance = (count * (2 * (held - wanted) + count) / wanted).sum(axis=1)
        # The last groups that hold a kind must go to the splits that still lack it.
        last_chance = (count > 0) & (held == 0) & (groups_left <= (held == 0).sum(axis=0))
        split = np.lexsort((imbalance, -_PRIORITY * (last_chance @ _KIND_PRIORITY)))[0]
        held[split] += count
        groups_left -= count > 0
        assigned[groups[index]] = split
    return assigned


def _short_kinds(assigned: Rows, kinds: Flags, ties: Rows) -> list[int]:
    """The kinds of field of which some split has too few."""
    short = []
    for kind, is_kind in enumerate(kinds.T):
        held = np.bincount(assigned[is_kind], minlength=len(SPLITS))
        lacking = np.count_nonzero(held) < min(len(SPLITS), len(np.unique(ties[is_kind])))
        uneven = (held < _MIN_FRACTIONS * held.sum() // 1) | (held > np.ceil(_MAX_FRACTIONS * held.sum()))
        if lacking or (kind in (_PLANTED, _ANY) and uneven.any()):
            short.append(kind)
    return short


def _divide(groups: list[Rows], extents: FieldBoxes, is_kind: Flags) -> bool:
    """Divide the group with the most fields of a kind, in place; False if it cannot be divided."""
    index = int(np.argmax([len(set(extents.ties[group[is_kind[group]]])) for group in groups]))
    group = groups[index]
    counted = group[is_kind[group]]
    if len(set(extents.ties[counted])) < 2:
        return False
    for gap_m in _GAPS_M:
        if len(parts := _without_strays(clustering.clusters(extents, group, gap_m), extents, is_kind)) > 1:
            break
    else:
        parts = clustering.bisect(
            extents, group, counted, min(0.5, _FRACTIONS[-1] * is_kind.sum() / len(counted))
        )
    groups[index : index + 1] = parts
    return True


def _without_strays(parts: list[Rows], extents: FieldBoxes, is_kind: Flags) -> list[Rows]:
    """Join each small part to the nearest large one, so that no lone field ends up amid another split."""
    counts = np.array([is_kind[part].sum() for part in parts])
    large = np.flatnonzero(counts >= _STRAY * counts.max())
    owners = np.repeat(large, [len(parts[index]) for index in large])
    boxes = np.asarray(shapely.box(*extents.boxes.T))
    tree = shapely.STRtree(boxes[np.concatenate([parts[index] for index in large])])
    joined = {int(index): [parts[index]] for index in large}
    for index, part in enumerate(parts):
        if index not in joined:
            joined[int(owners[tree.nearest(boxes[part[0]])])].append(part)
    return [np.sort(np.concatenate(group)) for group in joined.values()]
