"""Splits, preprocessing, the guard, the bootstrap and q-values."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from biobank_assets.cohort import Cohort, CohortInfo
from biobank_assets.cohort.cohort import ROW, concat_releases, make_samples
from biobank_assets.cohort.guard import model_inputs
from biobank_assets.cohort.info import TopCode
from biobank_assets.cohort.population import population
from biobank_assets.engine.store.npz import read_record, write_record
from biobank_assets.errors import BiobankError
from biobank_assets.stats.bootstrap import resampling_counts
from biobank_assets.stats.fdr import q_values
from biobank_assets.stats.preprocess import Preprocessor, has_enough_inputs
from biobank_assets.stats.splits import folds, positions

PEOPLE = pl.Series(range(100_000, 120_000)).cast(pl.String)


def test_folds_are_even_seeded_and_unmoved_by_new_people():
    assert stats.kstest(positions(PEOPLE), "uniform").pvalue > 0.01
    assert abs(np.corrcoef(positions(PEOPLE, 0), positions(PEOPLE, 1))[0, 1]) < 0.03
    assert (folds(PEOPLE)[5000:] == folds(PEOPLE[5000:])).all()


def test_stratified_folds_keep_a_person_together_and_share_out_the_cases():
    people = pl.concat([PEOPLE[:100], PEOPLE[:100]])
    is_case = pl.Series(([True] * 10 + [False] * 90) * 2)
    fold = folds(people, strata=is_case)
    assert (fold[:100] == fold[100:]).all()
    assert np.bincount(fold[:10]).tolist() == [2] * 5


def test_preprocessing_learns_from_training_rows_only(tmp_path):
    training = pl.DataFrame(
        {
            "age": [20.0, 30.0, None, 70.0],
            "bmi": [20.0, 22.0, None, 24.0],
            "sex": ["f", "f", "m", "f"],
            "constant": [1, 1, 1, 1],
        }
    )
    write_record(Preprocessor.fit(training, log=False), tmp_path / "model.npz")
    fitted = read_record(tmp_path / "model.npz", Preprocessor)
    assert fitted.names == ["age", "bmi", "sex=m", "age is missing"]
    matrix = fitted.transform(training)
    assert np.allclose(matrix.mean(axis=0), 0)
    assert np.allclose(matrix.std(axis=0), 1)
    assert matrix[2, 0] == matrix[1, 0]
    assert np.array_equal(fitted.transform(training[2:]), matrix[2:])


def test_skewed_inputs_are_logged():
    values = np.random.default_rng(0).lognormal(size=500)
    frame = pl.DataFrame({"crp": values})
    assert np.allclose(Preprocessor.fit(frame).transform(frame)[:, 0], stats.zscore(np.log(values)))


def test_people_may_lack_half_their_inputs_but_no_more():
    frame = pl.DataFrame({"a": [1.0, None, np.nan], "b": [1, 1, None]})
    assert has_enough_inputs(frame).to_list() == [True, True, False]


def cohort(ids=("a", "b", "c"), release="all"):
    rows = pl.Series(ROW, range(len(ids)), pl.UInt32)
    clinical = pl.LazyFrame({ROW: rows, "age_years": [40, 50, None], "is_old": False})
    return Cohort(
        "clinic",
        make_samples(list(ids), release=release),
        {"clinical": clinical, "history": pl.LazyFrame({ROW: rows[2:], "onset": 1, "died": 1})},
        labels=pl.LazyFrame({ROW: rows, "diabetes": True}),
        info=CohortInfo(
            roles={"age": "age_years"},
            top_codes={"age_years": TopCode(limit=80, indicator="is_old")},
            barred={"died": "it is an outcome"},
            defined_by={"diabetes": ("onset",)},
        ),
    )


def test_inputs_come_aligned_and_with_their_companions():
    inputs = model_inputs(cohort(), ["age", "history.onset"])
    assert inputs.to_dict(as_series=False) == {
        "age_years": [40, 50, None],
        "onset": [None, None, 1],
        "is_old": [False] * 3,
    }


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("died", "it is an outcome"),
        ("history", "it defines 'diabetes'"),
        ("diabetes", "it is a label"),
        ("age_yaers", "Did you mean 'age_years'"),
    ],
)
def test_the_guard_refuses_what_would_leak(name, cause):
    with pytest.raises(BiobankError, match=cause):
        model_inputs(cohort(), name, predicts=["diabetes"])


def test_a_sample_that_a_later_release_repeats_is_studied_once():
    both = concat_releases([cohort("abc", "2024"), cohort("bcd", "2025")])
    people = population(both, "age >= 40", None, followed=False)
    assert people.samples.select("sample_id", "release").rows() == [
        ("a", "2024"),
        ("b", "2025"),
        ("c", "2025"),
    ]


def test_the_bootstrap_keeps_strata_and_people_whole():
    strata, people = np.repeat([0, 1], [20, 80]), np.repeat(np.arange(50), 2)
    counts = resampling_counts(100, 500, strata=strata, people=people)
    assert (counts[:20].sum(axis=0) == 20).all()
    assert (counts[::2] == counts[1::2]).all()
    assert (counts[20:] == 0).mean() == pytest.approx((1 - 1 / 40) ** 40, abs=0.01)


def test_q_values_are_scipys_within_each_family():
    p = np.round(np.random.default_rng(0).random(40) ** 3, 2)
    frame = pl.DataFrame({"p": [*p, None], "family": [0, 1] * 20 + [0]})
    q = frame.select(q_values("p", "family")).to_series()
    assert np.allclose(q[:40:2], stats.false_discovery_control(p[::2]))
    assert q[-1] is None
