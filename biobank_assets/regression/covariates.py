"""The covariates of the people analysed, as numbers, with any gaps imputed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.regression.levels import is_categorical, sorted_categories
from biobank_assets.regression.responses import Response
from biobank_assets.stats.chained_equations import impute
from biobank_assets.stats.preprocess import MAX_CATEGORIES

_FEWEST_SKIPPED = 20


@dataclass(frozen=True)
class Covariate:
    name: str
    copies: np.ndarray
    """Its values, or its levels' codes. A row for each imputation, or only one."""
    levels: tuple[str, ...] | None
    """None for a number."""

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        if not is_categorical(column):
            return cls(column.name, column.cast(pl.Float64).to_numpy()[None], None)
        levels = sorted_categories(column)
        codes = np.where(levels.of_row < 0, np.nan, levels.of_row)
        return cls(column.name, codes[None], levels.names)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, copies=self.copies.take(rows, axis=1))

    @property
    def varies(self) -> bool:
        return self.copies.size > 0 and self.copies.min() != self.copies.max()

    @property
    def is_batch(self) -> bool:
        is_long = len(self.levels or ()) > MAX_CATEGORIES
        return is_long and len(np.unique(self.copies[~np.isnan(self.copies)])) > MAX_CATEGORIES

    def encoded(self, imputation: int = 0) -> dict[str, np.ndarray]:
        """A number standardised, or an indicator of each level but the commonest."""
        values = self.copies[imputation % len(self.copies)]
        if self.levels is None:
            return {self.name: (values - values.mean()) / (values.std() or 1)}
        counts = np.bincount(values.astype(int))
        counts[counts.argmax()] = 0
        others = np.flatnonzero(counts)
        return {f"{self.name}={self.levels[level]}": values == level for level in others}


def matrix(columns: Iterable[np.ndarray], rows: int) -> np.ndarray:
    """Column-major."""
    return np.array(list(columns), float).reshape(-1, rows).T


def refuse_skip_patterns(covariates: Sequence[Covariate], exposure: Covariate) -> None:
    """A value that a whole group lacks, as men lack a number of births, may not apply to them."""
    groups = {"": np.ones(exposure.copies.shape[1], bool)}
    for other in (each for each in (*covariates, exposure) if not each.is_batch):
        for code, level in enumerate(other.levels or ()):
            if (is_member := other.copies[0] == code).sum() >= _FEWEST_SKIPPED:
                groups[f" whose {other.name} is {level}"] = is_member
    for covariate in covariates:
        has_value = ~np.isnan(covariate.copies[0])
        for who in (who for who, is_member in groups.items() if not has_value[is_member].any()):
            raise BiobankError(
                f"Nobody analysed{who} has {covariate.name!r}, so it cannot be imputed. If it does "
                f"not apply to them, give them a value in `terms`, or leave them out with `where`."
            )


def imputed(
    covariates: Sequence[Covariate],
    response: Response,
    predictors: Sequence[np.ndarray],
    imputations: int,
    seed: int,
) -> list[Covariate]:
    """Gaps are drawn given the other covariates, these predictors and the response. For an outcome
    that is the event and the cumulative hazard, after White and Royston."""
    usable = [covariate for covariate in covariates if not covariate.is_batch]
    values = matrix((covariate.copies[0] for covariate in usable), len(response.values))
    if not np.isnan(values).any():
        return list(covariates)
    predictors = [*predictors, response.values]
    if response.time is not None:
        slot = np.unique(response.time, return_inverse=True)[1]
        at_risk = np.bincount(slot)[::-1].cumsum()[::-1]
        predictors.append((np.bincount(slot, response.values) / at_risk).cumsum()[slot])
    if response.entry is not None:
        predictors.append(response.entry)
    is_category = [covariate.levels is not None for covariate in usable]
    drawn = np.array(impute(values, is_category, np.column_stack(predictors), imputations, seed))
    filled = {
        covariate.name: replace(covariate, copies=drawn[:, :, place].copy())
        for place, covariate in enumerate(usable)
        if np.isnan(covariate.copies).any()
    }
    return [filled.get(covariate.name, covariate) for covariate in covariates]
