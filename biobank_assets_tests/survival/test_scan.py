import numpy as np
import polars as pl
import pytest

from benchmarks.survival_null import null_p_values
from biobank_assets.cohort.population import covariate_names, population
from biobank_assets.stats.preprocess import Preprocessor, has_enough_inputs
from biobank_assets.studies.transfer.settings import TransferStudy
from biobank_assets.survival import concordance, fit_cox
from biobank_assets.survival.endpoints import follow_up
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.plan import Arm, Comparison, ScanPlan
from biobank_assets.survival.scan import Scan
from biobank_assets.survival.splits import Preprocessing, assign_folds
from biobank_assets_tests.real_nhanes import nhanes_cohort
from biobank_assets_tests.survival.cases import followed

BASE, FULL = Arm(arm="base", blocks=("a",)), Arm(arm="full", blocks=("a", "b"))


def scan(blocks, outcomes, base=BASE, full=FULL, populations=None, **settings):
    comparison = Comparison(arm=full, baseline=base)
    plan = ScanPlan(arms=(base, full), comparisons=(comparison,), replicates=100, **settings)
    people = assign_folds(pl.Series(range(len(outcomes.time))), populations or {}, plan.seed)
    return Scan(plan, people, blocks, Preprocessing.fit(plan, people, blocks)).run(outcomes)


def planted(n=1500, width=3, events=300):
    random = np.random.default_rng(0)
    X = random.normal(size=(n, 2 + width))
    _, time, event, *_ = followed(X, 0.6 * X[:, 0] + 0.8 * X[:, 2], random, events, steps=100)
    blocks = {"a": pl.DataFrame(X[:, :2]), "b": pl.DataFrame(X[:, 2:], orient="row")}
    return blocks, Outcomes.checked(n, time, event)


