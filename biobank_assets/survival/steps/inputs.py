"""What a study's features step stores for the scan."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.guard import refuse_outcome_names
from biobank_assets.cohort.population import outcome_names
from biobank_assets.engine import Slices
from biobank_assets.errors import BiobankError
from biobank_assets.settings.study import Study
from biobank_assets.stats.survey.weights import choose_weights
from biobank_assets.storable import Storable
from biobank_assets.survival.endpoints import Window
from biobank_assets.survival.plan import Analytes, Arm, Comparison, ScanPlan
from biobank_assets.survival.settings import ScanSettings
from biobank_assets.survival.splits import Preprocessing, placed

RECORDS, CENSORING, WINDOW = "outcome records", "censoring", "window"
PLAN, PEOPLE, BLOCKS, PREPROCESSING = "plan", "people", "blocks", "preprocessing"
PANELS, ANALYTES, COVARIATES = "panels", "analytes", "covariates"
WEIGHTS, CLUSTERS = "weights", "clusters"

OF_OUTCOMES = (RECORDS, CENSORING, WINDOW)
OF_ARMS = (PLAN, PEOPLE, BLOCKS, PREPROCESSING)
OF_ANALYTES = (PANELS, ANALYTES, COVARIATES, WEIGHTS, CLUSTERS)

SCAN_SLICES = Slices(RECORDS, "disease")


class PanelHeading(Storable):
    """Analytes that share an origin and a weight."""

    origin: str
    method: str | None
    weight: str | None = None
    refusal: str | None = None
    """Why the survey has no valid weight for them."""


class Panels(Storable):
    headings: tuple[PanelHeading, ...]
    min_events: int


def scan_outputs(
    cohort: Cohort,
    study: Study,
    *,
    blocks: Mapping[str, pl.DataFrame],
    arms: Sequence[Arm],
    comparisons: Sequence[Comparison],
    populations: Mapping[str, pl.Series] | None = None,
    analytes: Sequence[Analytes] = (),
) -> dict[Any, pl.DataFrame | Storable]:
    """The outputs of a step with `SCAN_SLICES`, for `scan_steps` to read.

    The cohort has one sample a person, and every frame and mask has a row for each. Analytes are
    adjusted for the block named `covariates`.
    """
    if cohort.samples["person_id"].n_unique() < len(cohort):
        raise ValueError("A scan takes one sample of each person.")
    settings = study.model_dump(include={"seed", *ScanSettings.model_fields})
    min_events = study.endpoint_rules.min_events
    plan = ScanPlan(
        arms=tuple(arms), comparisons=tuple(comparisons), min_events=min_events, **settings
    )
    covariates = blocks.get("covariates", pl.DataFrame())
    read = [*blocks.values(), *(panel.values for panel in analytes)]
    return {
        **_of_outcomes(cohort, study, inputs=[name for frame in read for name in frame.columns]),
        **_of_arms(cohort, plan, blocks, populations or {}),
        **_of_analytes(cohort, analytes, covariates, min_events),
    }


def joined(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Frames whose column names may repeat, as one. `parted` undoes it."""
    return pl.DataFrame(
        [column.alias(f"{i}/{column.name}") for i, frame in enumerate(frames) for column in frame]
    )


def parted(frame: pl.DataFrame, count: int) -> list[pl.DataFrame]:
    parts: list[list[pl.Series]] = [[] for _ in range(count)]
    for column in frame:
        index, _, name = column.name.partition("/")
        parts[int(index)].append(column.alias(name))
    return [pl.DataFrame(columns) for columns in parts]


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


def _of_arms(
    cohort: Cohort,
    plan: ScanPlan,
    blocks: Mapping[str, pl.DataFrame],
    populations: Mapping[str, pl.Series],
) -> dict[str, pl.DataFrame | Storable]:

    people = placed(cohort.samples["person_id"], populations, plan.seed)
    return {
        PLAN: plan,
        PEOPLE: people,
        BLOCKS: joined([blocks[name] for name in plan.blocks]),
        PREPROCESSING: Preprocessing.fit(plan, people, blocks),
    }


def _of_analytes(
    cohort: Cohort, analytes: Sequence[Analytes], covariates: pl.DataFrame, min_events: int
) -> dict[str, pl.DataFrame | Storable]:
    from biobank_assets.stats.survey.variance import Clusters

    panels = [panel for group in analytes for panel in _by_weight(cohort, group, covariates)]
    weights = [pl.DataFrame() if w is None else pl.DataFrame({"weight": w}) for _, _, w in panels]
    return {
        PANELS: Panels(headings=tuple(heading for heading, _, _ in panels), min_events=min_events),
        ANALYTES: joined([values for _, values, _ in panels]),
        COVARIATES: covariates,
        WEIGHTS: joined(weights),
        **({CLUSTERS: Clusters.of(cohort)} if cohort.info.design and panels else {}),
    }


def _by_weight(
    cohort: Cohort, group: Analytes, covariates: pl.DataFrame
) -> Iterator[tuple[PanelHeading, pl.DataFrame, np.ndarray | None]]:
    """In a survey, the analytes are parted by the weights that they call for."""
    heading = PanelHeading(origin=group.origin, method=group.method)
    if cohort.info.design is None:
        yield heading, group.values, None
        return
    calls = {column.name: group.weight_columns or (column.name,) for column in group.values}
    chosen: dict[tuple[str, ...], tuple[PanelHeading, bytes]] = {}
    for columns in dict.fromkeys(calls.values()):
        try:
            weights = choose_weights(cohort, [*columns, *covariates.columns])
            values = weights.values.cast(pl.Float64).to_numpy().tobytes()
            chosen[columns] = heading.model_copy(update={"weight": weights.name}), values
        except BiobankError as error:
            chosen[columns] = heading.model_copy(update={"refusal": str(error)}), b""
    for shared in dict.fromkeys(chosen.values()):
        members = [group.values[name] for name in calls if chosen[calls[name]] == shared]
        yield shared[0], pl.DataFrame(members), np.frombuffer(shared[1]) if shared[1] else None
