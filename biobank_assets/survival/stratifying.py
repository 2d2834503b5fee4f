"""From a study's settings and its cohort's design to each person's stratum, entry and weight."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.design import SAMPLING
from biobank_assets.cohort.guard import check_inputs
from biobank_assets.cohort.values import with_null_gaps
from biobank_assets.errors import BiobankError
from biobank_assets.settings.study import Study
from biobank_assets.stats.preprocess import MAX_CATEGORIES
from biobank_assets.stats.survey.weights import choose_weights, has_clusters
from biobank_assets.survival.account import Account
from biobank_assets.survival.endpoints import Window
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.settings import RiskSetSettings

_OLDEST_YEARS = 130
_SHORTEST_YEARS = 1e-5
"""Added to an age, a shorter follow-up would be tied with its own start."""


def of_risk_sets(
    cohort: Cohort, study: Study, strata: Sequence[pl.Series] = ()
) -> tuple[pl.DataFrame, Account]:
    """Each person's values for the optional arrays of `Outcomes`, and the account of them."""
    columns: dict[str, np.ndarray | None] = {}
    account = Account()
    if isinstance(study, RiskSetSettings):
        columns["strata"] = numbered_strata(strata)
        account = Account(time_scale=study.time_scale, stratified_by=names_of(strata))
        if study.time_scale == "age":
            start = Window.of(study.endpoint_rules, cohort.info.time_step_years).start
            columns["entry"] = entry_ages(cohort).to_numpy() + (start or 0)
    design = cohort.info.design
    # Where the weight depends on the columns used, as in NHANES, the arms have none in common.
    if design and len(design.weights) == 1:
        from biobank_assets.stats.survey.variance import Clusters

        is_clustered = has_clusters(cohort)
        columns["clusters"] = Clusters.of(cohort).psu if is_clustered else None
        if design.is_weighted:
            columns["weights"] = choose_weights(cohort, []).values.to_numpy()
        weight = design.default_weight if design.is_weighted else None
        account = account.model_copy(update={"weight": weight, "has_clusters": is_clustered})
    return pl.DataFrame({k: v for k, v in columns.items() if v is not None}), account


def under_design(outcomes: Outcomes, risk_sets: pl.DataFrame) -> Outcomes:
    """Adds the strata, entry ages, weights and clusters that `of_risk_sets` gave."""
    outcomes = replace(outcomes, **{c.name: c.to_numpy(writable=True) for c in risk_sets})
    if outcomes.weights is not None:
        outcomes = outcomes.restricted(outcomes.weights > 0)
    return outcomes if outcomes.entry is None else on_age_scale(outcomes, outcomes.entry)


def strata_columns(cohort: Cohort, study: RiskSetSettings) -> pl.DataFrame:
    """On the age scale, those whose age is top-coded have no true age, and are a stratum too."""
    for column, modality in cohort.locate(study.strata).items():
        if modality is not None and cohort.info.barred.get(column) != SAMPLING:
            check_inputs(cohort, column, ())
    names = list(study.strata)
    if study.time_scale == "age":
        names += cohort.with_companions(entry_ages(cohort).name)[1:]
    return pl.DataFrame([with_null_gaps(column) for column in cohort.select(names)])


def entry_ages(cohort: Cohort) -> pl.Series:
    """Each sample's age, in years."""
    ages = cohort.role("age")
    if not (
        ages is not None
        and ages.dtype.is_numeric()
        and with_null_gaps(ages).is_between(0, _OLDEST_YEARS).all()
    ):
        raise BiobankError(
            f"`time_scale: age` needs each person's age in years, from 0 to {_OLDEST_YEARS}. "
            f"Name such a column of cohort {cohort.name!r} as its `age`."
        )
    return with_null_gaps(ages.cast(pl.Float64))


def is_batch(column: pl.Series) -> bool:
    """Whether a covariate has so many categories that it is better a stratum: their coefficients
    would be slow to fit and would bias the others (the incidental parameter problem)."""
    return not column.dtype.is_numeric() and column.drop_nulls().n_unique() > MAX_CATEGORIES


def without_batches(covariates: pl.DataFrame) -> tuple[pl.DataFrame, list[pl.Series]]:
    """The covariates that get coefficients, and those that become strata."""
    batches = {column.name: column for column in covariates if is_batch(column)}
    return pl.DataFrame([c for c in covariates if c.name not in batches]), list(batches.values())


def numbered_strata(columns: Iterable[pl.Series]) -> np.ndarray | None:
    """Each row's combination of the columns, where a gap is a level. None without columns."""
    frame = pl.DataFrame(list({column.name: column for column in columns}.values()))
    if not frame.width:
        return None
    ranks = np.column_stack([c.rank("dense").fill_null(0).to_numpy() for c in frame])
    _, stratum, sizes = np.unique(ranks, axis=0, return_inverse=True, return_counts=True)
    if np.count_nonzero(sizes == 1) > max(MAX_CATEGORIES, len(stratum) / 2):
        raise BiobankError(
            f"Most people are alone in their stratum of {', '.join(frame.columns)}, and would be "
            "compared with nobody. Leave out an id, and group a number in `terms`."
        )
    return stratum


def on_age_scale(outcomes: Outcomes, entry: np.ndarray) -> Outcomes:
    """Moves to attained age, with delayed entry. Those with no age or no time at risk leave."""
    outcomes = outcomes.restricted((outcomes.time > _SHORTEST_YEARS) & ~np.isnan(entry)[:, None])
    entry = np.nan_to_num(entry)
    return replace(outcomes, time=outcomes.time + entry[:, None], entry=entry)


def names_of(columns: Iterable[pl.Series]) -> str | None:
    """The names of the columns that vary, for `stratified_by`."""
    return ", ".join(dict.fromkeys(c.name for c in columns if c.n_unique() > 1)) or None
