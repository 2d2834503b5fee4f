"""A factored panel gives what the same values give as a frame."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from biobank_assets.survival.associations import Panel
from biobank_assets.survival.factored import TOLERANCE, factored
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.plan import Arm, ScanPlan
from biobank_assets.survival.ratios import expansion
from biobank_assets.survival.ratios.null_models import NullModels
from biobank_assets.survival.ratios.wide_panel import WidePanel, _together
from biobank_assets.survival.scan import Scan
from biobank_assets.survival.splits import Preprocessing, assign_folds

pytestmark = pytest.mark.whole


def cohort(people, analytes, seed=0):
    """Covariates, traits, and a panel of those: normal, skewed, heavy-tailed or bent by age."""
    rng = np.random.default_rng(seed)
    age, sex = rng.uniform(-1.7, 1.7, people), rng.choice([-1.0, 1.0], people)
    normal = rng.standard_normal((people, 7))
    traits = np.column_stack(
        [
            normal[:, :3],
            np.exp(normal[:, 3] / 2) / 0.6,
            rng.standard_t(3, people) / 1.7,
            normal[:, 4] * (1 + sex / 2),
            age**2 + sex * normal[:, 5] ** 2 / 2,
            4.0 * (normal[:, 6] > 1.5),
        ]
    )
    causes = np.column_stack([traits, age, sex])
    loadings = rng.standard_normal((10, analytes)) * rng.random((10, analytes)) ** 4
    loadings[:, :10] = np.eye(10)
    loadings[:, 10] = 0
    covariates = np.column_stack([age, sex, normal[:, 0] / 2 + rng.standard_normal(people)])
    return covariates, traits, (causes @ loadings + 3).astype(np.float32)


def diseases(covariates, traits, sizes, seed=1):
    """Each has a share of cases, effects of some SD, and times with some decimals."""
    rng, people = np.random.default_rng(seed), len(traits)
    leaving = np.minimum(rng.exponential(150 * np.exp(-0.7 * covariates[:, 0])), 10)
    leaving = np.minimum(leaving, rng.uniform(7, 25, people))
    times, events = [], []
    for share, effect, decimals in sizes:
        risk = np.exp(traits.clip(-4, 6) @ rng.normal(0, effect, 8) + covariates @ [0.6, 0.2, 0])
        onset = 10 * rng.standard_exponential(people) * risk.mean() / risk / share
        times.append(np.minimum(onset, leaving).round(decimals))
        events.append(onset < leaving)
    at_risk = rng.random((people, len(sizes))) > 0.02
    at_risk[:, -1] &= covariates[:, 1] > 0
    return Outcomes.checked(people, np.transpose(times), np.transpose(events), at_risk)


def factor(values):
    names = [f"p{j}" for j in range(values.shape[1])]
    return factored(names, values.__getitem__, len(values), np.arange(len(values) // 2))


def test_no_value_is_lost_whether_clipped_or_from_another_model():
    values = cohort(9000, 200)[2].clip(-12, 18)
    values[-50:] += np.random.default_rng(0).normal(0, 0.01, (50, 200))
    panel, rows = factor(values), np.random.default_rng(0).integers(9000, size=5000)
    product = panel.centred(rows)
    errors = np.abs(product.values() + panel.factors.centre - values[rows])
    assert (errors <= 1.2 * TOLERANCE * values.std(axis=0)).all()
    assert panel.rank < 40 and 50 <= len(panel.factors.own_rows) < 150
    assert np.array_equal(product[1000:].values(), product[np.arange(1000, 5000)].values())
    assert product.lengths() == pytest.approx(np.square(product.values()).sum(axis=1), rel=1e-4)


def test_a_panel_of_many_dimensions_is_not_factored():
    assert factor(np.random.default_rng(0).standard_normal((400, 60), np.float32)) is None


def test_an_arm_has_the_same_model():
    covariates, traits, values = cohort(4000, 520)
    values[-40:] += np.random.default_rng(0).normal(0, 0.3, (40, 520)) * (np.arange(520) != 10)
    outcomes, panel = diseases(covariates, traits, [(0.1, 0.3, 3)] * 2), factor(values)
    arm = Arm(arm="both", blocks=("covariates", "panel"))
    plan = ScanPlan(arms=(arm,), comparisons=(), evaluation="holdout", replicates=100)
    people = assign_folds(pl.Series(range(4000)).cast(pl.String), {}, 0)

    def scanned(block):
        blocks = {"covariates": pl.DataFrame(covariates), "panel": block}
        return Scan(plan, people, blocks, Preprocessing.fit(plan, people, blocks)).run(outcomes)

    shifted = pl.DataFrame(values - values.mean(axis=0), panel.columns)  # so that none is logged
    for ours, plain in zip(scanned(panel), scanned(shifted), strict=True):
        assert ours.metrics[0]["c_index"] == pytest.approx(plain.metrics[0]["c_index"], abs=1e-3)
        assert ours.models[arm].coef == pytest.approx(plain.models[arm].coef, abs=2e-3)


SIZES = [
    (0.004, 0.1, 3),
    (0.05, 0.1, 3),
    (0.05, 0.5, 3),
    (0.1, 0.1, 0),
    (0.7, 0.2, 2),
    (1e-5, 0, 3),
]


@pytest.mark.parametrize("design", ["plain", "weights", "strata", "no covariates"])
def test_hazard_ratios_are_those_of_exact_fits(design):
    people = 30_000 if design == "plain" else 4000
    covariates, traits, values = cohort(people, 60)
    outcomes = diseases(covariates, traits, [*SIZES, (0.04, 0.15, 3)])
    weights = np.random.default_rng(0).uniform(1, 3, people) if design == "weights" else None
    if design == "strata":
        outcomes = replace(outcomes, strata=np.arange(people) % 3)
    if design == "no covariates":
        covariates = covariates[:, :0]
    has_own_sd = [False] * len(SIZES) + [True]
    wide, plain = (
        WidePanel(factor(values), covariates, weights),
        Panel(values, covariates, weights),
    )
    found = wide.associate(NullModels(covariates, outcomes, 10), has_own_sd)
    for disease, ours in enumerate(found):
        exact = plain.associate(outcomes, disease, 10, has_own_sd=has_own_sd[disease])
        for name in ("fitted", "n", "events"):
            assert getattr(ours, name).tolist() == getattr(exact, name).tolist()
        assert np.array_equal(np.isnan(ours.log_hazard_ratio), np.isnan(exact.log_hazard_ratio))
        ours, exact = ours[exact.fitted], exact[exact.fitted]
        errors = np.abs(ours.log_hazard_ratio - exact.log_hazard_ratio)
        assert (errors < expansion.TOLERANCE * exact.se).all()
        assert ours.se == pytest.approx(exact.se, rel=expansion.TOLERANCE)
        assert ours.ph_p_value == pytest.approx(exact.ph_p_value, abs=0.02)


def test_modest_effects_need_no_exact_fit():
    covariates, traits, values = cohort(30_000, 60)
    values = values[:, :3] @ np.random.default_rng(0).standard_normal((3, 60), np.float32)
    outcomes = diseases(covariates, traits, [(0.02, 0.1, 3)] * 3)
    product = factor(values).centred(np.arange(30_000))
    models = NullModels(covariates, outcomes, 10).by_disease.values()
    found = expansion.Expansion(product.scaled(*product.moments()), covariates)(list(models))
    assert np.mean([each.is_accurate for each in found]) > 0.95


def test_a_skew_that_turns_with_sex_is_not_overlooked():
    """Neither the analyte's own skew, nor its mean and variance in each sex, would reveal it."""
    covariates, traits, _ = cohort(30_000, 20)
    rng = np.random.default_rng(2)
    traits[:, 0] = covariates[:, 1] * (rng.beta(1, 4, 30_000) - 0.2) / 0.163
    values = traits[:, :3] @ rng.standard_normal((3, 40)) ** 3
    outcomes = diseases(covariates, traits * (np.arange(8) == 0), [(0.1, 0.4, 3)] * 5)
    wide, plain = WidePanel(factor(values), covariates), Panel(values, covariates)
    for at, ours in enumerate(wide.associate(NullModels(covariates, outcomes, 10), [False] * 5)):
        exact = plain.associate(outcomes, at, 10)
        errors = np.abs(ours.log_hazard_ratio - exact.log_hazard_ratio)
        assert (errors < expansion.TOLERANCE * exact.se).all()


def test_each_exact_fit_is_made_once_and_a_disease_with_few_is_set_up_once():
    is_left = np.random.default_rng(0).random((5, 300)) < [[1], [0.02], [0.9], [0], [0.02]]
    remaining, fits, set_ups = is_left.copy(), np.zeros(is_left.shape), np.zeros(5)
    sets = 0
    for columns, chosen in _together(remaining, 30):
        fits[np.ix_(chosen, columns)] += remaining[np.ix_(chosen, columns)]
        set_ups[chosen], sets = set_ups[chosen] + 1, sets + 1
    assert np.array_equal(fits, is_left)
    assert set_ups.tolist() == [10, 1, 10, 0, 1] and sets <= 12
