"""One small export in each of UK Biobank's layouts, against values worked out by hand."""

import csv
import gzip
import re

import polars as pl
import pytest

from biobank_assets.errors import BiobankError
from biobank_assets.sources.ukb import fields
from biobank_assets.sources.ukb.cohort import read_ukb
from biobank_assets.sources.ukb.people import read_participants
from biobank_assets.sources.ukb.settings import UkbCohort

TITLES = {
    31: "Sex",
    53: "Date of attending assessment centre",
    191: "Date lost to follow-up",
    4080: "Systolic blood pressure, automated reading",
    21022: "Age at recruitment",
    23400: "Total Cholesterol",
    40000: "Date of death",
    40001: "Underlying (primary) cause of death: ICD10",
    41270: "Diagnoses - ICD10",
    41280: "Date of first in-patient diagnosis - ICD10",
    130708: "Date E11 first reported (non-insulin-dependent diabetes mellitus)",
}
# By field, instance and array index, the values of participants 1 to 4.
EXPORT = {
    (31, None, None): [0, 1, 1, 0],
    (21022, None, None): [50, 60, 45, 55],
    (53, 0, None): ["2008-01-01"] * 4,
    (53, 1, None): ["2012-01-01", None, None, None],
    (191, None, None): [None, None, "2012-01-01", None],
    (4080, 0, 0): [120, 130, None, None],
    (4080, 0, 1): [130, None, None, None],
    (23400, 0, None): [4.5, 5.5, None, 6.0],
    (23400, 1, None): [4.75, None, None, None],
    (40000, 0, None): [None, "2016-01-01", None, None],
    (40001, 0, None): [None, "I219", None, None],
    (41270, None, 0): ["I10", "I251", None, None],
    (41270, None, 1): ["I214", None, None, None],
    (41280, None, 0): ["2001-01-01", "2012-01-01", None, None],
    (41280, None, 1): ["2016-01-01", None, None, None],
    (130708, None, None): ["2012-01-01", "1902-02-02", "2037-07-07", None],
}


def written(layout):
    """The export's columns as that layout names them."""
    export = dict(EXPORT)
    if layout in ("rap", "titles"):
        del export[41270, None, 0], export[41270, None, 1]
        export[41270, None, None] = ['["I10","I214"]', '["I251"]', None, None]
    if layout == "titles":
        export[31, None, None] = ["Female", "Male", "Male", "Female"]
        titled = "I10 Essential (primary) hypertension|I21.4 Acute infarction, subendocardial"
        export[41270, None, None] = [titled, "I25.1 Atherosclerotic heart disease", None, None]
        export[130708, None, None] = [
            "2012-01-01",
            "Code has event date matching participant's date of birth",
            "Code has no event date",
            None,
        ]

    def name(field, instance, array):
        if layout in ("legacy", "r"):
            return ("{}-{}.{}" if layout == "legacy" else "f.{}.{}.{}").format(
                field, instance or 0, array or 0
            )
        start, *marks = (
            (f"p{field}", "_i", "_a")
            if layout == "rap"
            else (TITLES[field], " | Instance ", " | Array ")
        )
        return start + "".join(
            f"{m}{n}" for m, n in zip(marks, (instance, array), strict=True) if n is not None
        )

    eid = {"r": "f.eid", "titles": "Participant ID"}.get(layout, "eid")
    return pl.DataFrame({eid: [1, 2, 3, 4], **{name(*slot): v for slot, v in export.items()}})


def read(folder, layout="rap", files=(), **settings):
    written(layout).write_csv(folder / "main.csv")
    for name, text in dict(files).items():
        (folder / name).write_text(text)
    usual = {"kind": "ukb", "participants": "main.csv", "follow_up_until": "2020-01-01"}
    return read_ukb("ukb", UkbCohort.model_validate(usual | settings), folder)


def events(cohort):
    found = cohort.events().filter(
        pl.col("is_event") | pl.col("is_prevalent") | pl.col("time_years").is_null()
    )
    state = (
        pl.when("is_prevalent").then(pl.lit("prevalent")).otherwise(pl.col("time_years").cast(str))
    )
    rows = found.select(
        "disease", pl.lit(cohort.samples["sample_id"]).gather("position"), state.alias("s")
    )
    return {(disease, sample): state for disease, sample, state in rows.rows()}


