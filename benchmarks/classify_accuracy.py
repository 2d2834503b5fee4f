"""Held-out accuracy of `classify` on three public microbiome cohorts, and with shuffled labels.

    python benchmarks/classify_accuracy.py COHORTS_FOLDER [STUDY...] [--seed 0]

The folder holds `pharmahacks_2022`, `metaml_stool` and `jacobs_ibd`. All four studies take about
eight CPU minutes; `jacobs` alone takes seconds.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import polars as pl
import yaml

from biobank_assets.engine.observer import Observer
from biobank_assets.project.build import writing
from biobank_assets.project.loading import load_project
from biobank_assets.warehouse import Warehouse

QUERIES = (
    """select study, model, panel, taxa, kappa, kappa_ci_low, kappa_ci_high, f1_weighted, f1_macro,
    auroc, log_loss from classify.metrics where split = 'mean'""",
    "select study, taxa, kappa from classify.panel_curve",
    "select study, left_out, status, n, auroc from classify.left_out where model = 'ensemble'",
    """select study, count(distinct taxon) as taxa,
    count(distinct taxon) filter (q_value < 0.01) as by_edger,
    count(distinct taxon) filter (is_significant) as by_both_tests
    from classify.abundance group by 1""",
)


def configuration(data: Path, folder: Path, seed: int) -> dict[str, Any]:
    labels = data / "pharmahacks_2022/labels_reconstructed.csv.gz"
    shuffled = pl.read_csv(labels).with_columns(pl.col("disease").shuffle(seed=0))
    shuffled.write_csv(folder / "shuffled.csv")
    counts = data / "pharmahacks_2022/DEB_strictfiltered_training.csv.gz"
    metaml = {"path": str(data / "metaml_stool/abundance_stoolsubset.txt.gz"), "samples": "columns"}
    genera, people = (str(data / f"jacobs_ibd/{n}.tsv.gz") for n in ("genera.counts", "metadata"))
    cohorts = {
        "pharmahacks": {
            "id": "sample",
            "modalities": {"gut": {"path": str(counts), "samples": "columns", "values": "counts"}},
            "labels": {
                "disease": {"path": str(labels), "column": "disease"},
                "shuffled": {"path": "shuffled.csv", "column": "disease"},
            },
        },
        "metaml": {
            "id": ["dataset_name", "sampleID"],
            "person": "subjectID",
            "modalities": {"gut": metaml | {"matching": "s__[^|]+$", "values": "counts"}},
            "labels": {name: metaml | {"column": name} for name in ("disease", "dataset_name")},
        },
        "jacobs": {
            "id": "Sample",
            "person": "Family_ID",
            "modalities": {"gut": {"path": genera, "values": "counts"}},
            "labels": {"disease": {"path": people, "column": "Study.Group"}},
        },
    }
    studies: dict[str, dict[str, Any]] = {
        "pharmahacks": {},
        "shuffled": {
            "cohort": "pharmahacks",
            "label": "shuffled",
            "comparators": [],
            "panel_sizes": [],
        },
        "metaml": {
            "where": "dataset_name in ('WT2D', 't2dmeta_long', 't2dmeta_short')",
            "classes": {"diabetes": "t2d", "control": "n"},
            "leave_out": "dataset_name",
        },
        "jacobs": {"classes": {"ibd": ["CD", "UC"], "healthy": "Normal"}},
    }
    common = {"kind": "classify", "inputs": "gut", "label": "disease", "seed": seed}
    return {
        "cohorts": cohorts,
        "studies": {name: common | {"cohort": name} | own for name, own in studies.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("studies", nargs="*")
    parser.add_argument("--seed", type=int, default=0, help="which five splits")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        config = configuration(arguments.data.absolute(), folder, arguments.seed)
        (folder / "biobank.yaml").write_text(yaml.safe_dump(config))
        with writing(load_project(folder), Observer()) as run:
            run.refresh(arguments.studies or list(config["studies"]))
        assert not run.failures, [task.reason for task in run.failures]
        with (
            Warehouse(folder / "data").connect() as connection,
            pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, float_precision=3),
        ):
            for query in QUERIES:
                print(connection.sql(query).pl())


if __name__ == "__main__":
    main()
