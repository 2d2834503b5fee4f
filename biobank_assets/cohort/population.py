"""Who a study is about, and what it adjusts for."""

from collections.abc import Collection, Sequence

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.cohort import ROW
from biobank_assets.cohort.covariates import check_covariates, named_covariates
from biobank_assets.cohort.expressions import columns_in, computed, refuse_absent_levels, truth
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.ordering import natural_order
from biobank_assets.settings.study import Spanned, Study


def eligible(cohort: Cohort, where: str | None) -> Cohort:
    """The samples of every release that the cohort studies by default and that satisfy `where`."""
    studied = cohort.filter(pl.col("is_studied"))
    return studied.filter(satisfies(studied, where)) if where else studied


def population(
    cohort: Cohort, where: str | None, releases: Sequence[str] | None, *, followed: bool
) -> Cohort:
    """The eligible samples that a model may be fitted and scored on together.

    With `followed`, those who have outcomes. Otherwise, unless releases are named, the pooled set.
    A sample that a later release repeats counts once.
    """
    check_where(cohort, where)
    people = eligible(cohort, where)
    if releases is not None:
        people = people.filter(pl.col("release").is_in(list(releases)))
    elif not followed:
        people = people.filter(pl.col("is_in_pooled"))
    if followed:
        timed = cohort.outcomes.filter(pl.col("time_years").is_not_null()).select(ROW)
        censored = cohort.follow_up.drop_nulls().select(ROW)
        rows = pl.concat([timed, censored]).unique().collect()[ROW]
        people = people.filter(pl.col(ROW).is_in(rows.implode()))
    if (releases is None or isinstance(releases, Spanned)) and (design := cohort.info.design):
        present = people.samples["release"].unique()
        repeated = [first for first, second in design.never_pooled if second in present]
        people = people.filter(~pl.col("release").is_in(repeated))
    if len(people) == 0:
        lacking = "outcomes, `where` and `releases`" if followed else "`where` and `releases`"
        raise BiobankError(f"Nobody in cohort {cohort.name!r} is left to study. Check {lacking}.")
    _refuse_overlap(people)
    return people.filter(pl.col("sample_id").is_last_distinct())


def check_where(cohort: Cohort, where: str | None) -> None:
    """Refuses a condition that would not select whom it says. One release alone cannot tell."""
    if not where:
        return
    refuse_absent_levels(cohort, where)
    is_studied = cohort.samples["is_studied"]
    if "age" in cohort.info.roles and not is_studied.all():
        youngest = cohort.select("age").to_series().filter(is_studied).min()
        if isinstance(youngest, int | float):
            refuse_younger(cohort, where, youngest, "Keep it to those ages.")


def refuse_younger(cohort: Cohort, where: str, youngest: float, remedy: str) -> None:
    """Refuses a condition that asks for ages under those of the default population.

    `age >= 18` does, and `age < 60` does not: it treats all the younger as it would the youngest.
    """
    age, columns = cohort.select("age").to_series(), columns_in(cohort, where)
    ages = [name for name, column in columns.items() if column.name == age.name]
    if not ages:
        return
    met, *at_either_end = (
        computed(where, columns | dict.fromkeys(ages, years), len(age)).eq_missing(True)
        for years in (age, *(pl.repeat(y, len(age), eager=True) for y in (-1e-9, youngest)))
    )
    if (met & (age < youngest) & ~(at_either_end[0] & at_either_end[1])).any():
        raise BiobankError(
            f"The condition {where!r} reaches people under {youngest:g}, but only those of "
            f"{youngest:g} or over in cohort {cohort.name!r} would be analysed. {remedy}"
        )


def twins(cohort: Cohort, releases: Collection[str]) -> set[str]:
    """The releases that hold the people of these releases again, under other ids."""
    repeats = cohort.info.design.repeats if cohort.info.design else {}
    both_ways = [*repeats.items(), *((first, later) for later, first in repeats.items())]
    return {twin for release, twin in both_ways if release in releases}


def default_training_releases(source: Cohort, tested: Collection[str], *, scans: bool) -> list[str]:
    """The pooled set without the test releases, or any that repeat their people.

    A study that scans outcomes trains on the earlier of two releases that share people.
    """
    pooled = set(source.samples.filter("is_in_pooled")["release"].unique())
    repeats = source.info.design.repeats if source.info.design and scans else {}
    present = set(source.samples["release"].unique())
    releases = (pooled - set(repeats)) | (present & set(repeats.values()))
    return sorted(releases - set(tested) - twins(source, tested), key=natural_order)


def is_earliest(samples: pl.DataFrame, among: pl.Series) -> pl.Series:
    """Marks one sample of each person: of those marked already, the one of the earliest visit."""
    visits = samples.select("person_id", visit=pl.when(among).then("visit"))
    is_first = pl.col("visit").rank("ordinal").over("person_id").eq_missing(1)
    return visits.select(is_first).to_series()


def satisfies(cohort: Cohort, condition: str) -> pl.Series:
    """Whether each sample meets a SQL condition on the cohort's columns. Unknown counts as no."""
    return truth(cohort, condition).fill_null(False)


def covariate_names(cohort: Cohort, study: Study) -> list[str]:
    """The study's covariates, or else the cohort's, unless one has become constant."""
    check_covariates(cohort, names := named_covariates(cohort, study), study)
    return names


def outcome_names(cohort: Cohort, study: Study) -> list[str]:
    """The study's outcomes, or else all the cohort's, in order of name."""
    if study.outcomes is None:
        return list(cohort.outcome_names)
    return known_outcomes(cohort, study.outcomes)


def known_outcomes(cohort: Cohort, names: Collection[str]) -> list[str]:
    """The names in order, unless the cohort lacks one of those outcomes."""
    for name in names:
        if name not in cohort.outcome_names:
            advice = did_you_mean(name, cohort.outcome_names)
            raise BiobankError(f"Cohort {cohort.name!r} has no outcome {name!r}. {advice}")
    return sorted(set(names))


def _refuse_overlap(people: Cohort) -> None:
    releases = set(people.samples["release"].unique())
    for first, second in people.info.design.never_pooled if people.info.design else ():
        if {first, second} <= releases:
            raise BiobankError(
                f"Releases {first} and {second} of cohort {people.name!r} cannot be analysed "
                "together. Name only one of them in `releases`."
            )
