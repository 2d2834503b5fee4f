"""The data behind designs.json. To remake that with R:

python -m biobank_assets_tests.survival.designs
"""

import subprocess
import tempfile
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl

FEATURES = [f"x{column}" for column in range(4)]
PARTS = ("strata", "entry", "weights", "clusters")
DESIGNS = ["+".join(parts) for size in range(5) for parts in combinations(PARTS, size)]
COHORTS = {"centres": (1500, 4), "plates": (1500, 300), "large": (20_000, 6)}
"""People and strata. The large one is fitted by the batched method."""


@cache
def people(cohort):
    """Ages that are tied but for rounding, and features that go with stratum, age and family."""
    n, levels = COHORTS[cohort]
    random = np.random.RandomState(n + levels)
    strata, clusters = random.randint(levels, size=n), random.randint(n // 6, size=n)
    entry, frailty = random.uniform(40, 70, n).round(1), random.normal(size=n // 6)[clusters]
    of_stratum = random.normal(size=levels)[strata]
    X = random.normal(size=(n, 4)) + np.column_stack(
        [3 * of_stratum, entry / 3, frailty, 0 * entry]
    )
    log_risk = 0.5 * X[:, 3] + 0.2 * X[:, 2] + 0.5 * frailty + of_stratum + 0.07 * (entry - 55)
    wait, end = 60 * random.exponential(size=n) / np.exp(log_risk), random.uniform(2, 12, n)
    return pl.DataFrame(X, FEATURES, orient="row").with_columns(
        time=entry + np.ceil(10 * np.minimum(wait, end)) * 0.1,
        event=(wait <= end).astype(int),
        entry=entry,
        strata=strata,
        weights=random.lognormal(0, 0.7, n),
        clusters=clusters,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name in COHORTS:
            people(name).write_csv(Path(folder) / f"{name}.csv")
        here = Path(__file__).parent
        subprocess.run(["Rscript", here / "designs.R", folder, here / "designs.json"], check=True)
