"""The coverage and the cost of corrected hazard ratios.

    python benchmarks/corrected.py nhanes [--data ../shared/data] [--quick]
    python benchmarks/corrected.py designs [--quick]
    python benchmarks/corrected.py cost [--quick]

`nhanes` hides five routine analytes in 85% of 20,000 resampled adults. `designs` simulates
subsamples that are not random. `cost` times a scan's origins on one core.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits
from timing import timed

from biobank_assets.stats.survey.variance import Clusters
from biobank_assets.survival.associations import Panel
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.ratios.selection import Selectors
from biobank_assets.survival.ratios.two_phase import TwoPhase
from biobank_assets_tests.survival.ratios import hidden_assays

SCANS = {  # people, analytes, diseases, share measured, share of cases, whether it is a survey
    "small cohort": (5_000, 250, 8, 0.3, 0.1, False),
    "biobank": (100_000, 250, 8, 0.15, 0.03, False),
    "nearly all measured": (30_000, 250, 8, 0.9, 0.03, False),
    "survey": (50_000, 30, 8, 0.15, 0.1, True),
}


def scan_cost(
    people: int, analytes: int, diseases: int, measured_share: float, cases: float, is_survey: bool
) -> dict[str, float]:
    """CPU seconds, with each origin's set-up and the search for what selected the measured.

    `if model-based` gives the measured ratios the cheaper errors of a `survival` study instead of a
    transfer's robust ones. Imputing is not timed.
    """
    rng = np.random.default_rng(0)
    covariates, imputed = rng.normal(size=(people, 3)), rng.normal(size=(people, analytes))
    measured = imputed + rng.normal(size=imputed.shape)
    onset = rng.exponential(size=(people, diseases))
    onset /= np.exp(0.5 * covariates[:, :1] + 0.2 * measured[:, :diseases])
    end = np.quantile(onset, cases, axis=0)
    outcomes = Outcomes.checked(people, np.ceil(3650 * np.minimum(onset / end, 1)), onset < end)
    measured[rng.random(people) > measured_share] = np.nan
    weights, survey = None, None
    if is_survey:
        weights = rng.lognormal(0, 0.7, people)
        survey = Clusters(psu=np.arange(people) % 120, stratum=np.arange(120) // 2)

    def alone(values: np.ndarray, is_robust: bool = False) -> None:
        panel = Panel(values, covariates, weights, survey)
        for disease in range(diseases):
            panel.associate(outcomes, disease, is_robust=is_robust)

    def corrected() -> None:
        baseline = pl.DataFrame(np.column_stack([covariates, imputed[:, :50]]))
        person, disease_of = np.nonzero(outcomes.event)
        events = pl.DataFrame(
            {"position": person, "disease": disease_of, "time_years": outcomes.time[outcomes.event]}
        ).with_columns(is_event=True, is_prevalent=False)
        Selectors(baseline, events).balance(np.ones(people), ~np.isnan(measured[:, 0]))
        panel = TwoPhase(measured, imputed, covariates, weights, None, survey)
        for disease in range(diseases):
            panel.associate(outcomes, disease)

    own, stand_ins, both = timed(alone, measured, True), timed(alone, imputed), timed(corrected)
    plain = timed(alone, measured)
    return {
        "measured": own[0],
        "imputed": stand_ins[0],
        "corrected": both[0],
        "times both": both[0] / (own[0] + stand_ins[0]),
        "if model-based": both[0] / (plain[0] + stand_ins[0]),
    }


def cost(is_quick: bool) -> pl.DataFrame:
    for is_survey in (False, True):  # compiles the kernels
        scan_cost(1000, 2, 1, 0.5, 0.2, is_survey)
    return pl.DataFrame(
        {"scan": name} | scan_cost(people, min(analytes, 100) if is_quick else analytes, *rest)
        for name, (people, analytes, *rest) in SCANS.items()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=["nhanes", "designs", "cost"])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    replicates = 100 if arguments.quick else 1000
    with threadpool_limits(1):
        if arguments.trial == "nhanes":
            found = hidden_assays.Nhanes.read(arguments.data).trial(replicates)
        elif arguments.trial == "designs":
            found = hidden_assays.design_trial(replicates)
        else:
            found = cost(arguments.quick)
    with pl.Config(tbl_cols=-1, tbl_rows=-1, tbl_width_chars=160, float_precision=3):
        print(found)


if __name__ == "__main__":
    main()
