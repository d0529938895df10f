import shlex
import sys
from importlib.metadata import entry_points

import pytest


@pytest.fixture
def acres(monkeypatch, capsys):
    """Runs a line of shell that starts with `acres` in this process, and gives what it printed."""
    (script,) = entry_points(group="console_scripts", name="acres")

    def run(line):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", shlex.split(line, comments=True))
        with pytest.raises(SystemExit) as stop:
            sys.exit(script.load()())
        printed = capsys.readouterr()
        assert not stop.value.code, printed.err
        return printed.out

    return run
