"""Imputed against measured values, on each analyte's modelling scale."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from biobank_assets.stats.gate import OK, gate
from biobank_assets.stats.networks import chunks
from biobank_assets.studies.predictions import Analytes
from biobank_assets.studies.validate import tables
from biobank_assets.studies.validate.validation_set import (
    FEWEST_PEOPLE,
    Row,
    Rows,
    ValidationSet,
    bootstrapped,
    metric_rows,
)

_RECALIBRATED = "r2", "bias", "calibration_slope"
_ROUNDING = 1e-6


def evaluate(predicted: Analytes, measured: pl.DataFrame, sample: ValidationSet) -> Rows:
    """R², bias, calibration and coverage of each `measured` analyte, under the model's name."""
    position = {name: index for index, name in enumerate(predicted.scales)}
    at, scales = [position[c.name] for c in measured], [predicted.scales[c.name] for c in measured]
    observed = np.column_stack([s.standardise(c) for s, c in zip(scales, measured, strict=True)])
    imputed, (low, high) = predicted.values[:, at].astype(float), predicted.errors[:, at]
    is_pair = ~np.isnan(observed + imputed)
    is_covered = (low - _ROUNDING <= observed - imputed) & (observed - imputed <= high + _ROUNDING)
    observed, imputed = np.where(is_pair, observed, 0), np.where(is_pair, imputed, 0)
    weights, adjusted = is_pair * sample.weight[:, None], np.empty_like(imputed)
    for is_own in (sample.fold == each for each in np.unique(sample.fold)):
        intercept, slope = _lines(observed[~is_own], imputed[~is_own], weights[~is_own])
        adjusted[is_own] = intercept + slope * imputed[is_own]

    def figures(rows: np.ndarray) -> Iterator[Row]:
        rows = rows[is_pair[rows].any(axis=1)]
        counts, own = sample.counts[rows], weights[rows]
        frozen, recalibrated = (
            _figures(observed[rows], g[rows], own, counts) for g in (imputed, adjusted)
        )
        frozen["coverage_90"] = _means([is_covered[rows]], own, counts)[0]
        for index, name in enumerate(measured.columns):
            n = sample.people(rows[is_pair[rows, index]])
            if (status := gate({"people with the analyte": n}, FEWEST_PEOPLE)) != OK:
                yield {"target": name, "n": n, "metric": "r2", "status": status}
                continue
            yield from metric_rows(
                {metric: bootstrapped(values[:, index]) for metric, values in frozen.items()},
                {metric: bootstrapped(recalibrated[metric][:, index]) for metric in _RECALIBRATED},
                target=name,
                n=n,
            )

    yield from sample.overall_and_by_subgroup(figures)
    lines = zip(
        measured.columns, scales, *_lines(observed, imputed, weights), is_pair.sum(0), strict=True
    )
    for name, scale, intercept, slope, pairs in lines:
        if pairs >= FEWEST_PEOPLE:
            line = {"intercept": scale.sd * intercept + scale.mean * (1 - slope), "slope": slope}
            yield tables.RECALIBRATION, {"target": name, "scale": scale.transformation} | line


def _means(values: list[np.ndarray], weights: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Weighted means in each bootstrap replicate, of shape (values, replicates, analytes)."""
    totals = np.zeros((1 + len(values), counts.shape[1], weights.shape[1]))
    for rows in chunks(len(weights)):
        drawn = counts[rows].T.astype(float)
        for total, each in zip(totals, [1, *(v[rows] for v in values)], strict=True):
            total += drawn @ (weights[rows] * each)
    return totals[1:] / np.where(totals[0] > 0, totals[0], np.nan)


def _figures(
    observed: np.ndarray, imputed: np.ndarray, weights: np.ndarray, counts: np.ndarray
) -> dict[str, np.ndarray]:
    y, x, yy, xx, xy = _means(
        [observed, imputed, observed**2, imputed**2, observed * imputed], weights, counts
    )
    observed_variance, imputed_variance = (
        np.where(v > 1e-10, v, np.nan) for v in (yy - y**2, xx - x**2)
    )
    return {
        "r2": 1 - (yy - 2 * xy + xx) / observed_variance,
        "correlation": (xy - x * y) / np.sqrt(observed_variance * imputed_variance),
        "bias": x - y,
        "calibration_slope": (xy - x * y) / imputed_variance,
    }


def _lines(
    observed: np.ndarray, imputed: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each analyte's weighted least-squares intercept and slope."""
    once = np.ones((len(observed), 1), np.uint8)
    y, x, xx, xy = np.nan_to_num(
        _means([observed, imputed, imputed**2, observed * imputed], weights, once)[:, 0]
    )
    slope = (xy - x * y) / np.where(xx - x**2 > 1e-10, xx - x**2, np.inf)
    return y - slope * x, slope
