import numpy as np
import polars as pl
import pytest
from scipy.stats import gmean, zscore

from biobank_assets.errors import BiobankError
from biobank_assets.studies.classify.counts import CountTransform, count_matrix, sparsity
from biobank_assets.studies.classify.demo import simulate

COUNTS = simulate(60, 12)[1]
PERCENT = COUNTS.select(pl.all() * 100 / pl.sum_horizontal(pl.all()))


def test_features_are_log_cpm_and_centred_log_ratios():
    transform = CountTransform.fit(COUNTS, COUNTS.columns)
    totals = COUNTS.to_numpy().sum(axis=1, keepdims=True)
    common = COUNTS[transform.common].to_numpy()
    log_cpm = np.log(1e6 * common / totals + 1e6 / np.median(totals))
    ratios = log_cpm - np.log(gmean(np.exp(log_cpm), axis=1, keepdims=True))
    standardised, levels = transform.transform(COUNTS)
    assert standardised == pytest.approx(zscore(np.hstack([log_cpm, ratios])))
    assert 3 * levels == pytest.approx(np.hstack([log_cpm - log_cpm.min(), ratios]))


def test_relative_abundances_may_be_percentages_or_fractions():
    transform = CountTransform.fit(PERCENT, PERCENT.columns)
    assert np.allclose(transform.transform(PERCENT), transform.transform(PERCENT / 100))


def test_features_do_not_depend_on_depth():
    transform = CountTransform.fit(COUNTS, COUNTS.columns)
    for other in (PERCENT, COUNTS * 3):
        assert np.allclose(transform.transform(other), transform.transform(COUNTS))


def test_an_older_stored_model_keeps_its_log_ratios_of_reads():
    stored = CountTransform.fit(COUNTS, COUNTS.columns).model_dump(exclude={"is_depth_free"})
    transform = CountTransform.model_validate(stored)
    reads = COUNTS[transform.common].to_numpy() + 1
    ratios = 3 * transform.transform(COUNTS)[1][:, reads.shape[1] :]
    assert ratios == pytest.approx(np.log(reads / gmean(reads, axis=1, keepdims=True)))
    with pytest.raises(BiobankError, match="Give raw counts, not proportions"):
        transform.transform(PERCENT)


def test_negative_counts_are_refused():
    with pytest.raises(BiobankError, match="'taxon_002' has a negative"):
        count_matrix(COUNTS.with_columns(taxon_002=-1), COUNTS.columns)


def test_empty_and_absent_samples_have_finite_features():
    odd = pl.concat([COUNTS.head(1) * 0, COUNTS.clear(1), COUNTS])
    assert np.isfinite(CountTransform.fit(odd, odd.columns).transform(odd)).all()


def test_sparsity():
    assert sparsity(np.array([[0, 0, 0], [4, 0, 6], [1, 1, 0], [np.nan] * 3])) == {
        "samples": 3,
        "empty_samples": 1,
        "taxa": 3,
        "rare_taxa": 3,
        "zero_share": 5 / 9,
        "median_taxa": 2,
        "median_library_size": 2,
    }
