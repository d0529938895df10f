"""Output folders and files: what is refused, what is kept, and what a failure leaves behind."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from acres_env.cli.main import main
from acres_env.io.atomic import new_folder, replacing, require_unused, write_text


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def everything():
    return sorted(path.as_posix() for path in Path().rglob("*"))


def fill(folder):
    with new_folder(Path(folder)) as draft:
        (draft / "inner").mkdir()
        write_text(draft / "inner" / "a", "a")
        write_text(draft / "b", "b")


def test_the_current_folder_is_filled():
    fill(".")
    assert everything() == ["b", "inner", "inner/a"]


def test_a_link_to_an_empty_folder_stays_a_link():
    Path("real").mkdir()
    Path("link").symlink_to("real")
    fill("link")
    assert Path("link").is_symlink()
    assert sorted(path.name for path in Path("real").iterdir()) == ["b", "inner"]


def test_an_empty_folder_stays_the_same_folder_and_its_parent_is_not_written():
    """A mount point cannot be renamed, its parent is on another disk, and a new one has a lost+found."""
    (out := Path("out")).mkdir(0o700)
    (out / "lost+found").mkdir()
    os.utime(".", (0, 0))
    before = out.stat()
    fill(out)
    assert out.stat()[:3] == before[:3]  # Mode, inode and device.
    assert (Path().stat().st_mtime, (out / "b").read_text()) == (0, "b")


def test_a_replaced_file_keeps_its_mode():
    Path("private").touch(0o600)
    write_text(Path("private"), "new")
    assert Path("private").stat().st_mode & 0o777 == 0o600


def test_the_longest_name_can_be_written():
    write_text(Path("a" * 255), "a")
    fill("b" * 255)
    assert sorted(path.name for path in Path().iterdir()) == ["a" * 255, "b" * 255]


@pytest.mark.parametrize("out", ["file/out", "broken", "broken/out", "n" * 300])
def test_a_folder_that_cannot_be_made_is_refused_at_once(out):
    Path("file").touch()
    Path("broken").symlink_to("nowhere")
    with pytest.raises(ValueError, match=r"cannot write|already exists"):
        require_unused(Path(out))
    assert everything() == ["broken", "file"]


@pytest.mark.parametrize("out", ["shut", "shut/new/out"])
def test_a_folder_without_write_permission_is_refused_at_once(out, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(13, "Permission denied")

    Path("shut").mkdir(0o555)
    if os.access("shut", os.W_OK):  # Root ignores modes.
        monkeypatch.setattr(os, "open", refuse)
    with pytest.raises(ValueError, match=f"cannot write {out}: Permission denied"):
        require_unused(Path(out))


@pytest.mark.parametrize("out", [".", "out"])
def test_a_failure_leaves_nothing(out):
    with pytest.raises(KeyboardInterrupt), new_folder(Path(out)) as draft:
        (draft / "a").touch()
        raise KeyboardInterrupt
    assert everything() == []


def test_a_failure_while_moving_in_leaves_the_folder_empty(monkeypatch):
    def rename(source, target, real=Path.rename):
        if target == Path("inner"):
            raise OSError("full")
        return real(source, target)

    monkeypatch.setattr(Path, "rename", rename)
    with pytest.raises(OSError, match="full"):
        fill(".")
    assert everything() == []


def test_a_file_that_appears_meanwhile_is_kept():
    with pytest.raises(ValueError, match="already exists"), new_folder(Path()) as draft:
        (draft / "a").write_text("ours")
        Path("a").write_text("theirs")
    assert (everything(), Path("a").read_text()) == (["a"], "theirs")


def killed(writer, number):
    """Runs a command that gets a signal while it writes."""
    code = f"""
import os, time
from pathlib import Path
from acres_env.cli import main
from acres_env.io.atomic import new_folder, replacing

def command():
    with {writer} as draft:
        (draft / "half" if draft.is_dir() else draft).write_text("half")
        os.kill(os.getpid(), {number})
        time.sleep(60)

main.app = command
main.main()
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode in (-number, 128 + number)


@pytest.mark.parametrize("writer", ["new_folder(Path('out'))", "new_folder(Path())", "replacing(Path('f'))"])
def test_the_next_write_removes_what_a_killed_one_left(writer):
    killed(writer, int(signal.SIGKILL))
    assert everything()
    fill(".")
    assert everything() == ["b", "inner", "inner/a"]


def test_a_terminated_command_leaves_nothing():
    killed("new_folder(Path('out'))", int(signal.SIGTERM))
    assert everything() == []


def test_a_draft_in_use_is_left_alone():
    with replacing(Path("slow")) as draft:
        draft.write_text("slow")
        write_text(Path("quick"), "quick")
    assert everything() == ["quick", "slow"]


@pytest.mark.parametrize(
    "line",
    [
        "world map tile --out {}.png",
        "render scout --world nowhere --out {}.png",
        "bench --world nowhere --plot {}.png",
        "replay nowhere --geojson {}.png",
        "replay nowhere --out {}.png",
        "world import nowhere --out {}.png",
        "world setup nowhere --out {}.png",
        "world export-acre nowhere --out {}.png",
        "world import-acre nowhere --out {}.png",
    ],
)
@pytest.mark.parametrize(("name", "cause"), [("mine", "already exists"), ("mine.png/a", "cannot write")])
def test_a_command_looks_at_its_output_before_its_work(line, name, cause, monkeypatch, capsys):
    Path("mine.png").write_text("mine")
    monkeypatch.setattr("acres_env.render.world_map.world_map", None)
    monkeypatch.setattr(sys, "argv", ["acres", *line.format(name).split()])
    with pytest.raises(SystemExit) as stop:
        main()
    assert (stop.value.code, cause in capsys.readouterr().err) == (2, True)
    assert (everything(), Path("mine.png").read_text()) == (["mine.png"], "mine")


def test_tractor_json_is_replaced_only_when_asked():
    from acres_env.world.tractor_file import write_tractor_json

    Path("tractor.json").write_text("edited")
    with pytest.raises(ValueError, match="overwrite=True"):
        write_tractor_json("tractor.json")
    assert Path("tractor.json").read_text() == "edited"
    write_tractor_json("tractor.json", overwrite=True)
    assert "asphalt" in Path("tractor.json").read_text()
