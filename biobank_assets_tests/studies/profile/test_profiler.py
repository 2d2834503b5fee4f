import numpy as np
import polars as pl
import pytest
from sklearn.decomposition import PCA

from biobank_assets.errors import BiobankError
from biobank_assets.studies.profile import tables
from biobank_assets.studies.profile.evaluation import evaluate
from biobank_assets_tests.studies.profile import planted

PEOPLE = 500


def drawn(people, seed):
    return planted.frame_of(planted.correlated(people, np.random.default_rng(seed)))


@pytest.fixture(scope="module")
def fitted():
    samples = planted.samples_of(planted.cohort_of(drawn(PEOPLE, 1)))
    return samples, planted.fit(samples)


def test_a_twentieth_of_new_people_are_unusual_on_average():
    cohorts = [planted.cohort_of(drawn(PEOPLE, seed)) for seed in range(4)]
    scores = pl.concat(planted.fit(planted.samples_of(c)).score(drawn(2000, 9)) for c in cohorts)
    assert scores["is_unusual"].mean() == pytest.approx(0.05, abs=0.025)
    assert scores["percentile"].mean() == pytest.approx(50, abs=5)


def test_a_value_that_is_odd_only_beside_the_others_is_found_and_named(fitted):
    _, profiler = fitted
    people = drawn(1500, 2)
    strongest = max(people.columns, key=lambda name: people[name].std())
    usual = people.filter(people[strongest].abs() > people[strongest].std())
    before, after = profiler.score(usual), profiler.score(usual.with_columns(-pl.col(strongest)))
    assert after["is_unusual"].mean() > 0.7 > 0.15 > before["is_unusual"].mean()
    assert (after["driver_1"] == strongest).mean() > 0.8


def test_drivers_are_shares_and_lead_in_order(fitted):
    _, profiler = fitted
    people = drawn(20, 2).with_columns(x3=None)
    shares, scores = profiler.drivers(people), profiler.score(people)
    assert shares.sum_horizontal().to_numpy() == pytest.approx(1)
    assert shares["x3"].max() == 0
    for row, leading in zip(shares.to_dicts(), scores.select("^driver.*$").rows(), strict=True):
        assert list(leading) == sorted(row, key=row.get, reverse=True)[:3]


def test_gaps_make_nobody_unusual_and_too_many_give_no_score(fitted):
    _, profiler = fitted
    people = drawn(2000, 2)
    whole = profiler.score(people)["deviation"].mean()
    gapped = profiler.score(people.with_columns(x0=None, x1=None))["deviation"].mean()
    assert gapped == pytest.approx(whole, rel=0.1)
    lacking = people.head(1).with_columns(**{f"x{i}": None for i in range(7)})
    assert set(profiler.score(lacking).row(0)) == set(profiler.drivers(lacking).row(0)) == {None}
    assert profiler.score(people.clear()).columns == profiler.score(people).columns


@pytest.mark.parametrize(("assayed", "is_used"), [(100, False), (350, True)])
def test_having_a_rare_assay_makes_nobody_unusual(assayed, is_used):
    rng = np.random.default_rng(0)
    values, new = (planted.correlated(people, rng, columns=40) for people in (2000, 1000))
    values[assayed:, :16] = np.nan
    profiler = planted.fit(planted.samples_of(planted.cohort_of(values)))
    assert ("x0" in profiler.scaling.measured_inputs) is is_used
    assert profiler.score(planted.frame_of(new))["is_unusual"].mean() < 0.1


def test_those_who_have_a_rare_assay_rank_like_the_rest_whether_or_not_they_trained():
    rng = np.random.default_rng(0)
    values, new = (planted.correlated(people, rng, columns=40) for people in (3000, 2000))
    values[400:, :16] = np.nan
    samples = planted.samples_of(planted.cohort_of(values))
    profiler = planted.fit(samples)
    trained = profiler.score(samples.inputs_of(tables.TRAINING).drop_nans("x0"), is_trained=True)
    for scores in trained, profiler.score(planted.frame_of(new)):
        assert scores["percentile"].mean() == pytest.approx(50, abs=5)


def test_newcomers_rank_as_they_should_when_nobody_has_every_input():
    def lacking_a_third(people, rng):
        is_gap = np.arange(18) // 6 == rng.integers(3, size=(people, 1))
        return np.where(is_gap, np.nan, planted.correlated(people, rng, columns=18))

    for rng in map(np.random.default_rng, range(4)):
        profiler = planted.fit(planted.samples_of(planted.cohort_of(lacking_a_third(2000, rng))))
        scores = profiler.score(planted.frame_of(lacking_a_third(2000, rng)))
        assert scores["percentile"].mean() == pytest.approx(50, abs=5)


