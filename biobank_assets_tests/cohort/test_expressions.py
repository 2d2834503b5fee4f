import duckdb
import numpy as np
import polars as pl
import pytest

from biobank_assets.cohort import Cohort, CohortInfo
from biobank_assets.cohort.cohort import ROW, make_samples
from biobank_assets.cohort.expressions import evaluate, measurements_in
from biobank_assets.cohort.population import covariate_names, population
from biobank_assets.errors import BiobankError
from biobank_assets.project.build import Build
from biobank_assets.project.loading import load_project
from biobank_assets.project.names import wrong_names
from biobank_assets.settings.study import CohortStudy
from biobank_assets_tests.clinic import STUDIES, clinic_config
from biobank_assets_tests.conftest import write_config

PEOPLE = pl.DataFrame(
    {
        "age": np.arange(10, 70),
        "site": ["York", "Leeds", None] * 20,
        "ldl": [1.5, 3.0, None, 4.25] * 15,
        "sex": ["male", "female"] * 30,
        "band": 65.0,
    }
)
SURVEY = Cohort(
    "survey",
    make_samples(range(60), is_studied=PEOPLE["age"] >= 20),
    {"m": PEOPLE.with_row_index(ROW).lazy()},
    info=CohortInfo(roles={"age": "age", "sex": "sex"}),
)


def studied(where):
    return population(SURVEY, where, None, followed=False)


@pytest.mark.parametrize(
    "sql",
    [
        "age / 4",
        "age // 4",
        "log(age)",
        "round(ldl, 1)",
        "-age % 7",
        "CAST(ldl AS INTEGER)",
        "m.age * 0.5",
        "greatest(ldl, 2)",
        "site NOT IN ('York', NULL)",
        "NOT age > 30 AND site IS NOT NULL -- a remark",
        "(age > 30) = (ldl > 2)",
        "CASE site WHEN 'York' THEN 'north' ELSE 'other' END",
    ],
)
def test_an_expression_means_what_it_does_in_duckdb(sql):
    expected = duckdb.connect().from_arrow(PEOPLE.to_arrow()).query("m", f"SELECT {sql}\nFROM m")
    assert evaluate(SURVEY, sql).to_list() == [value for (value,) in expected.fetchall()]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("50 <= age < 60", "use AND"),
        ("site != 'york'", "Did you mean 'York'"),
        ("'Hull' = site OR age > 30", "never 'Hull'"),
        ("site NOT IN ('York', 'Leads')", "Did you mean 'Leeds'"),
        ("release <> '2019'", "never '2019'"),
        ("agee > 30", "Did you mean 'age'"),
        ("ntile(3) OVER (ORDER BY age) = 1", "people who are not analysed"),
        ("age > avg(age)", "summarises many people"),
        ("age > (SELECT avg(age) FROM people)", "one expression"),
        ("age > 30 FROM 'people.csv'", "one expression"),
        ("age > 30; SELECT 1", "one expression"),
        ("age >= 18", "reaches people under 20"),
        ("age >= 0", "reaches people under 20"),
        ("age < 20", "reaches people under 20"),
        ("sex = 'male' AND age * 12 BETWEEN 144 AND 400", "reaches people under 20"),
    ],
)
def test_a_condition_that_would_select_other_people_than_it_says_is_refused(where, message):
    with pytest.raises(BiobankError, match=message):
        studied(where)


@pytest.mark.parametrize(
    ("where", "people"),
    [("age < 60", 40), ("age >= 20", 50), ("age > 19", 50), ("age BETWEEN 50 AND 59", 10)],
)
def test_a_condition_narrows_the_default_population(where, people):
    assert len(studied(where)) == people


def test_a_window_runs_over_the_people_analysed_unless_some_lack_the_value():
    thirds = evaluate(studied("age >= 40"), "ntile(3) OVER (ORDER BY -age)", allow_windows=True)
    assert thirds.to_list() == [3] * 10 + [2] * 10 + [1] * 10
    with pytest.raises(BiobankError, match="not analysed"):
        evaluate(SURVEY, "ntile(3) OVER (ORDER BY ldl)", allow_windows=True)


def test_the_columns_of_a_condition_are_known_without_a_cohort():
    assert measurements_in("m.ldl > 2 AND cycle = 'a'", None, '"a b" + age') == [
        "m.ldl",
        "a b",
        "age",
    ]


def test_a_constant_covariate_stops_a_study_unless_it_is_so_by_design():
    men = CohortStudy(cohort="survey", covariates=("age", "sex"), where="sex = 'male'")
    assert covariate_names(studied(men.where), men) == ["age", "sex"]
    with pytest.raises(BiobankError, match="'band' is constant"):
        covariate_names(SURVEY, CohortStudy(cohort="survey", covariates=("age", "band")))


@pytest.mark.parametrize("is_built", [False, pytest.param(True, marks=pytest.mark.whole)])
def test_a_dry_run_finds_wrong_names(tmp_path, is_built, request):
    wrong = {
        "input": STUDIES["risk"] | {"inputs": "pannel"},
        "column": STUDIES["profile"] | {"where": "agee > 50"},
        "level": STUDIES["transfer"] | {"where": "sex = 'Male'"},
        "outcome": STUDIES["survival"] | {"outcomes": "daeth"},
        "label": STUDIES["classify"] | {"label": "gruop"},
    }
    terms = {"terms": {"twice": "2 * logged", "logged": "ln(crp)"}, "exposures": "twice"}
    config = clinic_config(tmp_path, STUDIES | wrong | {"terms": STUDIES["survival"] | terms})
    write_config(tmp_path, config)
    if is_built:
        request.getfixturevalue("build")(tmp_path, None, "clinic")
    before = set(tmp_path.rglob("*"))
    preview = Build(load_project(tmp_path))
    preview.preview()
    found = wrong_names(preview, preview.select([]))
    offered = {study: message.rpartition("mean ")[2] for study, message in found.items()}
    right = ["panel", "age", "male", "death", "group"]
    assert offered == {study: f"{name!r}?" for study, name in zip(wrong, right, strict=True)}
    assert set(tmp_path.rglob("*")) == before
