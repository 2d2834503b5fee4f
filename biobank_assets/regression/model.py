"""A response and its adjustments among some people, to which an exposure's columns are added."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from biobank_assets.regression.covariates import Covariate, matrix
from biobank_assets.regression.responses import Response
from biobank_assets.regression.sample import Sample
from biobank_assets.regression.tables import DIFFERENCE, HAZARD_RATIO, ODDS_RATIO
from biobank_assets.stats.gate import OK
from biobank_assets.stats.glm import fit_glm
from biobank_assets.stats.wald import Contrasts, Estimates
from biobank_assets.survival.ratios.association import NO_FREEDOM
from biobank_assets.survival.ratios.newton import NUISANCE_RIDGE
from biobank_assets.survival.stratifying import names_of, numbered_strata
from biobank_assets.survival.survey_cox import Coefficients, plain_cox, survey_cox

DETERMINED = "the adjustments determine the exposure"
NO_EVENTS = "no events at this level"
ONE_CLUSTER = "a level lies in one cluster"

_FEWEST_A_BATCH = 20
"""A coefficient for each of many smaller groups would bias an odds ratio away from 1."""


@dataclass(frozen=True)
class Fit:
    """Of the exposure's columns."""

    estimates: Estimates
    trouble: str
    """Why a coefficient is NaN."""
    ph_p_values: Callable[[], np.ndarray] | None = None


