import numpy as np
import pytest

from biobank_assets.studies.predictions import Score
from biobank_assets.studies.validate.risks import evaluate_at, event_times
from biobank_assets.studies.validate.validation_set import ValidationSet


@pytest.mark.whole
def test_a_score_of_few_values_has_its_true_auroc_however_the_file_is_sorted():
    """Those with a higher score are lost sooner, so censoring is estimated within its strata."""
    random, n = np.random.default_rng(0), 4000
    score = random.integers(3, size=n).astype(float)
    event, lost = (random.exponential(12 / np.exp(k * score)) for k in (0.6, 0.9))
    years, is_case = np.minimum(event, lost), event <= 3
    rows = np.arange(n)
    people = ValidationSet(rows, np.ones(n), rows, rows % 5, np.ones((n, 2), np.uint8), {})

    def auroc(order):
        times = event_times(people, years[order], (event < lost).astype(int)[order])
        found = evaluate_at(3, Score(score[order]), times, people, 10, has_population=True)
        return next(row["value"] for _, row in found if row["metric"] == "auroc")

    true = (1 + np.sign(score[is_case, None] - score[~is_case]).mean()) / 2
    assert auroc(rows) == pytest.approx(true, abs=0.02)
    for order in np.argsort(years), np.argsort(event < lost):
        assert auroc(order) == pytest.approx(auroc(rows))
