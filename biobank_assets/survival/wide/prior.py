"""Tunes a wide arm's shrinkage. Large effects are sought among a few candidate columns."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from biobank_assets.survival.penalty import Evidence, best_evidence
from biobank_assets.survival.shrinkage import Quadratic, Shrinkage, mixed_shrinkage
from biobank_assets.survival.wide.design import WideDesign


@dataclass(frozen=True)
class Information:
    """A symmetric matrix that is full among the core's coordinates, and otherwise diagonal."""

    in_core: np.ndarray
    core: np.ndarray
    tail: np.ndarray
    """The diagonal, with zeros for the core."""

    def __matmul__(self, vector: np.ndarray) -> np.ndarray:
        product = self.tail * vector
        product[self.in_core] = self.core @ vector[self.in_core]
        return product

    def among(self, rows: np.ndarray) -> np.ndarray:
        """`rows @ self @ rows.T`."""
        of_core, of_tail = rows[:, self.in_core], rows * np.sqrt(self.tail).astype(rows.dtype)
        return of_core @ self.core @ of_core.T + of_tail @ of_tail.T


class _WideEvidence(Evidence):
    """The core's evidence, plus that of each axis of the tail."""

    def __init__(
        self,
        information: Information,
        groups: np.ndarray,
        whole_pull: np.ndarray,
        core: np.ndarray,
        pull: np.ndarray,
        members: np.ndarray,
        variances: np.ndarray,
    ) -> None:
        super().__init__(core, pull, members, variances)
        prior, pull = variances[groups], whole_pull * (information.tail > 0)
        unlearnt = 1 / (1 + prior * information.tail)
        self._information, self._left = information, information.tail * unlearnt
        self.whole_score = score = pull * unlearnt
        self.value += (pull @ (prior * score) + np.log(unlearnt).sum()) / 2
        self.parameters += float(prior @ self._left)
        self.slope += np.bincount(groups, score**2 - self._left) / 2
        self._curvature += np.diag(np.bincount(groups, self._left**2) / 2)
        score[information.in_core] = self.score

    @cached_property
    def whole_precision(self) -> Information:
        return replace(self._information, core=self.precision, tail=self._left)


@dataclass(frozen=True)
class Candidates:
    """The columns that may have large effects."""

    columns: np.ndarray
    effects: np.ndarray
    """The large effects that they have now."""
    excess: np.ndarray
    """How much more information than its variance suggests a column has about a large effect. A
    rare value in one or two cases would otherwise pass for strong evidence."""


class Prior:
    """The normal prior of a point that stands for the mixture, and the curvature that it makes."""

    def __init__(
        self,
        design: WideDesign,
        candidates: np.ndarray,
        rows: np.ndarray,
        tuned: Shrinkage,
        precision: Information,
    ) -> None:
        self.tuned, self._candidates, self._width = tuned, candidates, design.X.width
        self.mean = (tuned.centre.astype(np.float32) @ rows).astype(np.float64)
        self._is_slab, self._left = tuned.slab > 0, precision
        self._variances, self._slabs = tuned.variances[design.group_of], tuned.slab[self._is_slab]
        self._rows = rows = rows[self._is_slab].astype(np.float64)
        own = np.diag(1 / self._slabs)
        self._of_prior = np.linalg.inv(own + rows / self._variances @ rows.T)
        self._of_posterior = np.linalg.inv(own + precision.among(rows))

    @classmethod
    def tuned_on(
        cls,
        design: WideDesign,
        information: Information,
        pull: np.ndarray,
        candidates: Candidates,
        variances: np.ndarray,
    ) -> Self:
        """For the log likelihood `pull @ point - point @ information @ point / 2`."""
        penalty, rows = design.penalty, design.coordinates(candidates.columns)
        in_core, groups, is_fixed = design.in_core, design.group_of, penalty.is_screened
        tried: list[_WideEvidence] = []

        def of_candidates(
            curvature: Information, score: np.ndarray, beside: np.ndarray
        ) -> tuple[np.ndarray, np.ndarray]:
            precision = curvature.among(rows)
            extra = candidates.excess * precision.diagonal()
            score = rows @ score.astype(np.float32) + extra * (candidates.effects - beside)
            return precision + np.diag(extra), score

        def small(beside: np.ndarray, start: np.ndarray) -> Quadratic:
            left = pull - information @ (beside.astype(np.float32) @ rows)
            kind = partial(_WideEvidence, information, groups, left)
            core = information.core, left[in_core], groups[in_core]
            tried.append(best := best_evidence(*core, start, is_fixed, kind))
            precision, score = of_candidates(best.whole_precision, best.whole_score, beside)
            return Quadratic(precision, score, best.variances, best.value, best.parameters)

        assert penalty.groups is not None and penalty.shares is not None
        alone = of_candidates(information, pull, np.zeros(len(rows)))
        chosen = penalty.groups[candidates.columns], penalty.shares[candidates.columns]
        tuned = mixed_shrinkage(*alone, *chosen, small, variances)
        return cls(design, candidates.columns, rows, tuned, tried[-1].whole_precision)

    def precision_times(self, vectors: np.ndarray) -> np.ndarray:
        """For a vector, or for each row, by Woodbury's identity."""
        scaled = vectors / self._variances
        return scaled - scaled @ self._rows.T @ self._of_prior @ self._rows / self._variances

    def newton_step(self, gradient: np.ndarray) -> np.ndarray:
        """Solves with the sum of the information and the prior's precision."""
        step = self._covariance_times(gradient)
        learnt = self._left @ step
        learnt -= self._left @ (self._of_posterior @ (self._rows @ learnt) @ self._rows)
        return step - self._covariance_times(learnt)

    def large_effects(self, point: np.ndarray) -> np.ndarray:
        """Each column's, at a point."""
        effects = np.zeros(self._width)
        effects[self._candidates] = self.tuned.centre
        strain = self._rows @ self.precision_times(point - self.mean)
        effects[self._candidates[self._is_slab]] += self._slabs * strain
        return effects

    def _covariance_times(self, vector: np.ndarray) -> np.ndarray:
        return self._variances * vector + (self._slabs * (self._rows @ vector)) @ self._rows
