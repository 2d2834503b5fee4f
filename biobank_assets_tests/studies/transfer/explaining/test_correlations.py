import numpy as np
import polars as pl
import pytest

from biobank_assets.studies.transfer.explaining.correlations import correlate
from biobank_assets_tests.studies.transfer.genetics.catalogs import R_PEOPLE, R_VALUES


def test_equals_r():
    found = correlate(*(R_PEOPLE.select(c) for c in ("analyte", "risk", ["age", "sex"])))
    assert found.drop("analyte", "disease").row(0, named=True) == pytest.approx(R_VALUES["partial"])


def test_null_p_values_are_uniform_despite_a_shared_covariate_and_ragged_gaps():
    rng = np.random.default_rng(0)
    age = rng.normal(size=(200, 1))
    values = np.where(rng.random((200, 600)) < 0.4, np.nan, age + rng.normal(size=(200, 600)))
    risks = age + rng.normal(size=(200, 5))
    p_values = correlate(*map(pl.DataFrame, (values, risks, age)))["p_value"]
    assert p_values.count() == 3000
    assert (p_values < 0.05).mean() == pytest.approx(0.05, abs=0.012)


def test_pairs_are_named_and_undefined_ones_are_null():
    analytes = R_PEOPLE.select(
        same=pl.col("risk") + 1,
        rare=pl.when(pl.int_range(pl.len()) < 8).then("pressure"),
        in_men=pl.when(pl.col("sex") == "male").then(-pl.col("risk")),
    )
    risks = R_PEOPLE.select("risk", by_age=pl.col("age") * 0.1)
    found = correlate(analytes, risks, R_PEOPLE.select("age", "sex"))
    defined = {(a, d): r for a, d, _, r, _ in found.drop_nulls().rows()}
    assert defined == pytest.approx({("same", "risk"): 1, ("in_men", "risk"): -1})
    assert found.height == 6


def test_without_covariates_it_is_pearsons():
    found = correlate(R_PEOPLE.select("pressure"), R_PEOPLE.select("risk"), pl.DataFrame())
    assert found["partial_r"].item() == pytest.approx(
        R_PEOPLE.select(pl.corr("pressure", "risk")).item()
    )
