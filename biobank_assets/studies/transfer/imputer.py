"""A fitted method, with all that is needed to apply it to anyone, in blocks of bounded size."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from biobank_assets.storable import Storable
from biobank_assets.studies.transfer.alignment.aligned import Aligned
from biobank_assets.studies.transfer.boosting import CrossFitted
from biobank_assets.studies.transfer.method import NO_FOLD, Carried, FittedMethod, Matrix
from biobank_assets.studies.transfer.scale import AnalyteScale, PanelScale
from biobank_assets.studies.transfer.spread import Typicality
from biobank_assets.studies.transfer.training import InputSchema

Folds = NDArray[np.int64] | None
"""The fold of each sample's person, or `NO_FOLD`. None if they are all new."""

_CELLS_AT_ONCE = 2**22


class Imputer(Storable):
    """People who lack over half the inputs get nulls, as do those who cannot be held out."""

    method: str
    model: CrossFitted | Aligned
    columns: InputSchema
    scales: PanelScale
    kept: tuple[str, ...]
    errors: np.ndarray
    """The 5th and 95th percentiles of each analyte's held-out errors, in SDs."""
    typicality: Typicality

    @property
    def inputs(self) -> list[str]:
        return self.columns.names

    @property
    def analytes(self) -> list[str]:
        return self.scales.analytes

    def standardised(self, inputs: pl.DataFrame, fold: Folds = None) -> pl.DataFrame:
        """Every analyte, kept or not, as z-scores on its modelling scale."""
        return self._blocks(inputs, fold, lambda carried: _frame(self.analytes, carried.panel.T))

    def impute(self, inputs: pl.DataFrame, fold: Folds = None) -> pl.DataFrame:
        """The kept analytes, in their own units."""

        def restore(carried: Carried) -> pl.DataFrame:
            return _frame(self.kept, [s.restore(carried.panel[:, i]) for i, s in self._kept_scales])

        return self._blocks(inputs, fold, restore)

    def features(self, inputs: pl.DataFrame, fold: Folds = None) -> pl.DataFrame:
        """What enters a survival model: a representation, or else the kept analytes' z-scores."""

        def choose(carried: Carried) -> pl.DataFrame:
            if carried.representation is None:
                return _frame(self.kept, [carried.panel[:, i] for i, _ in self._kept_scales])
            names = [f"dimension_{k + 1}" for k in range(carried.representation.shape[1])]
            return _frame(names, carried.representation.T)

        return self._blocks(inputs, fold, choose)

    @cached_property
    def limits(self) -> dict[str, tuple[str, float, float]]:
        """The 90% prediction limits of imputed values, `<analyte>_low` and `<analyte>_high`: each
        is its analyte, times a factor, plus a constant."""
        return {
            f"{scale.name}_{side}": (scale.name, *scale.shift(float(error)))
            for index, scale in self._kept_scales
            for side, error in zip(("low", "high"), self.errors[:, index], strict=True)
        }

    def intervals(self, imputed: pl.DataFrame) -> pl.DataFrame:
        present = set(imputed.columns)
        return pl.DataFrame(
            [
                (imputed[analyte].cast(pl.Float64) * factor + constant).cast(pl.Float32).alias(name)
                for name, (analyte, factor, constant) in self.limits.items()
                if analyte in present
            ]
        )

    def is_unlike(self, inputs: pl.DataFrame) -> pl.Series:
        """Whether each sample is far from the training people, or of a category that they lack."""
        blocks = (self.typicality.is_unlike(inputs[rows]) for rows in self._slices(inputs))
        unlike = pl.Series(np.concatenate(list(blocks)))
        for column in self.columns.inputs:
            if column.categories is not None:
                is_known = inputs[column.name].cast(pl.String).is_in(column.categories)
                unlike |= ~is_known.fill_null(True)
        return unlike.set(~self.columns.has_enough(inputs), None).alias("is_unlike_training")

    @cached_property
    def _kept_scales(self) -> list[tuple[int, AnalyteScale]]:
        kept = set(self.kept)
        return [(i, scale) for i, scale in enumerate(self.scales.scales) if scale.name in kept]

    def _slices(self, inputs: pl.DataFrame) -> list[slice]:
        size = max(_CELLS_AT_ONCE // (len(self.inputs) + len(self.analytes)), 1)
        return [slice(start, start + size) for start in range(0, max(inputs.height, 1), size)]

    def _blocks(
        self, inputs: pl.DataFrame, fold: Folds, convert: Callable[[Carried], pl.DataFrame]
    ) -> pl.DataFrame:
        fold = np.full(inputs.height, NO_FOLD) if fold is None else fold
        is_scored = self.columns.has_enough(inputs).to_numpy()
        blocks = []
        for rows in self._slices(inputs):
            carried = carry(self.model, inputs[rows], fold[rows], is_scored[rows])
            blocks.append(convert(replace(carried, panel=self.scales.clip(carried.panel))))
        return pl.concat(blocks)


def carry(
    model: FittedMethod,
    inputs: pl.DataFrame,
    fold: NDArray[np.int64],
    is_scored: NDArray[np.bool_] | bool = True,
) -> Carried:
    """Applies to each sample the weights that never saw its person. NaN where there are none."""
    is_new = (fold == NO_FOLD) & is_scored
    parts = [(is_new, model.apply(inputs.filter(is_new)))]  # even if empty, it tells the widths
    for part in model.held_out:
        if (rows := (fold == part) & is_scored).any():
            parts.append((rows, model.apply(inputs.filter(rows), part)))
    panel = _assemble([(rows, carried.panel) for rows, carried in parts])
    represented = [(rows, c.representation) for rows, c in parts if c.representation is not None]
    return Carried(panel, _assemble(represented) if represented else None)


def _assemble(parts: Sequence[tuple[NDArray[np.bool_], Matrix]]) -> Matrix:
    whole = np.full((len(parts[0][0]), parts[0][1].shape[1]), np.nan)
    for rows, values in parts:
        whole[rows] = values
    return whole


def _frame(names: Sequence[str], columns: Sequence[Matrix] | Matrix) -> pl.DataFrame:
    return pl.DataFrame(
        [_series(name, values) for name, values in zip(names, columns, strict=True)]
    )


def _series(name: str, values: Matrix) -> pl.Series:
    return pl.Series(name, values.astype(np.float32), nan_to_null=True)
