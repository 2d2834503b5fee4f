"""Writes dcurves_reference.json. It needs the `dcurves` package, and nothing of this project."""

import json
from pathlib import Path

import numpy as np

THRESHOLDS = [0.01, 0.05, 0.075, 0.1, 0.2, 0.35, 0.5, 0.9, 0.999]
HORIZON = 5


def cohort():
    """Monthly times with many ties, risks that lie on thresholds, and heavy censoring."""
    rng = np.random.default_rng(0)
    x, noise = rng.standard_normal((2, 2000))
    onset, end = (
        np.ceil(12 * t) / 12 for t in (rng.exponential(30 * np.exp(-x)), rng.uniform(1, 9, 2000))
    )
    risks = {"good": 1 - np.exp(-np.exp(x) / 6), "poor": 1 - np.exp(-np.exp(x / 2 + noise) / 6)}
    times = {"years": np.minimum(onset, end), "event": 1 * (onset <= end)}
    return times | {name: risk.round(2).clip(0.01, 0.99) for name, risk in risks.items()}


if __name__ == "__main__":
    import pandas as pd
    from dcurves import dca

    found = dca(
        pd.DataFrame(cohort()), "event", ["good", "poor"], THRESHOLDS,
        time=HORIZON, time_to_outcome_col="years",
    )  # fmt: skip
    curves = {
        model: [None if pd.isna(value) else value for value in rows["net_benefit"]]
        for model, rows in found.groupby("model")
    }
    Path(__file__).with_suffix(".json").write_text(json.dumps(curves) + "\n")
