"""Negative controls: what a clustering must not merely repeat."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.stats.contingency import crosstab
from sklearn.cluster import KMeans

from biobank_assets.stats.preprocess import is_gap
from biobank_assets.studies.profile.clustering.statistics import cramers_v

LIMIT = 0.3
SAME_LIMIT = 0.6
"""A phenotype may well go with a category among the inputs. It may not be that category, and no
two clusters may be the two sides of any control."""

_BINS = 5
_GAP_PATTERNS = 6
_MOST_LEVELS = 12
"""The gaps between an input's few levels, as on a rating scale, would pass for valleys."""


class ControlAssociation(NamedTuple):
    """The columns of `profile.controls`."""

    control: str
    cramers_v: float
    pair_cramers_v: float
    """Among many clusters, two that are one group in two batches add little to the overall V."""
    has_passed: bool


@dataclass(frozen=True)
class Control:
    name: str
    groupings: list[np.ndarray]
    """The ways in which it groups people. The one that a clustering follows most counts."""
    limit: float = LIMIT

    def association(self, clusters: np.ndarray) -> ControlAssociation:
        tables = [crosstab(clusters, groups).count for groups in self.groupings]
        overall = max(map(cramers_v, tables))
        pairs = (np.stack(pair) for counts in tables for pair in combinations(counts, 2))
        of_pair = max(map(cramers_v, pairs), default=0.0)
        has_passed = overall < self.limit and of_pair < SAME_LIMIT
        return ControlAssociation(self.name, overall, of_pair, has_passed)


def negative_controls(known: pl.DataFrame, inputs: pl.DataFrame) -> list[Control]:
    """`known` is as `ProfileSamples.controls`. A control that does not vary is left out."""
    gaps = np.column_stack([is_gap(column) for column in inputs])
    controls = [
        *(Control(column.name, _groupings(column)) for column in known),
        Control("missingness", [_quantile_groups(pl.Series(gaps.sum(axis=1)))]),
        Control("assay_availability", [_gap_patterns(gaps)]),
        *(
            Control(f"input {column.name}", [_levels(column)], SAME_LIMIT)
            for column in inputs
            if not column.dtype.is_numeric() or column.drop_nulls().n_unique() <= _MOST_LEVELS
        ),
    ]
    return [control for control in controls if np.ptp(control.groupings[0])]


def _groupings(column: pl.Series) -> list[np.ndarray]:
    """Ages and fractions are amounts. Whole numbers may name plates or count days, and so may
    text that mostly differs, as times do: those are taken both ways."""
    column = column.set(is_gap(column), None)
    if column.dtype.is_numeric() and (column.name == "age" or (column != column.round()).any()):
        return [_quantile_groups(column)]
    is_ordered = column.dtype.is_numeric() or 2 * column.n_unique() > len(column)
    return [_levels(column), *([_quantile_groups(column)] if is_ordered else [])]


def _levels(column: pl.Series) -> np.ndarray:
    return column.set(is_gap(column), None).rank("dense").fill_null(0).to_numpy()


def _quantile_groups(amounts: pl.Series) -> np.ndarray:
    """Fifths, or nearly: equal amounts stay together. Gaps are a group of their own."""
    below = (amounts.rank("min") - 1) * _BINS // max(amounts.count(), 1)
    return (below + 1).fill_null(0).to_numpy()


def _gap_patterns(gaps: np.ndarray) -> np.ndarray:
    """People, grouped by which inputs they lack. The exact patterns would be too many."""
    distinct = len({row.tobytes() for row in gaps})
    return KMeans(min(distinct, _GAP_PATTERNS), random_state=0).fit_predict(gaps.astype(np.float32))
