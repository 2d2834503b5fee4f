"""The stored releases, against control totals from CDC's files and from MetaboGuard."""

import csv

import polars as pl
import pytest

from biobank_assets.cohort.guard import model_inputs
from biobank_assets.errors import BiobankError
from biobank_assets.sources.nhanes.dictionary import describe, with_jumps
from biobank_assets.sources.nhanes.mapping import load_mapping, wanted_files
from biobank_assets.sources.nhanes.releases import RELEASES
from biobank_assets_tests.real_nhanes import STORED, harmonised, linkage, nhanes_cohort

MAPPING = load_mapping({})


@pytest.fixture(scope="module")
def people(shared_data):
    return pl.concat(harmonised(shared_data, release).people for release in STORED)


@pytest.fixture(scope="module")
def described(shared_data):
    return pl.concat(describe(RELEASES[r], harmonised(shared_data, r), MAPPING) for r in RELEASES)


def test_the_pooled_set_has_metaboguards_counts(people):
    pooled = people.filter("is_in_pooled")
    assert pooled.height == pooled["participant_id"].n_unique() == 107_622
    pancreatic = pooled["has_pancreatic_cancer"]
    assert (pancreatic.sum(), pancreatic.count()) == (19, 58_682)
    assert pooled["has_diagnosed_diabetes"].sum() == 7_359
    assert (pancreatic & pooled["has_diagnosed_diabetes"]).sum() == 7
    assert pooled["has_pancreatic_cancer_soon_after_diabetes"].sum() == 2
    assert pooled["c_peptide_nmol_l_raw"].count() == 9_501


def test_mortality_has_the_control_totals(shared_data):
    linked = pl.concat(linkage(shared_data, release) for release in STORED[:-1])
    assert (linked.height, linked["is_eligible"].sum(), linked["is_dead"].sum()) == (
        101_316,
        59_064,
        9_249,
    )
    causes = dict(linked.filter("is_dead")["cause"].value_counts().rows())
    assert (causes["heart_disease"], causes["cancer"], causes[None]) == (2_406, 2_012, 2)
    times = linked.filter("is_eligible")["follow_up_years"]
    assert ((times == 0).sum(), times.null_count()) == (11, 2_811)


def test_only_three_causes_outlast_2014(shared_data):
    cohort = nhanes_cohort(shared_data)
    events = cohort.events()
    releases = events.with_columns(cohort.samples["release"].gather(events["position"]))
    last = dict(releases.group_by("disease").agg(pl.col("release").max()).rows())
    assert {d for d in last if last[d] == "2017-2018"} == {"all_cause", "heart_disease", "cancer"}
    assert set(last.values()) == {"2013-2014", "2017-2018"}


def test_fatty_acid_panels_are_as_complete_as_in_the_files(shared_data):
    releases = ("2003-2004", "2011-2012", "2013-2014")
    panels = [nhanes_cohort(shared_data, release).select("fatty_acids") for release in releases]
    assert [panel.drop_nulls().shape for panel in panels] == [(1409, 24), (2261, 30), (2766, 30)]
    assert len(set.intersection(*(set(panel.columns) for panel in panels))) == 23


def test_no_zero_is_read_as_a_tiny_number(people):
    numbers = people.select(pl.selectors.float())
    assert not any(series.abs().is_between(0, 1e-10, "right").any() for series in numbers)
    assert (people["exam_weight"] == 0).equals(~people["is_examined"])


def test_no_sentinel_is_left_in_any_column(people):
    """A sentinel stands above every true value of its release, or piles up in the upper tail."""
    codes = [7, 9, 77, 99, 666, 777, 999, 7777, 9999, 77777, 99999]
    names = [n for n, v in MAPPING.items() if v.files and v.dtype.is_numeric() and n != "stratum"]
    factors = {"_kg": 0.45359237, "_cm": 2.54}
    found = []
    for (release,), rows in people.partition_by("cycle", as_dict=True).items():
        for name in names:
            is_reported = MAPPING[name].modality == "weight_history"
            values = (rows[name].drop_nulls() / (factors[name[-3:]] if is_reported else 1)).round(4)
            coded = values.filter(values.is_in([float(code) for code in codes]))
            true = values.filter(~values.is_in(coded.implode()))
            for code, count in coded.value_counts().rows():
                neighbours = true.is_between(code / 1.5, code * 1.5).sum()
                is_pile = count > 1 + neighbours and code > (true.median() or 0)
                if is_pile or (code > 9 and code > 2 * (true.max() or code)):
                    found.append((name, release, code))
    assert found == []


def test_every_mapped_variable_is_in_its_file_and_every_jump_is_explained(described):
    lacking = described.filter(~pl.col("status").is_in(["ok", "not_collected"]))
    assert set(lacking["source_file"]) == {"COT_L"}  # yet to come
    jumps = with_jumps(described, MAPPING).drop_nulls("jump")
    assert jumps.height > 0
    assert jumps.filter(pl.col("jump_explanation").is_null())["column_name"].to_list() == []


@pytest.mark.parametrize(
    ("column", "figure", "factor"),
    [("crp_mg_l", "median", 0.1), ("weight_kg", "median", 2.2), ("ldh_u_l", "coverage", 0)],
)
def test_a_new_unit_or_name_would_show_as_a_jump(described, column, figure, factor):
    is_planted = (pl.col("column_name") == column) & (pl.col("cycle") == "2009-2010")
    planted = described.with_columns(pl.col(figure) * pl.when(is_planted).then(factor).otherwise(1))
    row = with_jumps(planted, MAPPING).row(by_predicate=is_planted, named=True)
    assert figure in row["jump"]
    assert row["jump_explanation"] is None


def test_routine_inputs_exist_in_every_release(described):
    routine = described.filter(modality="clinical")
    assert routine.filter(pl.col("cycle") < "2021")["coverage"].min() > 0.8
    assert routine["coverage"].min() > 0.6


def test_wanted_files_are_in_cdcs_listing(shared_data):
    with (shared_data / "nhanes/LISTING.tsv").open(encoding="utf-8") as file:
        listed = {row["name"].upper() for row in csv.DictReader(file, delimiter="\t")}
    wanted = {n for r in RELEASES.values() for n in wanted_files(r.demographics, r.name)}
    assert wanted - listed == {"ALB_CR_L", "BIOPRO_L", "COT_L", "TRIGLY_L"}  # yet to come


def test_studies_see_adults_with_capped_ages_and_no_telling_inputs(shared_data):
    studied = nhanes_cohort(shared_data, "2003-2004").filter(pl.col("is_studied"))
    inputs = model_inputs(studied, "clinical", predicts=studied.label_names)
    assert (len(studied), inputs["age_years"].min(), inputs["age_years"].max()) == (4742, 20, 80)
    assert inputs["is_age_capped"].equals(inputs["age_years"] == 80)
    for column, label in {
        "diabetes_duration_years": "diagnosed_diabetes",
        "is_taking_insulin": "type_1_diabetes_proxy",
        "has_breast_cancer": "cancer",
        "exam_weight": "cancer",
    }.items():
        with pytest.raises(BiobankError, match="cannot be an input"):
            model_inputs(studied, column, predicts=[label])
