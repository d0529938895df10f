"""Crops, soils, vehicles, tasks and training recipes, as data."""

import tomllib
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent


def read(name: str) -> dict[str, Any]:
    """The shipped file `name`.toml, such as "crops" or "tasks/harvest"."""
    return tomllib.loads((FOLDER / f"{name}.toml").read_text(encoding="utf-8"))
