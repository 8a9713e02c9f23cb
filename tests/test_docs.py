"""The docs' examples run, and the generated files are current."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from scripts import generate

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def _beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("_beside_the_examples")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run(page):
    namespace = {"__name__": "example"}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), namespace)


@pytest.mark.usefixtures("_beside_the_examples")
def test_commands_on_the_example_files_run(cli):
    text = "".join(block for page in PAGES for block in blocks(page, "console"))
    commands = re.findall(
        r"^(?:\$ )?errbar (.*examples/.*)$", text.replace("\\\n", ""), re.MULTILINE
    )
    assert len(commands) > 5
    for command in commands:
        done = cli(*shlex.split(command, comments=True))
        assert done.code in ((0, 1, 3) if re.search("--require|--max-worse", command) else (0,)), (
            command,
            done.err,
        )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_generated_files_are_current():
    assert generate.REFERENCE.read_text() == generate.reference(), "run `make docs`"
    assert generate.STUB.read_text() == generate.stub(), "run `make docs`"
