import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from biobank_assets.studies.classify import tables
from biobank_assets.studies.classify.ensemble import Ensemble
from biobank_assets.studies.classify.features import FeatureEncoder
from biobank_assets_tests.studies.classify.stools import cohort_of, evaluate, samples_of, study_of
from biobank_assets_tests.studies.risk.test_who_is_at_risk import with_weights


@pytest.mark.parametrize("oversampled", ["cases", "people at high risk"])
def test_with_sampling_weights_the_probabilities_are_the_populations(oversampled):
    rng = np.random.default_rng(0)
    x = rng.normal(size=6000)
    truth = expit(1.2 * x - 3)
    is_case = rng.random(6000) < truth
    weights = np.where(is_case if oversampled == "cases" else x > 1, 1.0, 10.0)
    kept = rng.random(6000) < 1 / weights
    labels, inputs = pl.DataFrame({"diagnosis": is_case[kept]}), pl.DataFrame({"x": x[kept]})
    cohort = cohort_of(labels, inputs, is_counts=False, is_enriched=True)
    samples = samples_of(with_weights(cohort, weights[kept]))
    features = FeatureEncoder.fit(samples)
    ensemble, _ = Ensemble.fit(features.transform(samples.inputs), samples, 0)
    given = ensemble.answer(features.transform(pl.DataFrame({"x": x}))).probabilities[:, 1]
    assert is_case[kept].mean() > 2 * truth.mean()
    assert given.mean() == pytest.approx(truth.mean(), rel=0.15)
    assert np.abs(given - truth).mean() < 0.025


def test_any_analytes_get_a_panel_curve_of_those_that_add_to_each_other():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 12))
    values[:, 1] = values[:, 0] + 0.05 * values[:, 1]
    labels = pl.DataFrame(
        {"diagnosis": 2 * values[:, 0] + values[:, 5] + rng.normal(0, 0.3, 300) > 0}
    )
    inputs = pl.DataFrame(values, [f"m{n}" for n in range(12)])
    settings = {"splits": 1, "panel_sizes": [1, 2, 50]}
    samples = samples_of(cohort_of(labels, inputs, is_counts=False), **settings)
    found = evaluate(samples, study_of(**settings))
    curve = found[tables.PANEL_CURVE]
    assert curve["taxa"].to_list() == [1, 2, 12]
    assert curve["kappa"][1] > max(curve["kappa"][0], 0.8)
    assert set(found[tables.PANELS].filter(size=2)["analyte"]) in ({"m0", "m5"}, {"m1", "m5"})
