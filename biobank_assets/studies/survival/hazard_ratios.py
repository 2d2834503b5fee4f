"""The rows of a hazard-ratio table, for one exposure under one set of adjustments."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from biobank_assets.stats.gate import OK
from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.stats.survey.means import weighted_sd
from biobank_assets.studies.survival.levels import Levels, is_categorical
from biobank_assets.studies.survival.sample import Sample
from biobank_assets.survival.associations import NO_FREEDOM, NUISANCE_RIDGE
from biobank_assets.survival.skew import log_if_skewed
from biobank_assets.survival.survey_cox import Coefficients, plain_cox, survey_cox

_Row = dict[str, Any]


def hazard_ratios(
    sample: Sample,
    exposure: pl.Series,
    levels: Levels,
    covariates: pl.DataFrame,
    strata: np.ndarray | None,
) -> Iterator[_Row]:
    """A number gives a ratio per unit and per SD, the latter of its log if it is skewed. Its
    quartiles, or categories, give one each."""
    if exposure.n_unique() < 2:
        yield {"status": "the exposure is constant"}
        return
    encoder = Preprocessor.fit(covariates, log=False, indicators=False)
    adjusters = encoder.transform(covariates).reshape(len(exposure), -1)

    def fit(columns: np.ndarray, names: list[str]) -> Iterator[_Row]:
        # The exposure comes last, so that it is the one left out if the covariates determine it.
        X, every = np.column_stack([adjusters, columns]), [*encoder.names, *names]
        fitted = _cox(sample, X, every, strata, ridge=0.0)
        if fitted.fit.status.startswith("separation") and not fitted.fit.aliased.keys() & names:
            # A level of a covariate may have no events. The exposure's ratio exists all the same.
            is_nuisance = [n not in fitted.fit.aliased for n in encoder.names] + [False] * len(
                names
            )
            fitted = _cox(sample, X, every, strata, NUISANCE_RIDGE * np.array(is_nuisance))
        return _results(fitted, names, offset=len(encoder.names))

    if not is_categorical(exposure):
        values = exposure.cast(pl.Float64).to_numpy()
        [per_unit] = fit(values, [exposure.name])
        yield _exponentiated(per_unit, 1) | {"contrast": "per unit", "scale": "linear"}
        if (logs := log_if_skewed(exposure)) is not None:
            values = logs.to_numpy()
            [per_unit] = fit(values, [exposure.name])
        per_sd = _exponentiated(per_unit, weighted_sd(values, sample.weights))
        yield per_sd | {"contrast": "per SD", "scale": "linear" if logs is None else "log"}
    if others := levels.names[1:]:
        members = levels.of_row[:, None] == np.arange(1, len(levels.names))
        results = fit(members, [f"{exposure.name}={name}" for name in others])
        for name, is_member, result in zip(others, members.T, results, strict=True):
            counts = {"level_n": is_member.sum(), "level_events": sample.event[is_member].sum()}
            yield (
                _exponentiated(result, 1)
                | counts
                | {"contrast": name, "reference": levels.names[0]}
            )


def _cox(
    sample: Sample,
    X: np.ndarray,
    names: list[str],
    strata: np.ndarray | None,
    ridge: np.ndarray | float,
) -> Coefficients:
    time = sample.time if sample.entry is None else sample.entry + sample.time
    options = {"entry": sample.entry, "strata": strata, "ridge": ridge}
    if sample.is_design_based:
        return survey_cox(X, time, sample.event, sample.weights, sample.clusters, names, **options)
    return plain_cox(X, time, sample.event, names, **options)


def _results(fitted: Coefficients, names: list[str], offset: int) -> Iterator[_Row]:
    fit = fitted.fit
    status = fit.status if fitted.degrees_of_freedom else NO_FREEDOM
    trend = fitted.ph_p_values if status == OK else fitted.coef
    for column in range(offset, offset + len(names)):
        if status != OK or any(name in fit.aliased for name in names):
            yield {"status": "the adjustments determine the exposure" if status == OK else status}
            continue
        yield {
            "status": OK,
            "log_hazard_ratio": fitted.coef[column],
            "se": fitted.se[column],
            "margin": fitted.margin[column],
            "p_value": fitted.p_values[column],
            "ph_p_value": trend[column],
        }


def _exponentiated(result: _Row, size: float) -> _Row:
    """The result for a difference of this size in its column."""
    if result["status"] != OK:
        return result
    coef, se, margin = (size * result[key] for key in ("log_hazard_ratio", "se", "margin"))
    with np.errstate(over="ignore"):
        ratios = np.exp([coef, coef - margin, coef + margin])
    finite = np.where(np.isfinite(ratios), ratios, np.nan)
    named = dict(zip(("hazard_ratio", "ci_low", "ci_high"), finite, strict=True))
    return result | named | {"log_hazard_ratio": coef, "se": se}
