"""Survey means and survey Cox against R's survey package: CPU time and agreement.

    python benchmarks/survey.py                   # the size of NHANES 1999-2018
    python benchmarks/survey.py --people 5000

It needs Rscript with the survey package. Reading the data and making the design are not timed.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from biobank_assets.stats.survey.means import weighted_mean
from biobank_assets.stats.survey.variance import Clusters
from biobank_assets.survival.survey_cox import survey_cox

COLUMNS, STRATA, SUBGROUPS = 12, 148, 20
IN_R = """
suppressMessages(library(survey))
people <- read.csv(commandArgs(trailingOnly = TRUE)[1])
design <- svydesign(~psu, strata = ~stratum, weights = ~weight, data = people)
model <- reformulate(grep("^x", names(people), value = TRUE), "Surv(months, died)")
timed <- function(se) cat(sum(system.time(se)[1:2]), format(se, digits = 15), "\\n")
timed(SE(svyby(~x0, ~subgroup, design, svymean)))
timed(sqrt(diag(vcov(svycoxph(model, design)))))
"""


def simulate(n: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    X, psu = rng.normal(size=(n, COLUMNS)), rng.integers(2 * STRATA, size=n)
    months = np.ceil(rng.exponential(900 * np.exp(-0.2 * X.sum(axis=1))))
    censored = rng.integers(12, 240, n)
    return pl.DataFrame(X, [f"x{column}" for column in range(COLUMNS)]).with_columns(
        psu=psu,
        stratum=psu // 2,
        weight=rng.lognormal(9, 0.8, n),
        subgroup=rng.integers(SUBGROUPS, size=n),
        months=np.minimum(months, censored),
        died=(months <= censored).astype(int),
    )


def ours(people: pl.DataFrame) -> dict[str, Callable[[], np.ndarray]]:
    """Each task, as a function that gives its standard errors."""
    X = people.select(pl.selectors.starts_with("x")).to_numpy()
    psu, weight, subgroup, months, died = people["psu", "weight", "subgroup", "months", "died"]
    clusters = Clusters(psu=psu.to_numpy(), stratum=np.arange(2 * STRATA) // 2)
    weights = weight.to_numpy()

    def means() -> np.ndarray:
        members = (subgroup.to_numpy() == group for group in range(SUBGROUPS))
        return np.array([weighted_mean(X[m, 0], weights[m], clusters.take(m)).se for m in members])

    return {
        f"means of {SUBGROUPS} subgroups": means,
        f"Cox on {COLUMNS} columns": lambda: survey_cox(X, months, died, weights, clusters).se,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=55_000)
    people = simulate(parser.parse_args().people)
    with tempfile.TemporaryDirectory() as folder:
        people.write_csv(data := Path(folder, "people.csv"))
        (script := Path(folder, "peer.R")).write_text(IN_R)
        lines = subprocess.check_output(["Rscript", script, data], text=True).splitlines()
    for (name, task), line in zip(ours(people).items(), lines, strict=True):
        peer_seconds, *peer_errors = map(float, line.split())
        task()  # loads the compiled kernels
        started = time.process_time()
        gap = np.abs(task() / peer_errors - 1).max()
        seconds = time.process_time() - started
        print(
            f"{name:24} {seconds:7.3f} CPU s, R {peer_seconds:7.3f}: {peer_seconds / seconds:.0f}x;"
            f" standard errors differ by {gap:.0e}"
        )


if __name__ == "__main__":
    main()
