"""The target's model of death from any cause, which competes in every risk curve."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.settings.study import Study
from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.survival.cox_model import ArmModels
from biobank_assets.survival.endpoints import follow_up
from biobank_assets.survival.stratifying import of_risk_sets, under_design
from biobank_assets.threads import one_blas_thread

MORTALITY = "mortality"
"""The output of the features step that holds it."""


def fit_mortality(cohort: Cohort, blocks: Mapping[str, pl.DataFrame], study: Study) -> ArmModels:
    """Fitted as an arm is, with any sampling weights, whether or not the study scans death. It is
    empty if nobody died."""
    from biobank_assets.survival.features import ArmDesign, Block
    from biobank_assets.survival.risk_sets import RiskSets

    preprocessors = {name: Preprocessor.fit(block) for name, block in blocks.items()}
    unfitted = ArmModels(preprocessors=preprocessors, diseases={})
    if (death := cohort.info.all_cause_death) is None or not unfitted.columns:
        return unfitted
    design, _ = of_risk_sets(cohort, study)
    deaths = under_design(follow_up(cohort, [death], study.endpoint_rules), design)
    rows = np.arange(len(cohort))
    parts = [Block.of(blocks[name], own, rows, rows[:0]) for name, own in preprocessors.items()]
    with one_blas_thread():
        [found], _ = ArmDesign(parts).fit([RiskSets.of(deaths, 0)])
    return unfitted.model_copy(update={"diseases": {death: found.model} if found.model else {}})
