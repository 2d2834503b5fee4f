"""Cox proportional-hazards models with Efron's ties."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from biobank_assets.errors import BiobankError
from biobank_assets.survival.cox_model import CoxModel
from biobank_assets.survival.design import Design, blocks, checked_matrix
from biobank_assets.survival.inference import Inference, ProportionalHazards, Sampling
from biobank_assets.survival.outcomes import Outcomes, checked_amounts, has_diseases
from biobank_assets.survival.penalty import Penalty
from biobank_assets.survival.risk_sets import RiskSets, TimeScale
from biobank_assets.survival.solver import BATCH, Solution, own_design, solve
from biobank_assets.survival.strata import Strata, totals
from biobank_assets.threads import cores, map_threads, one_blas_thread

_SMALLEST_SHARE = 16
"""Fewer diseases are not worth a core of their own."""


def fit_cox(
    X: ArrayLike,
    time: ArrayLike,
    event: ArrayLike,
    at_risk: ArrayLike | None = None,
    ridge: ArrayLike | Literal["tuned"] = 0.0,
    *,
    weights: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    groups: ArrayLike | None = None,
    entry: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
) -> "CoxFit":
    """Fit a Cox proportional-hazards model to each of one or more diseases, with Efron's ties.

    Parameters
    ----------
    X : array or data frame, shape (n, p)
        The features, without missing values.
    time : array, shape (n,) or (n, diseases)
        The time of the event or of right censoring. Times that differ by rounding alone are tied.
    event : array of 0 and 1, shape (n,) or (n, diseases)
    at_risk : boolean array, shape (n,) or (n, diseases), optional
        Who is analysed. Default: everyone.
    ridge : float, array of shape (p,), or "tuned"
        The penalty is `ridge` times half each squared coefficient. With "tuned", each disease gets
        a penalty for each label in `groups`, chosen by marginal likelihood; standardise `X` first.
    weights : array, shape (n,), optional
        Case weights. For sampling weights, give `clusters` too: a row's number will do.
    names : sequence of p strings, optional
        What messages call the columns. Default: those of a data frame.
    groups : array, shape (p,), optional
        Columns with the same label share a tuned penalty.
    entry : array, shape (n,), optional
        Delayed entry (left truncation): a row is at risk after this, and up to its `time`.
    strata : array of labels, shape (n,), optional
        Each stratum has a baseline hazard of its own.
    clusters : array of labels, shape (n,), optional
        Errors are then cluster-robust (the sandwich), as with `cluster` in R's coxph.

    Returns
    -------
    CoxFit
        `coef` and `standard_errors` have shape (p,), or (p, diseases).

    Examples
    --------
    >>> fit = fit_cox([[1], [0], [1], [0], [0]], time=[1, 2, 3, 4, 5], event=[1, 1, 1, 0, 1])
    >>> fit.status, fit.coef.round(2)
    ('ok', array([1.44]))

    References
    ----------
    Efron B (1977). The efficiency of Cox's likelihood function for censored data. JASA 72:557.

    Lin DY, Wei LJ (1989). The robust inference for the Cox proportional hazards model.
    JASA 84:1074.
    """
    names = getattr(X, "columns", None) if names is None else names
    matrix = checked_matrix(X)
    rows, columns = matrix.shape
    names = [f"x{column}" for column in range(columns)] if names is None else list(map(str, names))
    if len(set(names)) != columns or len(names) != columns:
        raise BiobankError(f"X has {columns} columns, so `names` needs {columns} different names.")
    outcomes = Outcomes.checked(
        rows, time, event, at_risk, entry=entry, strata=strata, clusters=clusters
    )
    if outcomes.clusters is not None and not outcomes.clusters.any():
        raise BiobankError("`clusters` has one label, and a robust variance needs several.")
    case_weights = checked_amounts(1.0 if weights is None else weights, rows, "weights", "row")
    if not case_weights.all():
        outcomes = outcomes.restricted(case_weights > 0)
    penalty = _checked_penalty(ridge, groups, columns)

    centring = None
    if strata is not None:
        matrix, centring = Strata.centred(matrix, strata, outcomes.at_risk)
    with one_blas_thread():
        design = Design(matrix, names, penalty.ridge)
    threads = cores()
    size = min(BATCH, max(-(-outcomes.diseases // threads), _SMALLEST_SHARE))

    def fit_batch(batch: slice) -> list[Solution]:
        diseases = [RiskSets.of(outcomes, index) for index in range(batch.start, batch.stop)]
        return solve(design, diseases, case_weights, penalty)

    batches = map_threads(threads, fit_batch, blocks(outcomes.diseases, size))
    solutions = [solution for batch in batches for solution in batch]
    is_batch = has_diseases(time, event, at_risk)
    return CoxFit(tuple(solutions), is_batch, design, outcomes, case_weights, penalty, centring)


@dataclass(frozen=True, repr=False)
class CoxFit:
    """With several diseases, results gain a last axis, and `fit[d]` is one disease."""

    _solutions: tuple[Solution, ...]
    _is_batch: bool
    _design: Design
    _outcomes: Outcomes
    _weights: np.ndarray
    _penalty: Penalty
    _strata: Strata | None

    def __getitem__(self, disease: int) -> "CoxFit":
        solution, outcomes = self._solutions[disease], self._outcomes.of_diseases([disease])
        return replace(self, _solutions=(solution,), _is_batch=False, _outcomes=outcomes)

    def __repr__(self) -> str:
        return f"CoxFit(status={self.status!r}, aliased={self.aliased!r}, coef={self.coef!r})"

    @property
    def status(self) -> Any:
        """`ok`, `no events`, `separation in` some columns, or `did not converge`."""
        return self._each([solution.status for solution in self._solutions])

    @property
    def aliased(self) -> Any:
        """The columns that were left out, each with the reason: `constant` or `collinear`.

        With strata, that is within them.
        """
        return self._each([solution.aliased for solution in self._solutions])

    @property
    def coef(self) -> np.ndarray:
        """Log hazard ratios. NaN for an aliased column, and all NaN unless the status is `ok`."""
        return self._stacked([solution.coef for solution in self._solutions])

    @property
    def ridge(self) -> np.ndarray:
        """Each column's penalty."""
        return self._stacked([solution.ridge for solution in self._solutions])

    @property
    def log_likelihood(self) -> Any:
        """The log partial likelihood, without the penalty."""
        return self._stacked([solution.log_likelihood for solution in self._solutions])

    @property
    def standard_errors(self) -> np.ndarray:
        """Model-based, or robust if there are clusters. NaN where the coefficient is."""
        if self._is_batch:
            return self._stacked([self[d].standard_errors for d in range(len(self._solutions))])
        return self.coef if self._solutions[0].model is None else self.covariance.diagonal() ** 0.5

    @property
    def model(self) -> CoxModel:
        """What predicts for new people: the coefficients and the baseline hazard."""
        if self._is_batch:
            raise BiobankError("This is defined for one disease. Choose it first, as in fit[0].")
        if self._solutions[0].model is None:
            raise BiobankError(f"The Cox model has no estimate: {self.status}.")
        model = self._solutions[0].model
        if self._strata is None:
            return model
        return self._strata.restored(model, RiskSets.of(self._outcomes, 0))

    @property
    def covariance(self) -> np.ndarray:
        """The inverse of the penalised information, or with clusters the sandwich around it."""
        if self._outcomes.clusters is None:
            return self._inference[0].covariance()
        return self._cluster_covariance(self.influence())

    def score_residuals(self) -> np.ndarray:
        """Each row's share of the score, before its weight."""
        return self._for_every_row(self._inference[0].score_residuals())

    def influence(self) -> np.ndarray:
        """Weighted dfbeta residuals: how far each row moves each coefficient."""
        return self._for_every_row(self._inference[0].influence())

    def proportional_hazards(self, sampling: Sampling | None = None) -> ProportionalHazards:
        """Grambsch and Therneau's score tests, against a trend on the Kaplan-Meier time scale.

        Their variance is robust if there are clusters, or if a survey's `sampling` is given.
        """
        (inference, rows), clusters = self._inference, self._outcomes.clusters
        if sampling is None and clusters is not None:
            held = np.unique(clusters[self._outcomes.at_risk[:, 0]])
            sampling = Sampling(self._cluster_covariance, len(held) - 1)
        if sampling is not None and not rows.all():
            whole = sampling.covariance
            sampling = sampling._replace(covariance=lambda v: whole(self._for_every_row(v)))
        disease = RiskSets.of(self._outcomes, 0)
        scale = TimeScale.of(self._outcomes, disease)(disease.times)
        return inference.proportional_hazards(scale, sampling)

    @cached_property
    def _inference(self) -> tuple[Inference, np.ndarray]:
        """With the mask of the rows that it covers."""
        coef, design, disease = self.model.coef, self._design, RiskSets.of(self._outcomes, 0)
        rows = np.ones(design.rows, bool)
        if self.aliased != design.aliased:
            rows = disease.slots > 0
            design, disease = own_design(design, disease, self._penalty)
        return Inference(design, disease, self._weights[rows], coef, self.ridge), rows

    def _cluster_covariance(self, by_row: np.ndarray) -> np.ndarray:
        assert self._outcomes.clusters is not None
        by_cluster = totals(self._outcomes.clusters, by_row)
        return by_cluster.T @ by_cluster

    def _for_every_row(self, values: np.ndarray) -> np.ndarray:
        full = np.zeros((self._design.rows, values.shape[1]))
        full[self._inference[1]] = values
        return full

    def _each(self, values: list[Any]) -> Any:
        return tuple(values) if self._is_batch else values[0]

    def _stacked(self, values: list[Any]) -> Any:
        return np.stack(values, axis=-1) if self._is_batch else values[0]


def _checked_penalty(ridge: ArrayLike, groups: ArrayLike | None, columns: int) -> Penalty:
    if not isinstance(ridge, str):
        return Penalty(checked_amounts(ridge, columns, "ridge", "column"))
    labels = np.zeros(columns) if groups is None else np.asarray(groups)
    if ridge != "tuned" or labels.shape != (columns,):
        raise BiobankError("`ridge` is numbers or 'tuned', and `groups` has a label a column.")
    return Penalty.to_tune(labels)
