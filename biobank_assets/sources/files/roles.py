"""Which columns are age, sex, BMI and ethnicity."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from biobank_assets.cohort.cohort import ROW
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.sources.files.cells import SEXES, plain_words
from biobank_assets.sources.files.formats.layout import letters

COVARIATE_ROLES = ("age", "sex", "bmi")

_NAMES = {
    "age": r"(baseline)?age(at)?(baseline|recruitment|enroll?ment|visit)?(in)?(years|yrs|y)?",
    "sex": r"sex|gender|(is)?(fe)?male",
    "bmi": r"(baseline)?(bmi|bodymassindex)(kgm2)?",
    "ethnicity": r"(race)?ethnicity|race|ethnic(group|background)",
}


def role_of(column: str) -> str | None:
    """The role that a column's name alone suggests."""
    plain = letters(column)
    return next((role for role, form in _NAMES.items() if re.fullmatch(form, plain)), None)


def find_roles(columns: Iterable[str], given: Mapping[Any, str | None]) -> dict[str, str]:
    """The given roles, and for each of the others the column with the plainest fitting name."""
    columns = list(columns)
    roles: dict[str, str | None] = {}
    for column in sorted(columns, key=len):
        if role := role_of(column):
            roles.setdefault(role, column)
    for role, named in given.items():
        if named is not None and named not in columns:
            advice = did_you_mean(named, columns)
            raise BiobankError(f"No modality has {named!r}, the column for {role}. {advice}")
    return {role: found for role in _NAMES if (found := (roles | dict(given)).get(role))}


def usual_covariates(
    roles: Mapping[str, str], modalities: Mapping[str, pl.DataFrame]
) -> tuple[str, ...]:
    """Age, sex and BMI. A name is qualified if it would select a modality with other columns."""

    def alone(column: str) -> str:
        if column not in modalities or set(modalities[column].columns) == {ROW, column}:
            return column
        return next(f"{name}.{column}" for name, frame in modalities.items() if column in frame)

    return tuple(alone(roles[role]) for role in COVARIATE_ROLES if role in roles)


def with_usual_sexes(values: pl.Series) -> pl.Series:
    """`male` and `female` for M and F and the like, so that cohorts agree."""
    if values.dtype != pl.String:
        return values
    return plain_words(values).replace_strict(SEXES, default=values)
