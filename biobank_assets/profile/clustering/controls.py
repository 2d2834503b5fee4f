"""Negative controls: what a clustering must not merely repeat."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from sklearn.cluster import KMeans

from biobank_assets.learning.preprocess import is_gap

LIMIT = 0.3
INPUT_LIMIT = 0.6
"""A phenotype may well go with a category among the inputs. It may not be that category."""

_BINS = 5
_GAP_PATTERNS = 6


@dataclass(frozen=True)
class Control:
    name: str
    groups: np.ndarray
    limit: float = LIMIT


def negative_controls(known: pl.DataFrame, inputs: pl.DataFrame) -> list[Control]:
    """`known` is as `Samples.controls`. A control that does not vary is left out."""
    gaps = np.column_stack([is_gap(column) for column in inputs])
    controls = [
        *(Control(column.name, _groups(column)) for column in known),
        Control("missingness", _quantile_groups(pl.Series(gaps.sum(axis=1)))),
        Control("assay_availability", _gap_patterns(gaps)),
        *(
            Control(f"input {column.name}", _groups(column), INPUT_LIMIT)
            for column in inputs
            if not column.dtype.is_numeric() or column.drop_nulls().n_unique() == 2
        ),
    ]
    return [control for control in controls if np.ptp(control.groups)]


def _groups(column: pl.Series) -> np.ndarray:
    """Whole numbers name groups, as those of plates do. Ages and fractions are amounts."""
    column = column.set(is_gap(column), None)
    if column.dtype.is_numeric() and (column.name == "age" or (column != column.round()).any()):
        return _quantile_groups(column)
    return column.rank("dense").fill_null(0).to_numpy()


def _quantile_groups(amounts: pl.Series) -> np.ndarray:
    """Fifths, or nearly: equal amounts stay together. Gaps are a group of their own."""
    below = (amounts.rank("min") - 1) * _BINS // max(amounts.count(), 1)
    return (below + 1).fill_null(0).to_numpy()


def _gap_patterns(gaps: np.ndarray) -> np.ndarray:
    """People, grouped by which inputs they lack. The exact patterns would be too many."""
    distinct = len({row.tobytes() for row in gaps})
    return KMeans(min(distinct, _GAP_PATTERNS), random_state=0).fit_predict(gaps.astype(np.float32))
