"""The manual's PhenoAge example, and its figures in docs/accuracy.md, on real NHANES."""

import re

import polars as pl
import pytest

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.cohort import ROW, make_samples
from biobank_assets.cohort.terms import Terms
from biobank_assets_tests.manual.pages import example, merged, text

EXAMPLE = merged(example("phenoage"))
STUDY = EXAMPLE["studies"]["beyond_phenoage"]


def test_the_formula_gives_the_age_of_a_worked_example():

    person = {"albumin_g_dl": 4.1, "creatinine_mg_dl": 0.73, "serum_glucose_mg_dl": 94.0}
    person |= {"crp_mg_l": 0.19, "lymphocytes_pct": 27.78, "mean_cell_volume_fl": 88.0}
    person |= {"red_cell_distribution_width_pct": 13.6, "alp_u_l": 48.0}
    person |= {"white_cells_1000_ul": 3.9, "age_years": 64.12}
    cohort = Cohort("c", make_samples(["a"]), {"m": pl.LazyFrame([person]).with_row_index(ROW)})
    found = Terms(STUDY["terms"]).added(cohort, ["phenoage"]).select("phenoage").item()
    assert found == pytest.approx(53.2, abs=0.1)


def test_the_page_gives_what_the_example_gives(tmp_path, build, shared_data):
    for folder in (*STUDY["releases"], "mortality"):
        (tmp_path / "source" / folder).mkdir(parents=True)
        for path in (shared_data / "nhanes" / folder).iterdir():
            (tmp_path / "source" / folder / path.name).symlink_to(path)

    built = build(tmp_path, EXAMPLE | {"sources": {"nhanes": "source"}}, "beyond_phenoage")

    found = built.sql(
        "FROM survival.horizons JOIN risk.net_benefit USING (model) WHERE threshold = 0.1"
    )
    stated = re.findall(
        r"^\| `(selected|baseline|published)`.*?\| ([\d.]+) \| ([\d.]+) \| ([\d.]+) \|",
        text("accuracy.md"),
        re.MULTILINE,
    )
    assert len(stated) == 3
    for model, *figures in stated:
        row = found.filter(model=model).select("auroc", "observed_to_expected", "net_benefit")
        assert row.row(0) == pytest.approx([float(figure) for figure in figures], rel=0.02)
    gains = built.sql("FROM risk.comparisons WHERE model = 'selected'")
    assert (gains.filter(metric="auroc")["ci_low"] > 0).to_list() == [True, True]
