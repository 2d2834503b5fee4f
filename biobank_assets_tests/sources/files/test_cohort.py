"""Joining files on the id, visits, and each modality's columns."""

import polars as pl
import pytest

from biobank_assets.cohort.guard import model_inputs
from biobank_assets.engine.step import id_checksum
from biobank_assets.errors import BiobankError

TWO = {"a": "a.csv", "b": "b.csv"}


def table(cohort, *names):
    return pl.DataFrame([cohort.samples["sample_id"], *cohort.select(names)]).rows()


def test_files_join_on_the_id_and_what_does_not_match_is_counted(read):
    files = {
        "a.csv": "id,x\n1,10\n2,20\n3,30\n,40",
        "b.csv": "id,y\n3,3\n9,9\n1,1\n1,1",
    }
    release = read(files, modalities=TWO, samples="a.csv")
    assert table(release.cohort, "x", "y") == [("1", 10, 1), ("2", 20, None), ("3", 30, 3)]
    counts = {row["part"]: row for row in release.roster.counts}
    assert counts["modalities.a"]["without_id"] == 1
    assert counts["modalities.b"] | {"part": "", "file": ""} == {
        "part": "", "file": "", "rows": 4, "matched": 2, "unmatched": 1, "absent": 1,
        "duplicates": 1, "without_id": 0,
    }  # fmt: skip
    problems = pl.concat(release.roster.problems).select("participant_id", "problem").rows()
    assert problems == [("9", "unmatched"), ("1", "duplicate")]
    assert len(release.notices) == 4
    assert len(read(files, modalities=TWO).cohort) == 4


def test_ids_that_lost_their_leading_zeros_still_join(read):
    release = read({"a.csv": "id,x\n007,1\n012,2", "b.csv": "id,y\n12.0,2\n7,1"}, modalities=TWO)
    assert table(release.cohort, "x", "y") == [("007", 1, 1), ("012", 2, 2)]
    assert "leading zeros" in release.notices[0]


def test_ids_that_differ_only_in_leading_zeros_stay_apart(read):
    files = {"a.csv": "id,x\n07,1\n7,2\n8,3", "b.csv": "id,y\n007,9\n7,2\n8,3"}
    rows = table(read(files, modalities=TWO).cohort, "x", "y")
    assert rows == [("007", None, 9), ("07", 1, None), ("7", 2, 2), ("8", 3, 3)]


def test_files_with_no_id_in_common_are_refused(read):
    with pytest.raises(BiobankError, match=r"No id of b.csv is in a.csv: one has 'S1'"):
        read({"a.csv": "id,x\n1,1", "b.csv": "id,y\nS1,1"}, modalities=TWO)


@pytest.mark.parametrize(("rule", "kept"), [("first", [1, 5]), ("last", [2, 5]), ("drop", [5])])
def test_rules_for_duplicates(read, rule, kept):
    modalities = {"m": {"path": "a.csv", "duplicates": rule}}
    cohort = read({"a.csv": "id,x\n1,1\n2,5\n1,2\n2,5"}, modalities=modalities).cohort
    assert cohort.select("x")["x"].to_list() == kept


@pytest.mark.parametrize(
    ("visits", "settings", "years"),
    [
        (("T24", "T6", "T6"), {}, [None] * 3),
        (("18", "6", "0"), {"visit_unit": "months"}, [0, 1, 0]),
        (("end", "start", "end"), {"visit_order": ["start", "end"]}, [None] * 3),
        (("2014-01-01", "2010-01-01", "2011-01-01"), {}, [0, 4, 0]),
    ],
)
def test_visits_are_put_in_time_order_and_a_persons_row_reaches_each(read, visits, settings, years):
    files = {
        "a.csv": "id,when,x\np,{},2\np,{},1\nq,{},3".format(*visits),
        "b.csv": "id,y\nq,8\np,7",
    }
    cohort = read(files, modalities=TWO, visit="when", **settings).cohort
    assert cohort.columns == {"a": ["x"], "b": ["y"]}
    found = cohort.samples.hstack(cohort.select(["x", "y"])).sort("x")
    assert found.select("person_id", "visit", "y").rows() == [("p", 0, 7), ("p", 1, 7), ("q", 0, 8)]
    assert found["visit_years"].to_list() == years


def test_visits_in_words_need_their_order(read):
    with pytest.raises(BiobankError, match=r"row 3: 'Week 6' .* `visit_order`"):
        read({"a.csv": "id,when,x\np,Baseline,1\np,Week 6,2"}, visit="when")


