"""A short run of benchmarks/soak.py. It has its own process, as it compiles with bounds checks."""

import json
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "soak.py"


def soak(*arguments):
    done = subprocess.run([sys.executable, SCRIPT, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def test_a_short_soak_finds_no_fault():
    counts = soak("steep", "tile", "--steps", "200000")
    assert counts["faults"] == []
    assert counts["steps"] >= 200_000
    assert min(counts[key] for key in ("cases", "episodes", "edge_starts", "area_checks")) >= 90
