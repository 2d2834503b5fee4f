import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from biobank_assets.errors import BiobankError
from biobank_assets.survival import concordance, cox, fit_cox
from biobank_assets_tests.survival.cases import followed

both_methods = pytest.mark.parametrize("n", [600, 12_000], ids=["newton", "batched"])


def cohort(n, columns=4, events=150, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, columns))
    return followed(X, 0.7 * X[:, 0], random, events, steps=50)[:3]


@pytest.mark.parametrize("seed", range(5))
def test_equals_scikit_survival(seed):
    X, time, event = cohort(250, events=60, seed=seed)
    oracle = CoxPHSurvivalAnalysis(alpha=seed, ties="efron", tol=1e-13)
    oracle.fit(X, Surv.from_arrays(event, time))
    assert_allclose(fit_cox(X, time, event, ridge=seed).coef, oracle.coef_, atol=1e-6)


@both_methods
def test_a_penalty_that_outweighs_its_column_leaves_the_others_as_they_are(n):
    X, time, event = cohort(n)
    faint = 1e-10 * (X[:, :2] + X[:, 2:])
    fit = fit_cox(np.column_stack([faint, X[:, :3]]), time, event, ridge=5)
    assert_allclose(fit.coef, [0, 0, *fit_cox(X[:, :3], time, event, ridge=5).coef], atol=1e-6)


@both_methods
@pytest.mark.parametrize("cores", [1, 3])
def test_a_batch_equals_each_disease_on_its_own_people(n, cores, monkeypatch):
    monkeypatch.setattr(cox, "cores", lambda: cores)
    X, random = cohort(n)[0], np.random.default_rng(1)
    diseases = [followed(X, X[:, d % 4] * d / 40, random, 40 + 5 * d, 200) for d in range(70)]
    time, event = (np.column_stack([d[part] for d in diseases]) for part in (1, 2))
    at_risk = random.random(time.shape) < np.linspace(0.4, 1, 70)
    fit = fit_cox(X, np.where(at_risk, time, np.nan), event, at_risk)
    assert fit.coef.shape == (4, 70)
    for d in (0, 33, 69):
        rows = at_risk[:, d]
        alone = fit_cox(X[rows], time[rows, d], event[rows, d])
        assert_allclose(fit.coef[:, d], alone.coef, atol=1e-6)
        assert_allclose(fit[d].standard_errors, alone.standard_errors, rtol=1e-6)
        assert_allclose(fit[d].influence()[rows], alone.influence(), atol=1e-7)


@both_methods
def test_scale_of_columns_and_weights_changes_nothing(n):
    X, time, event = cohort(n)
    scale, weights = np.array([1e-7, 1, 1e8, 3]), np.random.default_rng(0).uniform(0, 2, n)
    weights[::7] = 0
    plain = fit_cox(
        X[weights > 0], time[weights > 0], event[weights > 0], weights=weights[weights > 0]
    )
    scaled = fit_cox((X + 1000) * scale, time / 365.25, event, weights=weights * 3e4)
    assert_allclose(scaled.coef * scale, plain.coef, atol=1e-6)


@both_methods
def test_constant_and_collinear_columns_are_named(n):
    X, time, event = cohort(n, columns=2)
    frame = pl.DataFrame(
        {"a": X[:, 0], "fixed": np.full(n, 0.1), "b": X[:, 1], "a+b": X.sum(axis=1)}
    )
    fit = fit_cox(frame, time, event)
    assert fit.aliased == {"fixed": "constant", "a+b": "collinear"}
    assert np.isnan(fit.coef[[1, 3]]).all() and np.isnan(fit.standard_errors[[1, 3]]).all()
    assert_allclose(fit.coef[[0, 2]], fit_cox(X, time, event).coef, atol=1e-6)


@both_methods
def test_a_column_constant_among_one_diseases_people_is_named(n):
    X, time, event = cohort(n)
    X[:, 3] = X[:, 3] > 0
    fit = fit_cox(X, time, event, np.column_stack([X[:, 3] == 1, np.ones(n, bool)]))
    assert fit.aliased == ({"x3": "constant"}, {})
    assert np.isnan(fit.standard_errors).tolist() == [[False, False]] * 3 + [[True, False]]


