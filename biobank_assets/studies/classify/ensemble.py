"""The default classifier: a stacked ensemble, blended on inner validation folds."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import call
from typing import NamedTuple, Self, cast

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from biobank_assets.stats.boosting import Fold
from biobank_assets.stats.splits import folds
from biobank_assets.storable import Storable
from biobank_assets.studies.classify.features import Matrix
from biobank_assets.studies.classify.kernel import KERNEL_ROWS, Kernel
from biobank_assets.studies.classify.members import Linear, Trees
from biobank_assets.studies.classify.network import Network
from biobank_assets.studies.classify.samples import LabelledSamples
from biobank_assets.threads import map_threads

Member = Trees | Kernel | Linear | Network
"""Gives `scores` of shape (rows, classes), on about the scale of log odds, and `contributions` of
shape (rows, features, classes) that add up to the scores, less a constant."""
_Fit = Callable[[Matrix, np.ndarray, int, int], Member]

_LARGE_COHORT = 1500
"""In a study of fewer samples, the local kernel and the network cost more than they add."""
_WORTHWHILE_KAPPA = 0.02
_FOLDS = 5
_ENOUGH_TO_VALIDATE = 900, 100
"""Samples in all, and in the smallest class. With these, further folds are not fitted."""


class Answers(NamedTuple):
    """Class probabilities and predicted classes."""

    probabilities: np.ndarray
    predicted: np.ndarray


class Blend(Storable):
    """Probabilities are the softmax of a weighted sum of the members' scores."""

    weights: np.ndarray
    intercepts: np.ndarray
    handicaps: np.ndarray
    """Decision offsets, subtracted from the probabilities before a class is chosen."""


class Ensemble(Blend):
    members: tuple[Member, ...]
    without_kernels: Blend | None = None
    """The blend of the members that keep no training rows."""

    @classmethod
    def fit(
        cls, matrix: Matrix, training: LabelledSamples, seed: int, threads: int = 1
    ) -> tuple[Self, list[tuple[Self, np.ndarray]]]:
        """The ensemble of all the rows; and those of the folds, each with its validation rows."""
        target, classes = training.target, len(training.layout.classes)
        inner = _validation_folds(training, seed)
        fits: list[_Fit] = [Linear.fit, Kernel.broad]
        if training.layout.studied >= _LARGE_COHORT:
            fits += [Kernel.local, Network.fit]

        def with_folds(fit: _Fit) -> tuple[Member, Sequence[Member]]:
            by_fold = [fit(matrix[seen], target[seen], classes, seed) for seen, _ in inner]
            if _is_full(by_fold[0]):
                return by_fold[0], by_fold
            final = fit(matrix, target, classes, seed)
            if isinstance(final, Network):
                final = final.averaged_with(cast(list[Network], by_fold))
            return final, by_fold

        jobs: list[Callable[[], tuple[Member, Sequence[Member]]]] = [
            partial(Trees.fit, matrix, target, inner, seed),
            *(partial(with_folds, fit) for fit in fits),
        ]
        final, by_member = zip(*map_threads(threads, call, jobs), strict=True)
        by_fold = [([m[k] for m in by_member], rows) for k, (_, rows) in enumerate(inner)]

        scores = np.hstack([[m.scores(matrix[rows]) for m in each] for each, rows in by_fold])
        unseen = np.concatenate([rows for _, rows in inner])
        blend = partial(_blend, target=target[unseen], sampling=training.weights[unseen])
        blended = partial(cls, **dict(blend(scores)))
        validated = [(blended(members=tuple(each)), rows) for each, rows in by_fold]
        others = blend(scores[[not isinstance(member, Kernel) for member in final]])
        return blended(members=final, without_kernels=others), validated

    def rowless(self) -> Self:
        """Without the kernel models, which keep their training rows."""
        if self.without_kernels is None:
            return self
        members = tuple(member for member in self.members if not isinstance(member, Kernel))
        return type(self)(members=members, **dict(self.without_kernels))

    def exported(self, smallest: int) -> Self:
        return Storable.exported(self.rowless(), smallest)

    def answer(self, matrix: Matrix) -> Answers:
        scores = [member.scores(matrix) for member in self.members]
        probabilities = softmax(np.tensordot(self.weights, scores, 1) + self.intercepts, axis=1)
        return Answers(probabilities, (probabilities - self.handicaps).argmax(axis=1))

    def contributions(self, matrix: Matrix) -> np.ndarray:
        """Shape (rows, features, classes): additions to a class's log odds against the average."""
        pairs = zip(self.weights, self.members, strict=True)
        total = np.sum([weight * member.contributions(matrix) for weight, member in pairs], axis=0)
        return total - total.mean(axis=2, keepdims=True)


def kappa_handicaps(probabilities: np.ndarray, sampling: np.ndarray | None = None) -> np.ndarray:
    """The decision offsets of greatest expected kappa, or zeros if they would gain little.

    A rare class is hardly ever the likeliest. Kappa is a ratio, so Dinkelbach's iteration applies:
    the best offset is (1 - kappa) times the class's share.
    """
    shares = np.average(probabilities, axis=0, weights=sampling)

    def expected_kappa(handicaps: np.ndarray) -> float:
        predicted = (probabilities - handicaps).argmax(axis=1)
        chance = np.average(shares[predicted], weights=sampling)
        agreement = np.average(
            probabilities[np.arange(len(predicted)), predicted], weights=sampling
        )
        return (agreement - chance) / (1 - chance)

    best = none = np.zeros_like(shares)
    for _ in range(10):
        best = (1 - expected_kappa(best)) * shares
    return best if expected_kappa(best) - expected_kappa(none) > _WORTHWHILE_KAPPA else none


def _is_full(member: Member) -> bool:
    """Whether a fold's model has all the samples that it can use, so a refit would add nothing."""
    return isinstance(member, Kernel) and len(member.directions) == KERNEL_ROWS


def _validation_folds(training: LabelledSamples, seed: int) -> list[Fold]:
    """As few of the folds as give enough validation samples."""
    fold = folds(training.people, _FOLDS, seed, training.rows["target"])
    sizes = len(training), np.bincount(training.target).min()
    needed = np.ceil(_FOLDS * np.max(np.divide(_ENOUGH_TO_VALIDATE, sizes)))
    used = range(min(_FOLDS, int(needed)))
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in used]


def _blend(scores: np.ndarray, target: np.ndarray, sampling: np.ndarray) -> Blend:
    """Non-negative stacking with an L2 penalty.

    Its loss has the sampling weights, so the probabilities are calibrated to the population.
    """
    members, _, classes = scores.shape
    indicators = np.eye(classes)[target] * sampling[:, None]

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights, intercepts = np.split(parameters, [members])
        logs = log_softmax(np.tensordot(weights, scores, 1) + intercepts, axis=1)
        errors = np.exp(logs) * sampling[:, None] - indicators
        gradient = np.r_[np.tensordot(scores, errors, 2) + weights, errors.sum(axis=0)]
        return weights @ weights / 2 - (logs * indicators).sum(), gradient

    bounds = [(0, None)] * members + [(None, None)] * classes
    best = minimize(loss, np.zeros(members + classes), jac=True, bounds=bounds).x
    weights, intercepts = np.split(best, [members])
    probabilities = softmax(np.tensordot(weights, scores, 1) + intercepts, axis=1)
    handicaps = kappa_handicaps(probabilities, sampling)
    return Blend(weights=weights, intercepts=intercepts, handicaps=handicaps)
