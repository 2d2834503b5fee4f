"""Reads the manual's pages, and does what their examples say."""

import os
import re
import shlex
from functools import reduce
from pathlib import Path

import yaml

from biobank_assets.merging import deep_merge
from biobank_assets_tests.commands import biobank

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
SERVERS = ("ui", "serve")


def text(page):
    return (DOCS / page).read_text(encoding="utf-8")


def blocks(page, language):
    return [code for found, code in BLOCK.findall(text(page)) if found == language]


def example(name):
    """A whole biobank.yaml in `docs/examples`."""
    return text(f"examples/{name}.yaml")


def merged(*texts):
    return reduce(deep_merge, map(yaml.safe_load, texts))


def commands(script):
    """The words of each command. A quoted query may run over several lines."""
    lines = re.findall(r'(?:[^"\n]|"[^"]*")+', script)
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def queries(script):
    return [query for query in script.split(";") if query.strip()]


def follow(page, build):
    """In the working directory, adds the page's settings and types its commands, in their order.

    Printed output must be as the page shows it. Each query must give rows, after one last run.
    """
    file, printed = Path("biobank.yaml"), ""
    settings = [file.read_text()] if file.exists() else []
    for language, code in BLOCK.findall(text(page)):
        if language == "yaml":
            settings.append(code)
            file.write_text(yaml.safe_dump(merged(*settings), sort_keys=False))
        elif language == "text":
            assert code in printed
        for program, *words in commands(code) if language == "sh" else ():
            if program == "cd":
                os.chdir(*words)
                settings = [file.read_text()]
            elif words[0] not in SERVERS:
                assert program == "biobank"
                printed = biobank(*words)
                assert " 0 rows" not in printed
    if asked := [query for code in blocks(page, "sql") for query in queries(code)]:
        built = build(Path.cwd())
        assert [query for query in asked if built.sql(query).is_empty()] == []
