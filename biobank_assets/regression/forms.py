"""The forms in which an exposure enters a model, each with the contrasts that are reported."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl

from biobank_assets.regression.levels import Levels, round_values, rounded, weighted_quantiles
from biobank_assets.stats.splines import restricted_cubic
from biobank_assets.stats.survey.means import weighted_sd

PER_UNIT = {"form": "unit", "contrast": "per unit", "scale": "linear"}
FEWEST_AT_AN_END = 10
"""No curve goes further than this many people do."""

_OUTER_KNOTS = {3: 0.1, 4: 0.05, 5: 0.05, 6: 0.05, 7: 0.025}
"""Harrell's. The other knots are at evenly spaced quantiles between."""
_CURVE_TAIL, _CURVE_POINTS = 0.025, 100


@dataclass(frozen=True)
class Form:
    name: str
    columns: np.ndarray
    contrasts: np.ndarray
    """A row of weights on the coefficients for each of the `labels`."""
    labels: list[dict[str, Any]]
    tests: dict[str, range] = field(default_factory=dict)
    """The columns that each tests."""
    levels: Levels | None = None

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self, columns=self.columns[rows], levels=self.levels and self.levels.take(rows)
        )


def per_sd(*, is_log: bool) -> dict[str, Any]:
    return {"form": "sd", "contrast": "per SD", "scale": "log" if is_log else "linear"}


def linear(exposure: pl.Series, weights: np.ndarray, logs: pl.Series | None) -> Iterator[Form]:
    """Per unit and per SD. With `logs`, the latter is a model of those."""
    values = exposure.cast(pl.Float64).to_numpy()
    scaled = values if logs is None else logs.to_numpy()
    sd = weighted_sd(scaled, weights)
    label = per_sd(is_log=logs is not None) | {"sd": sd}
    if logs is None:
        yield Form("sd", values[:, None], np.array([[1.0], [sd]]), [PER_UNIT, label])
    else:
        yield Form("unit", values[:, None], np.eye(1), [PER_UNIT])
        yield Form("sd", scaled[:, None], np.array([[sd]]), [label])


def by_level(levels: Levels) -> Iterator[Form]:
    """Each against the reference, and then the trend over levels that have an order."""
    count, name = len(levels.names) - 1, "quantile" if levels.cuts else "category"
    if not count:
        return
    limits = [*levels.cuts, None]
    labels = [
        {"form": name, "contrast": level, "reference": levels.names[0]}
        | ({"above": limits[place], "up_to": limits[place + 1]} if levels.cuts else {})
        for place, level in enumerate(levels.names[1:])
    ]
    members = (levels.of_row[:, None] == np.arange(1, count + 1)).astype(float)
    yield Form(name, members, np.eye(count), labels, {"overall": range(count)}, levels)
    if levels.ranks is not None:
        steps = [{"form": "trend", "contrast": "per quantile"}] if levels.cuts else []
        ranks = levels.ranks[levels.of_row][:, None].astype(float)
        yield Form("trend", ranks, np.ones((len(steps), 1)), steps, {"trend": range(1)})


def spline(values: np.ndarray, weights: np.ndarray, count: int) -> Iterator[Form]:
    """A restricted cubic spline, unless ties leave it under three knots. Its contrasts are the
    points of its curve."""
    outer, ranked = _OUTER_KNOTS[count], np.sort(values)
    knots = weighted_quantiles(values, weights, np.linspace(outer, 1 - outer, count))
    low, median, high = weighted_quantiles(values, weights, [_CURVE_TAIL, 0.5, 1 - _CURVE_TAIL])
    if 2 * (end := FEWEST_AT_AN_END) >= len(values):
        return
    (low, high), knots = (np.clip(v, ranked[end], ranked[-1 - end]) for v in ([low, high], knots))
    if low >= high or not np.ptp(knots):
        return
    knots = np.unique(knots.round(2 - int(np.floor(np.log10(np.ptp(knots))))))
    if len(knots) < 3 or len(np.unique(ranked)) < len(knots):
        return
    points = round_values(low, high, _CURVE_POINTS)
    reference = points[[np.abs(points - median).argmin()]]
    shared = {"reference": reference[0], "knots": ", ".join(rounded(k, 12) for k in knots)}
    yield Form(
        "spline",
        restricted_cubic(values, knots),
        restricted_cubic(points, knots) - restricted_cubic(reference, knots),
        [shared | {"value": point} for point in points],
        {"overall": range(len(knots) - 1), "non_linearity": range(1, len(knots) - 1)},
    )
