import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parents[1]

# Baked worlds stay out of the user's own cache, and last from one run to the next.
os.environ["ACRES_CACHE_DIR"] = str(ROOT / "build" / "test-cache")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """Compile the large kernels once, where each worker would otherwise compile its own."""
    script = ROOT / "tests" / "warm_up.py"
    for process in [subprocess.Popen([sys.executable, script, half]) for half in ("drive", "farm")]:
        process.wait()


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real boundary and weather files, which is not part of the project."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data files are not beside this checkout")
    return folder
