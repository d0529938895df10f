"""Virtual environments that hold the built package and only what it declares, made without a download."""

import csv
import os
import subprocess
import sys
import sysconfig
import venv
from functools import cache
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]


def run(*command, folder=None, status=0):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(list(map(str, command)), cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def pip(*arguments):
    run(sys.executable, "-m", "pip", *arguments, "--no-deps", "--no-index", "--no-build-isolation")


def _needed(own, extras):
    """The names of the distributions that `own` needs with `extras`, directly or not."""
    seen, waiting = set(), [("acres-env", extra) for extra in ("", *extras)]
    while waiting:
        name, extra = waiting.pop()
        if (name, extra) not in seen:
            seen.add((name, extra))
            lines = own.requires if name == "acres-env" else metadata.requires(name)
            for each in map(Requirement, lines or ()):
                if each.marker is None or each.marker.evaluate({"extra": extra}):
                    waiting += [(each.name, wanted) for wanted in ("", *each.extras)]
    return {name for name, _ in seen} - {"acres-env"}


@cache
def _top_level(name):
    """A distribution's files and folders in this environment's site-packages."""
    distribution = metadata.distribution(name)
    names = {row[0].partition("/")[0] for row in csv.reader(distribution.read_text("RECORD").splitlines())}
    return [distribution.locate_file(each) for each in names - {"..", "__pycache__"}]


class Installation:
    def __init__(self, folder, wheel, *extras):
        venv.create(folder, symlinks=True)
        self.python, self.acres = folder / "bin" / "python", folder / "bin" / "acres"
        self.site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
        pip("--python", self.python, "install", "--no-compile", wheel)
        self.own_names = sorted(path.name for path in self.site.iterdir())
        (own,) = metadata.distributions(name="acres-env", path=[str(self.site)])
        for path in {path for name in _needed(own, extras) for path in _top_level(name)}:
            (self.site / path.name).symlink_to(path)
        self._share_compiled_kernels()

    def _share_compiled_kernels(self):
        """The cache is keyed on the sources' content, so the checkout's serves this copy as well."""
        package = self.site / "acres_env"
        for folder in [path.parent.relative_to(package) for path in package.rglob("__init__.py")]:
            inside = ROOT / "acres_env" / folder
            cache = (inside if inside.is_dir() else ROOT / folder) / "__pycache__"
            cache.mkdir(exist_ok=True)
            (package / folder / "__pycache__").symlink_to(cache)
