"""Finding what selected a subsample."""

import numpy as np
import polars as pl
import pytest

from biobank_assets.survival.ratios.selection import Selectors

N = 5000
RNG = np.random.default_rng(0)
AGE, CRP, CHANCE = RNG.uniform(40, 70, N), RNG.lognormal(0, 1.5, N), RNG.random(N)
SITE, IS_CASE = RNG.choice(["a", "b", "c"], N), RNG.random(N) < 0.1
EVERYONE = np.ones(N)


def selectors(**options):
    """Beside one common disease there are 200 with ten cases each."""
    rare = np.random.default_rng(1).permutation(N)[:2000]
    events = pl.DataFrame(
        {
            "position": np.append(np.flatnonzero(IS_CASE), rare),
            "disease": ["gout"] * IS_CASE.sum() + [f"rare_{i % 200}" for i in range(2000)],
            "time_years": np.random.default_rng(2).uniform(0, 10, IS_CASE.sum() + 2000),
        }
    ).with_columns(is_event=True, is_prevalent=False)
    baseline = pl.DataFrame({"age": AGE, "crp": CRP, "site": SITE})
    return Selectors(baseline, events, curved=["age"], **options)


def test_a_random_sample_is_seldom_reweighted():
    known, rng = selectors(), np.random.default_rng(3)
    found = [known.balance(EVERYONE, rng.random(N) < 0.15) for _ in range(200)]
    assert sum(bool(each.selected_by or each.left_out or each.refusal) for each in found) <= 4


def test_in_a_case_cohort_sample_cases_stand_for_themselves():
    is_measured = IS_CASE | (CHANCE < 0.1)
    found = selectors().balance(EVERYONE, is_measured)
    assert found.selected_by == ("the outcome gout",)
    share = is_measured[~IS_CASE].mean()
    expected = np.where(IS_CASE, 1, is_measured / share)
    np.testing.assert_allclose(found.assay_weights, expected, atol=1e-4)


def test_oversampling_both_ends_of_a_covariate_is_found():
    found = selectors().balance(EVERYONE, 0.05 + 0.002 * (AGE - 55) ** 2 > CHANCE)
    assert found.selected_by == ("age",)
    assert np.cov(AGE, aweights=found.assay_weights) == pytest.approx(AGE.var(), rel=0.03)


def test_a_site_that_measured_nobody_is_left_out():
    found = selectors().balance(EVERYONE, (SITE != "b") & (CHANCE < 0.3))
    assert (found.left_out, found.selected_by, found.refusal) == (("site = b",), (), None)
    assert np.array_equal(found.weights > 0, SITE != "b")


def test_so_is_one_that_measured_too_few_to_stand_for_it():
    found = selectors().balance(EVERYONE, np.where(SITE == "b", 0.005, 0.3) > CHANCE)
    assert (found.left_out, found.selected_by) == (("site = b",), ())
    assert not found.assay_weights[SITE == "b"].any()


def test_an_input_that_the_design_may_change_is_not_held_against_its_weights():
    is_measured, known = np.where(CRP > 1, 0.2, 0.3) > CHANCE, selectors(labile=["crp"])
    assert known.balance(EVERYONE, is_measured, 4 * EVERYONE).selected_by == ()
    assert known.balance(EVERYONE, is_measured).selected_by == ("crp",)


def test_a_named_column_is_allowed_for_without_a_test():
    found = selectors(known=["site"]).balance(EVERYONE, CHANCE < 0.2)
    assert found.selected_by == ("site",)
    assert found.assay_weights[SITE == "a"].sum() == pytest.approx((SITE == "a").sum())


def test_stated_weights_are_kept_if_they_are_right_and_raked_if_not():
    chance = np.where(CRP > 1, 0.4, 0.1)
    right = selectors().balance(EVERYONE, chance > CHANCE, 1 / chance)
    assert right.selected_by == ()
    assert np.array_equal(right.assay_weights, (chance > CHANCE) / chance)
    wrong = selectors().balance(EVERYONE, chance * (1 + IS_CASE * 1.4) > CHANCE, 1 / chance)
    assert wrong.selected_by == ("the outcome gout",)


@pytest.mark.parametrize(
    ("is_measured", "cause"),
    [(IS_CASE, "gout"), (~IS_CASE & (CHANCE < 0.3), "gout"), (AGE > 60, "age")],
    ids=["only cases", "no cases", "only the old"],
)
def test_a_sample_that_lacks_a_kind_of_person_is_refused(is_measured, cause):
    assert cause in selectors().balance(EVERYONE, is_measured).refusal


def test_a_level_of_one_person_is_left_out_without_its_name():
    sites = pl.DataFrame({"site": ["Zennor", *SITE[1:]]})
    events = pl.DataFrame({"position": [1], "disease": "gout", "time_years": 1.0})
    events = events.with_columns(is_event=True, is_prevalent=False)
    is_measured = (CHANCE < 0.3) & (np.arange(N) > 0)
    found = Selectors(sites, events, known=["site"]).balance(EVERYONE, is_measured)
    assert found.left_out == ("a level of site",)
