"""What a kind of study, or a cohort, puts in the report."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from biobank_assets.report.figure import Figure
from biobank_assets.report.labels import Labels
from biobank_assets.report.results import PublishedResults
from biobank_assets.report.word import PaperTable


@dataclass(frozen=True)
class Finding:
    """A headline that can stand alone, then the sentences behind it, the weightiest first."""

    headline: str
    details: list[str] = field(default_factory=list)
    caveat: str = ""
    """What must go with the finding wherever it is shown."""


@dataclass(frozen=True)
class Section:
    """Its functions take the results and the name of the study or cohort."""

    figures: tuple[Figure, ...] = ()
    """One that has no rows is not shown. The first that has leads, and the rest are folded away."""
    finding: Callable[[PublishedResults, str], Finding | None] = lambda results, name: None
    methods: Callable[[PublishedResults, str, Any], Iterable[str]] = lambda *_: ()
    """The sentences that are particular to the kind. It also takes the study's settings."""
    key_figures: tuple[Figure, ...] = ()
    """Each stands for its table in the Dagster UI, and reads that table alone."""
    aside: str = ""
    """How to read the findings, said once for all studies of the kind."""
    tally: Callable[[PublishedResults], str] = lambda results: ""
    """A line on all studies of the kind, which `biobank run` ends with."""
    words: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Labels for the names that the kind gives to its arms, methods and models."""
    paper: Callable[[PublishedResults, str], Iterable[PaperTable]] = lambda results, name: ()
    """The study's tables for the Word file."""
    people: Callable[[PublishedResults, str], Iterable[tuple[str, pl.DataFrame]]] = lambda *_: ()
    """The rows that it analysed, each set with a name for its file. Only `--rows` writes them."""

    def labels(self, results: PublishedResults, name: str) -> Labels:
        return Labels.of(results, name, self.words)

    def found(self, results: PublishedResults, name: str) -> Finding:
        waiting = Finding("There are no results yet.", ["“biobank status” says why."])
        found, say = self.finding(results, name) or waiting, self.labels(results, name).in_sentence
        return Finding(say(found.headline), list(map(say, found.details)), found.caveat)
