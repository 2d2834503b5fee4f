"""The default method against a plain LightGBM loop of the imputation paper's protocol.

    python benchmarks/imputation.py [--size small|full]

Both train on the same simulated pairs, test each analyte against shuffled labels, and impute the
target, on one core. The loop is timed on a sample of its fits and predictions, and scaled up.
"""

import argparse
import resource
import sys
import time
from dataclasses import dataclass

import lightgbm
import numpy as np
import polars as pl
from sklearn.metrics import r2_score
from threadpoolctl import threadpool_limits

from biobank_assets.cohort import Cohort, CohortInfo
from biobank_assets.cohort.cohort import make_samples
from biobank_assets.studies.transfer.fitting import fit_control, fit_imputer
from biobank_assets.studies.transfer.method import FitContext
from biobank_assets.studies.transfer.settings import Recipe
from biobank_assets.studies.transfer.training import TrainingSet

SHUFFLES = 20
SCORED_PEOPLE = 20_000


@dataclass(frozen=True)
class Size:
    source: int
    target: int
    inputs: int
    analytes: int
    sampled_analytes: int


SIZES = {"small": Size(3_000, 30_000, 40, 30, 5), "full": Size(10_000, 500_000, 170, 200, 20)}


class Simulator:
    """Correlated inputs. Analytes mix shared factors with thresholds and products of their own."""

    def __init__(self, size: Size) -> None:
        self.rng = rng = np.random.default_rng(0)
        self.size = size
        self.mixing = rng.normal(0, 0.25, (20, size.inputs)).astype(np.float32)
        self.factors = rng.normal(0, size.inputs**-0.5, (size.inputs, 10))
        self.loadings = rng.normal(0, 0.2, (10, size.analytes))
        self.own = rng.integers(size.inputs, size=(3, size.analytes))

    def inputs(self, people: int) -> pl.DataFrame:
        hidden = self.rng.standard_normal((20, people), np.float32)
        columns = {
            f"input_{i}": weights @ hidden + 0.6 * self.rng.standard_normal(people, np.float32)
            for i, weights in enumerate(self.mixing.T)
        }
        return pl.DataFrame(columns | {"sex": self.rng.choice(["female", "male"], people)})

    def panel(self, inputs: pl.DataFrame) -> pl.DataFrame:
        values = inputs.drop("sex").to_numpy()
        factors = values @ self.factors
        factors[:, :3] += 0.5 * np.abs(factors[:, :3])
        first, second, third = (values[:, columns] for columns in self.own)
        signal = factors @ self.loadings + 0.6 * (first > 0.5) + 0.3 * np.tanh(second) * (third > 0)
        signal += 0.3 * (inputs["sex"] == "male").to_numpy()[:, None]
        names = [f"analyte_{i}" for i in range(self.size.analytes)]
        return pl.DataFrame(signal + self.rng.standard_normal(signal.shape), names)


def ours(inputs: pl.DataFrame, panel: pl.DataFrame, target: pl.DataFrame) -> pl.DataFrame:
    """Everything that a study trains: folds, nulls, the final model and the shuffled control."""
    cohort = Cohort("source", make_samples(range(inputs.height)), {}, info=CohortInfo())
    training = TrainingSet.select(cohort, inputs, panel, required=inputs.columns, scale="linear")
    imputer, _ = fit_imputer(Recipe(), training, FitContext())
    fit_control(Recipe(), imputer, training, FitContext())
    imputer.is_unlike(target)
    return imputer.impute(target)


def plain_loop(
    inputs: pl.DataFrame, panel: pl.DataFrame, scored: pl.DataFrame, size: Size
) -> tuple[float, np.ndarray]:
    """The seconds that the whole loop would take, and its predictions of the sampled analytes."""
    rng, settings = np.random.default_rng(0), {"verbose": -1, "num_threads": 1}
    is_training = rng.random(inputs.height) < 0.8
    predicted = np.empty((scored.height, size.sampled_analytes))
    real, shuffled, applying = [], [], []
    for sex in ("female", "male"):
        rows = is_training & (inputs["sex"] == sex).to_numpy()
        features = inputs.drop("sex").to_numpy()[rows]
        is_scored = (scored["sex"] == sex).to_numpy()
        new = scored.drop("sex").to_numpy()[is_scored]
        for analyte in range(size.sampled_analytes):
            labels = panel[:, analyte].to_numpy()[rows]
            start = time.process_time()
            model = lightgbm.train(settings, lightgbm.Dataset(features, labels))
            trained = time.process_time()
            predicted[is_scored, analyte] = model.predict(new, num_threads=1)
            real.append(trained - start)
            applying.append((time.process_time() - trained) / len(new))
        for _ in range(3):
            start = time.process_time()
            lightgbm.train(settings, lightgbm.Dataset(features, rng.permutation(labels)))
            shuffled.append(time.process_time() - start)
    each = 2 * (np.mean(real) + SHUFFLES * np.mean(shuffled)) + size.target * np.mean(applying)
    return float(size.analytes * each), predicted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, default="full")
    size = SIZES[parser.parse_args().size]
    simulator = Simulator(size)
    inputs, target = simulator.inputs(size.source), simulator.inputs(size.target)
    panel, scored = simulator.panel(inputs), target.head(SCORED_PEOPLE)
    truth = simulator.panel(scored)[:, : size.sampled_analytes]

    start = time.process_time()
    imputed = ours(inputs, panel, target)
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gigabytes = peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    loop_seconds, loop_predicted = plain_loop(inputs, panel, scored, size)

    our_r2, loop_r2 = (
        r2_score(truth, predicted, multioutput="raw_values")
        for predicted in (imputed[truth.columns].head(SCORED_PEOPLE), loop_predicted)
    )
    print(
        f"{size.analytes} analytes, {size.inputs} inputs, {size.source:,} to {size.target:,} people"
    )
    print(
        f"lightgbm    {seconds:8.1f} s  median R² {np.median(our_r2):.3f}  peak {gigabytes:.1f} GB"
    )
    print(f"plain loop  {loop_seconds:8.1f} s  median R² {np.median(loop_r2):.3f}  (from a sample)")
    better = f"{(our_r2 > loop_r2).sum()} of {len(our_r2)} sampled analytes"
    print(f"{loop_seconds / seconds:.1f} times as fast, and more accurate for {better}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
