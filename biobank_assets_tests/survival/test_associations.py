import numpy as np
import pytest
from numpy.testing import assert_allclose

from biobank_assets.stats.survey.variance import Clusters
from biobank_assets.stats.wald import Contrasts
from biobank_assets.survival import fit_cox
from biobank_assets.survival.associations import Panel
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.survey_cox import survey_cox
from biobank_assets_tests.survival.cases import followed

N = 3000


@pytest.fixture
def data():
    """Covariates, ragged analytes (the last has heavy tails), and a disease with exclusions."""
    random = np.random.default_rng(0)
    covariates = random.normal(size=(N, 3))
    analytes = 5 + 3 * random.normal(size=(N, 6)) + covariates[:, :1]
    analytes[:, -1] = np.exp(analytes[:, 0] / 1.5)
    _, time, event, *_ = followed(
        covariates, covariates[:, 0] + analytes[:, 0] / 4, random, 400, 30
    )
    analytes[random.random(analytes.shape) < np.linspace(0, 0.5, 6)] = np.nan
    return covariates, analytes, Outcomes.checked(N, time, event, random.random(N) < 0.9)


@pytest.mark.parametrize("covariate_count", [0, 3])
def test_each_equals_its_own_cox_model(data, covariate_count):
    covariates, analytes, outcomes = data
    covariates = covariates[:, :covariate_count]
    for found, values in zip(
        Panel(analytes, covariates).associate(outcomes, 0), analytes.T, strict=True
    ):
        rows = outcomes.at_risk[:, 0] & ~np.isnan(values)
        X = np.column_stack([covariates, values / np.nanstd(values, ddof=1)])[rows]
        fit = fit_cox(X, outcomes.time[rows, 0], outcomes.event[rows, 0])
        assert (found.status, found.n, found.events) == (
            "ok",
            rows.sum(),
            outcomes.event[rows].sum(),
        )
        assert_allclose(
            [found.log_hazard_ratio, found.se], [fit.coef[-1], fit.standard_errors[-1]], atol=1e-6
        )
        # Its time scale comes from everyone at risk, not only from those who have the analyte.
        tolerance = 0.05 if np.isnan(values).any() else 1e-6
        assert found.ph_p_value == pytest.approx(
            fit.proportional_hazards().p_values[-1], abs=tolerance
        )


def test_in_a_survey_each_equals_its_own_survey_cox_model(data):
    covariates, analytes, outcomes = data
    random = np.random.default_rng(1)
    weights = random.lognormal(9, 0.7, N) * (random.random(N) < 0.8)
    clusters = Clusters(psu=random.integers(40, size=N), stratum=np.arange(40) // 2)
    results = Panel(analytes, covariates, weights, clusters).associate(outcomes, 0)
    for found, values in zip(results, analytes.T, strict=True):
        has = ~np.isnan(values) & (weights > 0)
        sd = np.sqrt(
            np.cov(values[has], aweights=weights[has], ddof=0) * has.sum() / (has.sum() - 1)
        )
        rows = has & outcomes.at_risk[:, 0]
        X = np.column_stack([covariates, values / sd])[rows]
        follow_up = outcomes.time[rows, 0], outcomes.event[rows, 0]
        fit = survey_cox(X, *follow_up, weights[rows], clusters.take(rows))
        numbers = found.log_hazard_ratio, found.se, found.p_value, np.log(found.ci[1])
        last = Contrasts(fit.coef[-1], fit.se[-1], fit.degrees_of_freedom)
        expected = last.value, last.se, last.p_value, last.value + last.margin
        assert_allclose(numbers, expected, atol=1e-6)


def test_an_analyte_without_an_estimate_says_why(data):
    covariates, analytes, outcomes = data
    analytes[:, 1], analytes[:, 2] = 0.1, covariates[:, :2].sum(axis=1)
    analytes[:, 3] = ~outcomes.event[:, 0] & (analytes[:, 0] > 5)
    analytes[40:, 4] = analytes[:, 5] = np.nan
    found = Panel(analytes, covariates).associate(outcomes, 0, min_events=20)
    statuses = [each.status.partition(":")[0] for each in found]
    assert statuses == [
        "ok",
        "constant",
        "collinear",
        "separation in the analyte",
        *["too few events"] * 2,
    ]
    assert np.isnan([[each.hazard_ratio, each.p_value, *each.ci] for each in found[1:]]).all()


def test_a_disease_of_one_sex_gives_the_ratio_within_that_sex(data):
    covariates, analytes, outcomes = data
    is_male = covariates[:, 2] > 0
    covariates[:, 2] = 2.0 * is_male - 1
    only_men_get_it = Outcomes(outcomes.time, outcomes.event & is_male[:, None], outcomes.at_risk)
    panel = Panel(analytes, covariates)
    among_all, among_men = (
        panel.associate(o, 0) for o in (only_men_get_it, outcomes.restricted(is_male))
    )
    assert {each.status for each in [*among_all, *among_men]} == {"ok"}
    assert_allclose(
        *([[a.hazard_ratio, a.se] for a in found] for found in (among_all, among_men)), atol=1e-6
    )


def test_a_large_cohort_starts_from_a_sample_and_ends_at_the_same_ratios():
    random, n = np.random.default_rng(0), 60_000
    covariates, analytes = random.normal(size=(n, 2)), random.lognormal(0, 0.6, (n, 5))
    _, time, event, *_ = followed(
        covariates, covariates[:, 0] + np.log(analytes[:, 0]), random, 300, 100
    )
    results = Panel(analytes, covariates).associate(Outcomes.checked(n, time, event), 0)
    for found, values in zip(results, analytes.T, strict=True):
        fit = fit_cox(np.column_stack([covariates, values / values.std(ddof=1)]), time, event)
        assert found.log_hazard_ratio == pytest.approx(fit.coef[-1], abs=1e-6)
        assert found.se == pytest.approx(fit.standard_errors[-1], rel=1e-3)
        assert found.ph_p_value == pytest.approx(fit.proportional_hazards().p_values[-1], abs=1e-3)


def test_a_large_cohort_gets_no_ratio_for_a_rare_exposure_without_cases():
    random, people = np.random.default_rng(1), 60_000
    covariates, time = random.normal(size=(people, 2)), random.exponential(size=people)
    end = np.sort(time)[150]
    outcomes = Outcomes.checked(people, np.minimum(time, end), time <= end)
    exposed = np.zeros((people, 1))
    exposed[np.flatnonzero(time > end)[:100]] = 1
    [found] = Panel(exposed, covariates).associate(outcomes, 0)
    assert found.status == "separation in the analyte"
