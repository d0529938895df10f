"""The kinds of tool, and what each does to the ground. Their sizes are in configs/tools.toml."""

from collections.abc import Callable
from typing import NamedTuple

from acres_env.compiled.jit import inline
from acres_env.world.lattice import CORN, NO_CROP, POTATO, SOYBEAN

WORKS = ("tilled", "seeded", "sprayed")
NO_WORK, TILLED, SEEDED, SPRAYED = range(-1, 3)
_PLANTED = (CORN, SOYBEAN, POTATO)
_ANY = (*_PLANTED, NO_CROP)


class Tool(NamedTuple):
    name: str
    crops: tuple[int, ...]  # Of the fields that it works on. With NO_CROP, its job clears the field first.
    harvests: bool = False  # It takes those crops into a bunker, once they are ripe.
    lifts_crushed: bool = False  # It takes crushed plants too.
    work: int = NO_WORK  # What it marks the ground as.
    crushes: bool = False  # It runs in the soil, so it crushes plants and does nothing on paving.
    tillage: str = "none"  # The `TillagePattern` that it leaves.


# Logs and farm states store a tool's place in this table, so a new one goes at the end.
TOOLS = (
    Tool("none", _PLANTED),
    Tool("cutter", (CORN, SOYBEAN), harvests=True),
    Tool("digger", (POTATO,), harvests=True, lifts_crushed=True),
    Tool("tine", _ANY, work=TILLED, crushes=True, tillage="tine"),
    Tool("disc", _ANY, work=TILLED, crushes=True, tillage="disc"),
    Tool("drill", _ANY, work=SEEDED, crushes=True),
    Tool("boom", _PLANTED, work=SPRAYED),
    Tool("header", (CORN, SOYBEAN), harvests=True),
)
TOOL_NAMES = tuple(tool.name for tool in TOOLS)
NO_TOOL = 0


def tool_code(name: str) -> int:
    return TOOL_NAMES.index(name)


def tools_for(work: int) -> tuple[int, ...]:
    return tuple(code for code, tool in enumerate(TOOLS) if tool.work == work)


def _mask(holds: Callable[[Tool], bool]) -> int:
    """A bit for each tool, so that a kernel reads a column of the table with one shift."""
    return sum(holds(tool) << code for code, tool in enumerate(TOOLS))


_HARVESTS, _LIFTS_CRUSHED = _mask(lambda tool: tool.harvests), _mask(lambda tool: tool.lifts_crushed)
_CRUSHES, _CLEARS_CROP = _mask(lambda tool: tool.crushes), _mask(lambda tool: NO_CROP in tool.crops)
_WORKS = tuple(tool.work for tool in TOOLS)
_CROPS = tuple(sum(1 << crop for crop in tool.crops if crop != NO_CROP) for tool in TOOLS)


@inline
def harvests(tool: int) -> bool:
    return _HARVESTS >> tool & 1 == 1


@inline
def lifts_crushed(tool: int) -> bool:
    return _LIFTS_CRUSHED >> tool & 1 == 1


@inline
def crushes(tool: int) -> bool:
    return _CRUSHES >> tool & 1 == 1


@inline
def clears_crop(tool: int) -> bool:
    return _CLEARS_CROP >> tool & 1 == 1


@inline
def work_of(tool: int) -> int:
    return _WORKS[tool]


@inline
def suits(tool: int, crop: int) -> bool:
    """For a crop that is not NO_CROP."""
    return _CROPS[tool] >> crop & 1 == 1
