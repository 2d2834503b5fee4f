"""The step that gathers a scan's signatures into a model for scoring new people."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.counts import libraries_of
from biobank_assets.cohort.stored import cohort_need, read_cohort
from biobank_assets.engine import Need, Outputs, Step, StepContext
from biobank_assets.engine.store.pins import MODEL, model_step
from biobank_assets.stats.preprocess import Feature, Preprocessor
from biobank_assets.studies.card import ModelCard, describe_inputs
from biobank_assets.studies.survival.settings import SurvivalStudy
from biobank_assets.studies.survival.signature_model import Signature, SignatureModel, summary
from biobank_assets.survival.plan import ScanPlan
from biobank_assets.survival.steps import read_models
from biobank_assets.survival.steps.arms import MODELS, scan_step
from biobank_assets.survival.steps.inputs import PLAN, PREPROCESSING
from biobank_assets.survival.steps.shelf import BLOCKS, parted
from biobank_assets.survival.tables import METRICS

SAMPLES = "samples"
"""An output of the features step: the ids of its people."""


def step(name: str, study: SurvivalStudy, features: str) -> Step:
    return Step(
        model_step(name),
        "Each disease's signatures, for scoring new people.",
        partial(_gather, name, study, features),
        needs=(
            cohort_need(study.cohort, outcomes=False, releases=study.releases),
            Need(features, (PLAN, PREPROCESSING, BLOCKS, SAMPLES)),
            Need(scan_step(name), (MODELS, METRICS), is_partial=True),
        ),
        settings=study,
    )


def _gather(name: str, study: SurvivalStudy, features: str, context: StepContext) -> Outputs:
    plan, cohort = context.model(features, ScanPlan, PLAN), read_cohort(context, study.cohort)
    blocks = parted(context.frame(features, BLOCKS), len(plan.blocks))
    columns = {column.name: column for block in blocks for column in block}
    signatures = list(_signatures(context, name, features, plan, cohort, columns))
    if not signatures:
        context.notice("no disease has a signature, so the model is empty. See survival.metrics.")
    signatures.sort(key=lambda each: (each.disease, each.size))
    used = {column for each in signatures for column in each.inputs}
    inputs = pl.DataFrame([column for column in columns.values() if column.name in used])
    rows = context.frame(features, SAMPLES)
    held_out = context.frame(scan_step(name), METRICS).drop_nulls("c_index")
    c_index = {(d, arm): c for d, arm, c in held_out["disease", "arm", "c_index"].iter_rows()}
    measured = [column for column in inputs.columns if column not in study.terms]
    limits = {
        "It ranks people, and gives no absolute risk.": True,
        "It predicts, and does not explain: changing an input need not change the risk.": True,
        "It was fitted on the age scale, so it compares people of one age.": study.time_scale
        == "age",
        f"It compares people of the same {', '.join(study.strata)}.": bool(study.strata),
        **{f"The input {k} is “{term}”.": k in used for k, term in study.terms.items()},
    }
    card = ModelCard(
        kind=study.kind,
        method="A Cox model of the baseline and a few chosen analytes",
        summary=summary(signatures),
        claim="future risk",
        cohort=study.cohort,
        inputs=describe_inputs(inputs, cohort.info.units),
        libraries=tuple(libraries_of(cohort, measured).values()),
        training_rows=rows.height,
        seed=study.seed,
        data_fingerprint=context.data_fingerprint,
        metrics={
            s.metric: c_index[s.disease, s.arm] for s in signatures if (s.disease, s.arm) in c_index
        },
        limits=tuple(limit for limit, applies in limits.items() if applies),
    )
    model = SignatureModel(card=card, signatures=tuple(signatures))
    return {MODEL: model, "rows": rows, "inputs": inputs}


def _signatures(
    context: StepContext,
    name: str,
    features: str,
    plan: ScanPlan,
    cohort: Cohort,
    columns: Mapping[str, pl.Series],
) -> Iterator[Signature]:
    shared: dict[Feature, Feature | None] = {}
    sex = cohort.info.roles.get("sex", "")
    has_sex = sex in columns and columns[sex].dtype == pl.String
    for arm in (arm for arm in plan.arms if arm.size):
        models = read_models(context, name, features, arm.arm)
        fitted = [(b, f) for b, each in models.preprocessors.items() for f in each.features]
        for disease, model in models.diseases.items():
            kept = []
            for index in np.flatnonzero(model.coef):
                block, feature = fitted[index]
                if feature not in shared:
                    shared[feature] = feature.shareable(columns[feature.source])
                if own := shared[feature]:
                    kept.append((index, block, own))
            at_risk = cohort.info.facts(disease).sex
            if kept:
                sources = tuple(dict.fromkeys(f.source for _, _, f in kept))
                yield Signature(
                    disease=disease,
                    size=arm.size,
                    preprocessor=Preprocessor(
                        inputs=sources, features=tuple(f for _, _, f in kept)
                    ),
                    coef=model.coef[[index for index, _, _ in kept]],
                    analytes=tuple(dict.fromkeys(f.source for _, b, f in kept if b in arm.panel)),
                    only_sex=(sex, at_risk) if at_risk and has_sex else None,
                )
