"""Efron's partial likelihood and its gradient, for a batch of diseases in two matrix products."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from biobank_assets.survival.cache_lines import kernel_part
from biobank_assets.survival.design import PRODUCT_ROWS, Design, blocks
from biobank_assets.survival.outcomes import tie_tolerance
from biobank_assets.survival.risk_sets import RiskSets

_NO_ENTRIES = np.empty(0, np.uint32)


class Evaluation(NamedTuple):
    """One disease's likelihood at a point. It is not finite if a risk overflowed."""

    value: float
    gradient: np.ndarray
    cumulative_hazard: np.ndarray
    """At each event time, for a person whose log hazard ratio is `reference`."""
    reference: float
    """The cases' mean. Measured from there, the risks that matter do not overflow."""
    expected: np.ndarray
    """Each person's expected number of events, times their weight. Valid until the next call."""


class Likelihood:
    """Multiplies in single or double precision, and always adds up in double.

    Single precision needs the whitened Z. Double precision does as well with X, and saves a copy.
    """

    def __init__(self, design: Design, diseases: Sequence[RiskSets], weights: np.ndarray) -> None:
        self._design, self._diseases, self._weights = design, diseases, weights
        self._is_weighted = bool((weights != 1).any())
        self._to_coef = design.widened(design.to_coef.T, 0.0)
        self._events = np.array([weights[disease.event_rows].sum() for disease in diseases])
        self._buffer = np.empty(len(diseases) * design.rows)
        self.event_sums = np.stack([self._sum(d.event_rows) for d in diseases]) @ self._to_coef.T
        """Each disease's weighted sum of Z over its cases. If its risk sets are plain, this is
        nearly its gradient at zero."""

    def __call__(self, chosen: list[int], points: np.ndarray, is_double: bool) -> list[Evaluation]:
        """The chosen diseases, each at its row of `points`."""
        design, weights = self._design, self._weights if self._is_weighted else None
        coef = points @ self._to_coef if is_double else points.astype(np.float32)
        block, offset = self._blocks(is_double)
        by_row = self._buffer.view(coef.dtype)[: len(chosen) * design.rows].reshape(len(chosen), -1)
        events, shifts = self._events[chosen], coef @ offset
        case_sums = np.einsum("dp,dp->d", self.event_sums[chosen], points) + events * shifts
        expected_sums = -np.outer(events, offset)
        with np.errstate(over="ignore", invalid="ignore"):
            for rows in blocks(design.rows, PRODUCT_ROWS):
                np.matmul(coef, block(rows).T, out=by_row[:, rows])
            found = [
                _evaluated(self._diseases[index], row, weights, case_sum)
                for index, row, case_sum in zip(chosen, by_row, case_sums, strict=True)
            ]
            for rows in blocks(design.rows):  # short, since each is summed in its own precision
                expected_sums += by_row[:, rows] @ block(rows)
            expected_sums = expected_sums @ self._to_coef.T if is_double else expected_sums
        gradients = self.event_sums[chosen] - expected_sums
        if not is_double:  # from the rounded points back to those asked for, to first order
            gradients += events[:, None] * (coef - points)
        return [
            at._replace(gradient=gradient, reference=at.reference - shift)
            for at, gradient, shift in zip(found, gradients, shifts, strict=True)
        ]

    def _blocks(self, is_double: bool) -> tuple[Callable[[slice], np.ndarray], np.ndarray]:
        """What gives the rows to multiply by, and their mean.

        X is read in place, unless its distance from zero would cost too many digits.
        """
        design = self._design
        if not is_double:
            return design.single.__getitem__, np.zeros(design.width)
        if (np.abs(design.centre[design.kept]) < 30 * design.sd).all():
            return design.X.__getitem__, design.centre
        return design.centred, np.zeros(len(design.centre))

    def _sum(self, rows: np.ndarray) -> np.ndarray:
        parts = (rows[part] for part in blocks(len(rows)))
        return np.sum([self._weights[part] @ self._design.centred(part) for part in parts], axis=0)


def at_log_ratios(disease: RiskSets, log_ratios: np.ndarray) -> Evaluation:
    """One disease, under its own weights. The gradient is by row: the martingale residuals."""
    cases, weights = disease.event_rows, _of_cases(disease, disease.weights)
    with np.errstate(over="ignore", invalid="ignore"):
        found = _evaluated(disease, log_ratios.copy(), disease.weights, weights @ log_ratios[cases])
    residuals = -found.expected
    residuals[cases] += weights
    return found._replace(gradient=residuals)


