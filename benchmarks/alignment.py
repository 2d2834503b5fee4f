"""Default `clip` against AugMent's 90-epoch recipe: CPU time and validation retrieval.

    python benchmarks/alignment.py                 # the paper's size; the recipe takes minutes
    python benchmarks/alignment.py --size small

Both get the same prepared pairs of the simulator, split 60/20/20 as in the paper.
"""

import argparse
import time

import numpy as np

from biobank_assets.stats.training import UNMONITORED
from biobank_assets.studies.transfer.alignment import demo as paired
from biobank_assets.studies.transfer.alignment.neural import recipe_for, tune_network
from biobank_assets.studies.transfer.alignment.preparation import Preparation
from biobank_assets.studies.transfer.alignment.retrieval import match_ranks
from biobank_assets.studies.transfer.alignment.settings import Alignment
from biobank_assets.studies.transfer.alignment.space import Residuals

SIZES = {"small": paired.SMALL, "paper": paired.PAPER}


def prepared_pairs(size: paired.Size) -> tuple[Residuals, Residuals]:
    cohort = paired.simulate(size, seed=0)
    training, validation = np.split(np.arange(size.paired * 4 // 5), [size.paired * 3 // 5])

    def standardised(values: np.ndarray) -> np.ndarray:
        return (values - values[training].mean(axis=0)) / values[training].std(axis=0)

    covariates, sides = standardised(cohort.covariates), []
    for values in map(standardised, (cohort.inputs, cohort.panel)):
        preparation = Preparation.fit(
            values[training],
            values[validation],
            covariates=covariates[training],
            has_gaps=False,
            seed=0,
            monitor=UNMONITORED,
        )
        sides.append(
            [preparation.residuals(values[r], covariates[r]) for r in (training, validation)]
        )
    (inputs, panel) = sides
    return Residuals(inputs[0], panel[0]), Residuals(inputs[1], panel[1])


def measure(preset: str, training: Residuals, validation: Residuals) -> float:
    started = time.process_time()
    recipe = recipe_for(Alignment(preset=preset), training)
    space = tune_network("clip", training, validation, recipe, 0, UNMONITORED).space
    seconds = time.process_time() - started
    ranks = match_ranks(space.inputs(validation.inputs), space.panel(validation.panel))
    top_1, top_5 = np.mean(ranks <= 1), np.mean(ranks <= 5)
    print(f"{preset:9}{seconds:8.1f} CPU s   top-1 {top_1:.1%}   top-5 {top_5:.1%}", flush=True)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, default="paper")
    pairs = prepared_pairs(SIZES[parser.parse_args().size])
    default, paper = measure("adaptive", *pairs), measure("paper", *pairs)
    print(f"The default takes {default / paper:.3f} of the recipe's time.")


if __name__ == "__main__":
    main()