@pytest.mark.parametrize("layout", ["rap", "legacy", "r", "titles"])
def test_every_layout_gives_the_same_cohort(tmp_path, layout):
    cohort = read(tmp_path, layout).cohort
    assert cohort.select(["clinical", "nmr"]).to_dict(as_series=False) == {
        "age_years": [50, 60, 45, 55],
        "sex": ["female", "male", "male", "female"],
        "systolic_bp_mmhg": [125, 130, None, None],
        "Total_C": [4.5, 5.5, None, 6.0],
    }
    assert cohort.follow_up_years().to_list() == [12, 8, 4, 12]
    assert events(cohort) == {
        ("E11", "1"): "4.0",
        ("E11", "2"): "prevalent",
        ("E11", "3"): None,
        ("I10", "1"): "prevalent",
        ("I21", "1"): "8.0",
        ("I21", "2"): "8.0",
        ("I25", "2"): "4.0",
        ("death", "2"): "8.0",
    }


@pytest.mark.parametrize("layout", ["rap", "legacy"])
def test_a_repeat_visit_is_a_sample_with_its_own_age_and_follow_up(tmp_path, layout):
    cohort = read(
        tmp_path, layout, instances=[0, 1], codes={"heart": "I20-I25", "t2d": "E11"}
    ).cohort
    assert cohort.samples.select("sample_id", "person_id", "visit", "visit_years").rows()[:3] == [
        ("1/0", "1", 0, 0),
        ("1/1", "1", 1, 4),
        ("2/0", "2", 0, 0),
    ]
    assert len(cohort) == 5
    assert cohort.select(["age", "sex", "Total_C"]).row(1) == (54, "female", 4.75)
    found = events(cohort)
    assert (found["heart", "1/1"], found["t2d", "1/1"], found["heart", "2/0"]) == (
        "4.0",
        "prevalent",
        "4.0",
    )


def test_record_tables(tmp_path):
    files = {
        "hesin.csv": "eid,ins_index,epistart,admidate\n"
        "4,0,01/01/2012,\n4,1,,01/02/2008\n1,0,01/01/2016,",
        "diag.csv": "eid,ins_index,diag_icd9,diag_icd10\n4,1,,J459\n4,0,,C509\n1,0,4019,",
        "death.csv": "eid,ins_index,date_of_death\n4,0,2016-01-01",
        "cause.csv": "eid,ins_index,cause_icd10\n4,0,G309",
    }
    tables = dict(zip(["hesin", "hesin_diag", "death", "death_cause"], files, strict=True))
    release = read(tmp_path, files=files, **tables)
    found = {
        disease: state for (disease, who), state in events(release.cohort).items() if who == "4"
    }
    assert found == {"C50": "4.0", "J45": str(31 / 365.25), "G30": "8.0", "death": "8.0"}
    assert "diag.csv: 1 diagnoses in ICD-9 are not read." in release.notices


def test_olink_long_equals_wide(tmp_path):
    files = {
        "long.txt": "eid\tins_index\tprotein_id\tresult\n"
        "2\t0\t1\t0.5\n2\t0\t2\t-1.5\n1\t0\t1\t2\n1\t2\t1\t9",
        "coding.tsv": "coding\tmeaning\n1\tA1BG;Alpha-1B-glycoprotein\n2\tHLA-E;HLA class I",
        "olink_instance_0.csv": "eid,a1bg,hla_e\n1,2,\n2,0.5,-1.5",
    }
    for settings in [
        {"olink": "long.txt", "olink_coding": "coding.tsv"},
        {"olink": "olink_instance_0.csv"},
    ]:
        proteins = read(tmp_path, files=files, **settings).cohort.select("olink")
        assert proteins.to_dict(as_series=False) == {
            "a1bg": [2, 0.5, None, None],
            "hla_e": [None, -1.5, None, None],
        }


def test_further_fields_lose_their_codes_for_no_answer(tmp_path):
    files = {"more.csv": "eid,p1160_i0,p189,p1558_i0,p41280_a5\n1,7,-3,2,\n2,-3,-1.5,-3,"}
    more = {"life": {"sleep": 1160, "townsend": 189, "alcohol": 1558}}
    settings = {"participants": ["main.csv", "more.csv"], "fields": more, "categories": "alcohol"}
    cohort = read(tmp_path, files=files, **settings).cohort
    assert cohort.select("life").rows()[:2] == [(7, -3, "2"), (None, -1.5, None)]
    with pytest.raises(BiobankError, match="no field 1160"):
        read(tmp_path, fields=more)


