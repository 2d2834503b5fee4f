"""The leakage guard: the only way from a cohort to the inputs of a model."""

from collections.abc import Iterable

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.errors import BiobankError


def model_inputs(
    cohort: Cohort, names: str | Iterable[str], predicts: Iterable[str] = ()
) -> pl.DataFrame:
    """The named modalities and columns with their companions, unless one of them would leak.

    `predicts` names the labels, outcomes or analytes that the model is fitted or judged on.
    """
    names = cohort.with_companions(names)
    reasons = prohibited(cohort, predicts)
    for column, modality in cohort.locate(names).items():
        reason = "it is a label" if modality is None else reasons.get(column)
        if reason:
            raise BiobankError(
                f"{column!r} of cohort {cohort.name!r} cannot be an input: {reason.rstrip('.')}. "
                "Leave it out of the study's inputs and covariates."
            )
    return cohort.select(names)


def refuse_outcome_names(cohort: Cohort, columns: Iterable[str], outcomes: Iterable[str]) -> None:
    """A column with an outcome's name may hold that outcome, whichever file it came from."""
    names = {outcome.casefold() for outcome in outcomes}
    if shared := [column for column in columns if column.casefold() in names]:
        raise BiobankError(
            f"{shared[0]!r} of cohort {cohort.name!r} cannot be an input: it has the name of an "
            "outcome of the study. Leave it out, or `rename` it if it was known at the sample."
        )


def prohibited(cohort: Cohort, predicts: Iterable[str] = ()) -> dict[str, str]:
    """The columns that may not be inputs of a model of `predicts`, each with the reason."""
    reasons = dict(cohort.info.barred)
    for target in predicts:
        reasons[target] = "it is what the model predicts"
        reasons |= dict.fromkeys(cohort.info.defined_by.get(target, ()), f"it defines {target!r}")
    return reasons
