"""Filling and smoothing a grid of heights."""

import numpy as np

from acres_env.typing import Array

_SWEEPS = 40


def gaps_filled(nodes: Array) -> Array:
    """`nodes` with a membrane stretched over each gap of NaN, so that no step is left at its rim.

    This is Laplace's equation, relaxed from the solution on a grid of half the size.
    """
    gaps = np.isnan(nodes)
    if gaps.all() or not gaps.any():
        return nodes
    rows, columns = nodes.shape
    even = np.pad(nodes, ((0, rows % 2), (0, columns % 2)), "edge")
    blocks = np.ma.masked_invalid(even).reshape(len(even) // 2, 2, -1, 2)
    coarse = gaps_filled(blocks.mean(axis=(1, 3)).filled(np.nan).astype(nodes.dtype))
    filled = np.where(gaps, coarse.repeat(2, axis=0).repeat(2, axis=1)[:rows, :columns], nodes)
    for _ in range(_SWEEPS):
        np.copyto(filled, smoothed(np.pad(filled, 1, "edge")), where=gaps)
    return filled


def smoothed(nodes: Array) -> Array:
    """The inner nodes, averaged with weights of 1, 2 and 1 each way. A plane stays as it is."""
    rows = nodes[:-2] + 2 * nodes[1:-1] + nodes[2:]
    return np.asarray((rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:]) / 16)
