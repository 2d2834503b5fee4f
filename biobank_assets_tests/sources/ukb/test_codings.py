"""Coded answers, further records and layouts, and the nations' censoring dates."""

import pytest

from biobank_assets.errors import BiobankError
from biobank_assets.sources.ukb.cohort import read_ukb
from biobank_assets.sources.ukb.settings import UkbCohort


@pytest.fixture
def read(tmp_path):
    def read(participants, files=None, **settings):
        for name, text in {"p.csv": participants, **(files or {})}.items():
            (tmp_path / name).write_text(text)
        return read_ukb(
            "c", UkbCohort(kind="ukb", participants="p.csv", **settings), tmp_path
        ).cohort

    return read


@pytest.mark.parametrize(
    "export",
    [
        "eid,1070-0.0,6150-0.0,6150-0.1\n1,-10,1,4\n2,2,-7,\n3,-1,-3,",
        "eid,x1070_0_0,x6150_0_0,x6150_0_1\n1,-10,1,4\n2,2,-7,\n3,-1,-3,",
        "eid,tv_f1070_0_0,heart_f6150_0_0,heart_f6150_0_1\n1,-10,1,4\n2,2,-7,\n3,-1,-3,",
        'eid,p1070_i0,p6150_i0\n1,-10,"[1,4]"\n2,2,[-7]\n3,-1,[-3]',
        "eid,p1070_i0,p6150_i0\n1,Less than an hour a day,Heart attack|High blood pressure\n"
        "2,2,None of the above\n3,Do not know,Prefer not to answer",
    ],
)
def test_codes_and_meanings_give_the_same_table(read, export):
    table = read(export, fields={"life": {"tv": 1070, "heart": 6150}}).select("life")
    assert table.columns == ["tv", "heart_1", "heart_4", "heart_none"]
    assert table.rows() == [(0.5, 1, 1, 0), (2, 0, 0, 1), (None, None, None, None)]


def test_a_table_of_codings_turns_any_meaning_back(read):
    files = {"c.csv": "Coding,Value,Meaning\n7,1,Left\n7,2,Right\n8,1,Up"}
    cohort = read(
        "eid,p1707_i0\n1,Right\n2,Left",
        files,
        codings="c.csv",
        fields={"m": {"hand": 1707}},
        categories="hand",
    )
    assert cohort.select("hand")["hand"].to_list() == ["2", "1"]


def test_olink_in_several_tables_or_by_symbol(read):
    files = {"a.csv": "eid,il6\n1,1.5", "b.csv": "eid,tnf\n1,2.5"}
    files["long.csv"] = "eid,ins_index,protein_id,result\n1,0,IL6,1.5\n1,0,TNF,2.5"
    for tables in (["a.csv", "b.csv"], "long.csv"):
        proteins = read("eid,p31\n1,0", files, olink=tables).select("olink")
        assert proteins.to_dicts() == [{"il6": 1.5, "tnf": 2.5}]


def test_the_cancer_register_and_self_reports_are_records(read):
    export = (
        "eid,p53_i0,p40005_i0,p40006_i0,p20002_i0_a0,p20008_i0_a0\n"
        "1,2010-01-01,2014-01-01,C341,1065,2001.5\n2,2010-01-01,,,asthma,-1"
    )
    events = read(export, follow_up_until="2020-01-01").events()
    found = events.select("position", "disease", "is_event", "is_prevalent").rows()
    assert found == [(0, "C34", True, False), (0, "I10", False, True), (1, "J45", False, True)]


def test_each_nation_has_its_own_censoring_date(read):
    until = {"england": "2022-01-01", "scotland": "2020-01-01", "wales": "2018-01-01"}
    export = "eid,p53_i0,p54_i0\n1,2010-01-01,11010\n2,2010-01-01,Glasgow\n3,2010-01-01,11003"
    assert read(export, follow_up_until=until).follow_up_years().round().to_list() == [12, 10, 8]


def test_one_date_is_refused_if_a_nations_records_end_earlier(read):
    rows = (
        f"{at},2010-01-01,{11003 if at % 2 else 11010},I10,{2017 if at % 2 else 2021}-12-01"
        for at in range(100)
    )
    with pytest.raises(BiobankError, match="records of Wales end before"):
        read("eid,p53_i0,p54_i0,p41270,p41280_a0\n" + "\n".join(rows), follow_up_until="2022-01-01")


def test_a_design_from_the_centre_and_a_column_of_weights(read):
    cohort = read("eid,p54_i0,w\n1,11010,2\n2,11003,3", weight="w", cluster="centre")
    assert cohort.select("design").rows() == [("all", "11010", 2), ("all", "11003", 3)]


def test_a_disease_has_its_own_where(read):
    export = "eid,p21003_i0,p53_i0,p130708\n1,50,2010-01-01,2015-01-01\n2,70,2010-01-01,2015-01-01"
    cohort = read(export, follow_up_until="2020-01-01", where={"E11": "age_years < 60"})
    assert cohort.events()["is_event"].to_list() == [True, False]
    with pytest.raises(BiobankError, match="Did you mean 'E11'"):
        read(export, follow_up_until="2020-01-01", where={"E111": "age_years < 60"})


@pytest.mark.parametrize("none", ["−7", "(7)", "7-"])
def test_a_negative_code_as_spreadsheets_show_it(read, none):
    cohort = read(f"eid,6150-0.0,6150-0.1\n1,1,4\n2,{none},", fields={"life": {"heart": 6150}})
    assert cohort.select("life").row(1, named=True) == {"heart_1": 0, "heart_4": 0, "heart_none": 1}


def test_a_column_of_remarks_is_no_protein(read):
    cohort = read("eid,p31\n1,0", {"o.csv": "eid,il6,Remarks\n1,1.5,checked"}, olink="o.csv")
    assert cohort.columns["olink"] == ["il6"]
