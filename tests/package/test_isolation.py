"""No test leaves global state behind for the next."""

import os
import shutil
import subprocess
import sys

from package.installing import ROOT

TESTS = """
import builtins, os, signal, sys
import gymnasium

def state():
    return {
        "print": builtins.print,
        "hook": sys.excepthook,
        "handler": signal.getsignal(signal.SIGTERM),
        "folder": os.getcwd(),
        "path": list(sys.path),
        "variable": os.environ.get("LEFT_BEHIND"),
        "module": "left_behind" in sys.modules,
        "ids": list(gymnasium.registry),
    }

BEFORE = state()

def test_first(tmp_path):
    builtins.print = sys.excepthook = lambda *args, **kwargs: None
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.chdir(tmp_path)
    os.environ["LEFT_BEHIND"] = "1"
    sys.path.append(str(tmp_path))
    (tmp_path / "left_behind.py").touch()
    import left_behind
    gymnasium.register("LeftBehind-v0", "left_behind:Env")
    assert all(value != BEFORE[key] for key, value in state().items())

def test_second():
    assert state() == BEFORE
"""


def test_what_one_test_changes_is_undone_for_the_next(tmp_path):
    (folder := tmp_path / "tests").mkdir()
    shutil.copy(ROOT / "tests" / "conftest.py", folder)
    (folder / "test_pair.py").write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "--basetemp", tmp_path / "temporary", folder]
    variables = os.environ | {"PYTEST_ADDOPTS": ""}  # The pair must run in its order.
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert "2 passed" in done.stdout, done.stdout + done.stderr
