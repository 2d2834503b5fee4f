"""What `auto` adds to tuned inputs on the simulator, for each driver of disease.

    python benchmarks/alignment_gains.py                 # the paper's size: a minute a seed
    python benchmarks/alignment_gains.py --size small

Only people who did not train the encoder are scanned, with five-fold cross-fitted Cox models. The
diseases have about 80, 200, 400 and 2,000 events among them. Seeds 101 to 105 were not tuned on.
"""

import argparse
from dataclasses import replace

import numpy as np
import polars as pl

from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.studies.transfer.alignment import demo as paired
from biobank_assets.studies.transfer.alignment.methods import fit, fit_control
from biobank_assets.studies.transfer.alignment.settings import Alignment
from biobank_assets.studies.transfer.method import FOLDS, FitContext, Pairs
from biobank_assets.survival import concordance, fit_cox

SIZES = {"small": paired.SMALL, "paper": paired.PAPER}
COVARIATES = ("age", "sex", "bmi")
EVENTS = (80, 200, 400, 2000)


def c_indices(blocks: list[np.ndarray], time: np.ndarray, event: np.ndarray) -> np.ndarray:
    """Each block has its own tuned penalty, as in the scan."""
    matrix = np.hstack([Preprocessor.fit(f).transform(f) for f in map(pl.DataFrame, blocks)])
    groups = np.repeat(range(len(blocks)), [block.shape[1] for block in blocks])
    folds, risk = np.arange(len(matrix)) % FOLDS, np.empty(time.shape)
    for is_test in (folds == fold for fold in range(FOLDS)):
        model = fit_cox(
            matrix[~is_test], time[~is_test], event[~is_test], None, "tuned", groups=groups
        )
        risk[is_test] = matrix[is_test] @ model.coef
    return concordance(risk, time, event, folds=folds)


def gains(size: paired.Size, seed: int) -> pl.DataFrame:
    everyone = np.arange(size.people)
    is_scanned = (everyone >= size.paired) | (everyone % FOLDS == 0)
    events = tuple(round(count / is_scanned.mean()) for count in EVENTS)
    cohort = paired.simulate(replace(size, events=events), seed)
    inputs = pl.DataFrame(cohort.covariates, COVARIATES).hstack(pl.DataFrame(cohort.inputs))
    panel, person = cohort.panel / cohort.panel.std(axis=0), everyone[: size.paired]
    pairs = Pairs(inputs[: size.paired], panel - panel.mean(0), person % FOLDS, person, COVARIATES)

    settings = Alignment(cross_fit=False)
    real = fit("auto", pairs, settings, FitContext(seed))
    control = fit_control(real, pairs, settings, FitContext(seed))
    print(f"Seed {seed}: {real.notes[0]}", flush=True)

    outcomes = cohort.time_years[is_scanned], cohort.is_event[is_scanned]
    blocks = [cohort.covariates[is_scanned], cohort.inputs[is_scanned]]
    baseline = c_indices(blocks, *outcomes)
    deltas = {
        name: c_indices([*blocks, model.apply(inputs.filter(is_scanned)).representation], *outcomes)
        - baseline
        for name, model in {"auto": real, "shuffled": control}.items()
    }
    drivers = np.repeat(paired.DRIVERS, len(EVENTS))
    return pl.DataFrame({"driver": drivers, "events": EVENTS * len(paired.DRIVERS), **deltas})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, default="paper")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(101, 106))
    arguments = parser.parse_args()
    rows = pl.concat(gains(SIZES[arguments.size], seed) for seed in arguments.seeds)
    means = pl.col("auto", "shuffled").mean().round(4)
    is_favourable = pl.col("driver").is_in(paired.PANEL_DRIVERS) & (pl.col("events") <= 400)
    pl.Config.set_tbl_rows(-1)
    print(rows.group_by("driver", "events", maintain_order=True).agg(means))
    for name, subset in {
        "Panel-driven, up to 400 events": rows.filter(is_favourable),
        "Null diseases": rows.filter(driver="null"),
        "All diseases": rows,
    }.items():
        print(f"{name}: {subset.select(means).row(0, named=True)}")


if __name__ == "__main__":
    main()
