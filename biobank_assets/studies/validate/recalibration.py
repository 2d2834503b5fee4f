"""Logistic recalibration: one slope for the log probabilities, and an intercept for each class."""

from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

_LEAST = 1e-6
_PENALTY = 1e-4  # keeps the fit finite where the classes are separated


class Recalibration(NamedTuple):
    slope: float
    intercepts: np.ndarray
    """The first class's is zero."""

    @classmethod
    def fit(cls, probabilities: np.ndarray, target: np.ndarray, weights: np.ndarray) -> Self:
        logs = np.log(probabilities.clip(min=_LEAST))
        indicators = np.eye(logs.shape[1])[target] * weights[:, None]

        def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
            fitted = log_softmax((1 + change[0]) * logs + np.append(0, change[1:]), axis=1)
            errors = np.exp(fitted) * weights[:, None] - indicators
            gradient = np.append((errors * logs).sum(), errors.sum(axis=0)[1:])
            penalty = _PENALTY * change @ change / 2
            return penalty - (fitted * indicators).sum(), gradient + _PENALTY * change

        change = minimize(loss, np.zeros(logs.shape[1]), jac=True).x
        return cls(1 + change[0], np.append(0, change[1:]))

    def apply(self, probabilities: np.ndarray) -> np.ndarray:
        logs = np.log(probabilities.clip(min=_LEAST))
        return np.exp(log_softmax(self.slope * logs + self.intercepts, axis=1))


def cross_fitted(
    probabilities: np.ndarray, target: np.ndarray, weights: np.ndarray, fold: np.ndarray
) -> np.ndarray:
    """Each row's probabilities, recalibrated on the other folds."""
    found = np.empty_like(probabilities)
    for is_own in (fold == each for each in np.unique(fold)):
        fitted = Recalibration.fit(probabilities[~is_own], target[~is_own], weights[~is_own])
        found[is_own] = fitted.apply(probabilities[is_own])
    return found
