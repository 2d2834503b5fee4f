"""The leakage guard: the only way from a cohort to the inputs of a model."""

from collections.abc import Iterable, Mapping

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.counts import normalised
from biobank_assets.errors import BiobankError


def model_inputs(
    cohort: Cohort, names: str | Iterable[str], predicts: Iterable[str] = ()
) -> pl.DataFrame:
    """The named modalities and columns with their companions, unless one of them would leak.

    `predicts` names the labels, outcomes or analytes that the model is fitted or judged on. Counts
    come as counts per million.
    """
    predicts = list(predicts)
    names = check_inputs(cohort, names, predicts)
    _refuse(
        cohort, names, cohort.info.identifiers, role="an input", setting="inputs and covariates"
    )
    return normalised(cohort, names, predicts)


def check_inputs(cohort: Cohort, names: str | Iterable[str], predicts: Iterable[str]) -> list[str]:
    """The names that `model_inputs` would read, checked without reading them."""
    names, reasons = cohort.with_companions(names), prohibited(cohort, predicts)
    _refuse(cohort, names, reasons, role="an input", setting="inputs and covariates")
    return names


def check_panel(cohort: Cohort, names: Iterable[str]) -> None:
    """A measured panel is an input of survival models, so it is guarded as the inputs are."""
    _refuse(cohort, names, prohibited(cohort), role="an analyte", setting="`panel`")


def refuse_outcome_names(
    cohort: Cohort, columns: Iterable[str], outcomes: Iterable[str] | None
) -> None:
    """A column with an outcome's name may hold that outcome, whichever file it came from.

    None stands for all the cohort's outcomes.
    """
    outcomes = cohort.info.namesakes.values() if outcomes is None else outcomes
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


def _refuse(
    cohort: Cohort, names: Iterable[str], reasons: Mapping[str, str], *, role: str, setting: str
) -> None:
    for column, modality in cohort.locate(names).items():
        if reason := "it is a label" if modality is None else reasons.get(column):
            raise BiobankError(
                f"{column!r} of cohort {cohort.name!r} cannot be {role}: {reason.rstrip('.')}. "
                f"Leave it out of the study's {setting}."
            )
