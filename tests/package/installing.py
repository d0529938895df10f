"""Virtual environments that hold the built package and only what it declares, made without a download."""

import os
import subprocess
import sys
import sysconfig
import venv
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
    """Every distribution here that `own` needs with `extras`, directly or not."""
    found, seen, waiting = {}, set(), [(own, extra) for extra in ("", *extras)]
    while waiting:
        distribution, extra = waiting.pop()
        if (distribution.name, extra) not in seen:
            seen.add((distribution.name, extra))
            found[distribution.name] = distribution
            for each in map(Requirement, distribution.requires or ()):
                if each.marker is None or each.marker.evaluate({"extra": extra}):
                    target = own if each.name == own.name else metadata.distribution(each.name)
                    waiting += [(target, name) for name in ("", *each.extras)]
    return [distribution for distribution in found.values() if distribution is not own]


class Installation:
    def __init__(self, folder, wheel, *extras):
        venv.create(folder, symlinks=True)
        self.python, self.acres = folder / "bin" / "python", folder / "bin" / "acres"
        self.site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
        pip("--python", self.python, "install", "--no-compile", wheel)
        self.own_names = sorted(path.name for path in self.site.iterdir())
        (own,) = metadata.distributions(name="acres-env", path=[str(self.site)])
        for distribution in _needed(own, extras):
            for name in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
                if not (self.site / name).exists():
                    (self.site / name).symlink_to(distribution.locate_file(name))
        self._share_compiled_kernels()

    def _share_compiled_kernels(self):
        """The cache is keyed on the sources' content, so the checkout's serves this copy as well."""
        package = self.site / "acres_env"
        for folder in [path.parent.relative_to(package) for path in package.rglob("__init__.py")]:
            inside = ROOT / "acres_env" / folder
            cache = (inside if inside.is_dir() else ROOT / folder) / "__pycache__"
            cache.mkdir(exist_ok=True)
            (package / folder / "__pycache__").symlink_to(cache)
