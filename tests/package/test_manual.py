"""The README, the docs and the help: their examples work, and their links lead somewhere."""

import re
import shlex

import pytest
import shapely
from package.commands import COMMANDS, QUICK, parse
from package.installing import ROOT, run

PAGES = {
    str(path.relative_to(ROOT)): path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")))
}


def blocks(text, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def shell_lines(text):
    script = "".join(blocks(text, "sh|bash")).replace("\\\n", " ")
    return [line for line in script.splitlines() if line.startswith("acres ")]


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
