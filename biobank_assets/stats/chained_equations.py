"""Multiple imputation by chained equations, with the methods that R's mice has by default."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.special import softmax

from biobank_assets.stats.glm import whitened

_ROUNDS, _DONORS = 10, 5
_RIDGE = 1e-5
_PRIOR_SD = 5.0
"""Of a log odds. It keeps a category possible where nobody happens to have it."""


def impute(
    values: np.ndarray,
    is_category: Sequence[bool],
    predictors: np.ndarray,
    imputations: int,
    seed: int,
) -> list[np.ndarray]:
    """Copies of `values`, each with its NaNs drawn given the other columns and the `predictors`.

    A number comes from a donor, by predictive mean matching. A category, which is given as a
    code, comes from a multinomial logistic model.
    """
    random, is_gap = np.random.default_rng(seed), np.isnan(values)
    columns = [
        (_Category if categorical else _Number)(column[~gaps])
        for column, gaps, categorical in zip(values.T, is_gap.T, is_category, strict=True)
    ]
    incomplete = np.flatnonzero(is_gap.any(axis=0))
    known = [columns[j].encoded(values[:, j]) for j in np.flatnonzero(~is_gap.any(axis=0))]
    fixed = whitened(np.column_stack([predictors, *known]), np.ones(len(values))).design
    completed = []
    for _ in range(imputations):
        filled = values.copy(order="F")
        for j in incomplete:
            filled[is_gap[:, j], j] = random.choice(columns[j].observed, is_gap[:, j].sum())
        encoded = {j: columns[j].encoded(filled[:, j]) for j in incomplete}
        for j in np.tile(incomplete, _ROUNDS if len(incomplete) > 1 else 1):
            X = np.column_stack([fixed, *(encoded[k] for k in incomplete if k != j)])
            gaps = is_gap[:, j]
            filled[gaps, j] = columns[j].draw(X[~gaps], X[gaps], random)
            encoded[j] = columns[j].encoded(filled[:, j])
        completed.append(filled)
    return completed


class _Number:
    def __init__(self, observed: np.ndarray) -> None:
        self.observed, self._mean, self._sd = observed, observed.mean(), observed.std() or 1.0

    def encoded(self, values: np.ndarray) -> np.ndarray:
        return (values - self._mean) / self._sd

    def draw(self, X: np.ndarray, wanted: np.ndarray, random: np.random.Generator) -> np.ndarray:
        y = self.encoded(self.observed)
        root = cho_factor(X.T @ X + _RIDGE * np.eye(X.shape[1]))
        fitted = X @ (coef := cho_solve(root, X.T @ y))
        sd = np.sqrt(np.sum((y - fitted) ** 2) / random.chisquare(max(len(y) - len(coef), 1)))
        drawn = wanted @ (coef + sd * solve_triangular(root[0], random.normal(size=len(coef))))
        shuffled = random.permutation(len(y))  # so that tied donors take turns
        order = shuffled[np.argsort(fitted[shuffled])]
        width = min(2 * _DONORS, len(y))
        first = np.clip(np.searchsorted(fitted[order], drawn) - _DONORS, 0, len(y) - width)
        near = order[first[:, None] + np.arange(width)]
        by_distance = np.argsort(np.abs(fitted[near] - drawn[:, None]), axis=1)
        each, rank = np.arange(len(near)), random.integers(min(_DONORS, width), size=len(near))
        return self.observed[near[each, by_distance[each, rank]]]


class _Category:
    def __init__(self, observed: np.ndarray) -> None:
        codes, counts = np.unique(observed, return_counts=True)
        self.observed, self._codes = observed, codes[np.argsort(-counts, kind="stable")]
        self._coef: np.ndarray | None = None
        """The last fit, from which the next starts."""

    def encoded(self, values: np.ndarray) -> np.ndarray:
        return (values[:, None] == self._codes[1:]).astype(float)

    def draw(self, X: np.ndarray, wanted: np.ndarray, random: np.random.Generator) -> np.ndarray:
        if len(self._codes) == 1:
            return np.full(len(wanted), self._codes[0])
        y = self.encoded(self.observed)
        coef = np.zeros((y.shape[1], X.shape[1])) if self._coef is None else self._coef
        for _ in range(100):
            shares = _shares(X, coef)[1:]
            score = ((y.T - shares) @ X - coef / _PRIOR_SD**2).ravel()
            root = cho_factor(_multinomial_information(X, shares))
            step = cho_solve(root, score).reshape(coef.shape)
            coef = coef + step / max(1, np.abs(step @ X.T).max() / 4)
            if score @ step.ravel() < 1:  # a step of one standard error leaves far less than that
                break
        self._coef = coef
        noise = solve_triangular(root[0], random.normal(size=coef.size)).reshape(coef.shape)
        below = _shares(wanted, coef + noise).cumsum(axis=0)[:-1]
        return self._codes[(random.random(len(wanted)) > below).sum(axis=0)]


def _shares(X: np.ndarray, coef: np.ndarray) -> np.ndarray:
    """The multinomial probabilities: a row for each category, the reference first."""
    return softmax(np.vstack([np.zeros(len(X)), coef @ X.T]), axis=0)


def _multinomial_information(X: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The upper blocks of the Fisher information, plus the prior's precision."""
    width = X.shape[1]
    information = np.eye(len(shares) * width) / _PRIOR_SD**2
    blocks = information.reshape(len(shares), width, len(shares), width)
    for j, k in zip(*np.triu_indices(len(shares)), strict=True):
        blocks[j, :, k] += (X.T * (shares[j] * ((j == k) - shares[k]))) @ X
    return information
