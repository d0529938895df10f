"""The README, the docs and the help: their examples work, and their links lead somewhere."""

import inspect
import json
import pkgutil
import re
import shlex
import shutil

import pytest
import shapely
from package.commands import COMMANDS, QUICK, parse
from package.installing import ROOT, run
from world.importing.whole_farm import write_farm_files

from acres_env import fieldwork

PAGES = {
    str(path.relative_to(ROOT)): path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")))
}
INCLUDE = re.compile(r'--8<-- "docs/examples/(\w+)\.py"')


def blocks(text, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def imported(code):
    imports = re.findall(r"^from (acres_env\S*) import ([\w, ]*\w)", code, re.MULTILINE)
    return {f"{module}.{name}" for module, names in imports for name in names.split(", ")}


def exists(name):
    return pkgutil.resolve_name(name) is not None


def shell_lines(text):
    script = "".join(blocks(text, "sh")).replace("\\\n", " ")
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
    shutil.copytree(ROOT / "docs" / "examples", tmp_path, dirs_exist_ok=True)
    code = INCLUDE.sub(r"import \1", "\n".join(blocks(PAGES[page], "python")))
    script.write_text(code, encoding="utf-8")
    folder.mkdir()
    run(full.python, script, folder=folder)
    (folder / "fields.geojson").write_text(shapely.to_geojson(shapely.box(5.66, 51.98, 5.662, 51.981)))
    write_farm_files(folder)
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


@pytest.mark.parametrize("page", PAGES)
def test_no_block_escapes_these_tests_by_its_label(page):
    labels = re.findall(r"^ *```.*", PAGES[page], re.MULTILINE)[::2]
    assert set(labels) <= {"```python", "```sh", "```json", "```text"}
    assert all(map(json.loads, blocks(PAGES[page], "json")))


def test_the_reference_has_every_name_that_the_manual_imports_and_they_all_exist():
    listed = set(re.findall(r"^(?::::|###) `?(acres_env[\w.]+)", "\n".join(PAGES.values()), re.MULTILINE))
    code = "".join(block for text in PAGES.values() for block in blocks(text, "python"))
    shown = imported(code) | {f"acres_env.fieldwork.{name}" for name in fieldwork.__all__}
    assert {name for name in shown - listed if not inspect.ismodule(pkgutil.resolve_name(name))} == set()
    assert all(map(exists, listed))


@pytest.mark.parametrize("script", sorted((ROOT / "docs").rglob("*.py")), ids=lambda path: path.name)
def test_the_manuals_scripts_import_what_exists(script):
    assert all(map(exists, imported(script.read_text(encoding="utf-8"))))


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
