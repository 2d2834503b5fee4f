"""Counts of a release's labels and outcomes, and what is odd about them."""

from collections.abc import Iterator

import polars as pl

from biobank_assets.cohort import Cohort, CohortInfo
from biobank_assets.cohort.cohort import ROW
from biobank_assets.quality.tables import LABELS, OUTCOMES
from biobank_assets.stats.preprocess import MAX_CATEGORIES, is_gap

_SAME_DAY_YEARS = 1 / 365


def count_labels(release: Cohort) -> pl.DataFrame:
    """The rows of `reliability.labels`, without the cohort and the release."""
    people = release.filter(pl.col("is_studied"))
    rows = [
        {"kind": kind, "name": name, "value": value, "samples": samples}
        | {"is_unvalidated": kind == "label" and name in people.info.unvalidated}
        for kind, counts in (("label", _of_labels(people)), ("outcome", _of_outcomes(people)))
        for name, value, samples in counts
        if samples or value
    ]
    return LABELS.from_rows(rows).drop("cohort", "release")


def describe_outcomes(counts: pl.DataFrame, info: CohortInfo) -> pl.DataFrame:
    """The rows of `reliability.outcomes`, from those of `reliability.labels`."""
    prevalent = counts.filter(kind="outcome", value="prevalent").group_by("name")
    return OUTCOMES.from_rows(
        facts.model_dump()
        | {"disease": name, "prevalent": samples}
        | {"history": ", ".join(facts.history) or None}
        for name, samples in prevalent.agg(pl.sum("samples")).sort("name").rows()
        for facts in [info.facts(name)]
    )


def odd_outcomes(release: Cohort) -> list[str]:
    """Events that have no time, and events after a death."""
    events = release.outcomes.filter("is_event", ~pl.col("is_prevalent")).collect()
    deaths = events.filter(pl.col("disease").eq_missing(release.info.all_cause_death))
    last = deaths.select(ROW, last=pl.col("time_years") + _SAME_DAY_YEARS)
    counts = {
        "have no time, and so do not count": events["time_years"].null_count(),
        "come after death": events.join(last, ROW)
        .filter(pl.col("time_years") > pl.col("last"))
        .height,
    }
    return [f"{count:,} events {what}" for what, count in counts.items() if count]


def _of_labels(people: Cohort) -> Iterator[tuple[str, str | None, int]]:
    for name in people.label_names:
        label = people.label(name)
        known = label.filter(~is_gap(label)).cast(pl.String).alias("value")
        if known.n_unique() > min(MAX_CATEGORIES, max(len(known) // 2, 2)):
            yield name, "known", len(known)
        else:
            yield from ((name, v, count) for v, count in known.value_counts().sort("value").rows())
        yield name, None, len(people) - len(known)


def _of_outcomes(people: Cohort) -> Iterator[tuple[str, str | None, int]]:
    """A sample with no row for a disease is censored if it was followed at all."""
    is_followed = people.follow_up_years().is_not_null()
    is_timed = pl.col("time_years").is_not_null() & ~pl.col("is_prevalent")
    events = people.events()
    counts = (
        events.with_columns(is_followed=is_followed.gather(events["position"]))
        .group_by("disease")
        .agg(
            event=(is_timed & pl.col("is_event")).sum(),
            censored=(is_timed & ~pl.col("is_event")).sum()
            + (is_followed.sum() - pl.sum("is_followed")),
            prevalent=pl.sum("is_prevalent"),
        )
    )
    for row in counts.sort("disease").iter_rows(named=True):
        disease = row.pop("disease")
        yield from ((disease, state, samples) for state, samples in row.items())
        yield disease, None, len(people) - sum(row.values())