def test_those_who_lack_half_of_a_small_panel_are_flagged_no_more_often():
    profiler = planted.fit(planted.samples_of(planted.cohort_of(drawn(3000, 0))))
    rng = np.random.default_rng(1)
    new = planted.correlated(5000, rng)
    halved = np.where(rng.random(new.shape).argsort(axis=1) % 2, new, np.nan)
    whole, scores = (profiler.score(planted.frame_of(values)) for values in (new, halved))
    assert scores["is_unusual"].mean() == pytest.approx(whole["is_unusual"].mean(), abs=0.02)
    assert scores["percentile"].mean() == pytest.approx(whole["percentile"].mean(), abs=3)
    halved[np.arange(len(new)), np.isnan(halved).argmin(axis=1)] += 20
    assert profiler.score(planted.frame_of(halved))["is_unusual"].mean() > 0.9


def test_neither_a_missing_assay_nor_scattered_gaps_move_the_percentiles():
    rng = np.random.default_rng(0)
    values, new = (planted.correlated(people, rng, columns=40) for people in (2000, 1000))
    is_of_assay = np.arange(40) < 16
    values[:500, is_of_assay] = np.nan
    profiler = planted.fit(planted.samples_of(planted.cohort_of(values)))
    for gaps in False, is_of_assay, is_of_assay[::-1], rng.random(new.shape) < 0.35:
        scores = profiler.score(planted.frame_of(np.where(gaps, np.nan, new)))
        assert scores["percentile"].mean() == pytest.approx(50, abs=8)
        assert scores["is_unusual"].mean() < 0.12


def test_the_comparator_is_scikit_learns_pca(fitted):
    samples, profiler = fitted
    values, weights = profiler.scaling.standardised(samples.inputs), profiler.scaling.weights
    pca = PCA(profiler.dimensions).fit(values[:400] * weights)
    ours = profiler.linear(values[:400], values[400:]).embed(values)
    assert np.abs(ours) == pytest.approx(np.abs(pca.transform(values * weights)), abs=2e-3)


def test_the_hold_out_and_the_labels_do_not_reach_the_encoder(fitted):
    samples, profiler = fitted
    is_held_out = samples.rows["split"] == tables.HOLDOUT
    changed = samples.inputs.select(pl.all() + 100 * pl.lit(is_held_out))
    labels = pl.DataFrame({"ill": changed["x0"] > 0})
    other = planted.fit(planted.samples_of(planted.cohort_of(changed, labels=labels)))
    assert other.score(samples.inputs).equals(profiler.score(samples.inputs))


def test_probes_find_an_association_and_not_a_shuffled_one(fitted):
    inputs, rng = drawn(4000, 3), np.random.default_rng(0)
    is_ill = inputs["x6"] + rng.standard_normal(4000) > 0
    labels = pl.DataFrame(
        {"ill": is_ill, "shuffled": is_ill.shuffle(0), "rare": rng.random(4000) < 0.05}
    )
    cohort = planted.cohort_of(inputs, labels=labels, info={"unvalidated": ["shuffled"]})
    probes = evaluate(fitted[1], planted.samples_of(cohort), 200, 0)[tables.PROBES]
    ill, rare, shuffled = probes.filter(representation="autoencoder").to_dicts()
    assert ill["auroc_ci_low"] > 0.85
    assert shuffled["auroc_ci_low"] < 0.5 < shuffled["auroc_ci_high"]
    assert (ill["is_unvalidated"], shuffled["is_unvalidated"]) == (False, True)
    assert rare["auroc"] is None
    assert rare["status"] == f"too few cases in the hold-out: {rare['cases']}, and 50 are needed"


def test_deeper_sequencing_changes_nothing():
    rng = np.random.default_rng(0)
    counts = planted.frame_of(rng.poisson(50 * np.exp(planted.correlated(PEOPLE, rng) / 4)))
    shallow, deep = (
        planted.samples_of(planted.cohort_of(reads, info={"counts": ["panel"]}))
        for reads in (counts, counts * 8)
    )
    profiler = planted.fit(shallow)
    assert profiler.score(deep.inputs).equals(profiler.score(shallow.inputs))


def test_inputs_that_do_not_vary_are_refused():
    samples = planted.samples_of(planted.cohort_of(drawn(100, 0).select("x0", flat=1.0)))
    with pytest.raises(BiobankError, match="two inputs or more that vary"):
        planted.fit(samples)


def test_categories_and_age_drive_the_score_only_when_nothing_else_can():
    rng = np.random.default_rng(0)
    categories = pl.DataFrame({name: rng.choice(["x", "y", "z"], 100) for name in "ab"})
    mixed = categories.hstack(drawn(100, 0).select("x0", "x1", years="x2"))
    for inputs, drivers in (categories, {"a", "b"}), (mixed, {"x0", "x1"}):
        cohort = planted.cohort_of(
            inputs, info={"roles": {"age": "years"} if "years" in inputs else {}}
        )
        leading = planted.fit(planted.samples_of(cohort)).score(inputs).select("^driver.*$")
        assert {frozenset(row[:2]) for row in leading.rows()} == {frozenset(drivers)}
        assert leading["driver_3"].count() == 0