def test_a_long_table_equals_the_wide_one(read):
    files = {"a.csv": "id,test,result\n2,hdl,1.5\n1,Glc,90\n2,Glc,<LOD\n1,type,A\n3,Glc,180"}
    long = {"path": "a.csv", "long": {"name": "test", "value": "result"}, "categories": "type"}
    long |= {"rename": {"Glc": "glucose"}, "convert": {"glucose": 0.5}}
    rows = table(read(files, modalities={"m": long}).cohort, "glucose", "hdl", "type")
    assert rows == [("1", 45, None, "A"), ("2", 45, 1.5, None), ("3", 90, None, None)]
    with pytest.raises(BiobankError, match="row 7: '3' repeats an id"):
        read({"a.csv": files["a.csv"] + "\n3,Glc,170"}, modalities={"m": long})


@pytest.mark.parametrize(
    ("rule", "values"),
    [
        ("limit", [4, 2, 2]),
        ("half", [4, 1, 1]),
        ("zero", [4, 0, 0]),
        ("missing", [4, None, None]),
    ],
)
def test_values_below_a_limit(read, rule, values):
    modalities = {"m": {"path": "a.csv", "below_limit": rule}}
    release = read({"a.csv": "id,x\n1,4\n2,<2\n3,<LOD"}, modalities=modalities)
    assert release.cohort.select("x")["x"].to_list() == values
    assert release.notices == [
        f"a.csv: 2 values below a limit follow `below_limit: {rule}`, in 'x'."
    ]


def test_recodes_conversions_and_roles(read):
    modality = {
        "path": "a.csv",
        "recode": {"Gender": {"1": "male", "2": "female"}, "Age": {"999": None}},
        "convert": {"temp": {"times": 1.8, "plus": 32}},
        "categories": "zip",
    }
    text = "id,Age,Gender,temp,zip\n1,50,1.0,10,0123\n2,999,2,100,4567"
    cohort = read({"a.csv": text}, modalities={"m": modality}).cohort
    assert table(cohort, "m") == [("1", 50, "male", 50, "0123"), ("2", None, "female", 212, "4567")]
    assert (cohort.info.covariates, cohort.info.roles["sex"]) == (("Age", "Gender"), "Gender")


def test_a_spelling_of_missing_can_be_recoded(read):
    modality = {"path": "a.csv", "recode": {"x": {"-": 0}, "y": {"NA": 0}}}
    cohort = read(
        {"a.csv": "id,x,y,z\n1,-,NA,-\n2,5,NA,5\n3,,5,NA"}, modalities={"m": modality}
    ).cohort
    assert cohort.select("m").rows() == [(0, 0, None), (5, 0, 5), (None, 5, None)]


def test_what_makes_an_outcome_or_a_label_is_never_an_input(read):
    whole = {"path": "a.csv"}
    named = {"path": "a.csv", "columns": ["t", "Group"], "rename": {"FollowUp": "t"}}
    cohort = read(
        {"a.csv": "id,age,sex,x,FollowUp,died,group\n1,50,F,1,5,0,a\n2,60,M,2,3,1,b"},
        modalities={"whole": whole, "named": named},
        outcomes={"death": whole | {"time": "followup", "event": "died", "unit": "years"}},
        labels={"arm": whole | {"column": "group"}, "gender": whole | {"column": "sex"}},
    ).cohort
    assert model_inputs(cohort, "whole", ["death", "arm"]).columns == ["age", "sex", "x"]
    with pytest.raises(BiobankError, match=r"'t' .* an outcome is made from it"):
        model_inputs(cohort, "named")
    for column, label in {"Group": "arm", "sex": "gender"}.items():
        with pytest.raises(BiobankError, match=f"it defines '{label}'"):
            model_inputs(cohort, column, [label])


def test_labels_take_their_plainest_type(read):
    text = "id,x,a,b,c,d\ns_lung,1,yes,3,1.5,01\nt_skin,1,no,0,2,2"
    labels = {name: {"path": "a.csv", "column": name} for name in "abcd"}
    labels["d"]["categories"] = True
    labels["site"] = {"path": "a.csv", "column": "id", "pattern": "_(.+)"}
    found = read({"a.csv": text}, labels=labels).cohort.select(labels)
    assert found.row(0) == (True, 3, 1.5, "01", "lung")
    assert found.dtypes[:3] == [pl.Boolean, pl.Int64, pl.Float64]


