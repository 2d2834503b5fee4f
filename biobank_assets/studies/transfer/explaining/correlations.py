"""Partial correlations of measured analytes with predicted risks."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import stats

from biobank_assets.stats.preprocess import Preprocessor

Floats = NDArray[np.floating]

MIN_DEGREES_OF_FREEDOM = 10
ANALYTES_AT_ONCE = 256


def correlate(
    analytes: pl.DataFrame, risks: pl.DataFrame, covariates: pl.DataFrame
) -> pl.DataFrame:
    """`analyte`, `disease`, `n`, `partial_r` and `p_value`, from frames with one row a person.

    `risks` has a column for each disease, without gaps. Each analyte is logged if it is skewed,
    and uses everyone who has it. Where a correlation is not defined it is null.
    """
    adjusted = Preprocessor.fit(covariates, log=False).transform(covariates)
    design = np.column_stack([np.ones(risks.height), *adjusted.T])
    scores = risks.to_numpy().astype(np.float64)
    scores -= scores.mean(axis=0)
    scale, found = Preprocessor.fit(analytes, indicators=False), []
    for start in range(0, max(len(scale.features), 1), ANALYTES_AT_ONCE):
        part = Preprocessor(inputs=(), features=scale.features[start : start + ANALYTES_AT_ONCE])
        found.append(partial_correlations(part.transform(analytes, keep_gaps=True), scores, design))
    n, r, p_value = (np.concatenate(parts).ravel() for parts in zip(*found, strict=True))
    pairs = pl.DataFrame({"analyte": scale.names}, {"analyte": pl.String}).join(
        pl.DataFrame({"disease": risks.columns}), how="cross", maintain_order="left_right"
    )
    return pairs.with_columns(n=n.astype(np.int64), partial_r=r, p_value=p_value).fill_nan(None)


def partial_correlations(x: Floats, y: Floats, design: Floats) -> tuple[Floats, Floats, Floats]:
    """The n, r and p of each column of `x`, which may have gaps, with each column of `y`.

    Every column of `x` has its own people, and so its own regressions on the design. Their sums
    are products with the mask of who is measured, so ragged columns cost no more than full ones.
    """
    mask = (~np.isnan(x)).astype(np.float64)
    x = np.nan_to_num(x)
    gappy = ~mask.all(axis=1)

    def sums(values: Floats, times: Floats) -> Floats:
        """Over each column's people: everyone's, less that of those who lack it."""
        lacking = (1 - mask[gappy]) * times[gappy, None]
        return times @ values - lacking.T @ values[gappy]

    gram = np.stack([mask.T @ (design * column[:, None]) for column in design.T], axis=1)
    y_sums = np.stack([sums(y, column) for column in design.T], axis=1)
    inverse = np.linalg.pinv(gram, rcond=1e-10, hermitian=True)
    residuals = mask * (x - design @ np.einsum("aij,ja->ia", inverse, design.T @ x))

    x_spread, y_total = (residuals**2).sum(axis=0)[:, None], mask.T @ y**2
    y_spread = y_total - (y_sums * (inverse @ y_sums)).sum(axis=1)
    n = np.broadcast_to(mask.sum(axis=0)[:, None], y_spread.shape)
    freedom = n - np.linalg.matrix_rank(gram, rtol=1e-10, hermitian=True)[:, None] - 1
    varies = (x_spread > 1e-9 * n) & (y_spread > 1e-9 * y_total)
    spread = np.where(varies & (freedom >= MIN_DEGREES_OF_FREEDOM), x_spread * y_spread, np.nan)
    r = np.clip(residuals.T @ y / np.sqrt(spread), -1, 1)
    return n, r, stats.beta.cdf(1 - r**2, freedom / 2, 0.5)
