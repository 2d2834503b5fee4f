"""The report says what was done, in the reader's words."""

import json

import lxml.html
import polars as pl
import pytest

from biobank_assets.project.reporting import write_report
from biobank_assets.report.labels import Labels
from biobank_assets.report.wording import as_text, named, named_outcome
from biobank_assets_tests.clinic import clinic_people, clinic_settings

OLD = pl.col("age") >= 50


@pytest.fixture(scope="module")
def page(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("accounts")
    clinic_people().drop("bmi").write_csv(folder / "people.csv")
    clinic = clinic_settings(path="people.csv")
    clinic["modalities"]["clinical"] |= {"columns": ["age", "sex", "crp"], "units": {"crp": "mg/L"}}
    clinic["modalities"] = {"clinical": clinic["modalities"]["clinical"]}
    women = {"cohort": "clinic", "where": "age >= 50 AND sex = 'female'", "replicates": 100}
    women["endpoints"] = {"min_events": 10}
    studies = {"scan": {"kind": "survival", "arms": {"base": [], "full": ["crp"]}, **women}}
    labels = {"crp": "C-reactive protein", "full": "With CRP"}
    config = {"cohorts": {"clinic": clinic}, "studies": studies, "labels": labels}
    project = build(folder, config).run.project
    write_report(project, project.report)
    return lxml.html.parse(project.report).getroot()


def test_methods_give_the_people_and_only_the_covariates_that_adjusted(page):
    women = clinic_people().filter(OLD, pl.col("sex").str.to_lowercase().str.starts_with("f"))
    low, median, high = women["age"].quantile([0.25, 0.5, 0.75], "linear")
    methods = page.find_class("method")[0].text_content()
    assert (
        f"The analysis was of {women.height} people from clinic (100% women; median age "
        f"{median:.0f}, interquartile range {low:.0f} to {high:.0f}), among those"
    ) in methods
    assert "The covariate was age. The input was C-reactive protein (mg/L)." in methods
    assert "The outcome was death from any cause." in methods


def test_figures_and_findings_use_labels(page):
    charts = [json.loads(text) for text in page.xpath("//*[@id='study-scan']//script/text()")]
    first, last = (chart["views"][0] for chart in (charts[0], charts[-1]))
    assert set(first["columns"]["disease"]) == {"Death from any cause"}
    assert first["columns"]["arm"] == ["base", "With CRP"]
    assert last["columns"]["analyte"][0].startswith("C-reactive protein (mg/L)")
    assert "The arm With CRP predicts" in page.find_class("headline")[0].text_content()


def test_two_names_with_one_label_stay_two_rows():
    taxa = ["k__Bacteria|g__A|s__x", "k__Bacteria|g__B|s__x", "k__Bacteria|g__B|s__y"]
    shown = Labels().in_rows(pl.DataFrame({"input": taxa}))["input"].to_list()
    assert shown == [f"s__x [{taxa[0]}]", f"s__x [{taxa[1]}]", "s__y"]


def test_only_an_outcome_is_called_a_death():
    deaths = {"diabetes": "Death from diabetes"}
    names = ["disease", "response", "condition", "label", "contrast"]
    rows = pl.DataFrame(dict.fromkeys(names, "diabetes") | {"subgroup": "status=diabetes"})
    shown = Labels(deaths).in_rows(rows).row(0)
    assert shown == ("Death from diabetes", *["diabetes"] * 4, "status=diabetes")
    assert Labels(deaths, modelled=deaths).in_rows(rows)["response"][0] == "Death from diabetes"
    sentence = Labels(deaths).in_sentence(f"{named_outcome('diabetes')} by {named('diabetes')}")
    assert as_text(sentence) == "“death from diabetes” by “diabetes”"
