"""Held-out C of the scan's shrinkage, against a lasso and a ridge tuned by cross-validation.

    uv run python benchmarks/shrinkage.py [--quick] [--seed 1]

Each cell trains on simulated people and scores 6,000 others. The analytes share 20 factors and come
in correlated blocks. In `skewed` cells they are heavy-tailed, which the method does not assume.
Both peers take the penalty with the best cross-validated partial likelihood, in five folds.
"""

import argparse
from collections.abc import Callable
from itertools import product

import numpy as np
import polars as pl
from scipy.linalg import eigh

from biobank_assets.survival import concordance, lasso_path
from biobank_assets.survival.features import ArmDesign, Block
from biobank_assets.survival.likelihood import at_log_ratios
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.risk_sets import RiskSets

SIGNALS = ("sparse", "dense", "mixed")
TESTED, FOLDS = 6000, 5


def analytes(random: np.random.Generator, people: int, width: int, is_skewed: bool) -> np.ndarray:
    loadings = (random.normal(0, 0.6, (20, width)) / np.arange(1, 21)[:, None] ** 0.7).astype("f4")
    X = random.standard_normal((people, 20), np.float32) @ loadings
    X += 0.7 * random.standard_normal((people, width), np.float32)[:, np.arange(width) // 4]
    X += random.standard_normal(X.shape, np.float32)
    X = np.exp(0.6 * X / X.std(axis=0)) if is_skewed else X
    return (X - X.mean(axis=0)) / X.std(axis=0)


def log_hazard(random: np.random.Generator, X: np.ndarray, signal: str) -> np.ndarray:
    few = X[:, random.choice(X.shape[1], 5, replace=False)].clip(-4, 4) @ random.normal(size=5)
    every = X @ random.standard_normal(X.shape[1], np.float32)
    share = {"sparse": 1, "dense": 0, "mixed": 0.5}[signal]
    return 0.8 * (share**0.5 * few / few.std() + (1 - share) ** 0.5 * every / every.std())


def risk_sets(time: np.ndarray, event: np.ndarray) -> list[RiskSets]:
    outcomes = Outcomes.checked(len(time), time, event)
    return [RiskSets.of(outcomes, disease) for disease in range(outcomes.diseases)]


def ours(X: np.ndarray, time: np.ndarray, event: np.ndarray, scored: np.ndarray) -> np.ndarray:
    block = Block(np.asfortranarray(X), scored, np.zeros(X.shape[1], bool))
    return ArmDesign([block]).fit(risk_sets(time, event))[1].T


def lasso(X: np.ndarray, time: np.ndarray, event: np.ndarray, at_risk: np.ndarray) -> np.ndarray:
    """Coefficients of shape (penalties, columns, fits)."""
    noise = np.sqrt(event.sum(axis=0)) / len(X)
    least = 1.5 if X.shape[1] > 500 else 0.5
    return lasso_path(X, time, event, np.geomspace(8, least, 12)[:, None] * noise, at_risk).coef


def ridge(X: np.ndarray, time: np.ndarray, event: np.ndarray, at_risk: np.ndarray) -> np.ndarray:
    """As `lasso`, by Newton steps with the covariance in place of the information."""
    variances, axes = eigh(X.T @ X / len(X), driver="evd")
    Z, outcomes = X @ axes, Outcomes.checked(len(X), time, event, at_risk)
    fits = [RiskSets.of(outcomes, index) for index in range(outcomes.diseases)]
    curvature = np.outer([fit.events for fit in fits], variances.clip(0)).astype(np.float32)
    point, path = np.zeros_like(curvature), []
    for penalty in (X.shape[1] * np.geomspace(100, 0.5, 10)).tolist():
        for _ in range(4):
            gradient = np.array([at.gradient for at in map(at_log_ratios, fits, point @ Z.T)]) @ Z
            point = point + 0.8 * (gradient - penalty * point) / (curvature + penalty)
        path.append(axes @ point.T)
    return np.array(path)


def cross_validated(
    path_of: Callable, X: np.ndarray, time: np.ndarray, event: np.ndarray, scored: np.ndarray
) -> np.ndarray:
    """Verweij and van Houwelingen's criterion. Each disease's last fit is on everyone."""
    trains = np.arange(len(X))[:, None] % FOLDS != np.arange(FOLDS + 1)
    repeated = [np.repeat(each, FOLDS + 1, axis=1) for each in (time, event)]
    coef = path_of(X, *repeated, np.tile(trains, time.shape[1])).astype(np.float32)
    risks = []
    for disease in range(time.shape[1]):
        own = coef[..., disease * (FOLDS + 1) :]
        outcomes = Outcomes.checked(len(X), time[:, disease], event[:, disease], trains)
        *parts, whole = (RiskSets.of(outcomes, fold) for fold in range(FOLDS + 1))
        gains = [
            [
                at_log_ratios(whole, r).value - at_log_ratios(part, r).value
                for r in own[..., k] @ X.T
            ]
            for k, part in enumerate(parts)
        ]
        risks.append(scored @ own[np.nanargmax(np.sum(gains, axis=0)), :, FOLDS])
    return np.transpose(risks)


def cell(seed: int, width: int, events: int, is_skewed: bool, repeats: int) -> list[dict]:
    random, people = np.random.default_rng([seed, width, events]), max(2000, 4 * events)
    X = analytes(random, people + TESTED, width, is_skewed)
    signals = np.repeat(SIGNALS, repeats)
    truth = np.column_stack([log_hazard(random, X, signal) for signal in signals])
    wait = random.exponential(np.exp(-truth))
    end = np.sort(wait[:people], axis=0)[events]
    data = X[:people], np.minimum(wait[:people], end), wait[:people] < end, X[people:]
    risks = {"ours": ours(*data)}
    risks |= {peer.__name__: cross_validated(peer, *data) for peer in (lasso, ridge)}
    later = np.maximum(end, np.quantile(wait, 0.2, axis=0))
    tested = np.minimum(wait[people:], later), wait[people:] < later
    c = {name: concordance(risk, *tested) for name, risk in risks.items()}
    names = {"width": width, "events": events, "skewed": is_skewed}
    return [
        names | {"signal": signal} | {name: c[name][signals == signal].mean() for name in c}
        for signal in SIGNALS
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=4)
    given = parser.parse_args()
    widths, events = ([600], [40, 300]) if given.quick else ([30, 300, 2923], [40, 300, 2000])
    cells = [*product(widths, events, [False]), (widths[-1], 150, True)]
    rows = pl.DataFrame([row for each in cells for row in cell(given.seed, *each, given.repeats)])
    rows = rows.with_columns(lead=pl.col("ours") - pl.max_horizontal("lasso", "ridge"))
    with pl.Config(tbl_rows=-1, float_precision=3):
        print(rows, rows.group_by("signal", maintain_order=True).agg(pl.col("lead").mean()))


if __name__ == "__main__":
    main()
