"""The reliability report of a wide cohort, against pandas' `describe` and `duplicated`.

    python benchmarks/reliability.py                  # 500,000 people by 250 columns
    python benchmarks/reliability.py --people 50000

Both start from the same Parquet file, each in a process of its own.
"""

import argparse
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from biobank_assets.cohort import Cohort, CohortInfo
from biobank_assets.cohort.cohort import ROW, make_samples
from biobank_assets.quality.columns import describe

COLUMNS = 250


def write(path: Path, people: int) -> None:
    rng = np.random.default_rng(0)
    columns = {"age": rng.uniform(20, 80, people), "sex": rng.choice(["male", "female"], people)}
    for index in range(COLUMNS):
        values = np.where(rng.random(people) < 0.02, np.nan, rng.lognormal(size=people))
        columns[f"m{index}"] = values.astype(np.float32)
    pl.DataFrame(columns, nan_to_null=True).with_row_index(ROW).write_parquet(path)


def report(path: Path, people: int) -> None:
    samples, info = make_samples(range(people)), CohortInfo(roles={"age": "age", "sex": "sex"})
    describe(Cohort("wide", samples, {"all": pl.scan_parquet(path)}, info=info))


def in_pandas(path: Path, people: int) -> None:
    frame = pd.read_parquet(path).drop(columns=ROW)
    frame.describe()
    frame.duplicated()
    for groups in (frame["sex"], np.digitize(frame["age"], (40, 60))):
        frame.groupby(groups).count()


def measured(task: Callable[[Path, int], None], path: Path, people: int) -> tuple[float, float]:
    started = time.process_time()
    task(path, people)
    return time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=500_000)
    people = parser.parse_args().people
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        pool.submit(write, path := Path(folder, "wide.parquet"), people).result()
        for task in (report, in_pandas):
            seconds, gigabytes = pool.submit(measured, task, path, people).result()
            print(f"{task.__name__:10} {seconds:6.1f} CPU s, peak {gigabytes:.2f} GB")


if __name__ == "__main__":
    main()
