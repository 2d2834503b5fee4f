"""Published figures of components that are not built in, from the manual's examples."""

import json
from pathlib import Path

import pytest

from biobank_assets.merging import deep_merge
from biobank_assets_tests.manual.pages import example, merged
from biobank_assets_tests.real_nhanes import linked_source

R = json.loads(Path(__file__).with_name("published.json").read_bytes())
RECIPES = [example(name) for name in ("lead", "prescriptions", "quartiles", "fasting-glucose")]
FILES = (
    *("(DEMO|DIQ)(_B)?", "LAB10AM|L10AM_B", "(DEMO|BPX)_J", "RXQ_DRUG"),
    *("(DEMO|PBCD|RXQ_RX|GLU|DR.TOT)_I", "(DEMO|BMX|TCHOL|GHB|GLU|DIQ|BPQ|BPXO)_L"),
)
STATINS = "HMG-COA REDUCTASE INHIBITORS (STATINS)"
FURTHER = {
    "variables": {
        "day_1": "DR1TKCAL",
        "day_2": "DR2TKCAL",
        "race": "RIDRETH1",
        "drugs": {"file": "RXQ_RX", "summary": "count(*)"},
        "stated": {"file": "RXQ_RX", "summary": "max(RXDCOUNT)"},
        "statin": {"file": "RXQ_RX", "summary": f"bool_or('{STATINS}' IN drug_classes)"},
    },
    "estimates": {
        "means": {
            "two_days": {"of": "(day_1 + day_2) / 2"},
            "fasting_diet": {"of": "day_1", "where": "fasting_glucose_mg_dl >= 100"},
        }
    },
}


@pytest.fixture(scope="module")
def built(build, shared_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    config = deep_merge({"cohorts": {"nhanes": FURTHER}}, merged(*RECIPES))
    source = linked_source(folder / "cdc", shared_data, *FILES)
    study = {"kind": "regression", "cohort": "nhanes", "releases": "2015-2016", "covariates": []}
    config["studies"] = {
        "coded": study | {"responses": "lead", "exposures": ["prescribed", "race"]}
    }
    return build(folder / "project", config | {"sources": {"nhanes": source}})


def test_each_recipe_is_at_most_15_lines():
    assert max(len(recipe.splitlines()) for recipe in RECIPES) <= 15


@pytest.mark.parametrize(
    ("name", "cycle", "printed", "facts"),
    [
        ("lead_95", "2015-2016", "2.75", {"n": 4988, "weight": "wtsh2yr_weight"}),
        ("lead_gm", "2015-2016", None, {"statistic": "geometric_mean"}),
        ("children", "2015-2016", "18.0", {"weight": "interview_weight"}),
        ("older", "2015-2016", "85.0", {}),
        ("two_days", "2015-2016", None, {"weight": "wtdr2d_weight"}),
        ("fasting_diet", "2015-2016", None, {"weight": "fasting_weight"}),
        ("lower", "2017-2018", "66", {"n": 3232}),
        ("middle", "2017-2018", "74", {}),
        ("upper", "2017-2018", "80", {}),
        ("impaired", "1999-2002", "26.47", {"n": 3818, "scale": "2001-2002"}),
        ("obesity", "2021-2023", "40.3", {}),
        ("severe_obesity", "2021-2023", "9.4", {}),
        ("hypertension", "2021-2023", "47.7", {}),
        ("high_cholesterol", "2021-2023", "11.3", {"weight": "phlebotomy_weight"}),
        ("diabetes", "2021-2023", "15.8", {}),
    ],
)
def test_a_figure_is_as_printed_and_as_in_r(built, name, cycle, printed, facts):
    [row] = built.sql(f"""
        FROM (
            SELECT *, condition AS name, percent AS value, percent_today AS value_today
            FROM nhanes.prevalence
            UNION ALL BY NAME SELECT *, measure AS name, mean AS value FROM nhanes.means
        )
        WHERE (name, cycle, sex, adjustment) = ('{name}', '{cycle}', 'all', 'crude')
    """).to_dicts()
    assert {key: row[key] for key in R[name]} == pytest.approx(R[name], rel=1e-8)
    assert {key: row[key] for key in facts} == facts
    if printed:
        assert f"{row['value']:.{len(printed.partition('.')[2])}f}" == printed


def test_the_dictionary_says_what_was_found(built):
    [lead] = built.sql(
        "FROM nhanes.dictionary WHERE column_name = 'lead' AND status = 'ok'"
    ).to_dicts()
    assert (lead["source_file"], lead["unit"]) == ("PBCD_I", "ug/dL")
    assert (lead["detection_flag"], lead["weight"]) == ("LBDBPBLC = 1", "wtsh2yr_weight")
    assert built.sql(
        "SELECT labels, missing_codes FROM nhanes.dictionary "
        "WHERE column_name = 'prescribed' AND status = 'ok'"
    ).rows() == [("1 = Yes; 2 = No", "RXDUSE: 7, 9")]


def test_those_who_take_nothing_take_no_statin_and_those_who_refused_are_unknown(built):
    rows = built.sql("""
        SELECT prescribed, statin, count(*) FROM nhanes.harmonised WHERE cycle = '2015-2016'
        GROUP BY ALL
    """).rows()
    counts = {(answer, statin): count for answer, statin, count in rows}
    assert counts[1, True] == 1092
    assert {statin for answer, statin in counts if answer == 2} == {False}
    assert {statin for answer, statin in counts if answer is None} == {None}


def test_a_count_of_prescriptions_is_cdc_s(built):
    counts = built.sql("SELECT drugs, stated FROM nhanes.harmonised WHERE prescribed IS NOT NULL")
    assert counts["drugs"].min() == 0
    assert counts["drugs"].equals(counts["stated"])


def test_a_model_takes_a_coded_category_by_its_levels(built):
    rows = built.sql("SELECT DISTINCT exposure, contrast FROM regression.estimates").rows()
    assert not [row for row in rows if row[1].startswith("per ")]
    assert any(contrast.startswith("true") for name, contrast in rows if name == "prescribed")
    assert any(contrast.startswith("Non-Hispanic Black") for _, contrast in rows)
