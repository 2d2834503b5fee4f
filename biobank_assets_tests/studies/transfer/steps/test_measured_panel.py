"""The measured panel enters survival models, so it is checked as inputs are."""

import numpy as np
import polars as pl
import pytest

from biobank_assets.survival.steps.shelf import ANALYTES, BLOCKS, SHARED

PEOPLE = 500


def config(folder, analytes=2, **study):
    """Cohorts `a` and `b` are the same people. A hidden trait drives the panel and death."""
    rng = np.random.default_rng(0)
    x, y, trait = rng.standard_normal((3, PEOPLE))
    onset = rng.exponential(6 * np.exp(-trait))
    rows = {"x": x, "y": y, "high": x > 0, "years": 1 + onset.clip(max=8), "died": 1 * (onset < 8)}
    panel = {f"p{i}": 20 + x + trait + rng.standard_normal(PEOPLE) for i in range(analytes)}
    pl.DataFrame(rows).with_row_index("id").write_csv(folder / "rows.csv")
    cohorts = {}
    for name in "ab":
        pl.DataFrame(panel).with_row_index("id").write_csv(folder / f"{name}.csv")
        files = {"routine": "rows.csv", "panel": f"{name}.csv"}
        death = {"path": "rows.csv", "time": "years", "event": "died", "unit": "years"}
        cohorts[name] = {
            "id": "id",
            "modalities": {modality: {"path": path} for modality, path in files.items()},
            "labels": {"state": {"path": "rows.csv", "column": "high"}},
            "outcomes": {"death": death},
        }
    usual = {"kind": "transfer", "source": "a", "target": "b", "inputs": ["x", "y"]}
    usual |= {"panel": "panel", "methods": "ridge", "explaining": {"genetics": False}}
    return {"cohorts": cohorts, "studies": {"s": usual | study}}


def test_a_label_cannot_be_an_analyte(tmp_path, build):
    built = build(tmp_path, config(tmp_path, panel=["panel", "state"]), "s", may_fail=True)
    assert "'state' of cohort 'a' cannot be an analyte" in built.failures["studies/s/pairs"]


def test_an_outcome_cannot_be_an_analyte_in_either_cohort(tmp_path, build):
    project = config(tmp_path, panel=["panel", "years"])
    project["cohorts"]["b"]["modalities"]["routine"]["columns"] = ["x", "y", "years"]
    project["cohorts"]["a"]["modalities"]["routine"]["columns"] = ["x", "y", "years"]
    built = build(tmp_path, project, "s", may_fail=True)
    assert "'years' of cohort 'a' cannot be an analyte" in built.failures["studies/s/pairs"]
    del project["cohorts"]["a"]["outcomes"]
    built = build(tmp_path, project, "s", may_fail=True)
    assert "'years' of cohort 'b' cannot be an analyte" in built.failures["studies/s/pairs"]


def test_an_analyte_in_another_unit_is_refused(tmp_path, build):
    project = config(tmp_path)
    pl.read_csv(tmp_path / "b.csv").with_columns(pl.col("p1") / 1000).write_csv(tmp_path / "b.csv")
    built = build(tmp_path, project, "s", may_fail=True)
    assert "'p1' looks like another unit" in built.failures["studies/s/pairs"]


def test_a_wide_panel_enters_whole_and_keeps_its_gain(tmp_path, build):
    built = build(tmp_path, config(tmp_path, analytes=520, evaluation="holdout"), "s")
    blocks = built.run.store.records("studies/s/features")[""]
    paths = (
        built.run.store.path("studies/s/features", blocks, o) for o in (BLOCKS, ANALYTES, SHARED)
    )
    stored = [name for path in paths for name in pl.read_parquet_schema(path)]
    assert sum(name.endswith("/p519") for name in stored) == 3  # measured, imputed and shuffled
    assert not any("spline" in name for name in stored)
    measured = built.sql("SELECT c_index FROM survival.metrics WHERE arm = 'inputs_measured'")
    assert measured.item() == pytest.approx(0.73, abs=0.06)
    assert built.sql("SELECT disease_set FROM alignment.diseases").item() == "panel_advantaged"
