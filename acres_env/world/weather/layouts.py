"""The layouts of weather files, which are the rows of `configs/weather.toml`."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from acres_env import configs


class FileLayout(NamedTuple):
    """What sets one source's files apart. Patterns ignore case."""

    mark: str = ""  # A pattern that the top of such a file holds.
    names: Mapping[str, str] = {}  # Patterns, as in `columns`, of its own names.
    units: Sequence[str] = ("C", "mm")  # Unless the file states one: the first that fits the values.
    units_by_name: bool = False  # They hold only for `names`, and the user may overrule them.
    separators: str = ",;\t|"  # A space stands for any run of blanks.
    date_format: str | None = None
    rewrite: Sequence[Sequence[str]] = ()  # Patterns, each with its replacement.


def layout_of(top: str) -> FileLayout:
    layouts = (FileLayout(**row) for row in configs.read("weather").values())
    return next(layout for layout in layouts if re.search(layout.mark, top, re.I | re.M))


def rewritten(lines: list[str], layout: FileLayout) -> list[str]:
    """The lines, each in its place, as `csv` can read them."""
    text = "\n".join(_blanks_marked(lines) if layout.separators == " " else lines)
    for pattern, replacement in layout.rewrite:
        text = re.sub(pattern, replacement, text, flags=re.I | re.M)
    return [line.strip(" ") for line in text.split("\n")]


def _blanks_marked(lines: list[str]) -> list[str]:
    """Below a header that starts with @, a cell ends where its name does, and may be blank."""
    spans, marked = [], []
    for line in map(str.expandtabs, lines):
        if line.startswith("@"):
            spans = [name.span() for name in re.finditer(r"[@ ]*\S+", line[:200])]
        for start, stop in spans:
            if not line[start:stop].strip():
                line = line[:start].ljust(start) + "?".center(stop - start) + line[stop:]
        marked.append(line)
    return marked
