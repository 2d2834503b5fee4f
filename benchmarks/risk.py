"""One fold of `risk` against the same analysis in scikit-survival: CPU time and accuracy.

    python benchmarks/risk.py [--people 50000] [--inputs 50]

Each fits cause-specific Cox models on 80% of a simulated cohort, gives the rest their risks at four
horizons, and bootstraps the AUROC at each 1,000 times. The error is the mean distance from the true
risks. `risk` also tunes the penalties and fits the boosted model. The peer does not, since its
boosting is quadratic in the people, and its bootstrap is timed on 10 replicates and scaled.
"""

import argparse

import numpy as np
import polars as pl
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import cumulative_dynamic_auc
from sksurv.util import Surv
from threadpoolctl import threadpool_limits
from timing import timed

from biobank_assets.stats.bootstrap import resampling_counts
from biobank_assets.studies.risk.equation import cumulative_incidence, time_grid
from biobank_assets.studies.risk.event_times import COMPETING, EVENT, EventTimes
from biobank_assets.studies.risk.metrics import areas_within_folds
from biobank_assets.studies.risk.people import AtRiskSamples
from biobank_assets.studies.risk.selection import Candidates

HORIZONS = np.array([1.0, 3.0, 5.0, 10.0])
REPLICATES, PEER_REPLICATES = 1000, 10


def simulated(people: int, inputs: int) -> tuple[AtRiskSamples, np.ndarray]:
    """With the true risks. Times are in whole months, as in NHANES."""
    rng = np.random.default_rng(0)
    values = rng.standard_normal((people, inputs))
    event, death = (0.008 * np.exp(values @ rng.normal(0, inputs**-0.5, (inputs, 2)))).T
    latent = np.stack([rng.uniform(1, 20, people), *rng.exponential(1 / np.stack([event, death]))])
    years, person = np.ceil(12 * latent.min(0)) / 12, np.arange(people)
    course = EventTimes(years, latent.argmin(0), person, np.ones(people), person)
    truth = (event / (event + death))[:, None] * -np.expm1(-np.outer(event + death, HORIZONS))
    rows = pl.DataFrame({"person_id": course.person})
    return AtRiskSamples(rows, course, pl.DataFrame(values), ()), truth


def fit(training: AtRiskSamples, held_out: AtRiskSamples) -> np.ndarray:
    return Candidates.fit(training, HORIZONS, seed=0).risks(held_out)["selected"]


def fit_peer(training: AtRiskSamples, held_out: AtRiskSamples) -> np.ndarray:
    course, grid = training.times.until(HORIZONS[-1]), time_grid(HORIZONS)
    ratios, baselines = [], []
    for cause in (EVENT, COMPETING):
        outcome = Surv.from_arrays(course.cause == cause, course.years)
        cox = CoxPHSurvivalAnalysis(alpha=1, ties="efron").fit(training.inputs.to_numpy(), outcome)
        ratios.append(np.exp(cox.predict(held_out.inputs.to_numpy())))
        baselines.append(np.diff(cox.cum_baseline_hazard_(grid[1:]), prepend=[0, 0]))
    return cumulative_incidence(np.transpose(ratios), np.array(baselines))[
        :, grid.searchsorted(HORIZONS)
    ]


def bootstrap(course: EventTimes, risks: np.ndarray) -> None:
    counts = resampling_counts(len(course), REPLICATES)
    for horizon, risk in zip(HORIZONS, risks.T, strict=True):
        areas_within_folds(course.at(horizon), risk, np.zeros(len(course)), counts)


def bootstrap_peer(course: EventTimes, risks: np.ndarray) -> None:
    """It has no competing events, so it counts them as censored."""
    seen = course.until(HORIZONS[-1] + 1)
    outcome = Surv.from_arrays(seen.cause == EVENT, course.years)
    for counts in resampling_counts(len(course), PEER_REPLICATES).T:
        drawn = np.repeat(np.arange(len(course)), counts)
        cumulative_dynamic_auc(outcome, outcome[drawn], risks[drawn], HORIZONS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=50_000)
    parser.add_argument("--inputs", type=int, default=50)
    samples, truth = simulated(**vars(parser.parse_args()))
    training, held_out = np.split(np.arange(len(truth)), [len(truth) * 4 // 5])
    fit(samples[training[:3000]], samples[held_out])  # Loads the libraries and compiled kernels.
    sides = {
        "biobank-assets": (fit, bootstrap, 1),
        "scikit-survival": (fit_peer, bootstrap_peer, REPLICATES / PEER_REPLICATES),
    }
    totals = []
    for name, (fitter, resampler, scale) in sides.items():
        with threadpool_limits(1):
            fitting, risks = timed(fitter, samples[training], samples[held_out])
            resampling = scale * timed(resampler, samples.times[held_out], risks)[0]
        error = np.abs(risks - truth[held_out]).mean()
        print(f"{name:16} fit {fitting:6.1f} s   intervals {resampling:6.2f} s   error {error:.4f}")
        totals.append(fitting + resampling)
    print(f"scikit-survival takes {totals[1] / totals[0]:.1f} times as long.")


if __name__ == "__main__":
    main()
