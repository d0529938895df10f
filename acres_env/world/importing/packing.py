"""Dividing fields into pieces of land, and packing those into a compact world."""

import numpy as np

from acres_env.io import limits
from acres_env.world.importing import clustering
from acres_env.world.importing.clustering import FieldBoxes, Floats, Rows
from acres_env.world.importing.parcels import NEIGHBOUR_M, ImportReport
from acres_env.world.lattice import PATCH_X_M, PATCH_Y_M

GAP_M = 20.0  # Between pieces, and from a piece to the world's border.
_LONGEST_PIECE_M = 64_000.0  # A local projection is true to 0.002% over this length.
_FREE_M2 = 100e6  # A world up to this size is cheap, however empty it is.
_SPARSEST = 6.0  # A larger world is at most this many times its fields' boxes.
_PATCH_M = np.array([PATCH_X_M, PATCH_Y_M])


def pieces_of_land(extents: FieldBoxes, margin_m: float, report: ImportReport) -> list[Rows]:
    """Groups of neighbours. Long, sparse chains are cut, ever shorter, until the world is compact."""
    pieces = clustering.clusters(extents, np.arange(len(extents.ties)), NEIGHBOUR_M)
    uncut = len(pieces)
    boxes = clustering.padded(extents.boxes, margin_m)
    box_m2 = (clustering.size_m(boxes) + GAP_M).prod(axis=1)
    room_m2 = min(max(_FREE_M2, _SPARSEST * box_m2.sum()), 0.9 * limits.MAX_WORLD_KM2 * 1e6)

    def shortened(rows: Rows, longest_m: float) -> list[Rows]:
        length_m = clustering.size_m(clustering.total_bounds(boxes[rows])).max()
        dense = length_m <= _LONGEST_PIECE_M and length_m**2 <= _SPARSEST / 2 * box_m2[rows].sum()
        halves = [rows] if length_m <= longest_m or dense else clustering.bisect(extents, rows, rows, 0.5)
        return (
            halves if len(halves) == 1 else [part for half in halves for part in shortened(half, longest_m)]
        )

    for halvings in range(7):
        pieces = [part for rows in pieces for part in shortened(rows, _LONGEST_PIECE_M / 2**halvings)]
        sizes_m = clustering.size_m(np.array([clustering.total_bounds(boxes[rows]) for rows in pieces]))
        if _shelve(sizes_m + GAP_M)[1].prod() <= room_m2:
            break
    if len(pieces) > uncut:
        report.notes.append(
            f"Long, sparse chains of fields were cut in {len(pieces) - uncut} places to keep the world "
            "compact; neighbours across a cut lie on different pieces of land."
        )
    return pieces


def pack(bounds_m: Floats) -> tuple[Floats, tuple[float, float]]:
    """For boxes in their own coordinates, the offset to take from each, and the size of the world.

    Offsets are whole patches, so that a field holds the same patches wherever it is put.
    """
    low = np.floor((bounds_m[:, :2] - GAP_M) / _PATCH_M) * _PATCH_M
    corners, size_m = _shelve(np.ceil((bounds_m[:, 2:] - low) / _PATCH_M) * _PATCH_M)
    size_m = np.ceil(size_m + GAP_M)
    limits.require_within(size_m.prod() / 1e6, limits.MAX_WORLD_KM2, "square kilometres of packed world")
    return np.round(low - corners, 2), (float(size_m[0]), float(size_m[1]))


def _shelve(sizes: Floats) -> tuple[Floats, Floats]:
    """Corners for rectangles of `sizes`, and the size of the whole: the tightest of a few squarish tries."""
    side = np.sqrt(sizes.prod(axis=1).sum())
    tries = [_shelves(sizes, max(side * ratio, sizes[:, 0].max())) for ratio in (1.2, 1.0, 1.1, 1.35, 1.5)]
    return min(tries, key=lambda packed: float(packed[1].prod()))


def _shelves(sizes: Floats, width: float) -> tuple[Floats, Floats]:
    """Shelf packing, tallest rectangle first; low ones are stacked where a shelf has the height for it."""
    corners = np.zeros_like(sizes)
    floor = ceiling = left = right = top = 0.0
    for index in np.argsort(-sizes[:, 1], kind="stable"):
        wide, tall = sizes[index].tolist()
        if top + tall > ceiling or left + wide > width:
            left, top = right, floor
        if top + tall > ceiling or left + wide > width:
            left, right, floor, top, ceiling = 0.0, 0.0, ceiling, ceiling, ceiling + tall
        corners[index] = left, top
        right, top = max(right, left + wide), top + tall
    return corners, (corners + sizes).max(axis=0)
