import polars as pl
import pytest
from pytest import approx

from biobank_assets.cohort.cohort import concat_releases
from biobank_assets.errors import BiobankError
from biobank_assets.sources.nhanes.cohort import to_cohort
from biobank_assets.sources.nhanes.harmonise import harmonise
from biobank_assets.stats.survey.weights import choose_weights
from biobank_assets_tests.real_nhanes import nhanes_cohort
from biobank_assets_tests.small_nhanes import defined, write_release


@pytest.fixture(scope="module")
def pooled(shared_data):
    return nhanes_cohort(shared_data).filter(pl.col("is_in_pooled"))


def of_releases(cohort, *releases):
    return cohort.filter(pl.col("release").is_in(releases))


def test_pooling_takes_four_year_weights_and_counts_the_last_release_as_3_2_years(pooled):
    release = pooled.samples["release"]
    expected = pooled.select("design").select(
        pl.when(release < "2003")
        .then(pl.col("exam_weight_4yr") * 4)
        .otherwise(pl.col("exam_weight") * pl.when(release == "2017-2020").then(3.2).otherwise(2))
        / 21.2
    )
    weights = choose_weights(pooled, "clinical")
    assert weights.name == "exam_weight"
    assert (weights.values - expected.to_series()).abs().max() < 1e-9


def test_either_early_release_without_the_other_keeps_its_own_weight(pooled):
    cohort = of_releases(pooled, "2001-2002", "2003-2004")
    assert choose_weights(cohort, "bmi").values.equals(cohort.select("exam_weight").to_series() / 2)


@pytest.mark.parametrize(
    ("names", "weight", "releases", "millions"),
    [
        (["clinical", "homa_ir"], "fasting_weight", 10, 260),
        (["fatty_acids", "homa_ir"], "fasting_weight", 3, 265),
        (["proteins", "age"], "surplus_serum_weight", 3, 277),
        (["caffeine"], "surplus_urine_weight, subsample_c_weight", 5, 271),
        (["crp_mg_l", "cancer"], "exam_weight", 8, 297),
    ],
)
def test_the_narrowest_weight_sums_to_one_population(pooled, names, weight, releases, millions):
    weights = choose_weights(pooled, names)
    assert (weights.name, len(weights.releases)) == (weight, releases)
    assert weights.values.sum() / 1e6 == approx(millions, rel=0.03)
    assert weights.values.filter(~pooled.samples["release"].is_in(weights.releases)).sum() == 0


def test_interview_answers_take_the_interview_weight_only_if_nobody_was_left_out(pooled):
    names = ["smoking_status", "diagnosed_diabetes"]
    assert choose_weights(pooled, names, is_studied_only=False).name == "interview_weight"
    assert choose_weights(pooled, names).name == "exam_weight"


def test_each_declared_nesting_holds_in_the_data(shared_data):
    cohort = nhanes_cohort(shared_data, "2011-2012", "2013-2014")
    design = cohort.select("design")
    for name in ("exam_weight", "fatty_acid_weight", "fasting_weight", "subsample_c_weight"):
        wider = [weight for weight in cohort.info.design.samples_around(name) if weight in design]
        assert design.filter(pl.col(name) > 0).select(wider).min_horizontal().min() > 0


def test_what_has_no_valid_weight_is_refused_naming_both(shared_data, pooled):
    with pytest.raises(BiobankError, match=r"'caffeine_umol_l'.*'homa_ir' \(fasting_weight\)"):
        choose_weights(pooled, ["caffeine_umol_l", "homa_ir"])
    with pytest.raises(BiobankError, match="values for all of 'proteins', 'dxa' in"):
        choose_weights(pooled, ["proteins", "dxa", "age"])
    with pytest.raises(BiobankError, match="2017-2018 together with 2017-2020"):
        choose_weights(nhanes_cohort(shared_data), "bmi")


def small_cohort(folder, releases, files, variables):
    paths = dict(write_release(folder, release, files) for release in releases)
    mappings = defined(paths, variables)
    reads = {release: harmonise(release, paths[release], mappings[release]) for release in paths}
    return concat_releases(
        [to_cohort("nhanes", r.people, r.design, None, mappings[own]) for own, r in reads.items()]
    )


def test_nesting_is_decided_by_who_is_in_each_sample(tmp_path):
    weights = {"A": [1] * 8 + [0] * 2, "B": [2] * 3 + [0] * 7, "C": [0, 0, 3, 0, 0, 0, 3, 3, 3, 3]}
    files = {name: {f"WTS{name}2YR": values, "V": [1] * 10} for name, values in weights.items()}
    files["DR1TOT"] = {"WTDRD1": [0, 0] + [4] * 8, "WTDR2D": [0] * 10, "V": [1] * 10}
    own = {name.lower(): {"file": name, "variable": "V"} for name in files}
    cohort = small_cohort(tmp_path, ["2015-2016"], files, own)
    assert choose_weights(cohort, ["a", "b"]).name == "wtsb2yr_weight"
    assert choose_weights(cohort, ["dr1tot", "b"]).name == "wtsb2yr_weight"
    with pytest.raises(BiobankError, match="neither lies within the other"):
        choose_weights(cohort, ["b", "c"])


def test_2021_2023_is_weighted_alone(tmp_path):
    cohort = small_cohort(tmp_path, ["2015-2016", "2021-2023"], {"BMX": {"BMXBMI": [25]}}, {})
    with pytest.raises(BiobankError, match="2021-2023 together with 2015-2016"):
        choose_weights(cohort, "bmi")
    assert choose_weights(of_releases(cohort, "2021-2023"), "bmi").values.to_list() == [100]


def test_a_subsample_without_a_four_year_weight_cannot_span_1999_2002(tmp_path):
    files, own = {"OWN": {"WTX2YR": [7], "V": [1]}}, {"mine": {"file": "OWN", "variable": "V"}}
    cohort = small_cohort(tmp_path, ["1999-2000", "2001-2002"], files, own)
    with pytest.raises(BiobankError, match="no wtx2yr_weight for 1999-2000 and 2001-2002 together"):
        choose_weights(cohort, "mine")
