"""Loading a cohort from CSV, against a bare Polars read and write of the same file.

python benchmarks/cohort_files.py [--rows 500000] [--columns 250]
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from biobank_assets.engine.observer import Observer
from biobank_assets.project.build import writing
from biobank_assets.project.loading import load_project
from biobank_assets.sources.files.cohort import read_release

PROJECT = """
cohorts:
  wide:
    id: id
    modalities:
      clinical: {path: wide.csv, columns: [age, sex]}
      assay: {path: wide.csv, matching: ^m}
    outcomes:
      death: {path: wide.csv, time: years, event: died, unit: years}
"""


def write_csv(path: Path, rows: int, columns: int) -> None:
    """Ids in no order, and 2% of the measurements missing."""
    rng = np.random.default_rng(0)
    people = {
        "id": rng.permutation(rows) + 1_000_000,
        "age": rng.integers(40, 70, rows),
        "sex": rng.choice(["female", "male"], rows),
        "years": rng.uniform(0, 15, rows).round(2),
        "died": rng.integers(0, 2, rows),
    }
    assay = {
        f"m{at}": np.where(rng.random(rows) < 0.02, np.nan, rng.lognormal(size=rows).round(4))
        for at in range(columns)
    }
    pl.DataFrame(people | assay, nan_to_null=True).write_csv(path)


def bare(folder: Path) -> None:
    pl.read_csv(folder / "wide.csv").write_parquet(folder / "bare.parquet")


def reader(folder: Path) -> None:
    cohort = read_release("wide", load_project(folder).config.cohorts["wide"], folder).cohort
    frames = [*cohort.modalities.values(), cohort.outcomes, cohort.samples.lazy()]
    for at, frame in enumerate(frames):
        frame.collect().write_parquet(folder / f"{at}.parquet")


def pipeline(folder: Path) -> None:
    """With the checksums of the file and of what is stored, as `biobank run` does it."""
    shutil.rmtree(folder / "data", ignore_errors=True)
    with writing(load_project(folder), Observer()) as run:
        run.update({"cohorts/wide/files", "cohorts/wide/cohort"})
    assert not run.failures


def seconds(load: Callable[[Path], None], folder: Path) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    load(folder)
    return time.perf_counter() - wall, time.process_time() - cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--columns", type=int, default=250)
    size = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_csv(folder / "wide.csv", size.rows, size.columns)
        (folder / "biobank.yaml").write_text(PROJECT)
        best = {
            f.__name__: min(seconds(f, folder) for _ in range(2)) for f in (bare, reader, pipeline)
        }
    print(f"{size.rows:,} x {size.columns}, best of two")
    for name, (wall, cpu) in best.items():
        ratios = f"{wall / best['bare'][0]:.2f}x wall, {cpu / best['bare'][1]:.2f}x CPU"
        print(f"{name:>9}: {wall:6.2f} s wall, {cpu:6.2f} s CPU ({ratios})")


if __name__ == "__main__":
    main()
