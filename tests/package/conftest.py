import shutil
import sys

import pytest
from package.installing import ROOT, Installation, run


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """A git repository of the working tree's files, so that no leftover of an earlier build gets in."""
    folder = tmp_path_factory.mktemp("build") / "checkout"
    ignored = [line.strip("/") for line in (ROOT / ".gitignore").read_text().split()]
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".git", *ignored))
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "--no-verify", "--message", "Test"]):
        run(*git, *command, folder=folder)
    return folder


@pytest.fixture(scope="session")
def wheel(checkout):
    """Built from the source archive, which checks that one too."""
    run(sys.executable, "-m", "build", "--no-isolation", folder=checkout)
    return next((checkout / "dist").glob("*.whl"))


@pytest.fixture(scope="session")
def bare(wheel, tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("bare"), wheel)


@pytest.fixture(scope="session")
def full(wheel, tmp_path_factory):
    """With every extra that is meant for users."""
    extras = "train", "gis", "video", "plot", "fleet", "minari", "onnx", "ray", "rllib"
    return Installation(tmp_path_factory.mktemp("full"), wheel, *extras)
