"""What a kind of study, or a cohort, puts in the report."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from biobank_assets.report.figure import Figure
from biobank_assets.report.results import PublishedResults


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
    """One that has no rows is not shown."""
    finding: Callable[[PublishedResults, str], Finding | None] = lambda results, name: None
    methods: Callable[[PublishedResults, str, Any], Iterable[str]] = lambda *_: ()
    """The sentences that are particular to the kind. It also takes the study's settings."""
    key_figures: tuple[Figure, ...] = ()
    """Each stands for its table in the Dagster UI, and reads that table alone."""
    aside: str = ""
    """How to read the findings, said once for all studies of the kind."""
    tally: Callable[[PublishedResults], str] = lambda results: ""
    """A line on all studies of the kind, which `biobank run` ends with."""

    def found(self, results: PublishedResults, name: str) -> Finding:
        waiting = Finding("There are no results yet.", ["“biobank status” says why."])
        return self.finding(results, name) or waiting
