import json

from typer.testing import CliRunner

from acres_env.cli.main import app


def test_bench_reports_vehicles_at_work(tmp_path):
    plot = tmp_path / "speed.png"
    arguments = [
        "bench",
        "harvest",
        "--envs",
        "2,8",
        "--threads",
        "1",
        "--steps",
        "80",
        "--seconds",
        "0",
        "--plot",
        str(plot),
    ]
    rows = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)["rows"]
    assert [row["num_envs"] for row in rows] == [2, 8]
    assert all(row["driven_m_per_step"] > 1 and row["marked_m2_per_step"] > 1 for row in rows)
    assert plot.read_bytes().startswith(b"\x89PNG")
    assert "already exists" in str(CliRunner().invoke(app, arguments).exception)
