"""The step that gives each analyte a hazard ratio, a partition a disease."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from biobank_assets.engine import Batch, Need, Outputs, Step, StepContext
from biobank_assets.errors import BiobankError
from biobank_assets.stats.fdr import q_values
from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.survival.account import Account
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.ratios.tables import ASSOCIATIONS
from biobank_assets.survival.steps import inputs
from biobank_assets.survival.steps.batches import for_each_disease, in_batches
from biobank_assets.survival.stratifying import names_of, numbered_strata, without_batches

if TYPE_CHECKING:
    from biobank_assets.survival.associations import Association, Panel

RATIOS = "ratios"

_DISEASES_AT_ONCE = 4

_Panels = list[tuple[inputs.PanelHeading, list[str], "Panel | None"]]


def association_steps(study: str, features: str) -> list[Step]:
    associations = Step(
        name=f"studies/{study}/associations",
        description="Each analyte's adjusted hazard ratio for a disease.",
        compute=partial(_associate, features),
        needs=(Need(features, (*inputs.OF_OUTCOMES, *inputs.OF_ANALYTES)),),
        over=features,
    )
    ratios = Step(
        name=f"studies/{study}/hazard_ratios",
        description="The hazard ratios of all analytes and diseases, with q-values.",
        compute=partial(_hazard_ratios, associations.name),
        needs=(Need(associations.name, (RATIOS,), is_partial=True),),
        tables=(ASSOCIATIONS,),
    )
    return [associations, ratios]


def _hazard_ratios(associations: str, context: StepContext) -> Outputs:
    ratios = context.frame(associations, RATIOS)
    return {ASSOCIATIONS: ratios.with_columns(q_values("p_value", "origin", "method"))}


def _associate(features: str, context: StepContext) -> Batch:
    stored = context.model(features, inputs.Panels, inputs.PANELS)
    covariates, batches = without_batches(context.frame(features, inputs.COVARIATES))
    account = context.model(features, Account, inputs.ACCOUNT).model_dump()
    account["stratified_by"] = account["stratified_by"] or names_of(batches)
    panels = _read_panels(context, features, stored, covariates)
    work = _Work(stored, panels, covariates, numbered_strata(batches), account)
    yield from for_each_disease(
        context, features, in_batches(context.partitions, _DISEASES_AT_ONCE), work
    )


def _read_panels(
    context: StepContext, features: str, stored: inputs.Panels, frame: pl.DataFrame
) -> _Panels:
    from biobank_assets.stats.survey.variance import Clusters
    from biobank_assets.survival.associations import Panel

    if not stored.headings:
        return []
    analytes, weights = (
        inputs.parted(context.frame(features, output), len(stored.headings))
        for output in (inputs.ANALYTES, inputs.WEIGHTS)
    )
    covariates: np.ndarray = np.empty((analytes[0].height, 0))
    if frame.width:
        covariates = Preprocessor.fit(frame, log=False).transform(frame)
    panels: _Panels = []
    for heading, values, weight in zip(stored.headings, analytes, weights, strict=True):
        matrix, panel = values.cast(pl.Float64).to_numpy(), None
        for column in np.flatnonzero(np.isinf(matrix).any(axis=0)):
            name = values.columns[column]
            raise BiobankError(f"Analyte {name!r} has an infinite value. Correct or blank it.")
        if weight.width:
            clusters = context.model(features, Clusters, inputs.CLUSTERS)
            panel = Panel(matrix, covariates, weight.to_series().to_numpy(), clusters)
        elif not heading.refusal:
            panel = Panel(matrix, covariates)
        panels.append((heading, values.columns, panel))
    return panels


@dataclass(frozen=True)
class _Work:
    """From some diseases to their rows."""

    stored: inputs.Panels
    panels: _Panels
    covariates: pl.DataFrame
    batches: np.ndarray | None
    """Strata that the study's arms do not have."""
    account: dict[str, Any]

    def __call__(self, diseases: Sequence[str], outcomes: Outcomes) -> list[Outputs]:
        if self.batches is not None:
            outcomes = replace(outcomes, strata=self.batches)
        rows = (self._rows(disease, outcomes, index) for index, disease in enumerate(diseases))
        return [{RATIOS: ASSOCIATIONS.from_rows(own)} for own in rows]

    def _rows(self, disease: str, outcomes: Outcomes, index: int) -> Iterator[dict[str, Any]]:
        from biobank_assets.survival.associations import Association

        at_risk, is_of_some = outcomes.at_risk[:, index], disease in self.stored.of_some
        adjusters = (column.filter(at_risk) for column in self.covariates)
        varying = ", ".join(column.name for column in adjusters if _varies(column))
        for heading, names, panel in self.panels:
            found = [Association(str(heading.refusal), 0, 0)] * len(names)
            if panel:
                least = self.stored.min_events
                found = panel.associate(outcomes, index, least, has_own_sd=is_of_some)
            shared = self.account | heading.model_dump(exclude={"refusal", "logged"})
            shared, logged = shared | {"adjusted_for": varying}, set(heading.logged)
            for name, each in zip(names, found, strict=True):
                yield shared | _row(disease, name, name in logged, each)


def _varies(column: pl.Series) -> bool:
    return len(column) > 1 and column.ne_missing(column[:1]).any()


def _row(disease: str, analyte: str, is_logged: bool, found: "Association") -> dict[str, Any]:
    low, high = found.ci
    names = ("status", "n", "events", "hazard_ratio", "p_value", "ph_p_value")
    row = {"disease": disease, "analyte": analyte, "scale": "log" if is_logged else "linear"}
    return row | {"ci_low": low, "ci_high": high} | {n: getattr(found, n) for n in names}
