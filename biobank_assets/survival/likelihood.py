"""Efron's partial likelihood and its gradient, for a batch of diseases in two matrix products."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from biobank_assets.compiling import compiled
from biobank_assets.survival.design import Design, blocks
from biobank_assets.survival.outcomes import tie_tolerance
from biobank_assets.survival.risk_sets import RiskSets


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
        self._to_coef = design.widened(design.to_coef.T, 0.0)
        self._slots = np.stack([disease.slots for disease in diseases])
        entries = [disease.entries for disease in diseases if disease.entries is not None]
        self._entries = np.stack(entries) if entries else None
        self._first_slot = np.cumsum([0] + [disease.slot_count for disease in diseases])
        self._events = np.array([weights[disease.event_rows].sum() for disease in diseases])
        self._buffer = np.empty(self._slots.size)
        self.event_sums = np.stack([self._sum(d.event_rows) for d in diseases]) @ self._to_coef.T
        """Each disease's weighted sum of Z over its cases. If its risk sets are plain, this is
        nearly its gradient at zero."""

    def __call__(self, chosen: list[int], points: np.ndarray, is_double: bool) -> list[Evaluation]:
        """The chosen diseases, each at its row of `points`."""
        design = self._design
        layout = self._slots, self._entries, np.array(chosen), self._first_slot
        block = design.centred if is_double else design.single.__getitem__
        coef = points @ self._to_coef if is_double else points.astype(np.float32)
        risks = self._buffer.view(coef.dtype)[: len(chosen) * design.rows].reshape(len(chosen), -1)
        weights, by_slot = self._weights.astype(coef.dtype), np.zeros(self._first_slot[-1])
        case_sums, events = (
            np.einsum("dp,dp->d", self.event_sums[chosen], points),
            self._events[chosen],
        )
        references = (case_sums / events).astype(coef.dtype)
        values = case_sums - events * references
        hazards, expected_sums = [], np.zeros(coef.shape)

        with np.errstate(over="ignore", invalid="ignore"):
            for rows in blocks(design.rows):
                log_ratios = coef @ block(rows).T
                log_ratios -= references[:, None]
                np.exp(log_ratios, out=risks[:, rows])
                _total_risks(risks, rows.start, rows.stop, weights, *layout, by_slot)
            for position, index in enumerate(chosen):
                disease = self._diseases[index]
                table = by_slot[self._first_slot[index] : self._first_slot[index + 1]]
                values[position] -= _to_hazards(table, risks[position], self._weights, disease)
                hazards.append(table[1 : len(disease.times) + 1].copy())
            for rows in blocks(design.rows):
                _expect_events(risks, rows.start, rows.stop, *layout, by_slot)
                expected_sums += risks[:, rows] @ block(rows)
            expected_sums = expected_sums @ self._to_coef.T if is_double else expected_sums
        gradients = self.event_sums[chosen] - expected_sums
        return list(map(Evaluation, values, gradients, hazards, references, risks))

    def _sum(self, rows: np.ndarray) -> np.ndarray:
        parts = (rows[part] for part in blocks(len(rows)))
        return np.sum([self._weights[part] @ self._design.centred(part) for part in parts], axis=0)


def at_log_ratios(disease: RiskSets, log_ratios: np.ndarray) -> Evaluation:
    """One disease, under its own weights. The gradient is by row: the martingale residuals."""
    weights = np.ones(len(log_ratios)) if disease.weights is None else disease.weights
    cases, rows, table = disease.event_rows, len(log_ratios), np.zeros(disease.slot_count)
    entries = None if disease.entries is None else disease.entries[None]
    layout = disease.slots[None], entries, np.zeros(1, int), np.zeros(1, int)
    case_sum, events = weights[cases] @ log_ratios[cases], weights[cases].sum()
    with np.errstate(over="ignore", invalid="ignore"):
        reference = log_ratios.dtype.type(case_sum / events)
        risks = np.exp(log_ratios - reference)[None]
        _total_risks(risks, 0, rows, weights.astype(risks.dtype), *layout, table)
        value = case_sum - events * reference - _to_hazards(table, risks[0], weights, disease)
        _expect_events(risks, 0, rows, *layout, table)
    residuals = -risks[0]
    residuals[cases] += weights[cases]
    hazard = table[1 : len(disease.times) + 1]
    return Evaluation(value, residuals, hazard, float(reference), risks[0])


def baseline_hazard(
    disease: RiskSets, log_ratios: np.ndarray, times: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Efron's estimate of the cumulative hazard at the given times, for a log ratio of zero."""
    weights = np.ones(len(log_ratios)) if weights is None else np.asarray(weights, np.float64)
    risks = weights * np.exp(log_ratios, dtype=np.float64)
    table = disease.by_slot(risks)
    _to_hazards(table, risks, weights, disease)
    return table[disease.times.searchsorted(times + tie_tolerance(disease.times), "right")]


