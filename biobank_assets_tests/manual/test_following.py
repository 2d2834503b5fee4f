"""Follows the tutorial and the how-to pages, as a reader would.

The pages' studies of real NHANES run beside the other tests of regression and survey estimates.
"""

import re
from contextlib import chdir
from datetime import date
from pathlib import Path

import dagster as dg
import numpy as np
import polars as pl
import pytest
import yaml

from biobank_assets.studies.demo import write_demo
from biobank_assets_tests.clinic import clinic_people
from biobank_assets_tests.commands import biobank
from biobank_assets_tests.manual.pages import blocks, commands, follow, merged, text
from biobank_assets_tests.real_nhanes import linked_source

NAMED_BY_PAGES = ("shared_to_metabolome", "kidney_risk")


@pytest.fixture(scope="module")
def after_tutorial(tmp_path_factory, build):
    """`biobank demo` keeps edits, so the studies that no page names are taken out beforehand."""
    root = tmp_path_factory.mktemp("reader")
    write_demo(folder := root / "data/demo", "small")
    heading, settings = (folder / "biobank.yaml").read_text().split("\n", 1)
    config = yaml.safe_load(settings)
    assert list(config)[-1] == "studies", "The tutorial adds its study at the end of the file."
    [shown] = merged(blocks("tutorial.md", "yaml")[0])["studies"].items()
    assert shown[1].items() <= config["studies"][shown[0]].items(), "The tutorial quotes the file."
    config["studies"] = {name: config["studies"][name] for name in NAMED_BY_PAGES}
    (folder / "biobank.yaml").write_text(f"{heading}\n{yaml.safe_dump(config, sort_keys=False)}")
    with chdir(root):
        follow("tutorial.md", build)
    return folder


@pytest.fixture
def demo(after_tutorial, monkeypatch):
    monkeypatch.chdir(after_tutorial)
    return after_tutorial


def test_the_tutorial_leaves_the_files_that_it_names(demo):
    named = re.findall(r"`([\w/-]+\.(?:html|docx|csv))`", text("tutorial.md"))
    assert len(named) == 3 and all((demo / name).exists() for name in named)
    assert pl.read_csv("imputed.csv")["paraxanthine_low"].count() > 7900


def test_a_new_study_leaves_the_others_alone(demo):
    before = (file := Path("biobank.yaml")).read_text()
    study = "  weight: {kind: regression, cohort: wide, responses: null_2, exposures: bmi}\n"
    file.write_text(before + study)
    due = set(re.findall(r"^(\w+/\w+)\S* would run", biobank("run", "--dry-run"), re.MULTILINE))
    file.write_text(before)
    assert "studies/weight" in due
    assert {name for name in due if not name.startswith("regression/")} <= {
        *("studies/weight", "analysed/weight", "meta/analyses")
    }


@pytest.mark.parametrize("page", ["impute", "predict", "share"])
def test_a_how_to_page_works_in_the_demo(demo, build, page):
    follow(f"how-to/{page}.md", build)


def test_a_sql_file_becomes_a_table(demo, build):
    [path] = re.findall(r"`(dbt_like_sql/\S+)`", text("how-to/query.md"))
    Path(path).parent.mkdir(parents=True)
    Path(path).write_text(blocks("how-to/query.md", "sql")[-1])
    assert build(demo).sql("SELECT max(gain) FROM lab.gains").item() > 0.03
    exec(*blocks("how-to/query.md", "python"), names := {})
    assert "lab.gains" in names["tables"]["name"]


def test_the_project_opens_from_python_and_in_a_team_s_dagster(demo):
    exec(blocks("python.md", "python")[1], names := {})
    assert names["risks"]["kidney_failure_risk_5y"].count() > 0
    exec(*blocks("running.md", "python"), names)
    dg.Definitions.validate_loadable(names["defs"])


def test_cox_models_on_arrays():
    exec(blocks("python.md", "python")[2], names := {})
    assert names["fit"].coef[0] == pytest.approx(1, abs=0.2)
    assert names["gain"].ci[0] > 0


@pytest.fixture
def own_files(tmp_path, monkeypatch):
    """The files that the pages imagine."""
    monkeypatch.chdir(tmp_path)
    people, rng = clinic_people().rename({"id": "sample_id"}), np.random.default_rng(0)
    people.select(
        *("sample_id", "age", "sex", "bmi", "group", "died"),
        glucose=rng.normal(95, 10, people.height).round(),
        followup=(pl.col("years") * 365).round(),
        visit_date=date(2005, 1, 1),
    ).write_csv("visits.csv")
    people.select("sample_id", "a", "b", "c").write_excel("metabolites.xlsx")
    counts = {str(sample): rng.poisson(50, 3) for sample in people["sample_id"]}
    taxa = ["Blautia", "Prevotella", "Dorea"]
    pl.DataFrame({"taxon": taxa, **counts}).write_csv("counts.tsv", separator="\t")
    people.head(60).select(
        "sample_id",
        icd10=pl.Series(["I21.0", "E11.9"] * 30),
        admitted=date(2005, 1, 21),
    ).write_csv("diagnoses.csv")


def test_a_cohort_of_one_s_own(own_files, build):
    follow("how-to/own-cohort.md", build)
    events = build(Path.cwd()).sql("SELECT DISTINCT disease FROM cohorts.outcomes WHERE is_event")
    assert set(events["disease"]) == {"death", "chd", "t2d"}


def test_the_readme_s_project(own_files, build):
    built = build(Path.cwd(), merged(*blocks("../README.md", "yaml")))
    assert not built.sql("FROM survival.comparisons").is_empty()


def test_nhanes_variables_are_found_and_added(shared_data, build, tmp_path, monkeypatch):
    page = "how-to/nhanes-paper.md"
    config = merged(*(code for code in blocks(page, "yaml") if "variables:" in code))
    files = "(DEMO|PBCD|SLQ|MCQ|DIQ|RXQ_RX)_I", "(DEMO|SLQ)_J", "RXQ_DRUG"
    source = linked_source(tmp_path / "cdc", shared_data, *files)
    built = build(tmp_path, config | {"sources": {"nhanes": source}})
    added = built.sql("FROM nhanes.harmonised").select(*config["cohorts"]["nhanes"]["variables"])
    assert min(column.count() for column in added) > 500

    monkeypatch.chdir(tmp_path)
    search, get = (biobank(*words) for _, *words in commands(blocks(page, "sh")[1]))
    assert "SLD012" in search and "sleep.csv" in get
