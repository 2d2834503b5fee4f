"""Validation in a cohort without follow-up: ROC-AUC for a label, over repeated splits."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy.stats import t as student

from biobank_assets.stats.discrimination import auroc
from biobank_assets.stats.gate import OK, gate
from biobank_assets.stats.splits import split
from biobank_assets.survival import fit_cox

FEWEST_CASES = 10
TEST_SHARE = 0.2
ARMS = {"imputed": ("covariates",), "inputs_imputed": ("covariates", "inputs")}
"""The blocks that a representation joins."""


def validate(
    blocks: Mapping[str, np.ndarray],
    methods: Sequence[str],
    people: pl.Series,
    label: pl.Series,
    repeats: int,
    seed: int,
) -> Iterator[dict[str, Any]]:
    """A row for each method and arm. The blocks are `covariates`, `inputs` and each method's."""
    is_known = label.is_not_null()
    is_case = label.filter(is_known).to_numpy()
    counts = {"n": len(is_case), "cases": int(is_case.sum())}
    status = gate({"cases": is_case.sum(), "controls": (~is_case).sum()}, FEWEST_CASES)
    rows: list[dict[str, Any]] = [
        {"method": m, "arm": arm, "status": status, **counts} for m in methods for arm in ARMS
    ]
    if status != OK:
        yield from rows
        return
    known = {name: block[is_known.to_numpy()] for name, block in blocks.items()}
    tested = tested_people(people.filter(is_known), is_case, repeats, seed)
    baseline = repeated_aurocs(known, ARMS["inputs_imputed"], is_case, tested)
    for row in rows:
        aurocs = repeated_aurocs(known, (*ARMS[row["arm"]], row["method"]), is_case, tested)
        is_fitted = np.isfinite(aurocs - baseline).all()
        yield row | (gain(aurocs, baseline) if is_fitted else {"status": "did not converge"})


def tested_people(people: pl.Series, is_case: np.ndarray, repeats: int, seed: int) -> np.ndarray:
    """Who is tested in each repeat, with the cases in proportion: (people, repeats)."""
    shares, strata = (1 - TEST_SHARE, TEST_SHARE), pl.Series(is_case)
    parts = [split(people, shares, seed * repeats + repeat, strata) for repeat in range(repeats)]
    return np.column_stack(parts) == 1


def repeated_aurocs(
    blocks: Mapping[str, np.ndarray], names: Sequence[str], is_case: np.ndarray, tested: np.ndarray
) -> np.ndarray:
    """The test AUROC in each repeat of a regression on some blocks, each with a tuned penalty.

    A Cox model in which every case falls at one time is a regression of a binary outcome, with
    the complementary log-log link. So the scan's engine fits all the repeats at once.
    """
    matrix = np.hstack([blocks[name] for name in names])
    groups = np.repeat(names, [blocks[name].shape[1] for name in names])
    events = np.broadcast_to(is_case[:, None], tested.shape)
    fit = fit_cox(matrix, 2.0 - events, events, ~tested, "tuned", groups=groups)
    risks = matrix @ np.nan_to_num(fit.coef)
    return np.array(
        [
            auroc(is_case[rows], risk[rows]) if status == OK else np.nan
            for rows, risk, status in zip(tested.T, risks.T, fit.status, strict=True)
        ]
    )


def gain(aurocs: np.ndarray, baseline: np.ndarray) -> dict[str, float]:
    """The repeats resample one cohort, so the variance has Nadeau and Bengio's correction."""
    deltas, freedom = aurocs - baseline, len(aurocs) - 1
    delta = deltas.mean()
    error = np.sqrt(deltas.var(ddof=1) * (1 / len(deltas) + TEST_SHARE / (1 - TEST_SHARE)))
    margin = student.ppf(0.975, freedom) * error
    return {
        "auroc": aurocs.mean(),
        "baseline_auroc": baseline.mean(),
        "delta": delta,
        "ci_low": delta - margin,
        "ci_high": delta + margin,
        "p_value": 2 * student.sf(abs(delta) / error, freedom) if error > 0 else np.nan,
    }
