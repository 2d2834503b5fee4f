"""An arm's features for one split of the people, ready for any number of diseases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from scipy.linalg import block_diag

from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.survival.cox_model import CoxModel
from biobank_assets.survival.design import Design
from biobank_assets.survival.design import blocks as row_blocks
from biobank_assets.survival.penalty import Penalty
from biobank_assets.survival.risk_sets import RiskSets
from biobank_assets.survival.solver import Solution, solve

_WIDEST_UNROTATED = 500
"""A basis saves time, but hides which single columns matter."""


@dataclass(frozen=True)
class Block:
    """A block of features, preprocessed as its training rows say."""

    training: np.ndarray
    scored: np.ndarray
    is_gap_indicator: np.ndarray
    """These get a penalty of their own: they are many and rare, and would blur the others'."""
    basis: np.ndarray | None = None
    """With more columns than rows, `training` is in this basis. Ridge gives the same answer."""
    shares: np.ndarray | None = None
    """Those of `Penalty`, if the columns are not all equally likely to matter."""

    @classmethod
    def of(
        cls, frame: pl.DataFrame, fitted: Preprocessor, training: np.ndarray, scored: np.ndarray
    ) -> Self:
        matrix, others = (
            fitted.transform(frame[rows], np.float32)
            if fitted.features
            else np.empty((len(rows), 0), np.float32)
            for rows in (training, scored)
        )
        is_indicator = np.array([feature.kind == "missing" for feature in fitted.features], bool)
        if matrix.shape[1] <= max(len(matrix), _WIDEST_UNROTATED):
            return cls(matrix, others, is_indicator)
        parts = matrix[:, ~is_indicator], matrix[:, is_indicator]  # the indicators come last
        bases = [np.linalg.qr(part.T.astype(np.float64))[0] for part in parts]
        basis, widths = block_diag(*bases), [each.shape[1] for each in bases]
        return cls(matrix @ basis, others, np.repeat([False, True], widths), basis)

    def in_columns(self) -> np.ndarray:
        """The training rows and then the scored ones, in no basis."""
        training = self.training if self.basis is None else self.training @ self.basis.T
        return np.vstack([training, self.scored], dtype=np.float32)

    @property
    def is_value(self) -> np.ndarray:
        """Which of those columns are not indicators of gaps."""
        if self.basis is None:
            return ~self.is_gap_indicator
        return np.count_nonzero(self.basis[:, self.is_gap_indicator], axis=1) == 0


class ArmDesign:
    def __init__(self, blocks: Sequence[Block]) -> None:
        widths = [block.training.shape[1] for block in blocks]
        X = np.empty((len(blocks[0].training), sum(widths)), np.float32)
        for rows in row_blocks(len(X)):
            X[rows] = np.hstack([block.training[rows] for block in blocks])
        groups = [2 * index + block.is_gap_indicator for index, block in enumerate(blocks)]
        shares = np.concatenate([_shares(block) for block in blocks])
        self._penalty = replace(Penalty.to_tune(np.concatenate(groups)), shares=shares)
        self._design = Design(X, [f"x{i}" for i in range(sum(widths))], self._penalty.ridge > 0)
        self._scored = np.hstack([block.scored for block in blocks])
        self._bases = [block.basis for block in blocks]
        self._edges = np.cumsum(widths)[:-1]

    def fit(self, diseases: Sequence[RiskSets]) -> tuple[list[Solution], np.ndarray]:
        """Each disease's tuned model, and its risks for the scored rows, a row a disease."""
        design, penalty = self._design, self._penalty
        if diseases[0].weights is None:
            solutions = solve(design, diseases, np.ones(design.rows), penalty)
        else:  # each disease has its own scale of weights, so they cannot share a pass
            solutions = [solve(design, [d], np.asarray(d.weights), penalty)[0] for d in diseases]
        solutions = [replace(s, model=s.model and self._in_columns(s.model)) for s in solutions]
        unfitted = np.zeros(self._scored.shape[1])
        coef = np.stack([s.model.coef if s.model else unfitted for s in solutions])
        return solutions, coef.astype(np.float32) @ self._scored.T

    def _in_columns(self, model: CoxModel) -> CoxModel:
        def rotated(values: np.ndarray) -> np.ndarray:
            parts = zip(self._bases, np.split(values, self._edges), strict=True)
            return np.concatenate(
                [part if basis is None else basis @ part for basis, part in parts]
            )

        return model.model_copy(
            update={"coef": rotated(model.coef), "centre": rotated(model.centre)}
        )


def _shares(block: Block) -> np.ndarray:
    kinds = block.is_gap_indicator.astype(int)
    return 1 / np.bincount(kinds)[kinds] if block.shares is None else block.shares