def test_names_stay_text(read):
    text = 'id,"a ""b""",x/../y,ALT,alt,β-OH,dup,dup,*\n1,1,2,3,4,5,6,7,n/a\n2,1,2,3,4,5,6,7,>8'
    modality = {"path": "a.csv", "rename": {"*": "star"}}
    cohort = read({"a.csv": text}, modalities={"m": modality}).cohort
    names = ['a "b"', "x/../y", "ALT", "alt", "β-OH", "dup (1)", "dup (2)", "star"]
    assert cohort.select("m").row(1, named=True) == dict(zip(names, range(1, 9), strict=True))
    with pytest.raises(BiobankError, match=r"named '\*'. Give it a `rename`"):
        read({"a.csv": text})
    with pytest.raises(BiobankError, match=r"several columns 'Alt'. Name one of 'ALT', 'alt'"):
        read({"a.csv": text}, modalities={"m": {"path": "a.csv", "columns": "Alt"}})


def test_counts_cannot_be_negative(read):
    with pytest.raises(BiobankError, match="column 'x', row 3: '-2' is negative"):
        read({"a.csv": "id,x\n1,0\n2,-2"}, modalities={"m": {"path": "a.csv", "values": "counts"}})


@pytest.mark.parametrize("listed", ["02\n", "2\n99\n", "person\n2", "note,person\nasked,2"])
def test_every_sample_of_a_withdrawn_person_leaves(read, listed):
    files = {"a.csv": "id,person,x\ns1,01,1\ns2,02,2\ns3,02,3\ns3,02,3", "w.csv": listed}
    release = read(files, person="person", withdrawn="w.csv")
    assert table(release.cohort, "x") == [("s1", 1)]
    assert id_checksum("02") in release.roster.withdrawals.checksums(release.roster.gone)["sha256"]
    assert pl.concat(release.roster.problems).is_empty()


def test_an_empty_withdrawal_list_withdraws_nobody(read):
    assert len(read({"a.csv": "id,x\n1,1", "w.csv": "\n"}, withdrawn="w.csv").cohort) == 1


def test_a_nightingale_delivery_under_older_names(read):
    text = "Results\nSample id;Low glucose;Serum-C;Glc;XXL-VLDL-PL %\n1;0;4,5;TAG;12\n2;1;5,25;4;NA"
    modalities = {"nmr": {"path": "a.csv", "vendor": "nightingale"}}
    values = read({"a.csv": text}, modalities=modalities).cohort.select("nmr")
    assert values.columns == ["Total_C", "Glucose", "XXL_VLDL_PL_pct"]
    assert values.rows() == [(4.5, None, 12), (5.25, 4, None)]


def test_an_olink_delivery_loses_its_controls_and_keeps_each_panels_assay(read):
    text = "SampleID;OlinkID;Assay;NPX\n" + "\n".join(
        f"{sample};{assay};{at},5"
        for sample in ["A1", "CONTROL_SAMPLE 1", "NEG_CTRL"]
        for at, assay in enumerate(["OID1;IL6", "OID2;IL6", "OID3;TNF"])
    )
    cohort = read({"a.csv": text}, modalities={"m": {"path": "a.csv", "vendor": "olink"}}).cohort
    assert cohort.select("m").rows(named=True) == [
        {"IL6 (OID1)": 0.5, "IL6 (OID2)": 1.5, "TNF": 2.5}
    ]


def test_full_width_letters_make_no_category_of_their_own(read):
    male, yes, york = ("".join(chr(ord(c) + 0xFEE0) for c in w) for w in ("Male", "Yes", "York"))
    cohort = read({"a.csv": f"id,sex,smokes\n1,{male},{yes}\n2,male,no"}).cohort
    assert cohort.select("m").rows() == [("male", 1), ("male", 0)]
    files = {"a.csv": f"id,site\n1,York\n2,{york}"}
    with pytest.raises(BiobankError, match=r"row 3: .* is another spelling"):
        read(files)
    merged = read(files, modalities={"m": {"path": "a.csv", "recode": {"site": {"york": "York"}}}})
    assert merged.cohort.select("site").rows() == [("York",)] * 2


def test_never_and_former_are_not_both_no(read):
    cohort = read({"a.csv": "id,smoking\n1,N\n2,F\n3,Y"}).cohort
    assert cohort.select("smoking").to_series().to_list() == ["N", "F", "Y"]


def test_a_withdrawal_list_that_names_nobody_is_pointed_out(read):
    release = read({"a.csv": "id,x\nP1,1\nP2,2", "w.csv": "1\n2"}, withdrawn="w.csv")
    assert release.notices[0].startswith("2 ids on the withdrawal list match nobody")
