"""How close imputed values come to measured ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from biobank_assets.cohort.subgroups import SUBGROUPS, groups
from biobank_assets.studies.transfer.imputer import Imputer
from biobank_assets.studies.transfer.method import Matrix, by_analyte
from biobank_assets.studies.transfer.scale import PanelScale

EVERYONE = "all"
_FEWEST_SAMPLES = 10
_ROUNDING = 1e-6  # so that a value at the detection limit is not missed by a last digit


def accuracy(
    measured: Matrix,
    predicted: Matrix,
    errors: Matrix | None = None,
    among: NDArray[np.bool_] | None = None,
) -> pl.DataFrame:
    """For each column: n, R², Pearson's r and, given the limits of errors, their coverage.

    R² is one minus the squared error over the variance of these samples, so a bias lowers it.
    """
    n, *figures = by_analyte(partial(_figures, errors), measured, predicted, among=among)
    named = dict(zip(("r2", "correlation", "coverage_90"), figures, strict=False))
    return pl.DataFrame({"n": n.astype(np.int64), **named}, nan_to_null=True)


def _figures(errors: Matrix | None, columns: slice, measured: Matrix, predicted: Matrix) -> Matrix:
    is_pair = ~np.isnan(measured + predicted)
    n = is_pair.sum(axis=0)

    def mean(values: np.ndarray) -> Matrix:
        return values.sum(axis=0, where=is_pair) / np.where(n < _FEWEST_SAMPLES, np.nan, n)

    def variance(centred: Matrix) -> Matrix:
        spread = mean(centred**2)
        return np.where(spread > 1e-20, spread, np.nan)

    error, truth, guess = (
        measured - predicted,
        measured - mean(measured),
        predicted - mean(predicted),
    )
    correlation = mean(truth * guess) / np.sqrt(variance(truth) * variance(guess))
    figures = [n, 1 - mean(error**2) / variance(truth), correlation.clip(-1, 1)]
    if errors is not None:
        low, high = errors[:, columns]
        figures.append(mean((low - _ROUNDING <= error) & (error <= high + _ROUNDING)))
    return np.stack(figures)


def by_sex(
    scales: PanelScale,
    measured: Matrix,
    predicted: Matrix,
    sex: pl.Series,
    errors: Matrix | None = None,
) -> pl.DataFrame:
    """The accuracy of each analyte, in everyone and in each sex."""
    masks = {EVERYONE: np.ones(len(sex), bool), **groups(sex)}
    return _within(scales, measured, predicted, masks, errors).rename({"subgroup": "sex"})


@dataclass(frozen=True)
class Accuracy:
    """An imputer's accuracy by sex, and by age band and ethnicity as far as those are known."""

    by_sex: pl.DataFrame
    subgroups: list[pl.DataFrame]

    @classmethod
    def of(
        cls, imputer: Imputer, measured: Matrix, predicted: Matrix, people: pl.DataFrame
    ) -> Self:
        """`people` holds their `demographics`."""
        compared = imputer.scales, measured, predicted
        kept = {"method": pl.lit(imputer.method), "is_kept": pl.col("analyte").is_in(imputer.kept)}
        return cls(
            by_sex(*compared, people["sex"], imputer.errors).with_columns(**kept),
            [
                _within(*compared, masks, imputer.errors).with_columns(
                    **kept, grouped_by=pl.lit(by)
                )
                for by in SUBGROUPS
                if (masks := groups(people[by]))
            ],
        )

    def labelled(self, **labels: str) -> "Accuracy":
        """With further columns, each of one value."""
        columns = {name: pl.lit(value) for name, value in labels.items()}
        return Accuracy(
            self.by_sex.with_columns(**columns), [f.with_columns(**columns) for f in self.subgroups]
        )


def _within(
    scales: PanelScale,
    measured: Matrix,
    predicted: Matrix,
    masks: Mapping[str, NDArray[np.bool_]],
    errors: Matrix | None,
) -> pl.DataFrame:
    analytes = pl.DataFrame(
        {"analyte": scales.analytes, "scale": [s.transformation for s in scales.scales]}
    )
    parts = (
        analytes.hstack(accuracy(measured, predicted, errors, rows)).with_columns(
            subgroup=pl.lit(name)
        )
        for name, rows in masks.items()
    )
    return pl.concat(parts).filter(pl.col("n") > 0)