@both_methods
@pytest.mark.parametrize(
    "kind", ["no exposed case", "one exposed person", "only exposed cases", "order"]
)
def test_separation_is_named(n, kind):
    X, time, event = cohort(n)
    X[:, 2] = {
        "no exposed case": ~event & (X[:, 2] > 0),
        "one exposed person": np.arange(n) == np.argmax(time * ~event),
        "only exposed cases": event | (X[:, 2] > 0),
        "order": np.where(event, -time, -time - 0.5),
    }[kind]
    fit = fit_cox(X, time, event)
    assert fit.status == "separation in x2"
    assert np.isnan(fit.coef).all() and np.isnan(fit.standard_errors).all()
    with pytest.raises(BiobankError, match="separation in x2"):
        _ = fit.model
    assert fit_cox(X, time, event, ridge=50).status == "ok"


@both_methods
@pytest.mark.parametrize("size", [1e3, 1e6])
def test_a_wild_value_is_not_taken_for_separation(n, size):
    X, time, event = cohort(n)
    wild = np.argmax(time * ~event)
    X[wild, 0] = -size
    others = np.arange(n) != wild
    expected = fit_cox(X[others], time[others], event[others]).coef
    assert_allclose(fit_cox(X, time, event).coef, expected, atol=1e-6)


def test_no_events_no_columns_and_more_columns_than_people():
    X, time, event = cohort(30, columns=50, events=12)
    assert fit_cox(X, time, np.zeros(30)).status == "no events"
    assert fit_cox(X, time, event).status.startswith("separation in")
    assert fit_cox(X, time, event, ridge="tuned").status == "ok"
    baseline = fit_cox(X[:, :0], [1, 2, 3] * 10, [1] + [0] * 29).model
    assert_allclose(
        baseline.survival(X[:1, :0], [0.5, 1, 3, 4]), [[1, *np.exp([-1 / 30] * 2), np.nan]]
    )


@both_methods
def test_tuning_keeps_a_useless_group_from_costing_much(n):
    random, people = np.random.default_rng(0), n + 10_000
    X, train, test = random.normal(size=(people, 60)), slice(n), slice(n, None)
    diseases = [followed(X, 0.7 * X[:, 0], random, 80 * people // n, 50) for _ in range(60)]
    time, event = (np.column_stack([d[part] for d in diseases]) for part in (1, 2))

    def c_index(columns, **options):
        fit = fit_cox(X[train, :columns], time[train], event[train], **options)
        return concordance(X[test, :columns] @ fit.coef, time[test], event[test]).mean()

    tuned = c_index(60, ridge="tuned", groups=[0] + [1] * 59)
    assert tuned > c_index(60) + 0.05
    assert tuned > c_index(1) - 0.005


def test_a_tuned_fit_is_the_fit_at_its_penalties_whatever_its_batch():
    X, random = cohort(12_000, columns=30)[0], np.random.default_rng(1)
    diseases = [followed(X, X.sum(axis=1) * d / 90, random, 200, 200) for d in range(9)]
    time, event = (np.column_stack([d[part] for d in diseases]) for part in (1, 2))
    fit = fit_cox(X, time, event, ridge="tuned")
    assert fit.ridge[0, 0] > 5 * fit.ridge[0, 8]
    assert 50 < fit.ridge[0, 8] < 300  # the true coefficients have a precision of 127
    for d in (0, 4, 8):
        for ridge in ("tuned", fit.ridge[:, d]):
            assert_allclose(
                fit_cox(X, time[:, d], event[:, d], ridge=ridge).coef, fit.coef[:, d], atol=1e-6
            )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": [[1.0], [np.nan], [2.0]]}, "'x0' has a missing"),
        ({"X": [["a"], ["b"], ["c"]]}, "numbers only"),
        ({"time": [1, np.nan, 2]}, "`time` has a missing"),
        ({"time": [1, 2]}, r"time \(2,\)"),
        ({"event": [1, 2, 1]}, "only 0 and 1"),
        ({"weights": [1, -1, 1]}, "`weights`"),
        ({"ridge": -1}, "`ridge`"),
        ({"ridge": "auto"}, "'tuned'"),
    ],
)
def test_bad_input_is_refused(change, message):
    given = {"X": [[1.0], [3.0], [2.0]], "time": [1, 2, 3], "event": [1, 0, 1]}
    with pytest.raises(BiobankError, match=message):
        fit_cox(**given | change)
