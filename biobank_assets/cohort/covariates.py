"""What a study adjusts for."""

from collections.abc import Iterable

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.expressions import measurements_in
from biobank_assets.errors import BiobankError
from biobank_assets.settings.study import Study


def named_covariates(cohort: Cohort, study: Study) -> list[str]:
    """The study's covariates, or else the cohort's."""
    return list(cohort.info.covariates if study.covariates is None else study.covariates)


def check_covariates(cohort: Cohort, names: Iterable[str], study: Study) -> None:
    """Refuses a constant covariate, whose values were probably lost or merged in the reading.

    It may be constant among those studied if it varies among the others, if `where` names it, or
    if it is the default sex of a one-sex cohort.
    """
    by_design = set(cohort.locate(measurements_in(study.where)))
    by_design |= {code.indicator for code in cohort.info.top_codes.values()}
    sex = cohort.info.roles.get("sex") if study.covariates is None else None
    for values in cohort.unfiltered(names):
        column, levels = values.name, values.drop_nulls().n_unique()
        if levels < 2 and column not in by_design and not (levels and column == sex):
            fault = "has the same value for everyone" if levels else "has no values"
            raise BiobankError(
                f"The covariate {column!r} is constant: it {fault} in cohort {cohort.name!r}, so "
                "nothing would be adjusted for. Check its `recode`, `missing` and "
                "`categories`, or name the study's `covariates` without it."
            )
