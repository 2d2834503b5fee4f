"""A regression's two scans against loops over their peers: CPU time, memory and agreement.

    python benchmarks/regression.py exposome                # 300 exposures, against R's svyglm
    python benchmarks/regression.py atlas --peers PYTHON    # 50,000 people, 2,923 analytes
    python benchmarks/regression.py atlas --diseases 100    # the whole atlas
    python benchmarks/regression.py exposome --quick

Ours is the whole study, from a cohort in memory to its tables: choosing people and weights, every
fit, and q-values. It is timed on `--diseases` of the atlas's 100, and its work for each disease is
scaled up. A peer is timed on a sample of the models, with its data ready. Set OMP_NUM_THREADS=1, or
idle BLAS threads are counted on both sides.

`exposome` needs Rscript with the survey package. `PYTHON` has Polars and any of scikit-learn,
statsmodels and glum; the default is this one. Those that give no standard errors are not made to.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from scipy.special import expit

from biobank_assets.cohort import Cohort, CohortInfo
from biobank_assets.cohort.cohort import ROW, make_samples
from biobank_assets.cohort.design import SurveyDesign, Weight
from biobank_assets.regression.settings import Regression
from biobank_assets.regression.study import regress
from biobank_assets.regression.tables import ESTIMATES
from biobank_assets.stats import glm_scan

COVARIATES = ["age", "sex", "bmi", "income", "ethnicity", "smoking"]
ATLAS_DISEASES, FACTORS = 100, 10
IN_R = """
suppressMessages({ library(survey); library(jsonlite) })
people <- read.csv(commandArgs(trailingOnly = TRUE)[1], stringsAsFactors = TRUE)
covariates <- c("age", "sex", "bmi", "income", "ethnicity", "smoking")
designs <- lapply(c(all = "all", third = "third"), function(weight) svydesign(
  ~psu, strata = ~stratum, weights = reformulate(weight), data = people[people[[weight]] > 0, ]))
fits <- function(...) sapply(grep("^x", names(people), value = TRUE), function(x) {
  design <- designs[[if (mean(is.na(people[[x]])) > 0.5) "third" else "all"]]
  fit <- svyglm(reformulate(c(x, covariates), "ill_0"), design, family = quasibinomial(), ...)
  c(coef(fit)[[2]], SE(fit)[[2]])
})
seconds <- sum(system.time(found <- fits())[1:2]) / ncol(found)
exact <- fits(control = glm.control(1e-14))
svyglm <- list(seconds = unbox(seconds), coef = exact[1, ], se = exact[2, ])
cat(toJSON(list(svyglm = svyglm), digits = NA))
"""
IN_PYTHON = """
import json, sys, time
from importlib.util import find_spec
import numpy as np, polars as pl

people = pl.read_csv(sys.argv[1])
base = people.select("age", "sex", "bmi", "income", "ethnicity", "smoking")
base = base.to_dummies(pl.selectors.string(), drop_first=True).to_numpy().astype(float)
base, y, models = (base - base.mean(0)) / base.std(0), people["ill_0"].to_numpy().astype(float), []
for x in people.select(pl.selectors.starts_with("x")).to_numpy().T:
    has = ~np.isnan(x)
    models.append((np.column_stack([x, base])[has], y[has]))

def sklearn(X, y, solver="newton-cholesky"):
    from sklearn.linear_model import LogisticRegression
    return LogisticRegression(C=np.inf, solver=solver, tol=1e-6).fit(X, y).coef_[0, 0], None

def statsmodels(X, y):
    from statsmodels.discrete.discrete_model import Logit
    fit = Logit(y, np.column_stack([X, np.ones(len(X))]), check_rank=False).fit(disp=0)
    return fit.params[0], fit.bse[0]

def glum(X, y):
    from glum import GeneralizedLinearRegressor
    return GeneralizedLinearRegressor(family="binomial", alpha=0).fit(X, y).coef_[0], None

peers = {peer.__name__: peer for peer in (sklearn, statsmodels, glum) if find_spec(peer.__name__)}
if "sklearn" in peers:
    peers["sklearn, lbfgs"] = lambda X, y: sklearn(X, y, "lbfgs")
found = {}
for name, peer in peers.items():
    peer(*models[0])
    started = time.process_time()
    coef, se = zip(*(peer(*model) for model in models))
    found[name] = {"seconds": (time.process_time() - started) / len(models), "coef": coef, "se": se}
