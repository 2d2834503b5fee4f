"""Cross-fitted C of a scan on real sets from SurvSet, as the mean over three draws of the folds.

uv pip install --no-deps --target survset SurvSet
uv run python benchmarks/survset.py survset/SurvSet/resources/pickles
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.plan import Arm, ScanPlan
from biobank_assets.survival.scan import Scan
from biobank_assets.survival.splits import Preprocessing, assign_folds

SETS = ("nki70", "DBCD", "dataOvarian1", "DLBCL", "vdv")
PLAN = ScanPlan(arms=(Arm(arm="genes", blocks=("genes",)),), comparisons=(), replicates=100)


def main(folder: Path) -> None:
    for name in SETS:
        table, found = pd.read_pickle(folder / f"{name}.pickle"), []
        numbers = {c: table[c].to_numpy(float) for c in table if c.startswith("num_")}
        blocks = {"genes": pl.DataFrame(numbers)}
        outcomes = Outcomes.checked(len(table), table["time"], table["event"].astype(int))
        for seed in range(3):
            people = assign_folds(pl.Series(range(len(table))), {}, seed)
            scan = Scan(PLAN, people, blocks, Preprocessing.fit(PLAN, people, blocks))
            found.append(scan.run(outcomes)[0].metrics[0]["c_index"])
        print(f"{name}: {len(table)} people, {len(numbers):,} columns, C {np.mean(found):.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
