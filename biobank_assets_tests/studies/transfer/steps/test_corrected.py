"""Corrected hazard ratios, from a cohort's files to the report."""

import numpy as np
import polars as pl
import pytest

from biobank_assets.survival import fit_cox

PEOPLE = 6000


@pytest.fixture(scope="module")
def people():
    """`marker` follows the input x, which matters too. `lone` follows no input, and is no risk."""
    rng = np.random.default_rng(1)
    x, y, age, error, lone, chance = *rng.standard_normal((5, PEOPLE)), rng.random(PEOPLE)
    marker = x + 0.4 * error
    onset = rng.exponential(50 * np.exp(-0.3 * age - 0.9 * marker + 0.4 * x))
    rows = {"x": x, "y": y, "age": 55 + 8 * age, "marker": 20 + marker, "lone": 20 + lone}
    rows |= {"years": 1 + onset.clip(max=8), "died": 1 * (onset < 8), "chance": chance}
    return pl.DataFrame(rows).with_row_index("id")


@pytest.fixture(scope="module")
def truth(people):
    X = np.column_stack([people["age"], people["marker"] / people["marker"].std()])
    return np.exp(fit_cox(X, people["years"], people["died"]).coef[-1])


@pytest.fixture(scope="module")
def built(people, tmp_path_factory, build):
    folder, chance, died = tmp_path_factory.mktemp("corrected"), pl.col("chance"), pl.col("died")
    samples = {
        "random": chance < 0.2,
        "case_cohort": (chance < 0.15) | (died == 1),
        "old": (chance < 0.5) & (pl.col("age") > 57),
    }
    assays = {
        f"{name}_{analyte}": pl.when(is_in).then(analyte)
        for name, is_in in samples.items()
        for analyte in ("marker", "lone")
    }
    weight = pl.when(samples["case_cohort"]).then(1 / (0.15 + 0.85 * died))
    people.with_columns(**assays, w=weight).write_csv(folder / "rows.csv")
    death = {"path": "rows.csv", "time": "years", "event": "died", "unit": "years"}
    modalities = {"all": {"path": "rows.csv", "columns": ["x", "y", "age", "w", *assays]}}
    study = {"kind": "transfer", "source": "c", "target": "c", "inputs": ["x", "y"]}
    study |= {"methods": "ridge", "explaining": {"genetics": False}, "replicates": 200}
    study |= {"evaluation": "holdout"}
    stated = {"panel": "case_cohort_marker", "subsample": {"weight": "w"}}
    return build(
        folder,
        {
            "cohorts": {"c": {"id": "id", "modalities": modalities, "outcomes": {"death": death}}},
            "studies": {
                "s": study | {"panel": list(assays)},
                "stated": study | stated,
                "thinned": study | stated | {"alignment": {"cross_fit": False}},
            },
        },
    )


def ratios(built, analyte, study="s"):
    rows = built.sql(
        f"FROM survival.associations WHERE study = '{study}' AND analyte = '{analyte}'"
    )
    return {row["origin"]: row for row in rows.to_dicts()}


def covers(row, truth):
    return row["ci_low"] < truth < row["ci_high"]


def width(row):
    return np.log(row["ci_high"] / row["ci_low"])


def test_in_a_random_sample_it_is_right_and_narrower(built, truth):
    rows = ratios(built, "random_marker")
    corrected, measured = rows["corrected"], rows["measured"]
    assert covers(corrected, truth)
    assert not covers(rows["imputed"], truth)
    assert (corrected["n"], corrected["measured_n"]) == (PEOPLE, measured["n"])
    assert corrected["selected_by"] is None
    worth = corrected["effective_n"] / measured["n"]
    assert worth > 2.5
    assert worth == pytest.approx((width(measured) / width(corrected)) ** 2, rel=0.05)


def test_an_analyte_that_cannot_be_imputed_keeps_its_measured_ratio(built):
    rows = ratios(built, "random_lone")
    assert "imputed" not in rows
    assert rows["corrected"]["hazard_ratio"] == pytest.approx(
        rows["measured"]["hazard_ratio"], abs=0.01
    )
    assert width(rows["corrected"]) == pytest.approx(width(rows["measured"]), rel=0.01)


def test_a_case_cohort_sample_is_found_or_takes_its_weights(built, truth):
    found, stated = (ratios(built, "case_cohort_marker", study) for study in ("s", "stated"))
    assert not covers(found["measured"], truth)
    assert found["corrected"]["selected_by"] == "the outcome death"
    assert (stated["corrected"]["weight"], stated["corrected"]["selected_by"]) == ("w", None)
    for row in (found["corrected"], stated["corrected"], stated["measured"]):
        assert covers(row, truth)


def test_training_people_who_leave_the_scan_are_made_up_for(built, truth):
    """Every case trained the model, so four in five of them are not scanned."""
    row = ratios(built, "case_cohort_marker", "thinned")["corrected"]
    assert row["measured_n"] < 450
    assert row["selected_by"] is None
    assert covers(row, truth)


def test_a_sample_that_cannot_stand_for_the_cohort_gets_a_status(built):
    row = ratios(built, "old_marker")["corrected"]
    assert row["status"].endswith("no weights make the measured like everyone in 'age'")
    assert (row["hazard_ratio"], row["effective_n"]) == (None, None)


def test_the_mart_has_every_analyte_with_a_ratio(built):
    rows = built.sql("FROM marts.hazard_ratios WHERE study = 's'")
    assert rows.filter(corrected_status="ok")["analyte"].to_list() == [
        *("case_cohort_lone", "case_cohort_marker", "random_lone", "random_marker")
    ]
    mine = rows.filter(analyte="random_marker").row(0, named=True)
    corrected = ratios(built, "random_marker")["corrected"]
    assert mine["corrected_ratio"] == corrected["hazard_ratio"]
    assert mine["effective_n"] == corrected["effective_n"]
