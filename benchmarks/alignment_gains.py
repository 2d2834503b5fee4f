"""What `auto` adds to the inputs on the simulator, and its verdict, for each driver of disease.

    python benchmarks/alignment_gains.py                 # the paper's size: minutes a seed
    python benchmarks/alignment_gains.py --size small --seeds 101 102

Only people who did not train the encoder are scanned. The diseases have about 80, 200, 400 and
2,000 events among them. Seeds from 101 on were not tuned on.
"""

import argparse
from dataclasses import replace

import numpy as np
import polars as pl
from verdicts import METHOD, verdicts

from biobank_assets.studies.transfer import arms
from biobank_assets.studies.transfer.alignment import demo as paired
from biobank_assets.studies.transfer.alignment.methods import fit, fit_control
from biobank_assets.studies.transfer.alignment.settings import Alignment
from biobank_assets.studies.transfer.method import FOLDS, FitContext, Pairs
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.splines import splines

SIZES = {"small": paired.SMALL, "paper": paired.PAPER}
COVARIATES = ("age", "sex", "bmi")
EVENTS = (80, 200, 400, 2000)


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

    scanned = inputs.filter(is_scanned)
    blocks = {
        "covariates": scanned.select(COVARIATES),
        "inputs": scanned.drop(COVARIATES),
        "splines": splines(scanned),
    }
    for block, model in ((arms.imputed_block, real), (arms.shuffled_block, control)):
        blocks[block(METHOD)] = pl.DataFrame(model.apply(scanned).representation, orient="row")
    time, event = cohort.time_years[is_scanned], cohort.is_event[is_scanned]
    return verdicts(blocks, Outcomes.checked(scanned.height, time, event)).with_columns(
        driver=np.repeat(paired.DRIVERS, len(EVENTS)), events=np.tile(EVENTS, len(paired.DRIVERS))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, default="paper")
    parser.add_argument("--seeds", type=int, nargs="+", default=[101])
    arguments = parser.parse_args()
    rows = pl.concat(gains(SIZES[arguments.size], seed) for seed in arguments.seeds)
    means = pl.col("gain", "gain_over_interactions", "gain_over_shuffled").mean().round(4)
    pl.Config.set_tbl_rows(-1)
    print(rows.group_by("driver", "events", maintain_order=True).agg(means, "verdict"))


if __name__ == "__main__":
    main()
