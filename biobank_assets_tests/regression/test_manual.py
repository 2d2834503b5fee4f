"""The manual's regressions on the real NHANES: its walk-through, and the published figures."""

import json
import re
from pathlib import Path

import docx
import lxml.html
import numpy as np
import polars as pl
import pyreadstat
import pytest

from biobank_assets.stats.glm import fit_glm
from biobank_assets.stats.survey.variance import Clusters
from biobank_assets_tests.commands import biobank
from biobank_assets_tests.manual.pages import blocks, example, merged

R = json.loads(Path(__file__).with_name("published.json").read_bytes())
PAGE = "how-to/nhanes-paper.md"
QUESTION, SCAN, *_ = blocks(PAGE, "yaml")
PUBLISHED = [example(name) for name in ("severe-obesity", "diastolic", "neutrophils")]


@pytest.fixture(scope="module")
def built(build, shared_data, tmp_path_factory):
    config = merged(QUESTION, SCAN, *PUBLISHED)
    config["sources"] = {"nhanes": str(shared_data / "nhanes")}
    return build(tmp_path_factory.mktemp("manual"), config)


@pytest.fixture(scope="module")
def folder(built):
    folder = built.run.project.folder
    biobank("report", "-p", folder, "--rows", folder / "rows")
    return folder


def adjusted(built, study, name, **chosen):
    """The rows, once they have been held to R's."""
    rows = built.sql("FROM regression.estimates ORDER BY position")
    rows = rows.filter(pl.col("form") != "sd", study=study, adjustment="adjusted", **chosen)
    for column in ("coefficient", "se"):
        assert rows[column].to_list() == pytest.approx(R[name][column], rel=1e-6)
    assert set(rows["n"]) == {R[name]["n"]}
    return rows


def test_each_published_figure_takes_at_most_15_lines():
    assert max(len(re.findall(r"(?m)^[^#]", each)) for each in PUBLISHED) <= 15


def test_flegal_s_odds_of_severe_obesity(built):
    rows = adjusted(built, "severe", "severe")
    assert rows.select("contrast", pl.col("estimate", "ci_low", "ci_high").round(2)).rows() == [
        ("2007-2008", 0.96, 0.76, 1.21),
        ("2009-2010", 1.07, 0.89, 1.30),
        ("2011-2012", 1.08, 0.83, 1.41),
        ("2013-2014", 1.32, 1.02, 1.72),
    ]


def test_the_vignette_s_diastolic_pressure(built):
    rows = adjusted(built, "diastolic", "diastolic").select(pl.col("estimate", "se").round(5))
    assert rows.rows()[:2] == [(-0.31522, 0.01853), (2.92332, 1.09594)]
    described = built.sql(
        "SELECT quartile_1, median, quartile_3 FROM regression.baseline "
        "WHERE study = 'diastolic' AND variable = 'diastolic' AND level IS NULL"
    )
    assert set(described.rows()) == {(66, 74, 80)}


def test_song_s_quartiles_trend_and_survival(built):
    trend = adjusted(built, "trend", "trend", form="trend")
    figures = trend.select(pl.col("estimate", "ci_low", "ci_high").round(4), "events")
    assert figures.row(0) == (1.15, 1.1244, 1.1761, 6819)
    quartiles = adjusted(built, "trend", "quartiles", form="quantile")
    assert quartiles["above"].to_list() == pytest.approx(R["cuts"])
    curves = built.sql("FROM regression.survival WHERE study = 'trend' AND years = 10").sort(
        "level"
    )
    assert curves["survival"].to_list() == pytest.approx(R["survival"])
    assert curves["survival"].round(4).to_list() == [0.9135, 0.9058, 0.8893, 0.8022]


def test_the_question_ends_in_a_paper_s_tables_and_figures(built, folder):
    [query] = re.findall(r'biobank sql "(.*)"', "".join(blocks(PAGE, "sh")))
    assert {"per SD", "per quantile"} < set(built.sql(query)["contrast"])
    document = docx.Document(folder / "data/report-tables.docx")
    first, second, *_ = ([[c.text for c in row.cells] for row in t.rows] for t in document.tables)
    own = built.sql("FROM regression.estimates WHERE study = 'inflammation' AND subgroup = 'all'")
    top = own.filter(adjustment="Model 2", form="quantile").row(-1, named=True)
    assert first[0][1] == f"Overall\n(n = {top['n']:,})" and first[0][-1] == "P value"
    [line] = (line for line in second if line[0] == top["contrast"])
    assert line[1] == f"{top['level_events']:,} / {top['level_n']:,}"
    assert line[4] == "{estimate:.2f} ({ci_low:.2f} to {ci_high:.2f})".format(**top)
    assert [line[0] for line in second[-2:]] == ["P for trend", "P for non-linearity"]
    text = " ".join(paragraph.text for paragraph in document.paragraphs)
    assert "by Neutrophil-to-lymphocyte ratio" in text and "were imputed 5 times" in text

    page = lxml.html.parse(folder / "data/report.html").getroot()
    titles = " ".join(page.get_element_by_id("study-inflammation").itertext())
    for title in (
        "Hazard ratios in subgroups",
        "Dose and response",
        "Kaplan-Meier",
        "was left out",
    ):
        assert title in titles
    assert "showed an association" in page.get_element_by_id("study-exposome").text_content()
    flow = built.sql("FROM regression.exclusions WHERE study = 'inflammation' ORDER BY step")
    assert {"not (age_years > 30)", "not (is_pregnant IS NOT TRUE)"} < set(flow["reason"])
    assert flow["remaining"][-1] == top["n"] == flow["remaining"][0] - flow["excluded"].sum()


def test_the_rows_give_the_same_model_elsewhere(folder):
    rows = pl.read_csv(folder / "rows/diastolic-diastolic-years.csv")
    for_stata, _ = pyreadstat.read_dta(folder / "rows/diastolic-diastolic-years.dta")
    assert for_stata["design_weight"].to_numpy() == pytest.approx(rows["design_weight"].to_numpy())
    units, psu = np.unique(rows["design_stratum", "design_psu"], axis=0, return_inverse=True)
    clusters = Clusters(psu=psu, stratum=np.unique(units[:, 0], return_inverse=True)[1])
    X = rows["years", "ethnicity"].to_dummies("ethnicity", drop_first=True).to_numpy().astype(float)
    y, weights = (rows[name].to_numpy() for name in ("response_value", "design_weight"))
    fit = fit_glm(X, y, weights, clusters, is_logistic=False).estimates
    assert fit.covariance[0, 0] ** 0.5 == pytest.approx(R["diastolic"]["se"][0])
