"""Builds the archive of a released store format. Run it with that release on the path.

Usage: python make.py format_N.tar.xz
"""

import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import polars as pl

CONFIG = """
cohorts:
  clinic:
    id: id
    simulated: true
    withdrawn: withdrawn.txt
    modalities:
      clinical: {path: people.csv, columns: [age, sex, bmi, crp]}
      panel: {path: people.csv, columns: [a, b, c]}
    labels: {group: {path: people.csv, column: group}}
    outcomes: {death: {path: people.csv, time: years, event: died, unit: years}}
studies:
  trees: &transfer {kind: transfer, source: clinic, target: clinic, inputs: clinical, panel: panel,
                    outcomes: [], explaining: {genetics: false}}
  aligned: {<<: *transfer, methods: cca}
  classes: {kind: classify, cohort: clinic, inputs: panel, label: group, splits: 1, comparators: []}
  unusual: {kind: profile, cohort: clinic, inputs: [clinical, panel], outcomes: []}
  future: {kind: risk, cohort: clinic, inputs: clinical, horizons: [5]}
  scan: {kind: survival, cohort: clinic, arms: {base: [], full: [panel]}}
"""
PINNED = "trees", "aligned", "classes", "unusual", "future"
LEFT_OUT = "dagster", "checksums.json", "run.lock", "report.html", "report-tables.xlsx"


def people(count, rng):
    age, crp = rng.uniform(40, 80, count), rng.lognormal(size=count)
    a, b, c = np.log(crp) ** [[1], [2], [0]] + rng.normal(0, 0.5, (3, count))
    death = rng.exponential(10 * np.exp((60 - age) / 20 - a / 2))
    columns = {"age": age, "bmi": rng.normal(27, 4, count), "crp": crp, "a": a, "b": b, "c": c}
    return pl.DataFrame(columns | {"years": death.clip(0.01, 8)}).select(
        pl.all().round(2),
        id=pl.format("p{}", pl.int_range(count)),
        sex=rng.choice(["female", "male"], count),
        group=np.where(a + c > 1, "high", "low"),
        died=death < 8,
    )


def main(archive):
    with TemporaryDirectory() as temporary:
        folder, rng = Path(temporary), np.random.default_rng(0)

        def biobank(*arguments):
            subprocess.run(
                [sys.executable, "-m", "biobank_assets", *arguments], cwd=folder, check=True
            )

        (folder / "biobank.yaml").write_text(CONFIG)
        (folder / "withdrawn.txt").write_text("p7\n")
        people(420, rng).write_csv(folder / "people.csv")
        people(12, rng).write_csv(folder / "new.csv")
        biobank("run")
        for study in PINNED:
            biobank("promote", study)
            biobank("apply", study, "new.csv", "--promoted", "-o", f"{study}.parquet")
        (folder / "withdrawn.txt").write_text("p7\np9999\n")  # changes no model
        biobank("run")
        with duckdb.connect(folder / "data/warehouse.duckdb") as connection:
            connection.execute("CREATE TABLE notes AS SELECT 'kept' AS note")
        with tarfile.open(archive, "w:xz") as tar:
            tar.add(folder, ".", filter=lambda m: None if Path(m.name).name in LEFT_OUT else m)


if __name__ == "__main__":
    main(sys.argv[1])
