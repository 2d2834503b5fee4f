import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from biobank_assets.stats.bootstrap import resampling_counts
from biobank_assets.stats.discrimination import areas, auroc, discrimination
from biobank_assets.tables.common import DISCRIMINATION


def scored(seed, rows=300, decimals=1):
    random = np.random.default_rng(seed)
    is_case = random.random(rows) < 0.3
    return is_case, (random.normal(size=rows) + is_case).round(decimals), random.random(rows)


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_weighted_areas_equal_scikit_learns_with_and_without_ties(decimals):
    is_case, score, weights = scored(decimals, decimals=decimals)

    def auprc(*arguments):
        return areas(*arguments)["auprc"][0]

    for ours, theirs in ((auroc, roc_auc_score), (auprc, average_precision_score)):
        assert ours(is_case, score) == pytest.approx(theirs(is_case, score))
        expected = theirs(is_case, score, sample_weight=weights)
        assert ours(is_case, score, weights) == pytest.approx(expected)


def test_a_replicate_equals_literal_resampling():
    is_case, score, _ = scored(0)
    counts = resampling_counts(len(score), 120, strata=is_case)
    resampled = areas(is_case, score, counts=counts)
    for replicate in (0, 119):
        drawn = np.repeat(np.arange(len(score)), counts[:, replicate])
        pair = is_case[drawn], score[drawn]
        assert resampled["auroc"][replicate] == pytest.approx(roc_auc_score(*pair))
        assert resampled["auprc"][replicate] == pytest.approx(average_precision_score(*pair))


def with_intervals(is_case, score, **resampling):
    counts = resampling_counts(len(score), strata=is_case, **resampling)
    return discrimination(is_case, score, counts)


def test_the_interval_covers_the_true_auroc():
    truth = 0.7602  # Two unit normals, one apart.
    rows = [with_intervals(*scored(seed, 200, 9)[:2], replicates=200) for seed in range(100)]
    assert list(rows[0]) == [column.name for column in DISCRIMINATION]
    assert 88 <= sum(row["auroc_ci_low"] < truth < row["auroc_ci_high"] for row in rows) <= 99


def test_repeating_everyones_sample_does_not_narrow_the_interval():
    is_case, score, _ = scored(1)
    people = np.repeat(np.arange(len(score)), 4)
    repeated = with_intervals(is_case[people], score[people], people=people)
    assert repeated == pytest.approx(with_intervals(is_case, score))


@pytest.mark.parametrize("is_case", [True, False])
def test_one_class_has_no_area(is_case):
    assert np.isnan(list(with_intervals([is_case] * 3, [1, 2, 3]).values())).all()
