"""stamps.bin, in which a stamp's own one or two values share the last two columns."""

from collections.abc import Iterator

import numpy as np

from acres_env.farm.memory.records import BODY, PRINT, TOOL, WHEEL, Stamp
from acres_env.typing import Array, Table
from acres_env.vehicle.tools import TOOLS

_COMMON = list(Stamp.names()[: Stamp.names().index("z_m") + 1])
_OWN = [("first", "f8"), ("second", "f8")]
ROW = np.dtype([*((name, Stamp.dtype[name]) for name in _COMMON), *_OWN], align=True)


def _columns(stamps: Table) -> Iterator[tuple[Array, str, str]]:
    """Which stamps keep which of their values in which column."""
    kind = stamps["kind"]
    harvests = np.isin(stamps["tool"], [code for code, tool in enumerate(TOOLS) if tool.harvests])
    for chosen, names in (
        (kind == WHEEL, ("pressure_pa", "rut_m")),
        (kind == BODY, ("clearance_m",)),
        ((kind == TOOL) & harvests, ("room_kg", "depth_m")),
        ((kind == TOOL) & ~harvests, ("speed_mps", "depth_m")),
        (kind == PRINT, ("track_m", "diameter_m")),
    ):
        yield from ((chosen, *pair) for pair in zip(names, ("first", "second"), strict=False))


def packed(stamps: Table) -> Table:
    rows = np.zeros(len(stamps), ROW)
    rows[_COMMON] = stamps[_COMMON]
    for chosen, name, column in _columns(stamps):
        rows[column][chosen] = stamps[name][chosen]
    return rows


def unpacked(rows: Table) -> Table:
    stamps = Stamp.table(len(rows))
    stamps[_COMMON] = rows[_COMMON]
    for chosen, name, column in _columns(rows):
        stamps[name][chosen] = rows[column][chosen]
    return stamps
