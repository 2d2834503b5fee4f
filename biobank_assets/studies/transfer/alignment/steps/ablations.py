"""The opt-in ablations: of CLIP's temperature, and of the covariates."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.population import outcome_names
from biobank_assets.engine import Outputs, Step, StepContext
from biobank_assets.studies.transfer.alignment.steps.diseases import (
    advantages_need,
    read_advantages,
)
from biobank_assets.studies.transfer.alignment.steps.scanning import run_scan, scan_settings
from biobank_assets.studies.transfer.alignment.tables import (
    COVARIATE_ABLATION,
    TEMPERATURE_ABLATION,
)
from biobank_assets.studies.transfer.settings import TransferStudy
from biobank_assets.studies.transfer.steps import stored
from biobank_assets.studies.transfer.steps.scan import scan_needs, scanned_people
from biobank_assets.studies.transfer.steps.training import run_for
from biobank_assets.survival.plan import Arm, Comparison

TEMPERATURES = (0.01, 0.1, 1.0, 10.0, 100.0)


def steps(name: str, study: TransferStudy) -> list[Step]:
    kinds = {
        "temperature": (
            _temperature,
            TEMPERATURE_ABLATION,
            "clip, retrained from five temperatures.",
        ),
        "covariates": (_covariates, COVARIATE_ABLATION, "The scan, with and without covariates."),
    }
    return [
        Step(
            name=f"studies/{name}/alignment/{kind}_ablation",
            description=description,
            compute=partial(compute, name, study),
            needs=(*scan_needs(name, study), advantages_need(name)),
            settings=(scan_settings(study), study.alignment),
            tables=(table,),
        )
        for kind, (compute, table, description) in kinds.items()
        if kind in study.analyses.ablations
    ]


def _temperature(name: str, study: TransferStudy, context: StepContext) -> Outputs:
    from biobank_assets.studies.transfer.alignment.agreement import agreement
    from biobank_assets.studies.transfer.alignment.methods import fit

    training, target = stored.read_pairs(context, name), scanned_people(context, name, study)
    inputs, fold, run = target.inputs, target.fold, run_for(context, study.seed)
    figures, blocks = {}, {}
    for temperature in TEMPERATURES:
        settings = study.alignment.model_copy(update={"temperature": temperature})
        model = fit("clip", training.pairs, settings, run)
        found = agreement(model, training.pairs, training.scales.analytes)
        figures[str(temperature)] = {"temperature": temperature, **found.summary}
        blocks[str(temperature)] = model.representation(inputs, fold)
    blocks["covariates"] = model.main.assays.covariates.transform(inputs)
    arms = [Arm(arm=block, blocks=("covariates", block)) for block in figures]
    compared = [Comparison(arm=arm, baseline=arms[0]) for arm in arms]
    found_rows = list(_contrasts(context, name, study, target.cohort, blocks, compared))
    rows = [
        {**figures[arm], **row}
        for arm in figures
        for row in [row for row in found_rows if row["model"] == arm] or [{}]
    ]
    return {TEMPERATURE_ABLATION: TEMPERATURE_ABLATION.from_rows(rows)}


def _covariates(name: str, study: TransferStudy, context: StepContext) -> Outputs:
    target, models = (
        scanned_people(context, name, study),
        stored.read_aligned(context, name, study),
    )
    inputs, fold = target.inputs, target.fold
    blocks = next(iter(models.values())).main.assays.blocks(inputs)
    covariates, residuals, both = _arm("covariates"), _arm("inputs"), _arm("covariates", "inputs")
    pairs = [(covariates, residuals), (both, residuals), (both, covariates)]
    for method, model in models.items():
        blocks[method] = model.representation(inputs, fold)
        alone = Arm(arm="representation", blocks=(method,), method=method)
        adjusted = Arm(
            arm="covariates + representation", blocks=("covariates", method), method=method
        )
        pairs += [(alone, residuals), *((adjusted, other) for other in (covariates, both, alone))]
    compared = [Comparison(arm=arm, baseline=baseline) for arm, baseline in pairs]
    rows = _contrasts(context, name, study, target.cohort, blocks, compared)
    return {COVARIATE_ABLATION: COVARIATE_ABLATION.from_rows(rows)}


def _arm(*blocks: str) -> Arm:
    return Arm(arm=" + ".join(blocks), blocks=blocks)


def _contrasts(
    context: StepContext,
    name: str,
    study: TransferStudy,
    cohort: Cohort,
    blocks: Mapping[str, np.ndarray],
    compared: Sequence[Comparison],
) -> Iterator[dict[str, Any]]:
    """For each comparison and disease set, the differences in C across its diseases."""
    from biobank_assets.studies.transfer.alignment.summaries import (
        across_diseases,
        with_disease_sets,
    )

    _, differences = run_scan(cohort, outcome_names(cohort, study), blocks, compared, study)
    in_c = differences.filter(metric="c_index").rename({"arm": "model", "baseline": "reference"})
    key = ["method", "model", "reference", "disease_set"]
    in_sets = with_disease_sets(in_c, read_advantages(context, name)).sort(key)
    for values, rows in in_sets.group_by(key, maintain_order=True):
        yield dict(zip(key, values, strict=True)) | across_diseases(rows["delta"])