print(json.dumps(found))
"""


def simulate(n: int, exposures: int, diseases: int, *, is_survey: bool) -> Cohort:
    """Exposures and diseases share latent factors and age, and 3% of values are missing. In the
    survey, half of the exposures are skewed, and a third were measured in a third of the people."""
    random = np.random.default_rng(0)
    age, factors = random.normal(size=n), random.normal(size=(FACTORS, n))
    clinical = {
        "age": 55 + 9 * age,
        "sex": random.choice(["female", "male"], n),
        "bmi": random.normal(28, 5, n) + factors[0],
        "income": random.uniform(0, 5, n),
        "ethnicity": random.choice(list("abcde"), n, p=[0.5, 0.2, 0.15, 0.1, 0.05]),
        "smoking": random.choice(["never", "former", "current"], n, p=[0.55, 0.25, 0.2]),
    }
    is_in_third, panel, weight_of = random.random(n) < 1 / 3, [], {}
    for number in range(exposures):
        values = random.normal(size=n) + random.normal(0, 0.3) * age
        values += random.normal(0, 0.6) * factors[number % FACTORS]
        values[random.random(n) < 0.03] = np.nan
        if is_survey and number % 3 == 0:
            values[~is_in_third], weight_of[f"x{number}"] = np.nan, "third"
        values = np.exp(0.6 * values) if is_survey and number % 2 else values
        panel.append(pl.Series(f"x{number}", values, nan_to_null=True))
    odds = (
        random.uniform(-5, -2) * (not is_survey)
        - 2 * is_survey
        + 0.5 * age
        + random.normal(0, 0.25, FACTORS) @ factors
        for _ in range(diseases)
    )
    ill = {f"ill_{number}": random.random(n) < expit(each) for number, each in enumerate(odds)}
    frames = {"clinical": clinical, "panel": panel, "diseases": ill}
    design = None
    if is_survey:
        psu, weight = random.integers(120, size=n), random.lognormal(9, 0.8, n)
        frames["design"] = {"stratum": psu // 2, "psu": psu, "all": weight}
        frames["design"]["third"] = 3 * weight * is_in_third
        weights = {"all": Weight(), "third": Weight(within="all")}
        design = SurveyDesign(weights=weights, default_weight="all", weight_of={"all": weight_of})
    modalities = {m: pl.DataFrame(frame).with_row_index(ROW).lazy() for m, frame in frames.items()}
    return Cohort("c", make_samples(map(str, range(n))), modalities, info=CohortInfo(design=design))


def ours(cohort: Cohort, diseases: int) -> tuple[float, pl.DataFrame]:
    """The CPU seconds that this many diseases would take, and the estimates."""
    study = Regression(
        cohort="c", responses="diseases", exposures="panel", adjustments={"full": COVARIATES}
    )
    marks = [time.process_time()]
    results = regress(cohort, study, lambda *_: marks.append(time.process_time()))
    estimates = results.tables()[ESTIMATES]
    first, others = marks[1] - marks[0], time.process_time() - marks[1]
    return first + others * max(diseases - 1, 1) / max(len(marks) - 2, 1), estimates


def load_kernels() -> None:
    """In both precisions, so that neither compiling nor importing is timed."""
    for cells in (0, glm_scan._SINGLE_PRECISION_FROM):
        with patch.object(glm_scan, "_SINGLE_PRECISION_FROM", cells):
            ours(simulate(3000, 30, 1, is_survey=True), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", choices=["exposome", "atlas"])
    parser.add_argument("--quick", action="store_true", help="a sixth of the exposures")
    parser.add_argument("--diseases", type=int, default=8, help="of the atlas, 2 to 100")
    parser.add_argument("--sample", type=int, default=18, help="models that a peer fits")
    parser.add_argument("--peers", default=sys.executable, metavar="PYTHON")
    asked = parser.parse_args()
    is_survey = asked.scan == "exposome"
    n, exposures, diseases = (20_000, 300, 1) if is_survey else (50_000, 2923, ATLAS_DISEASES)
    exposures //= 6 if asked.quick else 1
    cohort = simulate(n, exposures, min(asked.diseases, diseases), is_survey=is_survey)
    load_kernels()
    seconds, estimates = ours(cohort, diseases)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    assert (estimates["status"] == "ok").all()
    print(f"{n:,} people, {exposures:,} exposures, {diseases} responses")
    print(f"{'ours':16}{seconds:10.2f} CPU s; {peak:.1f} GB at most, with the cohort")

    sample = [f"x{number}" for number in range(min(asked.sample, exposures))]
    own = estimates.filter(pl.col("exposure").is_in(sample), response="ill_0", form="unit")
    own = own.sort(pl.col("exposure").str.slice(1).cast(int))
    command, script = ("Rscript", IN_R) if is_survey else (asked.peers, IN_PYTHON)
    with tempfile.TemporaryDirectory() as folder:
        people = cohort.select([*COVARIATES, *sample, "ill_0", *["design"] * is_survey])
        people.cast({"ill_0": pl.Int8}).write_csv(data := Path(folder, "people.csv"))
        (peer := Path(folder, "peer")).write_text(script)
        peers = json.loads(subprocess.check_output([command, peer, data]))
    for name, found in peers.items():
        theirs = found["seconds"] * exposures * diseases
        gap = np.abs(own["coefficient"].to_numpy() - found["coef"]).max()
        gaps = f"coefficients differ by {gap:.0e}"
        if None not in found["se"]:
            gap = np.abs(own["se"].to_numpy() / found["se"] - 1).max()
            gaps += f", errors by {gap:.0e} of themselves"
        print(f"{name:16}{theirs:10.2f} CPU s: {theirs / seconds:.0f}x; {gaps}")


if __name__ == "__main__":
    main()
