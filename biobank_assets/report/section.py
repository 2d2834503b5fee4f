"""What a kind of study, or a cohort, puts in the report."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from biobank_assets.report.figure import Figure
from biobank_assets.report.labels import Labels
from biobank_assets.report.results import PublishedResults
from biobank_assets.report.shared import SharedTables
from biobank_assets.report.word import PaperTable


@dataclass(frozen=True)
class Finding:
    """A headline that can stand alone, then the sentences behind it, the weightiest first."""

    headline: str
    details: list[str] = field(default_factory=list)
    caveat: str = ""
    """What must go with the finding wherever it is shown."""


class Score(NamedTuple):
    """What the scoring page calls the columns of a model's results whose names match."""

    pattern: str
    heading: Callable[[re.Match[str]], str]
    is_probability: bool = False


Methods = Callable[[PublishedResults, str], Iterable[str]]


@dataclass(frozen=True)
class Section:
    """Its functions take the results and the name of the study or cohort.

    They are given no settings, which may have changed since the results were made.
    """

    figures: tuple[Figure, ...] = ()
    """One that has no rows is not shown. The first that has leads, and the rest are folded away."""
    finding: Callable[[PublishedResults, str], Finding | None] = lambda results, name: None
    methods: Methods = lambda results, name: ()
    """The sentences that are particular to the kind."""
    key_figures: tuple[Figure, ...] = ()
    """Each stands for its table in the Dagster UI, and reads that table alone."""
    aside: str = ""
    """How to read the findings, said once for all studies of the kind."""
    tally: Callable[[PublishedResults], str] = lambda results: ""
    """A line on all studies of the kind, which `biobank run` ends with."""
    words: dict[str, str] = field(default_factory=dict, hash=False)
    """Labels for the names that the kind gives to its arms, methods and models."""
    scores: tuple[Score, ...] = ()
    paper: Callable[[PublishedResults, str], Iterable[PaperTable]] = lambda results, name: ()
    """The study's tables for the Word file."""
    people: Callable[[PublishedResults, str], Iterable[tuple[str, pl.DataFrame]]] = lambda *_: ()
    """The rows that it analysed, each set with a name for its file. Only `--rows` writes them."""
    source_words: dict[str, str] = field(default_factory=dict, compare=False)
    source_methods: tuple[Methods, ...] = field(default=(), compare=False)
    """With the words, what the sources of its cohorts add. The project sets them."""

    def labels(self, shared: SharedTables, name: str) -> Labels:
        return self.with_words(shared.labels(name))

    def with_words(self, labels: Labels) -> Labels:
        return labels.but(words=self.words, terms=self.source_words)

    def found(self, results: PublishedResults, name: str) -> Finding:
        waiting = Finding("There are no results yet.", ["“biobank status” says why."])
        found = self.finding(results, name) or waiting
        say = self.labels(results.shared, name).in_sentence
        return Finding(say(found.headline), list(map(say, found.details)), say(found.caveat))