@pytest.mark.parametrize(("evaluation", "held_out"), [("cross_fit", range(5)), ("holdout", [4])])
@pytest.mark.parametrize(("n", "width"), [(1500, 3), (100, 520)], ids=["narrow", "wide"])
def test_c_is_that_of_models_fitted_without_the_people_they_score(evaluation, held_out, n, width):
    blocks, outcomes = planted(n, width, events=n // 3)
    blocks["b"] = blocks["b"].with_columns(
        column_0=pl.when(pl.col("column_1") < 1).then("column_0")
    )
    [result] = scan(blocks, outcomes, evaluation=evaluation)

    time, event, risk = outcomes.time[:, 0], outcomes.event[:, 0], np.full(n, np.nan)
    folds = assign_folds(pl.Series(range(n)), {}, 0)["fold"].to_numpy()
    for fold in held_out:
        train = folds != fold
        own = {name: block.filter(train) for name, block in blocks.items()}
        [alone] = scan(own, outcomes.of_people(np.flatnonzero(train)), evaluation="cross_fit")
        X = np.hstack([Preprocessor.fit(own[name]).transform(b) for name, b in blocks.items()])
        risk[~train] = alone.models[FULL].linear_predictor(X[~train])
    expected = concordance(risk, time, event, at_risk=~np.isnan(risk), folds=folds)
    row = result.metrics[1]
    assert row["c_index"] == pytest.approx(expected, abs=1e-4)
    assert row["scored_events"] == event[~np.isnan(risk)].sum()


def test_a_rare_disease_is_cross_fitted_however_large_the_cohort():
    random, n = np.random.default_rng(0), 110_000
    X = random.normal(size=(n, 2))
    time = random.exponential(np.exp(-0.5 * X.sum(axis=1)))[:, None]
    end = np.sort(time[:, 0])[[80, 6000]]
    blocks = {"a": pl.DataFrame(X[:, :1]), "b": pl.DataFrame(X[:, 1:])}
    rare, common = scan(blocks, Outcomes.checked(n, np.minimum(time, end), time < end))
    assert (rare.metrics[0]["evaluation"], rare.metrics[0]["scored_events"]) == ("cross_fit", 80)
    assert common.metrics[0]["evaluation"] == "holdout"
    assert common.metrics[0]["scored_events"] == pytest.approx(1200, rel=0.1)


@pytest.mark.parametrize("design", ["strata", "entry", "weights"])
def test_the_models_follow_the_design(design):
    """With thousands of events there is little to shrink, so `fit_cox` is the reference."""
    random, n = np.random.default_rng(0), 6000
    X, is_apart = random.normal(size=(n, 2)), random.random(n) < 0.5
    X[:, 0] += is_apart
    time = random.exponential(np.exp(-0.5 * X.sum(axis=1) - is_apart))
    given = {
        "strata": is_apart,
        "entry": np.where(is_apart, 0.9 * time, 0),
        "weights": np.where(is_apart, 1.0, 4.0),
    }
    outcomes = Outcomes.checked(n, time, time < 1, **{design: given[design]})
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    blocks = {"a": pl.DataFrame(X[:, :1]), "b": pl.DataFrame(X[:, 1:])}
    [result] = scan(blocks, outcomes, evaluation="cross_fit")
    expected = fit_cox(X, time, time < 1, **{design: given[design]}).coef
    np.testing.assert_allclose(result.models[FULL].coef, expected, atol=0.005)
    assert np.abs(expected - fit_cox(X, time, time < 1).coef).max() > 0.02


def test_a_planted_gain_is_found_by_every_metric():
    [result] = scan(*planted())
    assert [
        row["metric"] for row in result.comparisons if row["ci_low"] > 0 and row["p_value"] < 0.01
    ] == ["c_index", "detection_rate", "likelihood_ratio"]


@pytest.mark.parametrize("evaluation", ["cross_fit", "holdout"])
def test_noise_is_significant_about_one_time_in_twenty(evaluation):
    """Uncorrected, cross-fitting calls 13% of these significant."""
    found = null_p_values(evaluation, diseases=500, effect=0, people=800)
    assert 0.025 < (found["p_value"] < 0.05).mean() < 0.08


def test_a_population_is_fitted_and_scored_on_its_own_people():
    blocks, outcomes = planted()
    is_measured = np.arange(1500) < 600
    arms = [arm.model_copy(update={"population": "measured"}) for arm in (BASE, FULL)]
    [within] = scan(blocks, outcomes, *arms, populations={"measured": pl.Series(is_measured)})
    [alone] = scan({k: b.head(600) for k, b in blocks.items()}, outcomes.of_people(np.arange(600)))
    assert [row | {"population": "all"} for row in within.metrics] == alone.metrics


def test_a_learning_curve_point_trains_on_a_share():
    blocks, outcomes = planted()
    points = {}
    for share in (1e-9, 0.05, 0.5):
        arms = [arm.model_copy(update={"training_share": share}) for arm in (BASE, FULL)]
        [result] = scan(blocks, outcomes, *arms)
        assert not result.metrics and not result.comparisons
        [points[share]] = result.learning_curves
    assert points[1e-9]["status"] == "too few training events"
    assert points[0.5]["training_n"] == pytest.approx(600, rel=0.1)
    assert points[0.5]["c_index"] > points[0.05]["c_index"]


def test_too_few_events_give_a_status_and_no_number():
    [result] = scan(*planted(events=19))
    assert {row["status"] for row in result.metrics} == {"too few events: 19, and 20 are needed"}
    assert "c_index" not in result.metrics[0]
    assert not result.comparisons and not result.models


def test_an_arm_without_columns_is_a_coin():
    blocks, outcomes = planted()
    [result] = scan(blocks | {"a": pl.DataFrame()}, outcomes)
    assert result.metrics[0]["c_index"] == 0.5 < result.metrics[1]["c_index_low"]


def test_routine_inputs_predict_death_in_nhanes(shared_data):
    study = TransferStudy.model_construct()
    cohort = population(nhanes_cohort(shared_data), None, None, followed=True)
    cohort = cohort.filter(has_enough_inputs(cohort.select("clinical")))
    covariates = cohort.select(cohort.with_companions(covariate_names(cohort, study)))
    blocks = {
        "a": covariates,
        "b": cohort.select("clinical").drop(covariates.columns, strict=False),
    }
    [result] = scan(blocks, follow_up(cohort, ["all_cause"], study.endpoint_rules))
    assert result.metrics[0]["c_index"] == pytest.approx(0.845, abs=0.01)
    assert result.metrics[1]["c_index"] >= 0.865
