"""The survival engine against its fastest peers, on the cohort of `biobank demo --size biobank`.

    uv run --group benchmarks python benchmarks/survival_speed.py
    uv run --group benchmarks python benchmarks/survival_speed.py --diseases 0  # no whole run

The library's rows are CPU time on one thread for both sides. Ours is timed on `--timed` diseases,
with its set-up; the peers on three of them (rare, middling, common), on one arm. For fits and
bootstraps, both sides' times are the mean of three. The whole run is wall time on every core,
against the peers' projected time if they used those cores perfectly.
"""

import argparse
import os
import tempfile
from pathlib import Path

from timing import timed, timed_thrice
from whole_run import answer, run

ALL_CORES = dict(os.environ)
os.environ.update(RAYON_NUM_THREADS="1", NUMBA_NUM_THREADS="1")  # the peers read these on import

# ruff: noqa: E402
import numpy as np
import polars as pl
from coxstream import CoxStream
from fast_cindex import compare_cindex
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv
from survival.regression import coxph_fit
from threadpoolctl import threadpool_limits

from biobank_assets.settings.study import Endpoints
from biobank_assets.studies.survival.demo import biobank
from biobank_assets.survival import compare_risk, fit_cox
from biobank_assets.survival.associations import Panel
from biobank_assets.survival.endpoints import Window
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.threads import cores

ARMS, COVARIATES, PEER_REPLICATES = len(biobank.MODALITIES), 3, 200

FOLDS = """SELECT sum(if(evaluation = 'cross_fit', 5, 1))::INT AS folds FROM survival.metrics
WHERE arm = 'aligned' AND status = 'ok'"""


def report(task: str, ours: float, peer: str, theirs: float, note: str = "") -> None:
    print(
        f"{task:<30}{ours:>10.4f} s  {peer:<16}{theirs:>10.3f} s{theirs / ours:>8.1f}x  {note}",
        flush=True,
    )


def simulate(people: int, diseases: int) -> tuple[np.ndarray, Outcomes]:
    cohort = biobank.Biobank.draw(people)
    X = np.column_stack([cohort.covariates.to_numpy(), cohort.modality("aligned").to_numpy()])
    records = pl.concat(cohort.diagnoses(diseases)).select(
        "disease",
        position="id",
        time_years=pl.col("days") / 365.25,
        is_event=True,
        is_prevalent=pl.col("days") < 0,
    )
    names = records["disease"].unique(maintain_order=True).to_list()
    window = Window.of(Endpoints(**biobank.ENDPOINTS), 0)
    outcomes = window.outcomes(records, cohort.follow_up_days / 365.25, names)
    return np.ascontiguousarray((X - X.mean(axis=0)) / X.std(axis=0)), outcomes


