"""The package as users get it: built, and installed outside the checkout."""

import json
import zipfile

import pytest
from package.installing import Installation, pip, run
from world.plots import plots


@pytest.fixture
def folder(tmp_path):
    plots().save(tmp_path / "plots")
    return tmp_path


@pytest.fixture(scope="module")
def wheel_from_git(checkout, tmp_path_factory):
    """What `pip install git+file://...` builds and then installs."""
    folder = tmp_path_factory.mktemp("from-git")
    pip("wheel", "--wheel-dir", folder, f"git+{checkout.as_uri()}")
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize("source", ["wheel", "wheel_from_git"])
def test_it_holds_every_source_and_data_file(source, checkout, request):
    tracked = run(
        "git", "ls-files", "acres_env", "configs", "envs", "policies", folder=checkout
    ).stdout.split()
    expected = {f"acres_env/{name.removeprefix('acres_env/')}" for name in tracked}
    names = zipfile.ZipFile(request.getfixturevalue(source)).namelist()
    assert {name for name in names if ".dist-info/" not in name} == expected
    assert "acres_env/py.typed" in names
    assert any(name.endswith("/LICENSE") for name in names)


@pytest.mark.parametrize("source", ["wheel", "wheel_from_git"])
def test_with_the_train_extra_it_trains_and_evaluates(source, folder, request):
    acres = Installation(folder / "venv", request.getfixturevalue(source), "train").acres
    shared = "scout", "--world", "plots", "--json"
    trained = json.loads(run(acres, "train", *shared, "--steps", 4096, "--out", "run", folder=folder).stdout)
    scored = json.loads(run(acres, "eval", *shared, "--policy", "run", folder=folder).stdout)
    assert scored["fields"] == 3
    assert scored["metrics"] == trained["metrics"]
    assert (folder / "run" / "report.html").is_file()


def test_it_adds_one_top_level_package(bare):
    assert [name for name in bare.own_names if not name.endswith(".dist-info")] == ["acres_env"]


def test_without_extras_a_shipped_policy_does_its_job(bare, folder):
    run(bare.python, "-c", "import torch", status=1)
    done = run(
        bare.acres, "eval", "till", "--policy", "pretrained", "--world", "plots", "--json", folder=folder
    )
    assert json.loads(done.stdout)["metrics"]["done_share"]["mean"] > 0.9
    run(bare.acres, "render", "scout", "--world", "plots", "--steps", 5, "--out", "scout.gif", folder=folder)
    assert (folder / "scout.gif").read_bytes().startswith(b"GIF")


@pytest.mark.parametrize(
    ("command", "extra"),
    [
        ("train scout", "train"),
        ("world import fields.geojson --out farm", "gis"),
        ("play scout", "video"),
        ("render scout --out scout.mp4", "video"),
        ("bench --plot speed.png", "plot"),
        ("record scout --policy idle", "minari"),
        ("eval scout --policy idle --ray local", "ray"),
    ],
)
def test_a_missing_extra_is_named_with_its_install_command(bare, tmp_path, command, extra):
    done = run(bare.acres, *command.split(), folder=tmp_path, status=2)
    assert done.stderr.strip().endswith(f'pip install ".[{extra}]"')
    assert len(done.stderr.strip().splitlines()) == 1
    assert list(tmp_path.iterdir()) == []


def test_python_started_in_the_checkout_finds_all_the_parts(bare, checkout):
    code = (
        "import gymnasium, acres_env.envs, acres_env.policies.evaluation\n"
        "print(acres_env.envs.__file__)\n"
        "print(gymnasium.make('Acres/Harvest-v0', world='tile').action_space.shape)"
    )
    found = run(bare.python, "-c", code, folder=checkout).stdout.splitlines()
    assert found == [str(checkout / "envs" / "__init__.py"), "(3,)"]