def baseline_hazard(
    disease: RiskSets, log_ratios: np.ndarray, times: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Efron's estimate of the cumulative hazard at the given times, for a log ratio of zero."""
    weights = None if weights is None else np.asarray(weights, np.float64)
    _, table = _expect_events(disease, np.exp(log_ratios, dtype=np.float64), weights)
    return table[disease.times.searchsorted(times + tie_tolerance(disease.times), "right")]


def _evaluated(
    disease: RiskSets, by_row: np.ndarray, weights: np.ndarray | None, case_sum: float
) -> Evaluation:
    """All but the gradient, from the log ratios and their weighted sum over the cases.

    They are overwritten with the expected events.
    """
    events = disease.events if weights is None else weights[disease.event_rows].sum()
    reference = float(by_row.dtype.type(case_sum / events))
    by_row -= reference
    log_denominators, table = _expect_events(disease, np.exp(by_row, out=by_row), weights)
    value, hazard = (
        case_sum - events * reference - log_denominators,
        table[1:][: len(disease.times)],
    )
    return Evaluation(value, by_row[:0], hazard, reference, by_row)


def _of_cases(disease: RiskSets, weights: np.ndarray | None) -> np.ndarray:
    return np.ones(disease.events) if weights is None else weights[disease.event_rows]


def _expect_events(
    disease: RiskSets, ratios: np.ndarray, weights: np.ndarray | None
) -> tuple[float, np.ndarray]:
    """Turns hazard ratios into weighted expected events, in place.

    Gives the sum of the log denominators, and the cumulative hazard of each slot.
    """
    if weights is not None:
        ratios *= weights
    table, cases = np.zeros(disease.slot_count), disease.event_rows
    entries = _NO_ENTRIES if disease.entries is None else disease.entries
    _total_risks(ratios, disease.slots, entries, table)
    risks, times = ratios[cases].astype(np.float64), (disease.first_event, disease.opens_stratum)
    log_denominators = _totals_to_hazards(table, risks, _of_cases(disease, weights), *times)
    _meet_hazards(ratios, disease.slots, entries, table)
    ratios[cases] -= risks
    return log_denominators, table


@kernel_part
def _total_risks(
    risks: np.ndarray, slots: np.ndarray, entries: np.ndarray, totals: np.ndarray
) -> None:
    """Each risk is added to its slot's total, and taken from its entry's."""
    for row in range(len(risks)):
        totals[slots[row]] += risks[row]
    for row in range(len(entries)):
        totals[entries[row]] -= risks[row]


@kernel_part
def _totals_to_hazards(
    table: np.ndarray,
    risks: np.ndarray,
    weights: np.ndarray,
    first_event: np.ndarray,
    opens_stratum: np.ndarray,
) -> float:
    """Turns each slot's total risk into its cumulative hazard; returns the log denominators' sum.

    Tied cases leave the risk set gradually, so they meet less hazard than their slot does. The
    cases' `risks` become the expected events that this spares them.
    """
    for slot in range(len(table) - 2, 0, -1):
        if not opens_stratum[slot]:
            table[slot] += table[slot + 1]
    table[0] = log_denominators = cumulative = 0.0
    for step in range(len(first_event) - 1):
        first, ties = first_event[step], first_event[step + 1] - first_event[step]
        tied_risk = weight = spared = 0.0
        if opens_stratum[step]:
            cumulative = 0.0
        for case in range(first, first + ties):
            tied_risk += risks[case]
            weight += weights[case] / ties
        for gone in range(ties):
            denominator = table[step + 1] - gone / ties * tied_risk
            log_denominators += weight * np.log(denominator)
            cumulative += weight / denominator
            spared += weight / denominator * gone / ties
        table[step + 1] = cumulative
        for case in range(first, first + ties):
            risks[case] *= spared
    for slot in range(len(first_event), len(table)):
        table[slot] = cumulative
    return log_denominators


@kernel_part
def _meet_hazards(
    risks: np.ndarray, slots: np.ndarray, entries: np.ndarray, hazards: np.ndarray
) -> None:
    """Multiplies each risk by the hazard that it accumulates between entry and exit."""
    for row in range(len(risks)):
        met = hazards[slots[row]] - hazards[entries[row]] if len(entries) else hazards[slots[row]]
        risks[row] = risks[row] * met if slots[row] else 0.0
