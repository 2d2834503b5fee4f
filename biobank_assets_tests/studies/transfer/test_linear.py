import numpy as np
import pytest
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score

from biobank_assets.studies.transfer import linear
from biobank_assets.studies.transfer.linear import LinearStart


def curved_panel(rng, rows, analytes=40):
    """Every analyte faintly follows two factors and their product."""
    features = rng.standard_normal((rows, 20))
    first, second = features[:, :10].sum(axis=1) / 10**0.5, features[:, 10:].sum(axis=1) / 10**0.5
    signal = np.column_stack([first, second, first * second]) @ rng.normal(0, 0.35, (3, analytes))
    return features, signal + rng.standard_normal(signal.shape)


def test_sharing_finds_an_interaction_that_ridge_misses():
    features, panel = curved_panel(np.random.default_rng(0), 5000)
    model, _ = LinearStart.fit(features[:500], panel[:500])
    ridge = RidgeCV(np.logspace(0, 4, 9)).fit(features[:500], panel[:500])
    ours, theirs = (r2_score(panel[500:], m.predict(features[500:])) for m in (model, ridge))
    assert ours > theirs + 0.04


def test_leave_one_out_residuals_are_as_large_as_errors_in_new_rows():
    features, panel = curved_panel(np.random.default_rng(1), 5000)
    model, residuals = LinearStart.fit(features[:1000], panel[:1000])
    errors = panel[1000:] - model.predict(features[1000:])
    assert residuals.var() == pytest.approx(errors.var(), rel=0.05)


@pytest.mark.parametrize("factors", [0, 3, 40])
def test_the_leading_axes_of_a_wide_panel_do_as_well_as_all(factors, monkeypatch):
    """With 40 factors, most of the signal lies beyond them."""
    rng = np.random.default_rng(3)
    features = rng.standard_normal((2000, 40))
    loadings = rng.normal(0, 0.6 / max(factors, 1) ** 0.5, (factors, 120))
    panel = features[:, :factors] @ loadings + rng.standard_normal((2000, 120))

    def errors():
        model, residuals = LinearStart.fit(features[:600], panel[:600])
        return residuals.var(), np.var(panel[600:] - model.predict(features[600:]))

    whole = errors()
    monkeypatch.setattr(linear, "_WIDEST_TURNED_WHOLE", 100)
    monkeypatch.setattr(linear, "_LEADING_AXES", 8)
    left_out, new = errors()
    assert new < 1.01 * whole[1] and left_out == pytest.approx(new, rel=0.03)


@pytest.mark.parametrize("share_missing", [0.15, 0.8])
def test_gaps_do_not_shrink_an_analytes_slope(share_missing):
    rng = np.random.default_rng(2)
    features = rng.standard_normal((3000, 3))
    panel = features[:, :2] + 0.3 * rng.standard_normal((3000, 2))
    panel[rng.random(3000) < share_missing, 0] = np.nan
    model, residuals = LinearStart.fit(features, panel)
    slope = np.polyfit(features[:, 0], model.predict(features)[:, 0], 1)[0]
    assert slope == pytest.approx(1, abs=0.05)
    np.testing.assert_array_equal(np.isnan(residuals), np.isnan(panel))
