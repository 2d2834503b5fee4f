"""How a fitted method agrees with the measured panel, in samples that it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from biobank_assets.studies.transfer.accuracy import accuracy
from biobank_assets.studies.transfer.alignment import retrieval
from biobank_assets.studies.transfer.alignment.aligned import Aligned, Member
from biobank_assets.studies.transfer.method import Pairs

RECOVERED_ABOVE_R = 0.3


@dataclass(frozen=True)
class Agreement:
    """A row of imputation.alignment, and the rows of alignment.recovery."""

    summary: dict[str, Any]
    recovery: pl.DataFrame


def agreement(model: Aligned, pairs: Pairs, analytes: Sequence[str]) -> Agreement:
    folds = [_fold(model.member(fold), pairs.take(pairs.fold == fold)) for fold in model.held_out]
    figures, measured, predicted = zip(*folds, strict=True)
    r = pl.col("correlation").fill_nan(None)
    recovery = accuracy(np.vstack(measured), np.vstack(predicted)).select(
        "n",
        analyte=pl.Series(analytes),
        r=r,
        is_recovered=(r > RECOVERED_ABOVE_R).fill_null(False),
    )
    summary = {
        **pl.DataFrame(figures).mean().row(0, named=True),
        "fitted_method": model.method,
        "n": sum(map(len, measured)),
        "folds": len(folds),
        "median_r": recovery["r"].median(),
        "recovered": recovery["is_recovered"].sum(),
        "dimensions": model.dimensions,
    }
    return Agreement(summary, recovery)


def _fold(member: Member, pairs: Pairs) -> tuple[dict[str, float], np.ndarray, np.ndarray]:
    """The fold's figures, then its measured and predicted residuals. Filled gaps are not scored."""
    residuals = member.assays.residuals(pairs)
    points, panels = member.space.inputs(residuals.inputs), member.space.panel(residuals.panel)
    forward, reverse = retrieval.match_ranks(points, panels), retrieval.match_ranks(panels, points)
    figures = {
        "candidates": len(pairs) / len(retrieval.pools(len(pairs))),
        **{f"top_{k}": float(np.mean(forward <= k)) for k in (1, 5)},
        **{f"top_{k}_reverse": float(np.mean(reverse <= k)) for k in (1, 5)},
        "neighbour_overlap": retrieval.neighbour_overlap(points, residuals.panel),
        "inputs_neighbour_overlap": retrieval.neighbour_overlap(residuals.inputs, residuals.panel),
    }
    measured = np.where(np.isnan(pairs.panel), np.nan, residuals.panel)
    return figures, measured, member.panel_residuals(points)
