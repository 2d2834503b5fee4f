"""The step that gives each analyte a hazard ratio, a partition a disease."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from biobank_assets.engine import Batch, Outputs, StepContext
from biobank_assets.errors import BiobankError
from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.steps import inputs
from biobank_assets.survival.steps.batches import for_each_disease, in_batches
from biobank_assets.survival.tables import ASSOCIATIONS

if TYPE_CHECKING:
    from biobank_assets.survival.associations import Association, Panel

RATIOS = "ratios"

_DISEASES_AT_ONCE = 4

_Panels = list[tuple[inputs.PanelHeading, list[str], "Panel | None"]]


def associate_analytes(features: str, context: StepContext) -> Batch:
    stored = context.model(features, inputs.Panels, inputs.PANELS)
    work = partial(_associate, _read_panels(context, features, stored), stored.min_events)
    yield from for_each_disease(
        context, features, in_batches(context.partitions, _DISEASES_AT_ONCE), work
    )


def _read_panels(context: StepContext, features: str, stored: inputs.Panels) -> _Panels:
    from biobank_assets.stats.survey.variance import Clusters
    from biobank_assets.survival.associations import Panel

    if not stored.headings:
        return []
    analytes, weights = (
        inputs.parted(context.frame(features, output), len(stored.headings))
        for output in (inputs.ANALYTES, inputs.WEIGHTS)
    )
    frame = context.frame(features, inputs.COVARIATES)
    covariates: np.ndarray = np.empty((analytes[0].height, 0))
    if frame.width:
        covariates = Preprocessor.fit(frame, log=False).transform(frame)
    panels: _Panels = []
    for heading, values, weight in zip(stored.headings, analytes, weights, strict=True):
        matrix, panel = values.cast(pl.Float64).to_numpy(), None
        for column in np.flatnonzero(np.isinf(matrix).any(axis=0)):
            name = values.columns[column]
            raise BiobankError(f"Analyte {name!r} has an infinite value. Correct or blank it.")
        if heading.weight:
            clusters = context.model(features, Clusters, inputs.CLUSTERS)
            panel = Panel(matrix, covariates, weight.to_series().to_numpy(), clusters)
        elif not heading.refusal:
            panel = Panel(matrix, covariates)
        panels.append((heading, values.columns, panel))
    return panels


def _associate(
    panels: _Panels, min_events: int, diseases: Sequence[str], outcomes: Outcomes
) -> list[Outputs]:
    from biobank_assets.survival.associations import Association

    outputs: list[Outputs] = []
    for index, disease in enumerate(diseases):
        rows = []
        for heading, names, panel in panels:
            refused = [Association(str(heading.refusal), 0, 0)] * len(names)
            found = panel.associate(outcomes, index, min_events) if panel else refused
            shared = {"disease": disease, **heading.model_dump(exclude={"refusal"})}
            rows += [shared | _row(*pair) for pair in zip(names, found, strict=True)]
        outputs.append({RATIOS: ASSOCIATIONS.from_rows(rows)})
    return outputs


def _row(analyte: str, found: "Association") -> dict[str, Any]:
    low, high = found.ci
    names = ("status", "n", "events", "hazard_ratio", "p_value", "ph_p_value")
    return {"analyte": analyte, "ci_low": low, "ci_high": high} | {
        n: getattr(found, n) for n in names
    }
