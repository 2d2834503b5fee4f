"""Records whom a step analysed, and with which columns."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from biobank_assets.cohort.cohort import ONLY_RELEASE, Cohort
from biobank_assets.cohort.population import is_earliest
from biobank_assets.cohort.tables import ANALYSED, ANALYSES
from biobank_assets.ordering import natural_order
from biobank_assets.tables.sentences import without_ids

_QUARTILES = {"age_lower_quartile": 0.25, "age_median": 0.5, "age_upper_quartile": 0.75}


def analysed(
    people: Cohort,
    where: str | None,
    *,
    covariates: Iterable[pl.Series] = (),
    inputs: Iterable[str] = (),
    outcomes: Iterable[str] = (),
    competing: Iterable[str] = (),
    part: str = ANALYSED,
) -> pl.DataFrame:
    """The step's row of `ANALYSES`. A constant covariate adjusts for nothing, and is left out."""
    first = people.filter(is_earliest(people.samples, pl.repeat(True, len(people), eager=True)))
    indicators = {code.indicator for code in people.info.top_codes.values()}
    levels = {column.name: column.drop_nulls().n_unique() for column in covariates}
    adjusted = [name for name in levels if levels[name] > 1 and name not in indicators]
    taken = indicators | set(levels)
    row = {
        "part": part,
        "cohort": people.name,
        "n": len(first),
        "samples": len(people),
        "releases": sorted(set(people.samples["release"]) - {ONLY_RELEASE}, key=natural_order),
        "condition": where and without_ids(where, people.info.identifiers),
        "covariates": adjusted,
        "inputs": [name for name in dict.fromkeys(inputs) if name not in taken],
        "outcomes": list(outcomes),
        "competing": list(competing),
    }
    return ANALYSES.from_rows([row | _demographics(first)])


def among(people: Cohort, samples: pl.DataFrame) -> Cohort:
    """Those of a cohort's samples that a frame lists, by `release` and `sample_id`."""
    key = pl.struct("release", "sample_id")
    return people.filter(key.is_in(samples.select(key).to_series().implode()))


def _demographics(people: Cohort) -> dict[str, Any]:
    age, sex = people.role("age"), people.role("sex")
    found: dict[str, Any] = {}
    if age is not None and age.dtype.is_numeric():
        found |= {name: age.quantile(share, "linear") for name, share in _QUARTILES.items()}
    if sex is not None and sex.dtype == pl.String and sex.is_in(["female", "male"]).any():
        found["women"] = (sex == "female").sum()
    return found
