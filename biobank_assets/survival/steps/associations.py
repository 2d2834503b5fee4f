"""The step that gives each analyte a hazard ratio, a partition a disease."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import polars as pl

from biobank_assets.engine import Batch, Need, Outputs, Step, StepContext
from biobank_assets.errors import BiobankError
from biobank_assets.stats.fdr import q_values
from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.survival.account import Account
from biobank_assets.survival.factored import Factored
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.ratios import subsamples
from biobank_assets.survival.ratios.tables import ASSOCIATIONS
from biobank_assets.survival.skew import log_if_skewed
from biobank_assets.survival.steps import inputs, shelf
from biobank_assets.survival.steps.batches import for_each_disease, in_batches
from biobank_assets.survival.stratifying import names_of, numbered_strata, without_batches
from biobank_assets.threads import cores

if TYPE_CHECKING:
    from biobank_assets.survival.associations import Panel, Survey
    from biobank_assets.survival.ratios.association import Association
    from biobank_assets.survival.ratios.two_phase import TwoPhase
    from biobank_assets.survival.ratios.wide_panel import WidePanel

RATIOS = "ratios"

_DISEASES_AT_ONCE = 4
_CELLS_IN_MEMORY = 90_000_000
"""People times diseases over all cores, for a factored panel: each batch multiplies it out."""

_UNSTATED = {"refusal", "logged", "analytes", "key", "to_log"}

_Panel = tuple[inputs.PanelHeading, "Panel | WidePanel | TwoPhase | None"]


def association_steps(study: str, features: str) -> list[Step]:
    outputs = (*inputs.OF_OUTCOMES, *inputs.OF_ANALYTES, *subsamples.OF_CORRECTIONS)
    associations = Step(
        name=f"studies/{study}/associations",
        description="Each analyte's adjusted hazard ratio for a disease.",
        compute=partial(_associate, features),
        needs=(Need(features, outputs),),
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
    ratios = ASSOCIATIONS.from_frame(context.frame(associations, RATIOS))
    return {ASSOCIATIONS: ratios.with_columns(q_values("p_value", "origin", "method"))}


def _associate(features: str, context: StepContext) -> Batch:
    stored = context.model(features, inputs.Panels, inputs.PANELS)
    covariates, batches = without_batches(context.frame(features, inputs.COVARIATES))
    account = context.model(features, Account, inputs.ACCOUNT).model_dump()
    account["stratified_by"] = account["stratified_by"] or names_of(batches)
    matrix: np.ndarray = np.empty((context.frame(features, inputs.CENSORING).height, 0))
    if covariates.width:
        matrix = Preprocessor.fit(covariates, log=False).transform(covariates)
    panels = list(_read_panels(context, features, stored, matrix))
    work = _Work(stored, panels, covariates, matrix, numbered_strata(batches), account)
    size = min(_DISEASES_AT_ONCE, -(-len(context.partitions) // cores()))
    if work.wide_panels:
        size = max(min(_CELLS_IN_MEMORY // len(matrix), len(context.partitions)) // cores(), size)
    yield from for_each_disease(context, features, in_batches(context.partitions, size), work)


def _read_panels(
    context: StepContext, features: str, stored: inputs.Panels, covariates: np.ndarray
) -> Iterator[_Panel]:
    from biobank_assets.stats.survey.variance import Clusters
    from biobank_assets.survival.associations import Panel
    from biobank_assets.survival.ratios.wide_panel import WidePanel

    outputs, values_of = (
        context.outputs_of(features),
        shelf.read_shelf(context, features, shelf.ANALYTES),
    )
    survey, measured = None, dict[str, pl.Series]()
    if inputs.CLUSTERS in outputs:
        survey = context.model(features, Clusters, inputs.CLUSTERS)
    for heading, weights in subsamples.panels_of(stored, context.frame(features, inputs.WEIGHTS)):
        values = values_of(heading.key)
        design = covariates, weights, None if weights is None else survey
        if isinstance(values, Factored):
            yield heading, None if heading.refusal else WidePanel(values, *design)
            continue
        values = pl.DataFrame([_on_scale(values[name], heading) for name in heading.analytes])
        if heading.origin == "measured":
            measured |= values.to_dict()
        matrix = _matrix(values)
        yield heading, None if heading.refusal else Panel(matrix, *design)
    if subsamples.SUBSAMPLES in outputs:
        yield from _read_subsamples(context, features, measured, covariates, survey)


def _read_subsamples(
    context: StepContext,
    features: str,
    measured: dict[str, pl.Series],
    covariates: np.ndarray,
    survey: "Survey | None",
) -> Iterator[_Panel]:
    from biobank_assets.survival.ratios.two_phase import TwoPhase

    headings = context.model(features, subsamples.Subsamples, subsamples.SUBSAMPLES).headings
    imputed = context.frame(features, subsamples.STAND_INS).to_dict()
    weights = shelf.parted(context.frame(features, subsamples.SUBSAMPLE_WEIGHTS), len(headings))
    for sample, weight in zip(headings, weights, strict=True):
        if sample.refusal:
            yield sample, None
            continue
        own, stand_ins = (
            _matrix(pl.DataFrame([columns[name] for name in sample.analytes]))
            for columns in (measured, imputed)
        )
        everyone, assay = weight.to_numpy().T
        yield sample, TwoPhase(own, stand_ins, covariates, everyone, assay, survey)


def _on_scale(column: pl.Series, heading: inputs.PanelHeading) -> pl.Series:
    return cast(pl.Series, log_if_skewed(column)) if column.name in heading.to_log else column


def _matrix(values: pl.DataFrame) -> np.ndarray:
    matrix = values.cast(pl.Float64).to_numpy()
    for column in np.flatnonzero(np.isinf(matrix).any(axis=0)):
        name = values.columns[column]
        raise BiobankError(f"Analyte {name!r} has an infinite value. Correct or blank it.")
    return matrix


@dataclass(frozen=True)
class _Work:
    """From some diseases to their rows."""

    stored: inputs.Panels
    panels: list[_Panel]
    covariates: pl.DataFrame
    matrix: np.ndarray
    """Of the covariates."""
    batches: np.ndarray | None
    """Strata that the study's arms do not have."""
    account: dict[str, Any]

    def __call__(self, diseases: Sequence[str], outcomes: Outcomes) -> list[Outputs]:
        if self.batches is not None:
            outcomes = replace(outcomes, strata=self.batches)
        wide = self._of_wide_panels(diseases, outcomes)
        rows = (self._rows(name, outcomes, at, wide[at]) for at, name in enumerate(diseases))
        return [{RATIOS: pl.concat([ASSOCIATIONS.empty(), *own])} for own in rows]

    @property
    def wide_panels(self) -> dict[int, "WidePanel"]:
        """By their place among the panels."""
        from biobank_assets.survival.ratios.wide_panel import WidePanel

        return {at: p for at, (_, p) in enumerate(self.panels) if isinstance(p, WidePanel)}

    def _of_wide_panels(
        self, diseases: Sequence[str], outcomes: Outcomes
    ) -> list[dict[int, "Association"]]:
        """For each disease. They are fitted together, unlike those of the other panels."""
        from biobank_assets.survival.ratios.null_models import NullModels

        nulls = NullModels(self.matrix, outcomes, self.stored.min_events)
        has_own_sd = [disease in self.stored.of_some for disease in diseases]
        found = {at: panel.associate(nulls, has_own_sd) for at, panel in self.wide_panels.items()}
        return [{at: each[d] for at, each in found.items()} for d in range(len(diseases))]

    def _rows(
        self, disease: str, outcomes: Outcomes, index: int, wide: dict[int, "Association"]
    ) -> Iterator[pl.DataFrame]:
        at_risk = outcomes.at_risk[:, index]
        adjusters = (column.filter(at_risk) for column in self.covariates)
        varying = ", ".join(column.name for column in adjusters if _varies(column))
        for at, (heading, panel) in enumerate(self.panels):
            shared = self.account | heading.model_dump(exclude=_UNSTATED)
            shared |= {"disease": disease, "adjusted_for": varying}
            if at in wide:
                figures: dict[str, Any] = _columns(wide[at])
            else:
                figures = self._figures(heading, panel, outcomes, index, disease)
            rows = pl.DataFrame({"analyte": heading.analytes}, {"analyte": pl.String}).with_columns(
                **{name: pl.lit(values) for name, values in (shared | figures).items()},
                scale=pl.when(pl.col("analyte").is_in(heading.logged))
                .then(pl.lit("log"))
                .otherwise(pl.lit("linear")),
            )
            yield ASSOCIATIONS.from_frame(rows).fill_nan(None)

    def _figures(
        self,
        heading: inputs.PanelHeading,
        panel: "Panel | WidePanel | TwoPhase | None",
        outcomes: Outcomes,
        index: int,
        disease: str,
    ) -> dict[str, Any]:
        from biobank_assets.survival.associations import Panel

        if panel is None:
            return {"status": heading.refusal, "n": 0, "events": 0}
        given, has_own_sd = (
            (outcomes, index, self.stored.min_events),
            disease in self.stored.of_some,
        )
        if isinstance(panel, Panel):
            # Beside a corrected ratio, the measured one has the same kind of interval.
            is_robust = heading.origin == "measured" and self._has_corrections
            return _columns(panel.associate(*given, has_own_sd=has_own_sd, is_robust=is_robust))
        corrected = dict(vars(cast("TwoPhase", panel).associate(*given, has_own_sd=has_own_sd)))
        return _columns(corrected.pop("found")) | {k: pl.Series(v) for k, v in corrected.items()}

    @property
    def _has_corrections(self) -> bool:
        return self.panels[-1][0].origin == "corrected"


def _varies(column: pl.Series) -> bool:
    return len(column) > 1 and column.ne_missing(column[:1]).any()


def _columns(found: "Association") -> dict[str, pl.Series]:
    names = ("n", "events", "hazard_ratio", "p_value", "ph_p_value")
    columns = {name: getattr(found, name) for name in names} | {"status": found.status.tolist()}
    columns["ci_low"], columns["ci_high"] = found.ci
    return {name: pl.Series(values) for name, values in columns.items()}
