"""An arm's features for one split of the people, ready for any number of diseases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.survival.block_matrix import BlockMatrix
from biobank_assets.survival.design import Design
from biobank_assets.survival.design import blocks as row_blocks
from biobank_assets.survival.factored import Factored, Features
from biobank_assets.survival.penalty import Penalty
from biobank_assets.survival.product import Product
from biobank_assets.survival.risk_sets import RiskSets
from biobank_assets.survival.solver import Solution, solve
from biobank_assets.survival.wide.design import Axes, Group, WideDesign
from biobank_assets.survival.wide.search import solve_wide
from biobank_assets.survival.width import WIDEST_NARROW


@dataclass(frozen=True)
class Block:
    """A block of features, preprocessed as its training rows say."""

    training: np.ndarray
    scored: np.ndarray
    is_gap_indicator: np.ndarray
    """These come last, and get a penalty of their own: they are many and rare, and would blur the
    others'."""
    shares: np.ndarray | None = None
    """Those of `Penalty`, if the columns are not all equally likely to matter."""
    axes: Sequence[Axes | None] = ()
    """What `find_axes` gives, if that is known already."""

    @classmethod
    def of(
        cls, frame: Features, fitted: Preprocessor, training: np.ndarray, scored: np.ndarray
    ) -> "Block":
        rows = np.append(training, scored)
        is_indicator = np.array([feature.kind == "missing" for feature in fitted.features], bool)
        if isinstance(frame, Factored):
            product = frame.transformed(fitted, rows)
            return _FactoredBlock(product[: len(training)], product[len(training) :], is_indicator)
        both = fitted.transform(frame, np.float32, rows=rows)
        return cls(both[: len(training)], both[len(training) :], is_indicator)

    @property
    def is_wide(self) -> bool:
        return self.training.shape[1] > WIDEST_NARROW

    def all_rows(self) -> np.ndarray:
        """The training rows and then the scored ones."""
        return np.vstack([self.training, self.scored], dtype=np.float32)

    def find_axes(self) -> list[Axes | None]:
        """Those of the values and of the indicators, in a wide block."""
        return [Axes.of(part) if self.is_wide and part.size else None for part in self._parts()]

    def groups(self) -> list[Group]:
        parts = zip(self._parts(), self.axes or self.find_axes(), (False, True), strict=True)
        return [Group(*part) for part in parts if part[0].shape[1]]

    def _parts(self) -> list[np.ndarray]:
        values = np.count_nonzero(~self.is_gap_indicator)
        return np.split(self.training.astype(np.float32, copy=False), [values], axis=1)


@dataclass(frozen=True)
class _FactoredBlock(Block):
    training: Product  # type: ignore[assignment]
    scored: Product  # type: ignore[assignment]

    @property
    def is_wide(self) -> bool:
        return True

    def find_axes(self) -> list[Axes | None]:
        return [Axes.of(self.training.root())] if self.training.shape[1] else []

    def groups(self) -> list[Group]:
        return [Group(self.training, axes, False) for axes in self.axes or self.find_axes()]


class ArmDesign:
    def __init__(self, blocks: Sequence[Block]) -> None:
        groups = [2 * index + block.is_gap_indicator for index, block in enumerate(blocks)]
        shares = np.concatenate([_shares(block) for block in blocks])
        self._penalty = replace(Penalty.to_tune(np.concatenate(groups)), shares=shares)
        self._design: Design | WideDesign
        if any(block.is_wide for block in blocks):
            self._design = WideDesign([g for b in blocks for g in b.groups()], self._penalty)
            self.training, self.scored = self._design.X, BlockMatrix([b.scored for b in blocks])
            return
        X = np.empty((len(blocks[0].training), len(shares)), np.float32)
        for rows in row_blocks(len(X)):
            np.concatenate([block.training[rows] for block in blocks], axis=1, out=X[rows])
        names = [f"x{i}" for i in range(len(shares))]
        self._design = Design(X, names, self._penalty.ridge, np.float32)
        self.training = BlockMatrix([X])
        self.scored = BlockMatrix([np.hstack([block.scored for block in blocks])])

    def fit(self, diseases: Sequence[RiskSets]) -> tuple[list[Solution], np.ndarray]:
        """Each disease's tuned model, and its risks for the scored rows, a row a disease."""
        design, penalty = self._design, self._penalty
        if isinstance(design, WideDesign):
            solutions = solve_wide(design, diseases)
        elif diseases[0].weights is None:
            solutions = solve(design, diseases, np.ones(design.rows), penalty)
        else:  # each disease has its own scale of weights, so they cannot share a pass
            solutions = [solve(design, [d], np.asarray(d.weights), penalty)[0] for d in diseases]
        return solutions, self.scored.times(self.coefficients(solutions))

    def coefficients(self, solutions: Sequence[Solution]) -> np.ndarray:
        """A row for each, with zeros if it has no model."""
        unfitted = np.zeros(self.scored.width)
        return np.stack([s.model.coef if s.model else unfitted for s in solutions])


def _shares(block: Block) -> np.ndarray:
    kinds = block.is_gap_indicator.astype(int)
    return 1 / np.bincount(kinds)[kinds] if block.shares is None else block.shares
