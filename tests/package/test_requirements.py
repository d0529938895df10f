"""What the project declares admits no release that is known to fail, and shuts out no platform."""

import tomllib

import pytest
from package.installing import ROOT
from packaging.requirements import Requirement

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def admitted(lines, name, version, **platform):
    return all(
        version in each.specifier
        for each in map(Requirement, lines)
        if each.name == name and (each.marker is None or each.marker.evaluate(platform))
    )


@pytest.mark.parametrize(
    ("extra", "name", "version"),
    [
        (None, "typer", "0.15.3"),
        (None, "numba", "0.99"),
        ("gis", "pyogrio", "0.12.1"),
        ("train", "tensorboard", "2.20.0"),
    ],
)
def test_a_failing_or_untested_release_is_shut_out(extra, name, version):
    lines = PROJECT["optional-dependencies"][extra] if extra else PROJECT["dependencies"]
    assert not admitted(lines, name, version)


@pytest.mark.parametrize(
    ("python", "newest_wheel"),
    [pytest.param("3.15", "2.16.0", id="Python 3.15"), pytest.param("3.11", "2.11.0", id="macOS 13")],
)
def test_the_torch_constraint_gives_way_where_the_tested_release_has_no_wheel(python, newest_wheel):
    lines = [line for line in (ROOT / ".ci" / "constraints.txt").read_text().splitlines() if line[0] != "#"]
    assert admitted(lines, "torch", newest_wheel, python_version=python)
    assert not admitted(lines, "torch", "2.14.0", python_version="3.11")
