"""The report says what was done, in the reader's words."""

import json
import re
from dataclasses import replace

import docx
import lxml.html
import numpy as np
import polars as pl
import pytest
import yaml

import biobank_assets as ba
from biobank_assets.project.document import Document
from biobank_assets.project.loading import configuration
from biobank_assets.project.reporting import write_report

PEOPLE = 1500
SNAKE_CASE = re.compile(r"\w*[^\W_]_[^\W_]\w*")
PANEL = ["fatty_acid_1", "fatty_acid_2", "fatty_acid_3"]
OF_CLINIC = {"cohort": "the_clinic", "inputs": "routine_tests"}
STUDIES = {
    "women_only": {
        **{"kind": "survival", "cohort": "the_clinic", "outcomes": "all_deaths", "replicates": 150},
        **{"where": "age >= 50 AND sex = 'female'", "covariates": ["age", "sex"], "seed": 7},
        "arms": {"base": [], "with_crp": ["hs_crp"]},
    },
    "every_outcome": {
        **{"kind": "survival", "cohort": "the_clinic", "exposures": ["smoking_status", "is_old"]},
        "signatures": {"panel": "fatty_acids", "sizes": [1, 2]},
        "terms": {"is_old": "age >= 60"},
        "adjustments": {"model_1": [], "model_2": ["sex", "hs_crp"]},
        "endpoints": {"exclude_history": True, "cap_years": 6, "exclude_days": 30},
    },
    "carried_over": {
        **{"kind": "transfer", "source": "the_clinic", "target": "the_clinic", "methods": "ridge"},
        **{"inputs": "routine_tests", "panel": "fatty_acids", "explaining": {"genetics": False}},
    },
    "future_risk": {"kind": "risk", "horizons": [0.01, 5], "baseline": "hs_crp", **OF_CLINIC},
    "two_classes": {
        **{"kind": "classify", "label": "liver_state", "splits": 1, "comparators": []},
        **{"leave_out": "smoking_status", **OF_CLINIC, "inputs": "fatty_acids"},
    },
    "usual_values": {"kind": "profile", "outcomes": [], **OF_CLINIC, "inputs": "fatty_acids"},
    "for_a_paper": {
        **{"kind": "regression", "cohort": "the_clinic", "exposures": ["hs_crp", "smoking_status"]},
        **{"responses": ["any_event", "fatty_acid_1"], "splines": True, "subgroups": "sex"},
        **{"composites": {"any_event": ["all_deaths", "kidney_failure"]}, "quantiles": 3},
    },
    "frozen_score": {"kind": "validate", "cohort": "the_clinic", "score": "hs_crp"},
}
LABELS = {"hs_crp": "C-reactive protein", "with_crp": "With CRP", "kidney_failure": "dialysis"}


def clinic():
    random = np.random.default_rng(0)
    age, latent = random.uniform(40, 75, PEOPLE).round(), random.normal(size=(4, PEOPLE))
    death, onset = random.exponential(18 * np.exp(-(age - 58) / 20 - 0.5 * latent[:2]))
    return pl.DataFrame(
        {
            "id": range(PEOPLE),
            "age": age,
            "sex": random.choice(["female", "male"], PEOPLE),
            "hs_crp": np.exp(latent[0] + 0.3 * latent[1]).round(2),
            "smoking_status": random.choice(["never_smoked", "former_smoker"], PEOPLE),
            "had_stroke": random.random(PEOPLE) < 0.1,
            **dict(zip(PANEL, (latent[1:] + latent[0]).round(3), strict=True)),
            "liver_state": np.where(latent[2] + latent[3] > 0, "fatty_liver", "healthy_liver"),
            "death_years": death.clip(max=10).round(3),
            "died": death < 10,
            "onset_years": np.minimum(onset, death).clip(max=10).round(3),
            "failed": onset < death.clip(max=10),
            "had_failed": random.random(PEOPLE) < 0.05,
        }
    )


