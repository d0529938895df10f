"""The functions that write a file of the user's naming refuse an existing one, before any work."""

import pytest

from acres_env.farm.log import FarmLog
from acres_env.policies.report import write_report
from acres_env.policies.results import Results
from acres_env.world.geography import write_geojson

# Any work on these empty arguments would raise something else.
WRITERS = {
    "report": lambda path: write_report(path, None, None),
    "csv": lambda path: Results.write_csv(None, path),
    "geojson": lambda path: write_geojson(None, None, path),
    "log": lambda path: FarmLog.write_geojson(None, path),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_an_existing_file_is_refused(writer, tmp_path):
    (path := tmp_path / "mine").write_text("mine")
    with pytest.raises(ValueError, match=r"already exists.*overwrite=True"):
        WRITERS[writer](path)
    assert path.read_text() == "mine"
