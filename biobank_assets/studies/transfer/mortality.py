"""The target's model of death from any cause, which competes in every risk curve."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.settings.study import Endpoints
from biobank_assets.stats.gate import OK
from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.survival.cox_model import ArmModels
from biobank_assets.survival.endpoints import follow_up
from biobank_assets.survival.width import WIDEST_NARROW

MORTALITY = "mortality"
"""The output of the features step that holds it."""


def fit_mortality(
    cohort: Cohort, blocks: Mapping[str, pl.DataFrame], rules: Endpoints
) -> ArmModels:
    """A ridge Cox model, or for wide inputs an arm's, whether or not the study scans death. It is
    empty if nobody died."""
    from biobank_assets.survival.cox import fit_cox
    from biobank_assets.survival.features import ArmDesign, Block
    from biobank_assets.survival.risk_sets import RiskSets

    preprocessors = {name: Preprocessor.fit(block) for name, block in blocks.items()}
    unfitted = ArmModels(preprocessors=preprocessors, diseases={})
    if (death := cohort.info.all_cause_death) is None or not unfitted.columns:
        return unfitted
    deaths = follow_up(cohort, [death], rules)
    if len(unfitted.columns) > WIDEST_NARROW:
        rows = np.arange(len(cohort))
        parts = [Block.of(blocks[name], own, rows, rows[:0]) for name, own in preprocessors.items()]
        [found], _ = ArmDesign(parts).fit([RiskSets.of(deaths, 0)])
        return unfitted.model_copy(update={"diseases": {death: found.model} if found.model else {}})
    fit = fit_cox(
        unfitted.matrix(blocks),
        deaths.time,
        deaths.event,
        deaths.at_risk,
        ridge="tuned",
        groups=np.array([block for block, _ in unfitted.columns]),
    )[0]
    return unfitted.model_copy(update={"diseases": {death: fit.model} if fit.status == OK else {}})
