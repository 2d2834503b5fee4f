"""Records whom a step analysed, with which columns, and under which rules."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from biobank_assets.cohort.cohort import ONLY_RELEASE, Cohort
from biobank_assets.cohort.follow_up import years_followed
from biobank_assets.cohort.population import is_earliest
from biobank_assets.cohort.tables import ANALYSED, ANALYSES, TRAINED
from biobank_assets.ordering import natural_order
from biobank_assets.settings.study import Endpoints, Study
from biobank_assets.tables.sentences import without_ids

Definitions = Mapping[str, object]

_QUARTILES = {"age_lower_quartile": 0.25, "age_median": 0.5, "age_upper_quartile": 0.75}


def analysed(
    people: Cohort,
    study: Study,
    *,
    covariates: Iterable[pl.Series] = (),
    inputs: Iterable[str] = (),
    outcomes: Iterable[str] = (),
    competing: Iterable[str] = (),
    part: str = ANALYSED,
    **defined: Definitions | None,
) -> pl.DataFrame:
    """The step's row of `ANALYSES`. A constant covariate adjusts for nothing, and is left out.

    Each further keyword is a kind of definition, with each name's members or formula. The step's
    `settings` must cover those, its seed, its condition and, with outcomes, its endpoint rules.
    """
    first = people.filter(is_earliest(people.samples, pl.repeat(True, len(people), eager=True)))
    indicators = {code.indicator for code in people.info.top_codes.values()}
    levels = {column.name: column.drop_nulls().n_unique() for column in covariates}
    adjusted = [name for name in levels if levels[name] > 1 and name not in indicators]
    taken, outcomes = indicators | set(levels), list(outcomes)
    where = study.training_where if part == TRAINED else study.where
    defined |= _restrictions(people, study.endpoint_rules, outcomes)
    row = {
        "part": part,
        "cohort": people.name,
        "n": len(first),
        "samples": len(people),
        "releases": sorted(set(people.samples["release"]) - {ONLY_RELEASE}, key=natural_order),
        "condition": where and without_ids(where, people.info.identifiers),
        "covariates": adjusted,
        "inputs": [name for name in dict.fromkeys(inputs) if name not in taken],
        "outcomes": outcomes,
        "competing": list(competing),
        "replicates": getattr(study, "replicates", None) if part == ANALYSED else None,
        "seed": study.seed,
        "definitions": [
            {"kind": kind, "name": name} | _meaning(meaning, people)
            for kind, names in defined.items()
            for name, meaning in (names or {}).items()
        ],
    }
    followed = _follow_up(first, study.endpoint_rules, outcomes) if outcomes else {}
    return ANALYSES.from_rows([row | _demographics(first) | followed])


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


def _meaning(meaning: object, people: Cohort) -> dict[str, Any]:
    if isinstance(meaning, tuple | list):
        return {"members": list(meaning), "formula": None}
    return {"members": [], "formula": without_ids(str(meaning), people.info.identifiers)}


def _restrictions(people: Cohort, rules: Endpoints, outcomes: list[str]) -> dict[str, Definitions]:
    """Who was not at risk of each outcome, besides its prevalent cases."""
    facts = {name: people.info.facts(name) for name in outcomes}
    history: Definitions = {name: own.history for name, own in facts.items() if own.history}
    if rules.exclude_history is not True:
        history = {k: sql for k, sql in (rules.exclude_history or {}).items() if k in facts}
    at_risk = {name: own.at_risk for name, own in facts.items() if own.at_risk}
    return {"history": history, "at_risk": at_risk}


def _follow_up(people: Cohort, rules: Endpoints, outcomes: list[str]) -> dict[str, Any]:
    """Prevalent cases are sought in the whole cohort, since they may have left `people`."""
    own = people.outcomes.filter(pl.col("disease").is_in(outcomes))
    prevalent = own.filter("is_prevalent").select(pl.col("disease").unique().sort())
    return rules.model_dump(include={"exclude_days", "cap_years", "min_events"}) | {
        "deaths": [name for name in outcomes if people.info.facts(name).is_death],
        "prevalent": prevalent.collect()["disease"].to_list(),
        "follow_up_median": years_followed(people, rules, outcomes).median(),
    }
