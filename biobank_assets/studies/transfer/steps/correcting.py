"""Gives the scan what it needs to correct the measured hazard ratios by the imputed values."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from biobank_assets.stats.splits import folds
from biobank_assets.studies.transfer.method import FOLDS, NO_FOLD
from biobank_assets.studies.transfer.settings import TransferStudy
from biobank_assets.studies.transfer.steps.stored import Target
from biobank_assets.survival.ratios.subsamples import Corrections

if TYPE_CHECKING:
    from biobank_assets.studies.transfer.imputer import Imputer


def with_corrections(
    scan: dict[Any, Any],
    study: TransferStudy,
    target: Target,
    blocks: dict[str, pl.DataFrame],
    imputers: Sequence["Imputer"],
    logged: Sequence[str],
) -> dict[Any, Any]:
    """`scan` is from `scan_outputs`. The first method corrects."""
    covariates, imputer = blocks["covariates"], imputers[0]
    # A method that is not cross-fitted leaves only one fold of its training people in the scan.
    scanned_folds = min(len(each.model.held_out) for each in imputers) or FOLDS
    stands_for = np.where(target.fold == NO_FOLD, 1, FOLDS / scanned_folds)
    analytes = [name for name in imputer.analytes if name not in covariates]
    known = Corrections(
        target.cohort, covariates, blocks["inputs"], study.where, study.subsample, stands_for
    )
    impute = partial(_imputed_alike, imputer, target, study.seed)
    return known.added_to(scan, analytes, imputer.method, logged, impute)


def _imputed_alike(imputer: "Imputer", target: Target, seed: int) -> pl.DataFrame:
    """If some people trained the model, everyone is imputed by a fold's (cross-prediction).

    The model of all folds is a little better, so it would set the unmeasured apart.
    """
    fold, held_out = target.fold, np.array(imputer.model.held_out)
    if (fold != NO_FOLD).any():
        drawn = held_out[folds(target.cohort.samples["person_id"], len(held_out), seed)]
        fold = np.where(fold == NO_FOLD, drawn, fold)
    return imputer.standardised(target.inputs, fold)