class Model:
    def __init__(
        self,
        response: Response,
        sample: Sample,
        covariates: Sequence[Covariate],
        strata: Sequence[pl.Series],
        *,
        is_normal: bool = False,
    ) -> None:
        """In a Cox model, a covariate with very many categories gives strata."""
        self.response, self.sample, self._is_normal = response, sample, is_normal
        taken = {column.name for column in strata}
        varying = [c for c in covariates if c.name not in taken and c.varies]
        self._batches = [c for c in varying if c.is_batch]
        self._covariates, self._strata = varying, list(strata)
        if response.measure == HAZARD_RATIO:
            self._covariates = [c for c in varying if not c.is_batch]
            self._strata += [pl.Series(c.name, c.copies[0]) for c in self._batches]
        self._imputations = max((len(c.copies) for c in varying), default=1)

    @property
    def account(self) -> dict[str, Any]:
        imputed = [c.name for c in self._covariates if len(c.copies) > 1]
        return {
            "adjusted_for": ", ".join(c.name for c in self._covariates),
            "stratified_by": names_of(self._strata),
            "imputed": ", ".join(imputed) or None,
            "imputations": self._imputations if imputed else None,
        }

    @cached_property
    def refusal(self) -> str | None:
        for batch in self._batches if self.response.measure == ODDS_RATIO else ():
            if len(np.unique(batch.copies)) * _FEWEST_A_BATCH > len(self.sample):
                return f"the groups of {batch.name} are too small for a logistic model"
        return None

    @cached_property
    def strata(self) -> np.ndarray | None:
        return numbered_strata(self._strata)

    def adjusters(self, imputation: int = 0) -> dict[str, np.ndarray]:
        imputed = (c.encoded(imputation) for c in self._covariates if len(c.copies) > 1)
        return self._complete | {name: column for each in imputed for name, column in each.items()}

    def fit(self, columns: np.ndarray, names: Sequence[str]) -> Fit:
        """Pooled over the imputations."""
        fit_one = self._cox if self.response.measure == HAZARD_RATIO else self._glm
        fits = [fit_one(self.adjusters(m), columns, names) for m in range(self._imputations)]
        freedom = min(fit.estimates.degrees_of_freedom for fit in fits)
        if freedom < 1:
            return _failure(NO_FREEDOM, columns)
        is_lone = np.array([self.sample.is_one_cluster(column != 0) for column in columns.T])
        is_lone |= self.sample.is_one_cluster(
            np.count_nonzero(columns, axis=1) == 0
        ) and _are_indicators(columns)
        each = [
            Estimates(np.where(is_lone, np.nan, own.coef), own.covariance, self.freedom(freedom))
            for own in (fit.estimates for fit in fits)
        ]
        worst = max(fits, key=lambda fit: np.isnan(fit.estimates.coef).sum())
        checks = fits[0].ph_p_values if len(fits) == 1 else None
        return Fit(Estimates.pooled(each), ONE_CLUSTER if is_lone.any() else worst.trouble, checks)

    def freedom(self, degrees: Any) -> Any:
        return degrees + np.inf if self._is_normal else degrees

    def reported(self, contrasts: Contrasts) -> dict[str, np.ndarray]:
        """As the tables' columns."""
        value, freedom = contrasts.value, contrasts.degrees_of_freedom
        figures = np.array([value, value - contrasts.margin, value + contrasts.margin])
        if self.response.measure != DIFFERENCE:
            with np.errstate(over="ignore"):
                figures = np.exp(figures)
        figures[np.isinf(figures)] = np.nan
        return dict(zip(("estimate", "ci_low", "ci_high"), figures, strict=True)) | {
            "p_value": contrasts.p_value,
            "coefficient": value,
            "se": contrasts.se,
            "degrees_of_freedom": np.where(np.isinf(freedom), np.nan, freedom),
        }

    @cached_property
    def _complete(self) -> dict[str, np.ndarray]:
        complete = (c.encoded() for c in self._covariates if len(c.copies) == 1)
        return {name: column for each in complete for name, column in each.items()}

    def _glm(self, adjusters: dict[str, np.ndarray], columns: np.ndarray, _: Sequence[str]) -> Fit:
        sample, is_logistic = self.sample, self.response.measure == ODDS_RATIO
        X = matrix([*adjusters.values(), *columns.T], len(sample))
        fit = fit_glm(
            X, self.response.values, sample.weights, sample.design, is_logistic=is_logistic
        )
        own, whole = slice(len(adjusters), None), fit.estimates
        estimates = replace(whole, coef=whole.coef[own], covariance=whole.covariance[own, own])
        return Fit(estimates, DETERMINED if fit.status == OK else fit.status)

    def _cox(
        self, adjusters: dict[str, np.ndarray], columns: np.ndarray, names: Sequence[str]
    ) -> Fit:
        # The exposure comes last, so that it is the one left out if the covariates determine it.
        X, every = matrix([*adjusters.values(), *columns.T], len(columns)), [*adjusters, *names]
        is_idle = ~columns[self.response.values].any(axis=0)
        fitted = self._partial_likelihood(X, every, 0.0)
        if fitted.fit.status.startswith("separation"):
            # A level may have no events. The ratios of the other columns exist all the same.
            is_nuisance = [True] * len(adjusters) + list(is_idle)
            is_free = [name not in fitted.fit.aliased for name in every]
            fitted = self._partial_likelihood(
                X, every, NUISANCE_RIDGE * np.all([is_nuisance, is_free], 0)
            )
        fit, own = fitted.fit, slice(len(adjusters), None)
        if fit.status != OK:
            return _failure(fit.status, columns)
        if any(name in fit.aliased for name, idle in zip(names, is_idle, strict=True) if not idle):
            return _failure(DETERMINED, columns)
        coef = np.where(is_idle, np.nan, fit.coef[own])
        estimates = Estimates(coef, fitted.covariance[own, own], fitted.degrees_of_freedom)
        return Fit(estimates, NO_EVENTS, lambda: fitted.ph_p_values[own])

    def _partial_likelihood(
        self, X: np.ndarray, names: list[str], ridge: np.ndarray | float
    ) -> Coefficients:
        response, sample = self.response, self.sample
        options: dict[str, Any] = {"entry": response.entry, "strata": self.strata, "ridge": ridge}
        follow_up = response.exit, response.values
        if sample.design:
            return survey_cox(X, *follow_up, sample.weights, sample.design, names, **options)
        return plain_cox(X, *follow_up, names, **options)


def _are_indicators(columns: np.ndarray) -> bool:
    return bool(((columns == 0) | (columns == 1)).all())


def _failure(status: str, columns: np.ndarray) -> Fit:
    unknown = np.full(columns.shape[1], np.nan)
    return Fit(Estimates(unknown, np.outer(unknown, unknown), np.inf), status)
