import numpy as np
import polars as pl
import pytest
from scipy.stats.contingency import crosstab

from biobank_assets.studies.profile.clustering.checks import HIGHEST_VALLEY
from biobank_assets.studies.profile.clustering.controls import negative_controls
from biobank_assets.studies.profile.clustering.statistics import best_jaccard, cramers_v, valley
from biobank_assets.studies.profile.reference import Reference

HAIR_BY_EYE = np.array([[68, 20, 15, 5], [119, 84, 54, 29], [26, 17, 14, 14], [7, 94, 10, 16]])


@pytest.mark.parametrize(
    ("counts", "in_r"), [(HAIR_BY_EYE, 0.270483152912), (HAIR_BY_EYE[:2, :3], 0.163293377443)]
)
def test_cramers_v_is_that_of_r(counts, in_r):
    assert cramers_v(counts) == pytest.approx(in_r, abs=1e-9)
    assert cramers_v(np.pad(counts, [(0, 0), (0, 2)])) == pytest.approx(in_r, abs=1e-9)


def test_cramers_v_does_not_grow_with_the_categories():
    rng = np.random.default_rng(0)
    clusters = rng.integers(3, size=600)
    others = rng.integers(100, size=600), np.arange(600), 7 - clusters
    unrelated, unique, same = (cramers_v(crosstab(clusters, other).count) for other in others)
    assert unrelated < 0.2  # 0.4 without the correction
    assert (unique, same) == pytest.approx((0, 1))


def test_jaccard_shows_the_one_cluster_that_dissolves():
    clusters = np.repeat([0, 1, 2], [50, 40, 10])
    refit = np.repeat([1, 0, 1, 0], [50, 40, 5, 5])
    assert best_jaccard(clusters, refit) == pytest.approx([50 / 55, 40 / 45, 5 / 50])


def test_a_valley_needs_a_gap_between_every_pair():
    rng = np.random.default_rng(0)
    points = rng.standard_normal((1000, 2)) * [1, 10]
    is_apart = np.arange(1000) < 100
    points[is_apart, 0] += 7
    assert valley(points, is_apart.astype(int)) < HIGHEST_VALLEY
    assert valley(points, np.where(is_apart, 2, points[:, 1] > 0)) > 1


def test_controls_group_amounts_and_keep_plates_apart():
    rng = np.random.default_rng(0)
    known = pl.DataFrame(
        {
            "release": "all",
            "age": [None, *rng.integers(20, 80, 499)],
            "column plate": rng.integers(12, size=500).astype(float),
            "column storage": rng.random(500),
        }
    )
    lacking = pl.Series(rng.random(500)).set(pl.Series(np.arange(500) < 25), None)
    inputs = pl.DataFrame({"a": lacking, "b": rng.random(500), "c": rng.integers(2, size=500)})
    sizes = {c.name: len(set(c.groupings[0])) for c in negative_controls(known, inputs)}
    assert sizes == {
        "age": 6,
        "column plate": 12,
        "column storage": 5,
        "missingness": 2,
        "assay_availability": 2,
        "input c": 2,
    }


def test_a_percentile_is_a_place_among_the_training_scores():
    reference = Reference.fit(np.arange(101.0), np.array([20.0, 50, 80]))
    assert reference.percentile(np.array([-1, 30, 95.5, 200])) == pytest.approx(
        [0, 30, 95.5, 100], abs=0.6
    )
    assert reference.as_if_unseen(np.array([30.0])) == 30


def test_newcomers_are_not_flagged_because_training_scores_are_flattered():
    training, validation, new = np.random.default_rng(0).lognormal(size=(3, 2000))
    reference = Reference.fit(training / 3, validation)
    for percentiles in (
        reference.percentile(new),
        reference.percentile(training / 3, is_trained=True),
        reference.percentile(reference.as_if_unseen(training / 3)),
    ):
        assert (percentiles >= 95).mean() == pytest.approx(0.05, abs=0.015)