@pytest.fixture(scope="module")
def project(build, tmp_path_factory):
    folder, people = tmp_path_factory.mktemp("accounts"), clinic()
    people.write_csv(folder / "people.csv")
    people.select("id", *PANEL).head(900).write_csv(folder / "panel.csv")
    file = {"path": "people.csv"}
    routine = ["age", "sex", "hs_crp", "smoking_status", "had_stroke"]
    outcomes = {
        "all_deaths": {"time": "death_years", "event": "died", "history": "had_stroke"},
        "kidney_failure": {"time": "onset_years", "event": "failed", "prevalent": "had_failed"},
    }
    cohort = {
        "id": "id",
        "death": "all_deaths",
        "modalities": {
            "routine_tests": file | {"columns": routine, "units": {"hs_crp": "mg/L"}},
            "fatty_acids": {"path": "panel.csv"},
        },
        "labels": {"liver_state": file | {"column": "liver_state"}},
        "outcomes": {name: file | own | {"unit": "years"} for name, own in outcomes.items()},
    }
    config = {"cohorts": {"the_clinic": cohort}, "studies": STUDIES, "labels": LABELS}
    project = build(folder, config).run.project
    write_report(project, project.report)
    return project


@pytest.fixture
def page(project):
    return lxml.html.parse(project.report).getroot()


def methods_of(page):
    paragraphs = (" ".join(each.text_content().split()) for each in page.find_class("method"))
    return dict(zip(STUDIES, paragraphs, strict=True))


def test_methods_give_the_people_and_only_the_covariates_that_adjusted(page):
    women = clinic().filter(pl.col("age") >= 50, sex="female")
    low, median, high = women["age"].quantile([0.25, 0.5, 0.75], "linear")
    methods = methods_of(page)["women_only"]
    assert (
        f"The analysis included {women.height} people from the clinic (100% women; median age "
        f"{median:.0f}, interquartile range {low:.0f} to {high:.0f}), among those for whom "
        "“age >= 50 AND sex = 'female'” held. The covariate was age. The input was C-reactive "
        "protein (mg/L). The outcome was death from any cause. Follow-up had a median of "
        f"{women['death_years'].median():.1f} years."
    ) in methods
    assert f"Cox model, of {women['died'].sum()} events in {women.height} people" in methods
    assert "150 bootstrap replicates" in methods and "seed was 7" in methods


def test_methods_say_which_ratios_share_a_false_discovery_rate(page):
    methods = methods_of(page)
    assert "over all measurements and outcomes." in methods["women_only"]
    assert "outcomes, separately for corrected, imputed" in methods["carried_over"]


def test_methods_say_who_was_excluded_only_if_they_were(page):
    methods = methods_of(page)
    assert "excluded" not in methods["women_only"]
    assert "history" not in methods["future_risk"]
    for sentence in (
        "Prevalent cases were excluded for dialysis.",
        "For death from any cause, people with a history of the disease were excluded (had stroke)",
        "Follow-up was capped at 6 years",
        "ended within 30 days were excluded",
        "The term is old was defined as “age >= 60”.",
        "The model “model 2” adjusted for sex and C-reactive protein (mg/L).",
    ):
        assert sentence in methods["every_outcome"]


def test_methods_name_only_what_gave_a_result(page):
    methods = methods_of(page)
    assert "Absolute risk within 5 years" in methods["future_risk"]
    assert "competing event was death from any cause for the other" in methods["future_risk"]
    assert "Cox" not in methods["usual_values"] and "the release" not in methods["usual_values"]
    assert "Harrell" not in methods["for_a_paper"]
    assert "any event was the first of death from any cause and dialysis" in methods["for_a_paper"]


def test_methods_give_the_people_in_the_models_and_the_ensemble_that_was_fitted(page):
    methods, at_risk = methods_of(page), clinic().filter(~pl.col("had_failed")).height
    assert f"complete data on its variables (900 to {at_risk:,} people)" in methods["for_a_paper"]
    blend = "a calibrated blend of boosted trees, logistic regression and kernel regression."
    assert blend in methods["two_classes"] and "edgeR" not in methods["two_classes"]
    assert "with 1 latent dimension," in methods["usual_values"]
    assert "The bootstrap" not in methods["frozen_score"]


