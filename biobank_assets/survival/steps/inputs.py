"""What a study's features step stores for the scan."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, cast

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.expressions import measurements_in
from biobank_assets.cohort.guard import refuse_outcome_names
from biobank_assets.cohort.history import excluding_history
from biobank_assets.cohort.population import outcome_names
from biobank_assets.engine import Slices
from biobank_assets.errors import BiobankError
from biobank_assets.settings.study import Study
from biobank_assets.stats.survey.weights import (
    Weights,
    choose_weights,
    has_clusters,
    unweighted_enrichment,
)
from biobank_assets.storable import Storable
from biobank_assets.survival.endpoints import Window
from biobank_assets.survival.factored import Factored, Features
from biobank_assets.survival.plan import Analytes, Arm, Comparison, ScanPlan
from biobank_assets.survival.settings import RiskSetSettings, ScanSettings
from biobank_assets.survival.skew import log_if_skewed
from biobank_assets.survival.splines import with_splines
from biobank_assets.survival.splits import Preprocessing, assign_folds
from biobank_assets.survival.steps.shelf import ANALYTES, BLOCKS, OF_BOTH, joined, shelved
from biobank_assets.survival.stratifying import (
    of_risk_sets,
    strata_columns,
    without_batches,
)
from biobank_assets.survival.width import refuse_too_wide

RECORDS, CENSORING, WINDOW = "outcome records", "censoring", "window"
RISK_SETS, ACCOUNT = "risk sets", "account"
PLAN, PEOPLE, PREPROCESSING = "plan", "people", "preprocessing"
PANELS, COVARIATES = "panels", "covariates"
WEIGHTS, CLUSTERS = "weights", "clusters"

OF_OUTCOMES = (RECORDS, CENSORING, WINDOW, RISK_SETS, ACCOUNT)
OF_ARMS = (PLAN, PEOPLE, BLOCKS, PREPROCESSING, *OF_BOTH)
OF_ANALYTES = (PANELS, ANALYTES, COVARIATES, WEIGHTS, CLUSTERS, *OF_BOTH)

SCAN_SLICES = Slices(RECORDS, "disease")

_FEWEST_GROUPS_TO_FOLD = 100


class PanelHeading(Storable):
    """Analytes that share an origin and a weight."""

    origin: str
    method: str | None
    weight: str | None = None
    refusal: str | None = None
    """Why the cohort has no valid weight for them."""
    has_clusters: bool = False
    logged: tuple[str, ...] = ()
    analytes: tuple[str, ...] = ()
    key: str = ""
    """Of their values on the shelf."""
    to_log: tuple[str, ...] = ()
    """Those of `logged` that the shelf has in their own units."""


class Panels(Storable):
    headings: tuple[PanelHeading, ...]
    min_events: int
    of_some: tuple[str, ...] = ()
    """The outcomes that only some people, such as one sex, are at risk of."""


def scan_outputs(
    cohort: Cohort,
    study: Study,
    *,
    blocks: Mapping[str, Features],
    arms: Sequence[Arm],
    comparisons: Sequence[Comparison],
    splines: Mapping[str, tuple[str, ...]] | None = None,
    populations: Mapping[str, pl.Series] | None = None,
    analytes: Sequence[Analytes] = (),
    measurements: Callable[[Iterable[str]], list[str]] = list,
) -> dict[Any, pl.DataFrame | Storable]:
    """The outputs of a step with `SCAN_SLICES`, for `scan_steps` to read.

    The cohort has one sample a person, and every frame and mask has a row for each. Analytes are
    adjusted for the block named `covariates`. `measurements` gives the cohort's own columns behind
    some that may be computed. `splines` is as in `ScanPlan`.
    """
    if cohort.samples["person_id"].n_unique() < len(cohort):
        raise ValueError("A scan takes one sample of each person.")
    settings = study.model_dump(include={"seed", *ScanSettings.model_fields})
    min_events = study.endpoint_rules.min_events
    plan = ScanPlan(
        arms=tuple(arms),
        comparisons=tuple(comparisons),
        min_events=min_events,
        splines=dict(splines or {}),
        **settings,
    )
    covariates = cast(pl.DataFrame, blocks.get("covariates", pl.DataFrame()))
    read = [*blocks.values(), *(panel.values for panel in analytes)]
    inputs = [name for frame in read for name in frame.columns]
    strata: dict[str, pl.Series] = {}
    if isinstance(study, RiskSetSettings):
        named, batches = strata_columns(cohort, study), without_batches(covariates)[1]
        strata = {column.name: column for column in (*named, *batches)}
        covariates = pl.DataFrame([column for column in covariates if column.name not in strata])
        blocks = {**blocks, "covariates": covariates}
    risk_sets, account = of_risk_sets(cohort, study, list(strata.values()))

    def weights_of(names: Sequence[str]) -> Weights:
        named = measurements([*names, *covariates.columns, *strata]) if names else []
        return choose_weights(cohort, named, selected_by=measurements_in(study.where))

    cohort = excluding_history(cohort, study.endpoint_rules)
    stored = {str(at): blocks[n] for at, n in enumerate(plan.blocks) if n not in plan.splines}
    keys = {id(block): key for key, block in stored.items()}
    groups = {keys.pop(id(g.values), f"analytes {at}"): g for at, g in enumerate(analytes)}
    return {
        RISK_SETS: risk_sets,
        ACCOUNT: account,
        **_of_outcomes(cohort, study, measurements([*inputs, *strata])),
        **_of_arms(_folded_by(cohort, study, risk_sets), plan, blocks, populations or {}),
        **_of_analytes(cohort, groups, covariates, weights_of, min_events),
        **shelved(stored, {key: group.values for key, group in groups.items()}),
    }


def _of_outcomes(
    cohort: Cohort, study: Study, inputs: Sequence[str]
) -> dict[str, pl.DataFrame | Storable]:

    diseases = outcome_names(cohort, study)
    if not diseases:
        raise BiobankError(f"Cohort {cohort.name!r} has no outcomes to scan. Give it `outcomes`.")
    refuse_outcome_names(cohort, inputs, diseases)
    # A row without a position gives a disease its slice, even if none of these people has a record.
    records = pl.DataFrame({"disease": diseases}).join(cohort.events(), "disease", "left")
    return {
        RECORDS: records.sort("disease", "position"),
        CENSORING: cohort.follow_up_years().to_frame(),
        WINDOW: Window.of(study.endpoint_rules, cohort.info.time_step_years),
    }


def _folded_by(cohort: Cohort, study: Study, risk_sets: pl.DataFrame) -> pl.Series:
    """Many small strata, or else clusters, stay whole within a fold (grouped cross-validation).

    A study that has fitted models before its scan keeps their folds, which are by person.
    """
    people = cohort.samples["person_id"]
    for name in ("strata", "clusters") if isinstance(study, RiskSetSettings) else ():
        if name in risk_sets and risk_sets[name].n_unique() > _FEWEST_GROUPS_TO_FOLD:
            first_member = pl.col(people.name).min().over(name)
            return risk_sets.with_columns(people).select(first_member).to_series()
    return people


def _of_arms(
    folded_by: pl.Series,
    plan: ScanPlan,
    blocks: Mapping[str, Features],
    populations: Mapping[str, pl.Series],
) -> dict[str, pl.DataFrame | Storable]:
    blocks = with_splines(plan, blocks)
    for name in plan.blocks:
        refuse_too_wide(name, blocks[name].height, blocks[name].width)
    people = assign_folds(folded_by, populations, plan.seed)
    return {
        PLAN: plan,
        PEOPLE: people,
        PREPROCESSING: Preprocessing.fit(plan, people, blocks),
    }


def _of_analytes(
    cohort: Cohort,
    groups: Mapping[str, Analytes],
    covariates: pl.DataFrame,
    weights_of: Callable[[Sequence[str]], Weights],
    min_events: int,
) -> dict[str, pl.DataFrame | Storable]:
    from biobank_assets.stats.survey.variance import Clusters

    panels = [
        p for key, group in groups.items() for p in _by_weight(cohort, key, group, weights_of)
    ]
    weights = [pl.DataFrame() if w is None else pl.DataFrame({"weight": w}) for _, w in panels]
    return {
        PANELS: Panels(
            headings=tuple(heading for heading, _ in panels),
            min_events=min_events,
            of_some=tuple(name for name, facts in cohort.info.outcomes.items() if facts.at_risk),
        ),
        COVARIATES: covariates,
        WEIGHTS: joined(weights),
        **({CLUSTERS: Clusters.of(cohort)} if cohort.info.design and panels else {}),
    }


def _heading(key: str, group: Analytes) -> PanelHeading:
    logged = set(group.logged)
    columns = () if isinstance(group.values, Factored) else group.values
    skewed = [c.name for c in columns if c.name not in logged and log_if_skewed(c) is not None]
    return PanelHeading(
        origin=group.origin,
        method=group.method,
        logged=(*group.logged, *skewed),
        analytes=tuple(group.values.columns),
        key=key,
        to_log=tuple(skewed),
    )


def _by_weight(
    cohort: Cohort, key: str, group: Analytes, weights_of: Callable[[Sequence[str]], Weights]
) -> Iterator[tuple[PanelHeading, np.ndarray | None]]:
    """In a survey, the analytes are parted by the weights that they call for."""
    design, refusal = cohort.info.design, unweighted_enrichment(cohort)
    heading = _heading(key, group)
    if design is None or refusal:
        yield heading.model_copy(update={"refusal": refusal}), None
        return
    heading = heading.model_copy(update={"has_clusters": has_clusters(cohort)})
    calls = {name: group.weight_columns or (name,) for name in group.values.columns}
    if len(design.weights) == 1:
        calls = dict.fromkeys(calls, ())
    chosen: dict[tuple[str, ...], tuple[PanelHeading, bytes]] = {}
    for columns in dict.fromkeys(calls.values()):
        try:
            weights = weights_of(columns)
            values = weights.values.cast(pl.Float64).to_numpy().tobytes()
            name = weights.name if design.is_weighted else None
            chosen[columns] = heading.model_copy(update={"weight": name}), values
        except BiobankError as error:
            chosen[columns] = heading.model_copy(update={"refusal": str(error)}), b""
    for alike in dict.fromkeys(chosen.values()):
        members = {"analytes": tuple(name for name in calls if chosen[calls[name]] == alike)}
        yield alike[0].model_copy(update=members), np.frombuffer(alike[1]) if alike[1] else None
