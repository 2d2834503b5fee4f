"""Recodes, bridges and checks, on releases small enough to work out by hand."""

import math

import pytest
from pytest import approx

from biobank_assets.errors import BiobankError
from biobank_assets.sources.nhanes.mapping import wanted_files
from biobank_assets_tests.small_nhanes import read_release


def values_and_reasons(read, column):
    pairs = zip(read.people[column], read.why_missing[column], strict=True)
    return [value if reason is None else reason for value, reason in pairs]


def test_refused_skipped_and_not_collected_are_told_apart(tmp_path):
    alcohol = {
        "ALQ110": [None, 2, None, None, 1],
        "ALQ120Q": [2, None, 1, 1, None],
        "ALQ120U": [1, None, 2, 3, None],
        "ALQ130": [7, None, 77, 99, None],
    }
    read = read_release(tmp_path, "2003-2004", {"ALQ": alcohol, "DEMO": {"INDFMPIR": [1] * 6}})
    assert values_and_reasons(read, "drinks_per_drinking_day") == [
        *(7, "skipped", "refused", "dont_know", "no_result", "not_in_component")
    ]
    assert read.people["drinking_days_per_year"][:4].to_list() == approx([730 / 7, 0, 12, 1])
    assert read.people["drinks_per_day"][:3].to_list() == [approx(2), 0, None]
    assert set(read.why_missing["total_fat_g"]) == {"not_collected"}
    assert (read.status["total_fat_g"], read.status["hba1c_pct"]) == (
        "not_collected",
        "not_published",
    )


def test_a_code_belongs_to_its_release(tmp_path):
    alcohol = {"ALQ110": [1, 1], "ALQ120Q": [1, 1], "ALQ130": [77, 777]}
    read = read_release(tmp_path, "2005-2006", {"ALQ": alcohol})
    assert read.people["drinks_per_drinking_day_raw"].to_list() == [77, None]
    assert read.people["drinks_per_drinking_day"].to_list() == [15, None]


def test_glucose_and_insulin_cross_every_later_bridge_and_keep_their_raw_values(tmp_path):
    fasting = {"WTSAF2YR": [5, 0, 5], "LBXGLU": [100, 180, 90], "LBXIN": [10, 50, 0.7]}
    read = read_release(tmp_path, "2001-2002", {"L10AM": fasting})
    glucose = 1.023 * (0.9815 * 100 + 3.5707 + 1.148) - 0.5108
    x = 0.9501 * (1.0027 * 10 - 2.2934) + 1.4890
    insulin = 10 ** (1.024 * math.log10(0.8868 * x + 0.0011 * x**2 - 0.0744) - 0.0802)
    assert values_and_reasons(read, "fasting_glucose_mg_dl")[:2] == [approx(glucose), "not_fasting"]
    assert values_and_reasons(read, "insulin_uu_ml") == [
        approx(insulin),
        "not_fasting",
        "outside_bridge",
    ]
    assert read.people["fasting_glucose_mg_dl_raw"].to_list() == [100, 180, 90]
    assert read.people["homa_ir"].to_list() == [approx(glucose * insulin / 405), None, None]
    assert read.design.weight_for(["homa_ir"], "2001-2002") == "fasting_weight"


def test_bmi_rounds_half_up_and_diastolic_zeros_are_left_out(tmp_path):
    readings = {f"BPXDI{i}": [value, 0, None] for i, value in enumerate([80, 0, 71, None], 1)}
    read = read_release(
        tmp_path, "2007-2008", {"BMX": {"BMXBMI": [29.95, 29.94, 24.85]}, "BPX": readings}
    )
    assert read.people["bmi_kg_m2"].to_list() == [30.0, 29.9, 24.9]
    assert read.people["diastolic_bp_mmhg"].to_list() == [75.5, None, None]


def test_egfr_follows_ckd_epi_2021(tmp_path):
    people = {"RIDAGEYR": [50, 50, 70, 70, 17], "RIAGENDR": [2, 1, 2, 1, 1]}
    creatinine = [0.6, 0.8, 1.5, 2.0, 1.0]
    read = read_release(tmp_path, "2011-2012", {"DEMO": people, "BIOPRO": {"LBXSCR": creatinine}})

    def egfr(age, sex, value):
        kappa, alpha, factor = (0.7, -0.241, 1.012) if sex == 2 else (0.9, -0.302, 1)
        ratio = value / kappa
        return 142 * min(ratio, 1) ** alpha * max(ratio, 1) ** -1.2 * 0.9938**age * factor

    expected = list(map(egfr, *people.values(), creatinine))[:4]
    assert read.people["egfr_ml_min_1_73m2"].to_list() == [*map(approx, expected), None]


