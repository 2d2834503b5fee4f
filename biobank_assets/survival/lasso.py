"""Lasso paths of Cox models, for many diseases at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from biobank_assets.errors import BiobankError
from biobank_assets.survival.design import blocks, checked_matrix
from biobank_assets.survival.lasso_search import Columns, Path, gradients_at_zero, solve_paths
from biobank_assets.survival.outcomes import Outcomes, has_diseases
from biobank_assets.survival.risk_sets import RiskSets
from biobank_assets.threads import cores, map_threads

_DEFAULT_SHARES = np.geomspace(1, 0.1, 50)
"""Of the smallest penalty that keeps every coefficient at zero."""

_TOGETHER = 16
"""The most diseases that one core solves together."""


@dataclass(frozen=True)
class LassoPath:
    """With several diseases, both gain a last axis."""

    penalties: np.ndarray
    """Shape (steps,)."""
    coef: np.ndarray
    """Shape (steps, p): log hazard ratios for one unit of each column."""


def lasso_path(
    X: ArrayLike,
    time: ArrayLike,
    event: ArrayLike,
    penalties: ArrayLike | None = None,
    at_risk: ArrayLike | None = None,
) -> LassoPath:
    """Fit lasso Cox models along a path of penalties, for one or more diseases.

    Each minimises `-log partial likelihood / n + penalty * sum(|coef|)`, with Efron's ties, where
    n is the number at risk of that disease. That is glmnet's scale, with `standardize = FALSE`.

    Parameters
    ----------
    X : array or data frame, shape (n, p)
        The features, without missing values. They are penalised as given, so standardise them.
    time : array, shape (n,) or (n, diseases)
        The time of the event or of right censoring.
    event : array of 0 and 1, shape (n,) or (n, diseases)
    penalties : array of positive numbers, shape (steps,) or (steps, diseases), optional
        In any order. Default: 50 for each disease, evenly spaced in their logarithm, from the
        smallest that selects nothing down to a tenth of it.
    at_risk : boolean array, shape (n,) or (n, diseases), optional
        Who is analysed. Default: everyone.

    Returns
    -------
    LassoPath
        `penalties` has shape (steps,) and `coef` (steps, p). With several diseases they are
        (steps, diseases) and (steps, p, diseases). A disease with no events has only zeros.

    Examples
    --------
    >>> X = [[1, 0], [0, 1], [1, 1], [0, 0], [0, 1]]
    >>> path = lasso_path(X, time=[1, 2, 3, 4, 5], event=[1, 1, 1, 0, 1], penalties=[0.3, 0.1])
    >>> path.coef != 0
    array([[False, False],
           [ True, False]])

    References
    ----------
    Simon N, Friedman J, Hastie T, Tibshirani R (2011). Regularization paths for Cox's proportional
    hazards model via coordinate descent. Journal of Statistical Software 39(5).
    """
    matrix = checked_matrix(X)
    outcomes = Outcomes.checked(len(matrix), time, event, at_risk)
    given = None if penalties is None else _checked_penalties(penalties, outcomes.diseases)
    names = getattr(X, "columns", [f"x{column}" for column in range(matrix.shape[1])])
    columns = Columns(matrix, list(map(str, names)))
    path = np.zeros((len(_DEFAULT_SHARES), outcomes.diseases)) if given is None else given
    coef = np.zeros((outcomes.diseases, len(path), matrix.shape[1]))

    def fit(indices: np.ndarray) -> None:
        diseases, paths = [RiskSets.of(outcomes, index) for index in indices], {}
        gradients = gradients_at_zero(columns, diseases)
        for index, disease, gradient in zip(indices, diseases, gradients, strict=True):
            people = outcomes.at_risk[:, index].sum()
            largest = np.abs(gradient).max(initial=0) / people
            if given is None:
                path[:, index] = largest * _DEFAULT_SHARES
            order = np.argsort(-path[:, index])
            order = order[path[order, index] < largest]
            paths[index] = order, Path(columns, disease, people * path[order, index], gradient)
        solve_paths(columns, [own for _, own in paths.values()])
        for index, (order, own) in paths.items():
            coef[index, order] = own.coef

    with_events = np.flatnonzero(outcomes.event.any(axis=0))
    size = min(len(with_events) // cores() + 1, _TOGETHER)
    map_threads(cores(), fit, (with_events[part] for part in blocks(len(with_events), size)))
    if has_diseases(time, event, at_risk):
        return LassoPath(path, coef.transpose(1, 2, 0))
    return LassoPath(path[:, 0], coef[0])


def _checked_penalties(penalties: ArrayLike, diseases: int) -> np.ndarray:
    values = np.array(penalties, np.float64, ndmin=1)
    if values.shape[1:] not in ((), (diseases,)) or not (np.isfinite(values) & (values > 0)).all():
        raise BiobankError(
            f"`penalties` needs positive numbers, of shape (steps,) or (steps, {diseases}). "
            "For no penalty, use `fit_cox`."
        )
    return np.repeat(values[:, None], diseases, axis=1) if values.ndim == 1 else values
