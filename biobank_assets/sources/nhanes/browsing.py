"""Looks up CDC's variables and tables outside a run, at a project's source and in its cache."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from biobank_assets.engine import Project
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.sources.content import content_checksum
from biobank_assets.sources.downloads.folder import LocalCopy
from biobank_assets.sources.downloads.watch import local_path
from biobank_assets.sources.nhanes.ingest import cdc, folder, names
from biobank_assets.sources.nhanes.mapping import ID
from biobank_assets.sources.xpt import read_xpt


@dataclass
class _Caller:
    """Takes the place of the step that watches the source."""

    tell: Callable[[str], None]
    may_fetch: bool = True

    def checksum(self, path: Path) -> str:
        return content_checksum(path)

    def notice(self, text: str) -> None:
        self.tell(text)

    def progress(self, done: int, total: int, unit: str = "") -> None:
        pass


def search(project: Project, words: Iterable[str], notice: Callable[[str], None]) -> pl.DataFrame:
    """`variable`, `description`, `files` and `releases`, for the variables with all the words."""
    source, cache = project.source("nhanes"), project.downloads / "nhanes"
    if isinstance(source, Path):
        listed = folder.list_variables(LocalCopy(source, cache, _Caller(notice)), with_titles=True)
    else:
        listed = cdc.fetch_variables(source, cache, _Caller(notice))
    for file in listed.unreadable:
        notice(f"{file} is damaged, and was not searched.")
    return listed.search(word for text in words for word in text.split())


def table(project: Project, file: str, notice: Callable[[str], None]) -> pl.DataFrame:
    """A data file as CDC published it, codes and all."""
    file = file.upper().removesuffix(".XPT")
    if not re.fullmatch(r"[A-Z0-9_]+", file):
        raise BiobankError(f"{file!r} is not the name of one of CDC's files, such as DEMO_J.")
    source, cache = project.source("nhanes"), project.downloads / "nhanes"
    if isinstance(source, Path):
        local, name = LocalCopy(source, cache, _Caller(notice)), f"{file}.xpt"
        if name.lower() not in local.copies:
            known = (n[:-4].upper() for n in local.copies if n.endswith(".xpt"))
            raise BiobankError(f"{source} has no file {file}. {did_you_mean(file, known)}")
        found = local.examine(name, local.copies[name.lower()], names.count_rows)
    else:
        found = cdc.fetch_file(source, cache, file, _Caller(notice))
    if found.detail and found.sha256:
        notice(f"{found.detail} This is the earlier copy.")
    rows = read_xpt(local_path(project, "nhanes", vars(found))).rename(str.upper)
    return rows.cast({ID: pl.Int64}) if ID in rows else rows
