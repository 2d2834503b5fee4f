"""A large panel is trained in single precision and scanned as factors. That changes no result."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from biobank_assets.project.reporting import sections
from biobank_assets.report.query import Query
from biobank_assets.report.results import read_results
from biobank_assets.survival.ratios.expansion import Expansion

SOURCE, TARGET, ANALYTES = 200, 1500, 520


def config(folder):
    """A few of the source's people are in the target too, and so get other models' values."""
    rng, people = np.random.default_rng(0), SOURCE + TARGET
    inputs = rng.standard_normal((people, 3))
    onset = rng.exponential(40 * np.exp(-0.2 * inputs[:, 0]))
    rows = pl.DataFrame(inputs, ["x", "y", "z"]).with_row_index("id")
    rows = rows.with_columns(years=1 + onset.clip(max=8), died=1 * (onset < 8))
    panel = inputs[:SOURCE] @ rng.standard_normal((3, ANALYTES))
    panel = np.exp((panel + rng.standard_normal(panel.shape)) / 4)
    panel[rng.random(panel.shape) < 0.05] = np.nan
    pl.DataFrame(panel).fill_nan(None).with_row_index("id").write_csv(folder / "panel.csv")
    rows[:SOURCE].write_csv(folder / "a.csv")
    rows[SOURCE - 30 :].write_csv(folder / "b.csv")
    a, b = ({"path": str(folder / f"{name}.csv")} for name in "ab")
    routine, death = {"columns": ["x", "y", "z"]}, {"time": "years", "event": "died"}
    assays = {"routine": a | routine, "panel": {"path": str(folder / "panel.csv")}}
    outcomes = {"death": b | death | {"unit": "years"}}
    study = {"kind": "transfer", "source": "a", "target": "b", "inputs": "routine"}
    study |= {"panel": "panel", "evaluation": "holdout", "explaining": {"genetics": False}}
    return {
        "cohorts": {
            "a": {"id": "id", "modalities": assays},
            "b": {"id": "id", "modalities": {"routine": b | routine}, "outcomes": outcomes},
        },
        "studies": {"s": study | {"covariates": ["z"]}},
    }


def figures(project):
    with read_results(project) as results:
        queries = (Query.of(f.sql, "s") for f in sections(project)["study", "s"].figures)
        return {query.tables: results.shared.run(query) for query in queries if results.has(query)}


@pytest.mark.whole
def test_a_study_gives_the_same_when_its_panel_counts_as_large(tmp_path, build, monkeypatch):
    project = config(tmp_path)
    plain = build(tmp_path / "plain", project, "s")
    monkeypatch.setattr("biobank_assets.studies.transfer.scale._MOST_IN_DOUBLE", 0)
    monkeypatch.setattr("biobank_assets.studies.transfer.steps.scan._MOST_PLAIN_CELLS", 0)
    monkeypatch.setattr("biobank_assets.warehouse.publishing._MOST_UNBOUNDED_CELLS", 0)
    panels, expand = [], Expansion.__call__
    monkeypatch.setattr(Expansion, "__call__", lambda *both: panels.append(1) or expand(*both))
    large = build(tmp_path / "large", project, "s")
    assert len(panels) == 2  # the imputed and the shuffled
    for query, tolerance in (
        ("SELECT arm, n, events, c_index FROM survival.metrics", 1e-3),
        ("SELECT origin, analyte, n, hazard_ratio, ci_low FROM survival.associations", 2e-3),
        ("FROM imputed.s", 1e-3),
    ):
        expected, found = (each.sql(f"{query} ORDER BY ALL") for each in (plain, large))
        assert_frame_equal(found, expected, rel_tol=tolerance)

    held = figures(large.run.project)
    monkeypatch.setattr("biobank_assets.report.results._LONG_ROWS", 0)
    for tables, found in figures(large.run.project).items():
        assert_frame_equal(found, held[tables], check_row_order=False)
    assert held["risk_curves.s",]["samples"].unique().sort().to_list() == [66, 67]
