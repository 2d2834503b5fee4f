import numpy as np
import polars as pl
import pytest

from biobank_assets.studies.transfer.genetics.validation import validate_traits
from biobank_assets_tests.studies.transfer.genetics.catalogs import R_PEOPLE, R_VALUES


def validate(people, column, covariates=("age", "sex")):
    return list(validate_traits([("analyte", column)], people, people, people.select(covariates)))


@pytest.mark.parametrize(
    ("column", "contrast"), [("smoking", "current against never"), ("pressure", "per SD")]
)
def test_equals_r(column, contrast):
    [found] = [row for row in validate(R_PEOPLE, column) if row["contrast"] == contrast]
    assert {name: found[name] for name in R_VALUES[column]} == pytest.approx(R_VALUES[column])


def test_a_confounded_difference_passes_the_t_test_and_fails_the_adjusted_one():
    rng = np.random.default_rng(0)
    age = rng.normal(size=2000)
    analyte, is_ill = np.exp(age + rng.normal(size=2000)), age + rng.normal(size=2000) > 0
    [found] = validate(
        pl.DataFrame({"age": age, "analyte": analyte, "ill": is_ill}), "ill", ["age"]
    )
    assert (found["contrast"], found["is_logged"]) == ("True against False", True)
    assert found["unadjusted_p_value"] < 1e-20
    assert found["ci_low"] < 0 < found["ci_high"]


def test_a_trait_is_not_adjusted_for_itself():
    [alone], [among] = validate(R_PEOPLE, "age", []), validate(R_PEOPLE, "age", ["age"])
    assert among["effect"] == pytest.approx(alone["unadjusted_effect"])


@pytest.mark.parametrize(
    ("trait", "status"),
    [
        (pl.int_range(pl.len()) < 5, "too few people"),
        (pl.lit(True), "too few people"),
        (pl.lit(None, pl.Float64), "too few people"),
        (pl.col("sex") == "male", "the covariates determine the trait"),
    ],
)
def test_what_cannot_be_tested_says_why(trait, status):
    [found] = validate(R_PEOPLE.with_columns(trait=trait), "trait")
    assert found["status"] == status
    assert "p_value" not in found
