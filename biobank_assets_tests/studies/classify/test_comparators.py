import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from biobank_assets.studies.classify.comparators import fit_comparator


def test_histogram_boosting_gives_scikit_learns_own_probabilities():
    random = np.random.default_rng(0)
    values = random.normal(size=(800, 3)).astype(np.float32)
    values[:, 1], values[:, 2] = values[:, 1].round(1), values[:, 2].clip(min=-0.5)
    target = (values.sum(axis=1) + random.normal(size=800) > 1).astype(int)
    known, new = np.split(values, [499])
    own = HistGradientBoostingClassifier(class_weight="balanced").fit(known, target[:499])
    fitted = fit_comparator("hist_gradient_boosting", known, target[:499], seed=0)
    assert fitted.predict_proba(new) == pytest.approx(own.predict_proba(new), abs=1e-6)
