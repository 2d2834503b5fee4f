"""How often the scan finds a difference in C between two arms of pure noise.

    python benchmarks/survival_null.py [--diseases 2000]

Each arm has the covariates and equally many independent noise columns. In one setting the
covariates predict the disease; in the other nothing does. Every 50 diseases get new people.
"""

import argparse
from itertools import product

import numpy as np
import polars as pl

from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.plan import Arm, Comparison, ScanPlan
from biobank_assets.survival.scan import Scan
from biobank_assets.survival.splits import Preprocessing, assign_folds

COHORTS = ("cross_fit", 2000), ("holdout", 10_000), ("holdout", 2000)
DISEASES_A_COHORT = 50
NOISE_COLUMNS = 10


def null_p_values(evaluation: str, diseases: int, effect: float, people: int) -> pl.DataFrame:
    """The events and the p-value of the difference in C, for diseases of 20 to 600 events."""
    a, b = (Arm(arm=name, blocks=("covariates", name)) for name in "ab")
    comparison = Comparison(arm=b, baseline=a)
    plan = ScanPlan(arms=(a, b), comparisons=(comparison,), evaluation=evaluation, replicates=0)
    rows = []
    for seed in range(diseases // DISEASES_A_COHORT):
        rng = np.random.default_rng([3, seed])
        widths = {"covariates": 2, "a": NOISE_COLUMNS, "b": NOISE_COLUMNS}
        blocks = {name: pl.DataFrame(rng.normal(size=(people, k))) for name, k in widths.items()}
        risk = np.exp(effect * blocks["covariates"].to_numpy()[:, :1])
        time = rng.exponential(size=(people, DISEASES_A_COHORT)) / risk
        events = np.geomspace(20, 600, DISEASES_A_COHORT).astype(int)
        end = np.sort(time, axis=0)[events - 1, np.arange(DISEASES_A_COHORT)]
        outcomes = Outcomes.checked(people, np.minimum(time, end), time <= end)
        placing = assign_folds(pl.Series(range(people)), {}, seed)
        scan = Scan(plan, placing, blocks, Preprocessing.fit(plan, placing, blocks))
        for count, result in zip(events, scan.run(outcomes), strict=True):
            rows += [{"events": count, **c} for c in result.comparisons if c["metric"] == "c_index"]
    return pl.DataFrame(rows).select("events", "p_value").drop_nans()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--diseases", type=int, default=2000)
    options = parser.parse_args()
    print("evaluation  people  covariates  tested  p < 0.05  under 80 events  p < 0.001")
    for (evaluation, people), effect in product(COHORTS, (0.7, 0.0)):
        found = null_p_values(evaluation, options.diseases, effect, people)
        p, rare = found["p_value"], found.filter(pl.col("events") < 80)["p_value"]
        print(
            f"{evaluation:<12}{people:<8}{'predict' if effect else 'do not':<12}{len(p):>6}"
            f"{(p < 0.05).mean():>10.1%}{(rare < 0.05).mean():>17.1%}{(p < 0.001).mean():>11.2%}"
        )


if __name__ == "__main__":
    main()
