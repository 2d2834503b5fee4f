"""The data behind reference.json. To remake that with R:

python -m biobank_assets_tests.survival.cases ../shared/data
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from biobank_assets.sources.nhanes.mortality import read_mortality
from biobank_assets.sources.xpt import read_xpt
from biobank_assets_tests.real_nhanes import nhanes_paths


class Case(NamedTuple):
    X: np.ndarray
    time: np.ndarray
    event: np.ndarray
    weights: np.ndarray | None = None
    ridge: float = 0.0


def followed(X, log_risk, random, events, steps=None, **options):
    """Staggered follow-up, with about so many events, in so many distinct steps of time."""
    wait = random.exponential(size=len(X)) / np.exp(log_risk)
    end = random.uniform(0.3, 1, len(X))
    wait /= np.sort(wait / end)[events - 1] * (1 + 1e-9)
    time = np.ceil(np.minimum(wait, end) * (steps or 100_000))
    return Case(X, time, wait <= end, **options)


def heavy_ties(random, n):
    X = random.normal(size=(n, 5))
    return followed(X, X[:, 0] - 0.5 * X[:, 1], random, n // 2, steps=4)


def eighty_cases(random, n):
    X = random.normal(size=(n, 40))
    return followed(X, 0.6 * X[:, 0], random, 80, steps=3650)


def heavy_tails(random, n):
    X = np.column_stack([random.standard_t(2, (n, 6)), random.lognormal(0, 2, (n, 6))])
    return followed(X, np.tanh(X[:, 0]) + 0.3 * np.log(X[:, 6]), random, 400, steps=3650)


def near_collinear(random, n):
    shared = random.normal(size=(n, 3))
    X = shared @ random.normal(size=(3, 12)) + 0.003 * random.normal(size=(n, 12))
    return followed(X + 50, 0.5 * shared[:, 0], random, 300, steps=3650)


def weighted(random, n):
    return heavy_ties(random, n)._replace(weights=random.lognormal(0, 0.7, n))


def penalised(random, n):
    case = eighty_cases(random, n)
    return case._replace(X=np.column_stack([case.X, case.X[:, :3].sum(axis=1)]), ridge=7.0)


def simulated():
    """Each at a size for Newton's method, and at one for the batched method."""
    makers = heavy_ties, eighty_cases, heavy_tails, near_collinear, weighted, penalised
    return {
        f"{make.__name__}_{n}": lambda make=make, n=n: make(np.random.RandomState(n), n)
        for make in makers
        for n in (1500, 20_000)
    }


def nhanes(shared_data):
    """Adults of 2005-2012 with all of some raw variables, and their deaths by month."""
    variables = {
        "DEMO": ["RIDAGEYR", "RIAGENDR"],
        "BMX": ["BMXBMI"],
        "GHB": ["LBXGH"],
        "BIOPRO": ["LBXSAL", "LBXSCR", "LBXSGTSI", "LBXSTR", "LBXSUA", "LBXSTP", "LBXSGB"],
        "CBC": ["LBXRDW", "LBXWBCSI", "LBXHGB", "LBXHCT"],
    }
    paths, releases = nhanes_paths(shared_data), []
    for year, suffix in zip(range(2005, 2012, 2), "DEFG", strict=True):
        people = read_mortality(paths[f"NHANES_{year}_{year + 1}_MORT_2019_PUBLIC"])
        people = people.select(pl.col("participant_id").cast(float).alias("SEQN"), *_FOLLOW_UP)
        for file, names in variables.items():
            people = people.join(read_xpt(paths[f"{file}_{suffix}"])["SEQN", *names], "SEQN")
        releases.append(people)
    adults = pl.concat(releases).drop_nulls().filter(pl.col("RIDAGEYR") >= 20).sort("SEQN")
    X = adults.drop("SEQN", "LBXSGB", *_FOLLOW_UP).to_numpy()
    return Case(X, *(adults[name].to_numpy() for name in _FOLLOW_UP))


_FOLLOW_UP = "follow_up_years", "is_dead"

if __name__ == "__main__":
    cases = {name: make() for name, make in simulated().items()}
    cases["nhanes"] = nhanes(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as folder:
        for name, (X, time, event, weights, ridge) in cases.items():
            pl.DataFrame(X, [f"x{j}" for j in range(X.shape[1])], orient="row").with_columns(
                time=time,
                event=event.astype(int),
                weight=1 if weights is None else weights,
                theta=ridge,
            ).write_csv(Path(folder) / f"{name}.csv")
        here = Path(__file__).parent
        subprocess.run(
            ["Rscript", here / "reference.R", folder, here / "reference.json"], check=True
        )
