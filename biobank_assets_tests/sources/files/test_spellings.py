"""Numbers, dates and layouts as they are really typed: each gives its value, or a refusal."""

import datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from biobank_assets.errors import BiobankError
from biobank_assets.settings.file import File
from biobank_assets.sources.files.cells import CellOrigin, Cells
from biobank_assets.sources.files.dates import read_dates
from biobank_assets.survival.stratifying import entry_ages
from biobank_assets_tests.sources.files.test_deliveries import (
    ADAT,
    OLINK_LONG,
    ORIGINAL,
    RIGHT,
    values,
    workbook,
)

QUICK = settings(max_examples=60, derandomize=True, deadline=None)


def cells(texts, decimal=None, **file):
    origin = CellOrigin("f.csv", File(path="f.csv", **file), decimal, lambda *_: None)
    return Cells("x", pl.Series(texts), pl.Series(range(len(texts))), origin)


@QUICK
@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=4),
    st.sampled_from([".,", ". ", ".'", ",.", ", ", ",\u00a0", ",'"]),
    st.integers(1, 4),
)
def test_a_number_is_read_rightly_or_refused_as_ambiguous(wholes, marks, decimals):
    numbers = [whole / 10**decimals for whole in wholes]
    texts = [f"{n:,.{decimals}f}".translate(str.maketrans(".,", marks)) for n in numbers]
    try:
        assert cells(texts).inferred().to_list() == numbers
    except BiobankError:
        assert decimals == 3


@QUICK
@given(
    st.lists(
        st.dates(datetime.date(1930, 1, 1), datetime.date(2020, 1, 1)), min_size=1, max_size=3
    ),
    st.sampled_from(["%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d%b%Y", "%Y-%j", "%Y%m", "%d%m%Y"]),
)
def test_a_date_is_read_rightly_or_refused(days, spelling):
    try:
        assert read_dates(cells([day.strftime(spelling) for day in days])).to_list() == days
    except BiobankError:
        assert spelling not in ("%Y%m%d", "%d%b%Y")


@pytest.mark.parametrize(("text", "file"), [("2004-095", {}), ("10", {"date_format": "%H"})])
def test_what_is_no_date_is_refused(text, file):
    with pytest.raises(BiobankError, match="date_format"):
        read_dates(cells([text], **file))


def test_a_bound_in_other_digits_is_no_crash():
    with pytest.raises(BiobankError, match="text in a column of numbers"):
        cells([">٣", "1", "2"]).inferred()


def test_a_file_that_ends_at_an_opening_quote_is_named(read):
    with pytest.raises(BiobankError, match=r"t\.csv, row 3 has a quote that is not closed"):
        read({"t.csv": 'id,A,B\ns1,1,2\ns2,3,"'})


def test_a_sample_whose_numbers_have_spaces_is_no_annotation(read):
    text = "name;s1;s2\nA;1 000,5;3,5\nB;2 000,5;4,5"
    release = read({"t.csv": text}, modalities={"m": {"path": "t.csv", "samples": "columns"}})
    assert values(release) == [("s1", 1000.5, 2000.5), ("s2", 3.5, 4.5)]


def test_a_title_above_metabolons_sheet(read):
    book = workbook(OrigScale="Plasma study\n\n" + ORIGINAL + "1,A,7,H1,1,3\n2,B,8,,2,4")
    assert values(read({"m.xlsx": book})) == RIGHT


@pytest.mark.parametrize(
    ("name", "vendor", "text", "word"),
    [("x.adat", "somascan", ADAT, "s1\tSample"), ("x.csv", "olink", OLINK_LONG, "s1,SAMPLE")],
    ids=["somascan", "olink"],
)
def test_a_mistyped_sample_type_loses_nobody(read, name, vendor, text, word):
    modalities = {"m": {"path": name, "vendor": vendor}}
    assert values(read({name: text.replace(word, word + ".", 1)}, modalities=modalities)) == RIGHT
    with pytest.raises(BiobankError, match="neither Sample nor a kind of control"):
        read({name: text.replace(word, word[:-1], 1)}, modalities=modalities)


def test_the_tenth_release_follows_the_ninth(build, tmp_path):
    for release, died in {"v9": 0, "v10": 1}.items():
        (tmp_path / f"{release}.csv").write_text(f"id,x,years,died\na,1,2,{died}\nb,2,3,1")
    death = {"path": "{release}.csv", "time": "years", "event": "died", "unit": "years"}
    cohort = {"id": "id", "modalities": {"m": "{release}.csv"}, "outcomes": {"death": death}}
    study = {"kind": "survival", "cohort": "c", "arms": {"base": ["x"]}, "covariates": []}
    built = build(tmp_path, {"cohorts": {"c": cohort}, "studies": {"s": study}})
    assert built.sql("SELECT events FROM survival.metrics").item() == 2


def test_an_id_in_full_width_digits_is_the_same_person(read):
    files = {"m.csv": "id,age\n１１,50\n12,60\n", "dx.csv": "id,years\n12,3\n１２,1\n11,2\n"}
    files["end.csv"] = "id,years\n11,9\n12,9\n"
    timed = {"time": "years", "unit": "years"}
    outcomes, end = {"gout": {"path": "dx.csv", **timed}}, {"path": "end.csv", **timed}
    cohort = read(files, outcomes=outcomes, follow_up=end).cohort
    assert cohort.samples["sample_id"].to_list() == ["11", "12"]
    assert cohort.events().sort("position")["time_years"].to_list() == [2, 1]


def test_a_role_is_not_taken_by_a_modality_of_its_name(read):
    modalities = {"bmi": {"path": "m.csv", "columns": ["height", "bmi"]}}
    cohort = read({"m.csv": "id,height,bmi\n1,170,22\n2,180,31\n"}, modalities=modalities).cohort
    assert cohort.role("bmi").to_list() == [22, 31]
    assert cohort.select(cohort.info.covariates).rows() == [(22,), (31,)]


def test_dates_of_birth_give_the_age_though_a_column_has_its_name(read):
    text = "id,age,born,seen\n1,40,1960-01-01,2010-01-01\n2,45,1950-01-01,2010-01-01\n"
    cohort = read({"m.csv": text}, birth_date="born", date="seen").cohort
    assert entry_ages(cohort).round().to_list() == [50, 60]
    assert cohort.info.covariates == ("age_years",)


def test_a_role_is_not_taken_by_a_column_of_its_name(read):
    cohort = read(
        {"m.csv": "id,age,at_visit\n1,40,50\n2,45,60\n"}, roles={"age": "at_visit"}
    ).cohort
    assert entry_ages(cohort).to_list() == [50, 60]