def _to_hazards(
    table: np.ndarray, risk: np.ndarray, weights: np.ndarray, disease: RiskSets
) -> float:
    layout = disease.event_rows, disease.first_event, disease.opens_stratum, disease.entries
    return _totals_to_hazards(table, risk, weights, *layout)


@compiled(nogil=True)
def _total_risks(
    risks: np.ndarray,
    start: int,
    stop: int,
    weights: np.ndarray,
    slots: np.ndarray,
    entries: np.ndarray | None,
    chosen: np.ndarray,
    first_slot: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Weights a block of risks. Each is added to its slot's total, and taken from its entry's."""
    weight = weights[start:stop]
    for position in range(len(chosen)):
        risk, slot = risks[position][start:stop], slots[chosen[position]][start:stop]
        total = totals[first_slot[chosen[position]] :]
        for row in range(len(risk)):
            risk[row] *= weight[row]
        for row in range(len(risk)):
            total[slot[row]] += risk[row]
        if entries is not None:
            entry = entries[chosen[position]][start:stop]
            for row in range(len(risk)):
                total[entry[row]] -= risk[row]


@compiled(nogil=True, error_model="numpy")
def _totals_to_hazards(
    table: np.ndarray,
    risk: np.ndarray,
    weights: np.ndarray,
    event_rows: np.ndarray,
    first_event: np.ndarray,
    opens_stratum: np.ndarray,
    entries: np.ndarray | None,
) -> float:
    """Turns each slot's total risk into its cumulative hazard; returns the log denominators' sum.

    Tied cases leave the risk set gradually, so they meet less hazard than their slot does. Their
    `risk` is scaled down to make up for it.
    """
    for slot in range(len(table) - 2, 0, -1):
        if not opens_stratum[slot]:
            table[slot] += table[slot + 1]
    table[0] = log_denominators = cumulative = 0.0
    for step in range(len(first_event) - 1):
        cases = event_rows[first_event[step] : first_event[step + 1]]
        tied_risk = weight = spared = 0.0
        if opens_stratum[step]:
            cumulative = 0.0
        for row in cases:
            tied_risk += risk[row]
            weight += weights[row] / len(cases)
        for gone in range(len(cases)):
            denominator = table[step + 1] - gone / len(cases) * tied_risk
            log_denominators += weight * np.log(denominator)
            cumulative += weight / denominator
            spared += weight / denominator * gone / len(cases)
        table[step + 1] = cumulative
        for row in cases:
            met = cumulative if entries is None else cumulative - table[entries[row]]
            risk[row] *= 1 - spared / met
    for slot in range(len(first_event), len(table)):
        table[slot] = cumulative
    return log_denominators


@compiled(nogil=True)
def _expect_events(
    risks: np.ndarray,
    start: int,
    stop: int,
    slots: np.ndarray,
    entries: np.ndarray | None,
    chosen: np.ndarray,
    first_slot: np.ndarray,
    hazards: np.ndarray,
) -> None:
    """Multiplies a block of risks by the hazard that each accumulates between entry and exit."""
    for position in range(len(chosen)):
        risk, slot = risks[position][start:stop], slots[chosen[position]][start:stop]
        hazard = hazards[first_slot[chosen[position]] :]
        if entries is None:
            for row in range(len(risk)):
                risk[row] = risk[row] * hazard[slot[row]] if slot[row] else 0.0
        else:
            entry = entries[chosen[position]][start:stop]
            for row in range(len(risk)):
                met = hazard[slot[row]] - hazard[entry[row]]
                risk[row] = risk[row] * met if slot[row] else 0.0