def test_a_card_gives_no_share_from_which_a_suppressed_count_follows(project):
    assert "flagged" not in ba.open_project(project.folder).model("usual_values").card


def test_no_sentence_follows_a_setting_that_has_changed_since_the_run(project, page, tmp_path):
    config = yaml.safe_load((project.folder / "biobank.yaml").read_text())
    rules = {"cap_years": 2, "exclude_days": 9, "min_events": 77, "exclude_history": False}
    changes = {
        "women_only": {"arms": {"other": ["age"]}, "replicates": 999},
        "every_outcome": {"terms": {"is_old": "age > 1"}, "adjustments": {}, "exposures": "age"},
        "carried_over": {"methods": "clip", "scale": "log", "panel": "hs_crp"},
        "future_risk": {"horizons": [2], "competing": [], "thresholds": 0.5},
        "two_classes": {"splits": 9, "comparators": ["xgboost"], "leave_out": "sex", "label": "x"},
        "usual_values": {"latent": 99, "controls": "age"},
        "for_a_paper": {"composites": {}, "responses": "age", "missing": "impute"},
        "frozen_score": {"score": "age", "replicates": 99},
    }
    for name, study in config["studies"].items():
        study |= {"seed": 3, "where": "age < 1", "outcomes": "x", "endpoints": rules}
        study |= changes[name]
    changed = replace(project, config=configuration(Document("changed", config), project.folder))
    write_report(changed, tmp_path / "report.html")
    again = lxml.html.parse(tmp_path / "report.html").getroot()
    assert again.find(".//main").text_content() == page.find(".//main").text_content()


def test_no_name_is_shown_with_its_underscores(project, page):
    """SQL, a formula in quotes, and the names of files and of a model's columns are literal."""
    drawn = [
        text
        for script in page.xpath("//figure/script/text()")
        for figure in [json.loads(script)]
        for view in figure["views"]
        for column in (*view["columns"].values(), figure["headings"].values())
        for text in column
    ]
    cards = [card.partition("## Inputs")[0] for card in page.xpath("//article//pre/text()")]
    for literal in page.xpath("//script | //style | //pre | //code | //*[@class='files']"):
        literal.drop_tree()
    word = docx.Document(project.report.with_name("report-tables.docx")).element.xpath("//w:t")
    texts = [*page.find(".//body").itertext(), *drawn, *(run.text for run in word)]
    texts += [re.sub("(?m)^# .*|- Trained on.*", "", card) for card in cards]
    shown = re.sub("“[^”]* [<>=][^”]*”", "", " ".join(map(str, texts)))
    assert len(drawn) > 1000 and len(cards) == 5 and set(SNAKE_CASE.findall(shown)) == set()


def test_figures_and_findings_use_labels(page):
    scripts = page.xpath("//*[@id='study-women_only']//script/text()")
    first, *_, last = (json.loads(script)["views"][0]["columns"] for script in scripts)
    assert set(first["disease"]) == {"Death from any cause"}
    assert set(first["arm"]) == {"base", "With CRP"}
    assert last["analyte"] == ["C-reactive protein (mg/L, log)"]
    assert "The arm “With CRP” predicts" in page.find_class("headline")[0].text_content()


def test_a_card_has_labels_in_the_report_in_python_and_once_exported(project, page, tmp_path):
    model = ba.open_project(project.folder).model("future_risk")
    model.export(tmp_path / "risk.model")
    in_report = page.xpath("//article[contains(h4, 'future risk')]//pre/text()")[0]
    for card in (in_report, model.card, ba.load_model(tmp_path / "risk.model").card):
        assert "- death from any cause at 5 years: AUROC" in card
        assert "- dialysis at 5 years: AUROC" in card
        assert "- C-reactive protein (hs_crp): usually" in card
        assert "death from any cause, whether or not the person has the disease" in card
        assert "dialysis, for someone in whom it has not yet occurred" in card
    assert "With CRP" not in str(ba.load_model(tmp_path / "risk.model")._scorer.manifest)
