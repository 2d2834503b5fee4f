"""A published score, as a formula or a file of weights, is a column like any other."""

import numpy as np
import polars as pl
import pytest

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.cohort import ROW, make_samples
from biobank_assets.cohort.terms import Terms
from biobank_assets.errors import BiobankError
from biobank_assets.project.loading import load_project
from biobank_assets_tests.conftest import write_config

PEOPLE = {
    "crp": [0.0, 2.0, None, 8.0],
    "age": [50, 60, 70, None],
    "sex": ["male", "female", "male", "female"],
    "total": [1.0, 2.0, 3.0, 4.0],
}
COHORT = Cohort(
    "c", make_samples(list("abcd")), {"m": pl.DataFrame(PEOPLE).with_row_index(ROW).lazy()}
)


def config(terms, **study):
    death = {"path": "d.csv", "time": "years", "event": "died", "unit": "years"}
    modalities = {"m": {"path": "d.csv", "columns": ["a", "b"]}}
    return {
        "cohorts": {"c": {"id": "id", "modalities": modalities, "outcomes": {"death": death}}},
        "studies": {"s": {"kind": "survival", "cohort": "c", "terms": terms, **study}},
    }


def score(folder, text, **others):
    (folder / "w.csv").write_text(text, encoding="utf-8")
    write_config(folder, config({"score": {"weights": "w.csv"}, **others}, analytes="score"))
    terms = Terms(load_project(folder).config.studies["s"].terms)
    return terms.added(COHORT, ["score"]).select("score").to_series().to_list()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("column,weight\n(Intercept),-1\nage,0.1\nsex=male,2\n", [6, 5, 8, None]),
        ("Variable;Beta\nm.total;0,5\ncrp;1,25\n", [0.5, 3.5, None, 12]),
        ("column,weight\ntotal,2\n", [2, 4, 6, 8]),
        ("column,weight,transform,floor,fill\ncrp,3,log2,0.5,2\n", [-3, 3, 6, 9]),
        ("column,weight,center,sd\nage,2,60,10\ntotal,1,,\n", [-1, 2, 5, None]),
        ("column,weight\ncrp is missing,2\nold=1,1\n", [0, 1, 3, None]),
        ("column,weight\ntotal=2,5\ndecades,1\n", [5, 11, 7, None]),
    ],
)
def test_a_file_of_weights_gives_its_sum(tmp_path, text, expected):
    assert score(tmp_path, text, decades="age / 10", old="age > 55") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("column,size\nage,1\n", "no column 'weight'"),
        ("column,weight\nage,1\nage,2\n", "listed twice"),
        ("column,weight\nage,1\ncrp,\n", "is missing"),
        ("column,weight\nagee,1\n", "no modality or column 'agee'"),
        ("column,weight\nm,1\n", "is a modality"),
        ("column,weight\nsex,1\n", "is text"),
        ("column,weight\nsex=Male,1\n", "never 'Male'"),
        ("column,weight\nintercept,1\n", "gives no column a weight"),
        ("column,weight,transform\nage,1,sqrt\n", "is no transform"),
        ("column,weight,mean,sd\nage,1,60,10\n", "whether its `mean` or `sd`"),
        ("column,weight\nscore,1\n", "computed from itself"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(BiobankError, match=cause):
        score(tmp_path, text)


def test_a_file_is_an_arm_as_its_formula_is_and_a_change_to_it_is_noticed(tmp_path, build):
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((2, 600))
    onset = rng.exponential(9 * np.exp(-a))
    rows = {"a": a, "b": b, "years": onset.clip(max=5), "died": 1 * (onset < 5)}
    pl.DataFrame(rows).with_row_index("id").write_csv(tmp_path / "d.csv")
    (tmp_path / "w.csv").write_text("column,weight\na,0.5\nb,0.3\n")
    terms = {"filed": {"weights": "w.csv"}, "written": "0.5 * a + 0.3 * b"}
    arms = {"filed": ["filed"], "written": ["written"]}
    query = "SELECT c_index FROM survival.metrics ORDER BY arm"

    filed, written = build(tmp_path, config(terms, arms=arms, replicates=200)).sql(query)["c_index"]
    (tmp_path / "w.csv").write_text("column,weight\nb,0.3\n")
    changed, same = build(tmp_path).sql(query)["c_index"]

    assert filed == pytest.approx(written) == same
    assert changed < 0.56 < 0.65 < written
