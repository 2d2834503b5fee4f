import polars as pl
import pytest

from biobank_assets.report.labels import Labels
from biobank_assets.report.methods import enumerated, releases
from biobank_assets.report.wording import (
    as_plain,
    as_text,
    in_years,
    named,
    named_model,
    named_outcome,
)

LABELS = Labels(
    outcomes={"cancer": "Death from cancer"},
    columns={"cancer": "Ever told of cancer", "ldl": "LDL cholesterol", "a, b (c)": "Serum odd"},
    units={"ldl": "mmol/L", "hdl_c": "mmol/L"},
    words={"age": "age alone", "inputs": "inputs", "inputs_splines": "splines of the inputs"},
    own={"lightgbm": "my trees"},
)


def shown(labels, column, *texts):
    return labels.in_rows(pl.DataFrame({column: texts}))[column].to_list()


@pytest.mark.parametrize(
    ("column", "text", "label"),
    [
        ("disease", "cancer", "Death from cancer"),
        ("label", "cancer", "Ever told of cancer"),
        ("response", "cancer", "Ever told of cancer"),
        ("class", "cancer", "cancer"),
        ("disease", "kidney_failure", "kidney failure"),
        ("analyte", "ldl (log)", "LDL cholesterol (mmol/L, log)"),
        ("analyte", "hdl_c", "hdl c (mmol/L)"),
        ("analyte", "a, b (c) (dropped)", "Serum odd (dropped)"),
        ("input", "age", "age"),
        ("term", "sex=female", "sex: female"),
        ("feature", "cancer=true", "Ever told of cancer: yes"),
        (
            "label",
            "liver_state=fatty_liver (unvalidated)",
            "liver state: fatty liver (unvalidated)",
        ),
        ("status", "follows sex (V = 0.58)", "follows sex (V = 0.58)"),
        ("input", "k__Bacteria|g__Blautia|s__Blautia_obeum", "Blautia obeum"),
        ("input", "k__Bacteria|g__Blautia", "Blautia (genus)"),
        ("representation", "age", "Age alone"),
        (
            "comparison",
            "inputs (lightgbm) minus inputs_splines",
            "Inputs (my trees) minus splines of the inputs",
        ),
        ("reason", "no value of ldl", "no value of LDL cholesterol (mmol/L)"),
        ("detail", "my_file.csv lacks `min_events`", "my_file.csv lacks `min_events`"),
        ("citation", "a_b", "a_b"),
    ],
)
def test_a_name_is_read_by_what_its_column_holds(column, text, label):
    assert shown(LABELS, column, text) == [label]


def test_two_names_with_one_label_stay_two_rows():
    taxa = ["k__Bacteria|g__A|s__x", "k__Bacteria|g__B|s__x", "k__Bacteria|g__B|s__y"]
    assert shown(Labels(), "input", *taxa) == [f"x [{taxa[0]}]", f"x [{taxa[1]}]", "y"]
    assert shown(Labels(), "input", "a_b", "a b") == ["a b [a_b]", "a b"]


def test_only_an_outcome_is_called_a_death():
    assert shown(LABELS.but(modelled=("cancer",)), "response", "cancer") == ["Death from cancer"]
    sentence = f"{named_outcome('cancer')} by {named('cancer')}, {named('age')} and "
    sentence += f"“{named_model('age')}”, with k_means where “a_b > 1”"
    assert as_text(LABELS.in_sentence(sentence)) == (
        "“death from cancer” by “ever told of cancer”, “age” and “age alone”, with k means where "
        "“a_b > 1”"
    )


def test_a_projects_label_replaces_its_cohorts_on_a_card():
    labels = LABELS.but(own={"cancer": "fatal cancer"}, modelled=("cancer",))
    card = "The chance of each: death from cancer, by cox for cancer."
    assert labels.in_phrase(card) == "The chance of each: fatal cancer, by cox for fatal cancer."
    assert labels.column("cancer") == "ever told of cancer"


def test_one_year_is_singular():
    assert [in_years(1.0), in_years(0.5), in_years(1, 5)] == [
        "1 year",
        "0.5 years",
        "1 and 5 years",
    ]


def test_long_lists_are_shortened_only_where_that_stays_true():
    spans = [f"{year}-{year + 1}" for year in range(1999, 2009, 2)]
    assert releases(spans) == "the 5 releases from 1999-2000 to 2007-2008"
    assert "2003-2004" not in releases(spans[:2] + spans[3:]) and "from" not in releases(spans[::2])
    many = as_plain(enumerated([f"p{n}" for n in range(2923)], "input"))
    assert many == "There were 2,923 inputs, such as p0, p1 and p2."