def test_the_withdrawal_list_has_no_header(tmp_path):
    cohort = read(tmp_path, files={"w.csv": "2\n4\n"}, withdrawn="w.csv").cohort
    assert cohort.samples["person_id"].to_list() == ["1", "3"]
    assert {who for _, who in events(cohort)} == {"1", "3"}


def test_field_ids_agree_with_the_showcase(shared_data):
    with gzip.open(shared_data / "cohorts/ukb_formats/field_subset.tsv.gz", "rt") as file:
        titles = {
            int(row["field_id"]): row["title"] for row in csv.DictReader(file, delimiter="\t")
        }
    reported = {id: re.match(r"Date (\w\d\d) first reported", t) for id, t in titles.items()}
    assert fields.first_occurrences() == {id: match[1] for id, match in reported.items() if match}
    named = [field for columns in fields.modalities().values() for field in columns.values()]
    assert all(titles[field.id] == field.title for field in named)
    assert len(fields.modalities()["nmr"]) == 251


def test_the_public_example_exports_load(shared_data):
    def load(**settings):
        folder = shared_data / "cohorts/ukb_formats"
        return read_ukb("ukb", UkbCohort(kind="ukb", **settings), folder).cohort

    rap = load(participants="synthetic_rap_nmr.csv.gz")
    assert rap.filter(pl.col("person_id") == "1159").select(["Omega_3", "Val"]).row(0) == (
        0.35876,
        0.20013,
    )
    legacy = load(participants="dummy_ukb_main.tsv.gz", follow_up_until="2022-10-31")
    assert (len(legacy), legacy.select(["sex", "bmi"]).row(0)) == (10, ("female", 20.1115))
    names = ("hesin", "hesin_diag", "death", "death_cause")
    tables = {name: f"synthetic_{name}.csv.gz" for name in names}
    full = load(participants="synthetic_baseline.csv.gz", follow_up_until="2022-10-31", **tables)
    # The 42 deaths are all dated 2000, before any visit.
    assert (len(full), full.follow_up_years().count()) == (100, 58)
    assert full.events()["is_event"].any()


@pytest.mark.parametrize("layout", ["rap", "legacy", "r", "titles"])
def test_new_people_get_the_values_that_the_cohort_would(tmp_path, layout):
    columns = ["age_years", "sex", "systolic_bp_mmhg", "Total_C"]
    expected = read(tmp_path, layout).cohort.select(columns).with_columns(il6=0.5).reverse()
    written(layout).with_columns(IL6=0.5).reverse().write_csv(tmp_path / "new.csv")
    settings = UkbCohort(kind="ukb", participants="main.csv")
    asked = [*columns, "il6", "waist_cm"]
    people = read_participants(tmp_path / "new.csv", asked, settings, {"sex"})
    assert people.values.equals(expected)
    assert (people.ids.to_list(), people.missing) == (["4", "3", "2", "1"], ["waist_cm"])


@pytest.mark.parametrize("key", ["eid", "id"])
def test_new_people_may_have_the_cohorts_own_names(tmp_path, key):
    (tmp_path / "new.csv").write_text(f"{key},age_years,sex\n7,50,female")
    settings = UkbCohort(kind="ukb", participants="main.csv")
    people = read_participants(tmp_path / "new.csv", ["age_years", "sex"], settings, {"sex"})
    assert (people.ids.to_list(), people.values.rows()) == (["7"], [(50, "female")])


def test_columns_may_have_their_tables_name_before_them(tmp_path):
    files = {
        "h.csv": "hesin.eid,hesin.ins_index,hesin.epistart\n4,0,2012-01-01",
        "d.csv": "hesin_diag.eid,hesin_diag.ins_index,hesin_diag.diag_icd10\n4,0,J45",
        "o.csv": "olink_instance_0.eid,olink_instance_0.il6\n4,0.5",
    }
    cohort = read(tmp_path, files=files, hesin="h.csv", hesin_diag="d.csv", olink="o.csv").cohort
    assert events(cohort)["J45", "4"] == "4.0"
    assert cohort.select("olink").to_dict(as_series=False) == {"il6": [None, None, None, 0.5]}
