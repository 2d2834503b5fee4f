"""The control for non-linearity: natural cubic splines of the inputs."""

from collections.abc import Mapping
from typing import cast

import numpy as np
import polars as pl

from biobank_assets.stats.preprocess import Preprocessor, is_gap
from biobank_assets.stats.splines import restricted_cubic
from biobank_assets.survival.factored import Features
from biobank_assets.survival.plan import ScanPlan

_KNOTS = (0.05, 0.35, 0.65, 0.95)


def with_splines(plan: ScanPlan, blocks: Mapping[str, Features]) -> dict[str, Features]:
    """The stored blocks, and those that the plan derives from them."""
    frames = cast(Mapping[str, pl.DataFrame], blocks)
    curved = {
        name: splines(pl.DataFrame([column for block in of for column in frames[block]]))
        for name, of in plan.splines.items()
    }
    return {**blocks, **curved}


def splines(inputs: pl.DataFrame) -> pl.DataFrame:
    """The curved terms of each numeric input. They depend on no outcome."""
    columns: list[pl.Series] = []
    for column in inputs:
        if column.dtype.is_numeric() and _has_three_values(column):
            preprocessor = Preprocessor.fit(column.to_frame(), indicators=False)
            terms = _curved_terms(preprocessor.transform(column.to_frame())[:, 0])
            columns += [
                pl.Series(f"{column.name} spline {number}", term, pl.Float32)
                for number, term in enumerate(terms.T, start=1)
            ]
    return pl.DataFrame(columns)


def _has_three_values(column: pl.Series) -> bool:
    present = column.filter(~is_gap(column))
    return bool(len(present)) and present.is_between(present.min(), present.max(), "none").any()


def _curved_terms(values: np.ndarray) -> np.ndarray:
    """Orthogonal to the straight line and to each other, so that a penalty shrinks only curves."""
    knots = np.unique(np.quantile(values, _KNOTS, method="nearest"))
    if len(knots) < 3:
        return np.empty((len(values), 0))
    basis = np.column_stack([np.ones_like(values), restricted_cubic(values, knots)])
    return np.linalg.qr(basis)[0][:, 2:] * np.sqrt(len(values))
