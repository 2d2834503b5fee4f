"""A fitted method, with all that is needed to apply it to anyone, in blocks of bounded size."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from biobank_assets.storable import Storable
from biobank_assets.studies.transfer.alignment.aligned import Aligned
from biobank_assets.studies.transfer.boosting import CrossFitted
from biobank_assets.studies.transfer.method import (
    NO_FOLD,
    Carried,
    FittedMethod,
    Matrix,
    row_blocks,
)
from biobank_assets.studies.transfer.scale import AnalyteScale, PanelScale
from biobank_assets.studies.transfer.spread import Typicality
from biobank_assets.studies.transfer.training import InputSchema
from biobank_assets.threads import cores, map_threads

Folds = NDArray[np.int64] | None
"""The fold of each sample's person, or `NO_FOLD`. None if they are all new."""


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

    @property
    def has_representation(self) -> bool:
        """Whether that enters the survival models, in place of the kept analytes."""
        return isinstance(self.model, Aligned)

    def standardised(self, inputs: pl.DataFrame, fold: Folds = None) -> pl.DataFrame:
        """Every analyte, kept or not, as z-scores on its modelling scale."""
        panel = self._matrix(inputs, fold, lambda c: self.scales.clip(c.panel), len(self.analytes))
        return _frame(self.analytes, panel)

    def kept_scores(self, inputs: pl.DataFrame, fold: Folds = None) -> Matrix:
        """The kept analytes' z-scores."""
        return self._matrix(inputs, fold, self._of_kept, len(self.kept), "C")

    def impute(self, inputs: pl.DataFrame, fold: Folds = None) -> pl.DataFrame:
        """The kept analytes, in their own units."""
        restore = self._kept_panel.restore
        return _frame(
            self.kept,
            self._matrix(inputs, fold, lambda c: restore(self._of_kept(c)), len(self.kept)),
        )

    def features(self, inputs: pl.DataFrame, fold: Folds = None) -> pl.DataFrame:
        """What enters a survival model: a representation, or else the kept analytes' z-scores."""
        if not isinstance(self.model, Aligned):
            return _frame(self.kept, self._matrix(inputs, fold, self._of_kept, len(self.kept)))
        fold = np.full(inputs.height, NO_FOLD) if fold is None else fold
        columns = np.full((inputs.height, self.model.dimensions), np.nan, np.float32, "F")
        rows = self.can_score(inputs, fold)
        columns[rows] = self.model.representation(inputs.filter(rows), fold[rows])
        return _frame([f"dimension_{k + 1}" for k in range(columns.shape[1])], columns)

    def can_score(self, inputs: pl.DataFrame, fold: NDArray[np.int64]) -> NDArray[np.bool_]:
        """False for those who get nulls."""
        is_scored = np.zeros(inputs.height, bool)
        for part in (NO_FOLD, *self.model.held_out):
            is_scored |= (fold == part) & self.model.knows(
                inputs, None if part == NO_FOLD else part
            )
        return is_scored & self.columns.has_enough(inputs).to_numpy()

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
        return row_blocks(inputs.height, len(self.inputs) + len(self.analytes))

    @cached_property
    def _kept_panel(self) -> PanelScale:
        return PanelScale(scales=tuple(scale for _, scale in self._kept_scales))

    def _of_kept(self, carried: Carried) -> Matrix:
        kept, panel = [index for index, _ in self._kept_scales], carried.panel
        return self._kept_panel.clip(panel if len(kept) == panel.shape[1] else panel[:, kept])

    def _matrix(
        self,
        inputs: pl.DataFrame,
        fold: Folds,
        convert: Callable[[Carried], Matrix],
        width: int,
        order: Literal["C", "F"] = "F",
    ) -> Matrix:
        """In single precision."""
        fold = np.full(inputs.height, NO_FOLD) if fold is None else fold
        is_scored = self.columns.has_enough(inputs).to_numpy()
        whole = np.empty((inputs.height, width), np.float32, order)

        def fill(rows: slice) -> None:
            whole[rows] = convert(carry(self.model, inputs[rows], fold[rows], is_scored[rows]))

        map_threads(cores(), fill, self._slices(inputs))
        return whole


def carry(
    model: FittedMethod,
    inputs: pl.DataFrame,
    fold: NDArray[np.int64],
    is_scored: NDArray[np.bool_] | bool = True,
) -> Carried:
    """Applies to each sample the weights that never saw its person. NaN where there are none."""
    is_new = (fold == NO_FOLD) & is_scored
    if is_new.all():
        return model.apply(inputs)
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


def _frame(names: Sequence[str], values: Matrix) -> pl.DataFrame:
    columns = zip(names, values.T, strict=True)
    return pl.DataFrame([pl.Series(name, column, nan_to_null=True) for name, column in columns])