def sampled(outcomes: Outcomes) -> list[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
    """For the peers: a disease's index, rows at risk, times and events."""
    chosen = []
    for disease in (outcomes.diseases * sixths // 6 for sixths in (1, 3, 5)):
        rows = outcomes.at_risk[:, disease]
        events = outcomes.event[rows, disease].astype(np.int32)
        chosen.append((disease, rows, outcomes.time[rows, disease], events))
    return chosen


def fastest_peer(
    problems: list[tuple[np.ndarray, np.ndarray, np.ndarray]],
) -> tuple[str, float, np.ndarray]:
    """Its name, its mean seconds for a fit of (times, events, X), and `survival`'s coefficients."""
    rust = [timed(coxph_fit, *problem) for problem in problems]
    seconds = {
        "survival": float(np.mean([taken for taken, _ in rust])),
        "coxstream": float(np.mean([timed(CoxStream().fit, *problem)[0] for problem in problems])),
    }
    name = min(seconds, key=seconds.__getitem__)
    return name, seconds[name], np.array([fit.coefficients for _, fit in rust])


def fits(X: np.ndarray, outcomes: Outcomes) -> tuple[float, np.ndarray]:
    """The fastest peer's seconds a fit, and our coefficients."""
    seconds, fit = timed_thrice(fit_cox, X, outcomes.time, outcomes.event, outcomes.at_risk)
    sample = sampled(outcomes)
    peer, theirs, coef = fastest_peer(
        [(years, events, X[rows]) for _, rows, years, events in sample]
    )
    error = np.abs(coef.T - fit.coef[:, [disease for disease, *_ in sample]]).max()
    note = f"{fit.status.count('ok')} of {outcomes.diseases} ok; coefficients within {error:.0e}"
    report("Cox fit", seconds / outcomes.diseases, peer, theirs, note)
    return theirs, np.nan_to_num(fit.coef)


def scaling(X: np.ndarray, outcomes: Outcomes) -> None:
    """On the commoner diseases, since the rest have too few events in a tenth of the people."""

    def fit_and_compare(people: int) -> None:
        train, test = np.split(np.arange(people), [people * 4 // 5])
        a, b = common.of_people(train), common.of_people(test)
        coef = np.nan_to_num(fit_cox(X[: len(train)], a.time, a.event, a.at_risk).coef)
        risks = X[len(train) : people] @ coef
        compare_risk(X[test, 0], risks, b.time, b.event, at_risk=b.at_risk, seed=1)

    common = outcomes.of_diseases(slice(-min(32, outcomes.diseases // 2), None))
    small, large = (timed(fit_and_compare, people)[0] for people in (len(X) // 10, len(X)))
    print(f"Fitting and comparing ten times the people takes {large / small:.1f} times as long.")


def bootstraps(X: np.ndarray, coef: np.ndarray, outcomes: Outcomes) -> float:
    """The peer's seconds a comparison. Ours also gives detection rates and p-values."""
    a, b = np.asfortranarray(X[:, :20] @ coef[:20]), np.asfortranarray(X @ coef)
    seconds, _ = timed_thrice(
        compare_risk, a, b, outcomes.time, outcomes.event, at_risk=outcomes.at_risk
    )
    theirs = []
    for d, rows, years, events in sampled(outcomes):
        taken, _ = timed(compare_cindex, years, events, a[rows, d], b[rows, d], PEER_REPLICATES)
        theirs.append(taken * 1000 / PEER_REPLICATES)
    note = f"the peer is scaled from {PEER_REPLICATES} replicates"
    report(
        "1,000 paired replicates", seconds / outcomes.diseases, "fast-cindex", np.mean(theirs), note
    )
    return float(np.mean(theirs))


def associations(X: np.ndarray, outcomes: Outcomes) -> None:
    analytes, covariates = X[:, COVARIATES:], X[:, :COVARIATES]
    sample, columns = sampled(outcomes), (0, 80, 160)
    diseases = {*range(0, outcomes.diseases, -(-outcomes.diseases // 32)), *(d for d, *_ in sample)}
    set_up, panel = timed(Panel, analytes, covariates)
    seconds, found = timed(lambda: {d: panel.associate(outcomes, d) for d in diseases})
    per_sd = analytes[:, columns] / analytes[:, columns].std(axis=0, ddof=1)
    peer, theirs, coef = fastest_peer(
        [
            (years, events, np.column_stack([covariates, values])[rows])
            for _, rows, years, events in sample
            for values in per_sd.T
        ]
    )
    ours = [found[disease][column].log_hazard_ratio for disease, *_ in sample for column in columns]
    note = f"{len(diseases)} diseases; log ratios within {np.abs(coef[:, -1] - ours).max():.0e}"
    report(
        "An adjusted hazard ratio",
        (set_up + seconds) / len(diseases) / analytes.shape[1],
        peer,
        theirs,
        note,
    )


def small_cohort() -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(250, 10))
    years, event = rng.exponential(np.exp(-X[:, 0])), rng.random(250) < 0.4
    peer, outcome = CoxPHSurvivalAnalysis(ties="efron"), Surv.from_arrays(event, years)
    ours = min(timed(fit_cox, X, years, event)[0] for _ in range(10))
    theirs = min(timed(peer.fit, X, outcome)[0] for _ in range(10))
    report("Cox fit, 250 people", ours, "scikit-survival", theirs)


def whole_run(people: int, diseases: int, peers: float) -> None:
    """`peers` is their CPU time for one fold of one disease's fits and comparisons."""
    with tempfile.TemporaryDirectory() as folder:
        config = biobank.write(Path(folder), people=people, diseases=diseases)
        seconds, peak = run(Path(folder), config, ALL_CORES)
        folds = int(answer(Path(folder), FOLDS))
    note = f"{folds:,} folds; {cores()} cores; peak memory {peak:.1f} GB"
    report("biobank run", seconds, "both, projected", peers * folds / cores(), note)


def warm_up() -> None:
    """Compiles, or loads, both sides' kernels."""
    X, outcomes = simulate(20_000, 2)
    X, years, event = X[:, :5].copy(), outcomes.time[:, 1], outcomes.event[:, 1]
    fit_cox(X, years, event)
    compare_risk(X[:, 0], X[:, 1], years, event, 10)
    compare_cindex(years, event, X[:, 0].copy(), X[:, 1].copy(), 2)
    Panel(X[:, 3:], X[:, :3]).associate(outcomes, 1)


def library(people: int, diseases: int) -> float:
    """Returns the peers' CPU time for one fold of one disease of the scan."""
    X, outcomes = simulate(people, diseases)
    train, test = np.split(np.arange(people), [people * 4 // 5])
    training, testing = outcomes.of_people(train), outcomes.of_people(test)
    scaling(X, outcomes)
    del outcomes
    print(f"{len(train):,} training and {len(test):,} test people, {X.shape[1]} features")
    a_fit, coef = fits(X[: len(train)], training)
    a_comparison = bootstraps(X[len(train) :], coef, testing)
    associations(X[: len(train)], training)
    small_cohort()
    return ARMS * a_fit + (ARMS - 1) * a_comparison


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=biobank.PEOPLE)
    parser.add_argument("--diseases", type=int, default=biobank.DISEASES, help="of the whole run")
    parser.add_argument("--timed", type=int, default=256, help="diseases of the library's rows")
    options = parser.parse_args()
    with threadpool_limits(1):
        warm_up()
        peers = library(options.people, options.timed)
    if options.diseases:
        whole_run(options.people, options.diseases, peers)


if __name__ == "__main__":
    main()
