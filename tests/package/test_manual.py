"""The README, the docs and the help: their examples work, and their links lead somewhere."""

import re
import shlex

import pytest
import shapely
from package.installing import ROOT, run
from typer.main import get_command

from acres_env.cli.main import app

PAGES = {
    str(path.relative_to(ROOT)): path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")))
}
# These commands are run. The others would take minutes, or need a cluster or a user's own files.
QUICK = re.compile(r"acres (replay|world (import|import-acre|export-acre|info|map)) (?!.*\.csv)")


def blocks(text, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def shell_lines(text):
    script = "".join(blocks(text, "sh|bash")).replace("\\\n", " ")
    return [line for line in script.splitlines() if line.startswith("acres ")]


def leaves(command, name="acres"):
    """Each command under a group, by its full name."""
    if not hasattr(command, "commands"):
        return {name: command}
    return {
        full: leaf
        for own, each in command.commands.items()
        for full, leaf in leaves(each, f"{name} {own}").items()
    }


COMMANDS = leaves(get_command(app))


def parse(line):
    """Raises unless the line's command takes these arguments. It does not run it."""
    words = shlex.split(line, comments=True)
    length = 2 if " ".join(words[:2]) in COMMANDS else 3
    COMMANDS[" ".join(words[:length])].make_context(line, words[length:])


@pytest.mark.parametrize(
    "page",
    [
        page
        for page, text in PAGES.items()
        if blocks(text, "python") or any(map(QUICK.match, shell_lines(text)))
    ],
)
def test_the_examples_run_against_the_built_wheel(page, full, tmp_path):
    script, folder = tmp_path / "page.py", tmp_path / "empty"
    script.write_text("\n".join(blocks(PAGES[page], "python")), encoding="utf-8")
    folder.mkdir()
    run(full.python, script, folder=folder)
    (folder / "fields.geojson").write_text(shapely.to_geojson(shapely.box(5.66, 51.98, 5.662, 51.981)))
    for line in filter(QUICK.match, shell_lines(PAGES[page])):
        run(full.acres, *shlex.split(line, comments=True)[1:], folder=folder)


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if shell_lines(text)])
def test_the_commands_on_a_page_have_real_options(page):
    for line in shell_lines(PAGES[page]):
        parse(line)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_commands_help_has_examples_with_real_options(name):
    examples = re.findall(rf"^ *(?:Example: )?({name} .*)", COMMANDS[name].help, re.MULTILINE)
    assert examples
    for line in examples:
        parse(line)


def test_a_misspelt_option_would_be_noticed():
    with pytest.raises(Exception, match="--minuts"):
        parse("acres train harvest --minuts 2")


def anchors(text):
    titles = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


@pytest.mark.parametrize("page", PAGES)
def test_links_and_pictures_exist(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", PAGES[page], flags=re.DOTALL)
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', prose):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target.read_text(encoding="utf-8")), link
