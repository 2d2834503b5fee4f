"""What can be checked of the manual without running a study."""

import re

import pytest
import typer

from biobank_assets.cli import app
from biobank_assets.project.loading import load_project
from biobank_assets.settings.file import File
from biobank_assets.sources.files.file_settings import Outcome
from biobank_assets.sources.files.score_weights import read_addends
from biobank_assets_tests.conftest import write_config
from biobank_assets_tests.manual.pages import BLOCK, DOCS, ROOT, blocks, commands, merged, text
from docs import generate

PAGES = [*ROOT.glob("*.md"), *DOCS.rglob("*.md")]
EXAMPLES = sorted(DOCS.glob("examples/*.yaml"))


def prose(page):
    return BLOCK.sub("", text(page))


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        (page.name, target.name, anchor)
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_index_has_every_page_and_some_page_has_every_example_and_picture():
    index = DOCS / "README.md"
    assert set(DOCS.rglob("*.md")) - {target for target, _ in links(index)} == {index}
    linked = {target for page in PAGES for target, _ in links(page)}
    assert {*EXAMPLES, *DOCS.glob("*.png"), *DOCS.glob("*.svg")} <= linked


def test_the_code_names_only_pages_that_exist():
    folders = ("biobank_assets", "biobank_assets_tests", "benchmarks")
    code = "\n".join(text(path) for name in folders for path in (ROOT / name).rglob("*.py"))
    named = set(re.findall(r"docs/[\w/-]+\.md", code))
    assert named and [name for name in named if not (ROOT / name).exists()] == []


@pytest.mark.parametrize("page", ["settings.md", "commands.md"])
def test_a_generated_page_is_current(page):
    assert text(page) == generate.PAGES[page](), "Run `make docs`."


def test_every_command_on_a_page_is_understood():
    typed = [words for page in PAGES for code in blocks(page, "sh") for words in commands(code)]
    ours = [words for program, *words in typed if program == "biobank"]
    assert len(ours) > 20
    for words in ours:
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("biobank", words)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_is_a_whole_project(path, tmp_path):
    (tmp_path / "biobank.yaml").write_text(text(path), encoding="utf-8")
    assert set(load_project(tmp_path).config.cohorts) == set(merged(text(path))["cohorts"])


def test_the_ways_to_time_an_outcome_are_valid():
    ways = re.findall(r"\| `((?:time|age|date|disease|code): .*)` \|", text("files.md"))
    assert len(ways) == 6
    for way in ways:
        Outcome.model_validate(merged(f"{{path: a.csv, {way}}}"))


def test_the_file_of_weights_is_read(tmp_path):
    (tmp_path / "weights.csv").write_text(*blocks("studies.md", "csv"))
    addends = read_addends(tmp_path, File(path="weights.csv"))
    assert [(a.column, a.level, a.transform, a.weight) for a in addends] == [
        (None, None, None, -1.2),
        ("gdf15", None, "log2", 0.41),
        ("sex", "male", None, 0.3),
    ]


def test_the_settings_for_keeping_current_are_valid(tmp_path):
    pages = "how-to/own-cohort.md", "how-to/keep-current.md"
    write_config(tmp_path, merged(*(code for page in pages for code in blocks(page, "yaml"))))
    config = load_project(tmp_path).config
    assert config.cohorts["clinic"].withdrawn and config.compute.dask
