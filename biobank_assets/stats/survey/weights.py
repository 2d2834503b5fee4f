"""Chooses the survey weight of an analysis, so that its user need not."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.errors import BiobankError

ENRICHED = "cases were oversampled, and the enriched cohort has no sampling `weight`"

_BEING_STUDIED = "is_studied"  # no modality lists it, so it calls for the default weight


@dataclass(frozen=True)
class Weights:
    """The weights of one analysis."""

    values: pl.Series
    """One for each sample, in order. Zero outside the subsample, and outside `releases`."""
    name: str
    """The weight that was used, or those that were, if releases differ."""
    releases: tuple[str, ...]
    """The releases that the weights are rescaled to."""


def choose_weights(
    cohort: Cohort,
    names: str | Iterable[str],
    *,
    selected_by: Iterable[str] = (),
    is_studied_only: bool = True,
) -> Weights:
    """The narrowest weight that the named columns and modalities call for, in each release.

    It is rescaled to those of the cohort's releases that have values for every name. An analysis
    of the studied population takes at least the design's default weight. The columns that people
    were `selected_by` call for their weights too, in the releases that have values of them.
    """
    design = cohort.info.design
    if design is None:
        raise BiobankError(f"Cohort {cohort.name!r} has no survey design, and so no weights.")
    always = [_BEING_STUDIED] if is_studied_only else []
    selecting = cohort.select(selected_by)
    by_release = {}
    for release, columns in _measured(cohort, names).items():
        here = cohort.samples["release"] == release
        known = (column.name for column in selecting if (column.is_not_null() & here).any())
        by_release[release] = design.weight_for([*always, *columns, *known], release)
    values = design.pooled(by_release, cohort.select("design"), cohort.samples["release"])
    return Weights(values, ", ".join(dict.fromkeys(by_release.values())), tuple(by_release))


def has_clusters(cohort: Cohort) -> bool:
    """Whether any PSU holds several of the cohort's people."""
    if cohort.info.design is None:
        return False
    units = cohort.select(["design.stratum", "design.psu"]).n_unique()
    return units < cohort.samples["person_id"].n_unique()


def unweighted_enrichment(cohort: Cohort) -> str | None:
    """The status of a hazard ratio that oversampled cases would bias toward 1, or else None."""
    return ENRICHED if cohort.info.is_enriched and not cohort.info.is_weighted else None


def _measured(cohort: Cohort, names: str | Iterable[str]) -> dict[str, list[str]]:
    """For each release that has values for every name, the columns that have them."""
    names = [names] if isinstance(names, str) else list(names)
    of_name = {name: cohort.locate(name).keys() for name in names}
    values, release = cohort.select(names), cohort.samples["release"]
    measured = {}
    for name in release.unique(maintain_order=True):
        here = release == name
        columns = [series.name for series in values if (series.is_not_null() & here).any()]
        if all(not wanted.isdisjoint(columns) for wanted in of_name.values()):
            measured[name] = columns
    if not measured:
        gaps = [n for n in names if len(cohort.releases_with(n)) < release.n_unique()] or names
        raise BiobankError(
            f"No release that is analysed has values for all of {', '.join(map(repr, gaps))} in "
            f"cohort {cohort.name!r}. Analyse them apart, or choose other releases."
        )
    return measured