def test_diabetes_and_cancer_histories(tmp_path):
    nobody = [None] * 6
    files = {
        "DEMO": {"RIDAGEYR": [50, 50, 50, 80, 50, 10]},
        "DIQ": {
            "DIQ010": [1, 1, 3, 1, 9, 2],
            "DID040": [666, 48, None, 80, None, None],
            "DIQ050": [1, 2, None, 2, None, None],
        },
        "MCQ": {
            "MCQ220": [1, 1, 2, 9, 1, None],
            "MCQ230A": [39, 14, None, None, 99, None],
            "MCQ230B": [None, 29, None, None, None, None],
            "MCQ230C": nobody,
            "MCQ230D": nobody,
            "MCQ240T": [None, 49, None, None, None, None],
        },
    }
    people = read_release(tmp_path, "2011-2012", files).people
    assert people["diabetes_duration_years"].to_list() == [50, 2, None, None, None, None]
    assert people["has_recent_onset_diabetes"].to_list() == [False, True, False, None, None, False]
    assert people["has_type_1_diabetes_proxy"].to_list() == [True, False, False, False, None, False]
    assert people["has_type_2_diabetes_proxy"].to_list() == [False, True, False, True, None, False]
    assert people["has_pancreatic_cancer"].to_list() == [False, True, False, None, False, None]
    assert people["has_pancreatic_cancer_soon_after_diabetes"].arg_true().to_list() == [1]


def test_a_site_is_unknown_and_not_absent_when_its_variables_are_lacking(tmp_path):
    read = read_release(tmp_path, "2021-2023", {"MCQ": {"MCQ220": [1, 2]}})
    assert read.people["has_pancreatic_cancer"].to_list() == [None, None]
    assert read.status["has_pancreatic_cancer"] == "not_in_file"


def test_position_is_within_sex_and_decade(tmp_path):
    people = {"RIDAGEYR": [50, 55, 59, 60, 50], "RIAGENDR": [2, 2, 2, 2, 1]}
    read = read_release(tmp_path, "2011-2012", {"DEMO": people, "GHB": {"LBXGH": [5, 6, 7, 9, 9]}})
    assert read.people["hba1c_cross_sectional_z"].to_list() == [-1, 0, 1, None, None]


NEWEST_FILES = {
    "DEMO": {"DMDMARTZ": [1, 77]},
    "GHB": {"WTPH2YR": [120, 0], "LBXGH": [5.5, None]},
    "TRIGLY": {"WTSAF2YR": [250, 0], "LBXTLG": [90, None]},
    "HSCRP": {"WTPH2YR": [120, 0], "LBXHSCRP": [2, None]},
    "BPQ": {"BPQ020": [1, 2], "BPQ150": [1, None]},
    "BPXO": {f"BPXO{kind}{i}": [120 + i, None] for kind in ("SY", "DI", "PLS") for i in (1, 2, 3)},
}


@pytest.mark.parametrize("release", ["2021-2023", "2025-2026"])
def test_recent_releases_take_the_newest_mapping_and_stay_unpooled(tmp_path, release):
    read = read_release(tmp_path, release, NEWEST_FILES)
    first = read.people.row(0, named=True)
    assert (first["fasting_triglycerides_mg_dl"], first["systolic_bp_mmhg"]) == approx(
        (0.9785 * 90 - 12.19, 122)
    )
    assert first["crp_mg_l"] == approx(1.034 * 2 + 0.08946)
    assert read.people["is_taking_bp_medication"].to_list() == [True, False]
    assert (first["is_in_pooled"], read.status["albumin_g_dl"]) == (False, "not_published")
    weight_for = read.design.weight_for
    assert weight_for(["sex", "hba1c_pct"], release) == "phlebotomy_weight"
    assert weight_for(["hba1c_pct", "fasting_triglycerides_mg_dl"], release) == "fasting_weight"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"TCHOL": {"LBXTC": [4.8, 5.6]}},
            "'total_cholesterol_mg_dl' in TCHOL_N has 2 of 2 values",
        ),
        ({"GHB": {"LBXGH": [5.5] * 99 + [99]}}, "outside 2 to 20, such as 99"),
        ({"GHB": {"LBXNEW": [5.5]}}, "GHB_N lacks LBXGH, the source of 'hba1c_pct'"),
        ({"DEMO": {"RIAGENDR": [1, 3]}}, "'sex' has codes without a meaning in DEMO_N: 3"),
        ({"GHB": {"SEQN": [1, 2], "LBXGH": [5, 5]}}, "GHB_N holds nobody of its release"),
        ({"GLU": {"LBXGLU": [90, 95]}}, "GLU_N lacks its weight"),
    ],
)
def test_checks_refuse_a_release_that_no_longer_fits(tmp_path, files, message):
    with pytest.raises(BiobankError, match=message):
        read_release(tmp_path, "2025-2026", files)


def test_file_names_follow_the_release():
    assert {"DEMO", "LAB18", "SSCARD_A", "TFA_A"} <= set(wanted_files("DEMO", "1999-2000"))
    assert {"L40_C", "SSCARD_A", "SSFA_C"} <= set(wanted_files("DEMO_C", "2003-2004"))
    assert {"P_BPXO", "P_TST"} <= set(wanted_files("P_DEMO", "2017-2020"))
    assert "BPXO_J" not in wanted_files("DEMO_J", "2017-2018")
    assert all(name.endswith("_N") for name in wanted_files("DEMO_N", "2025-2026"))
