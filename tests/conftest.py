import builtins
import os
import signal
import subprocess
import sys
from pathlib import Path
from unittest import mock

import gymnasium
import pytest
from hypothesis import settings

import acres_env  # noqa: F401  # Its ids are registered before any test notes the registry.

ROOT = Path(__file__).parents[1]

# Baked worlds stay out of the user's own cache, and last from one run to the next.
os.environ["ACRES_CACHE_DIR"] = str(ROOT / "build" / "test-cache")

# Training sets torch to one thread for good, so every test has one from the start.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """Compile the large kernels once, where each worker would otherwise compile its own."""
    script = ROOT / "tests" / "warm_up.py"
    for process in [subprocess.Popen([sys.executable, script, half]) for half in ("drive", "farm")]:
        process.wait()


def _restoring_global_state(tmp_path_factory):
    """Undo what a test's libraries and programs leave in the process, so that tests pass in any order.

    Ray replaces `print` and the SIGTERM handler, Ray and Typer the exception hook, and a policy given as
    module:function stays imported, with its folder on the path.
    """
    printer, hook, handler = builtins.print, sys.excepthook, signal.getsignal(signal.SIGTERM)
    folder, modules = Path.cwd(), set(sys.modules)
    with mock.patch.dict(os.environ), mock.patch.dict(gymnasium.registry):
        yield
    builtins.print, sys.excepthook = printer, hook
    signal.signal(signal.SIGTERM, handler)
    os.chdir(folder)
    # Libraries stay imported, and keep the folders that they added to the path.
    temporary = str(tmp_path_factory.getbasetemp())
    sys.path[:] = [entry for entry in sys.path if not entry.startswith(temporary)]
    for name in sys.modules.keys() - modules:
        if str(getattr(sys.modules[name], "__dict__", {}).get("__file__")).startswith(temporary):
            del sys.modules[name]


_after_each_test = pytest.fixture(_restoring_global_state, autouse=True)
_after_each_modules_fixtures = pytest.fixture(_restoring_global_state, autouse=True, scope="module")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real boundary and weather files, which is not part of the project."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data files are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def yard():
    from support.yard import yard_world  # Importing it here keeps Numba out of tests that do not need it.

    return yard_world()
