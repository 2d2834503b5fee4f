"""What gaps alone do to a score, learnt by hiding the values of samples that have them."""

from collections.abc import Callable
from typing import Self

import numpy as np

from biobank_assets.fitted import Fitted

_TRIALS = 4000
_FULLEST = 30
_MOST_HIDDEN = 0.55


class GapEffect(Fitted):
    """The fewer values a sample has, the more of them an embedding can hold, and the less it can
    tell of the rest. Left alone, that would rank people by their gaps."""

    coefs: np.ndarray
    """Of shape (features of the gaps, parts of the score), on the log scale."""

    @classmethod
    def fit(cls, parts_of: Callable[[np.ndarray], np.ndarray], training: np.ndarray) -> Self:
        """The fullest samples are scored whole, and again with the others' gaps or random ones.
        So it keeps any real difference of the people who have gaps."""
        from sklearn.linear_model import PoissonRegressor

        rng, gaps = np.random.default_rng(0), np.isnan(training)
        lacking = gaps.sum(axis=1)
        is_full = lacking <= np.sort(lacking)[:_FULLEST].max()
        whole = rng.choice(training[is_full], _TRIALS)
        is_hidden = rng.random(whole.shape) < rng.uniform(0, _MOST_HIDDEN, (_TRIALS, 1))
        if not is_full.all():
            is_hidden[::2] = rng.choice(gaps[~is_full], _TRIALS // 2)
        gapped = np.where(is_hidden, np.nan, whole)
        features = _features(gapped) - _features(whole)
        regression = PoissonRegressor(alpha=1e-3, fit_intercept=False, max_iter=1000)
        coefs = [
            regression.fit(features, after / before, sample_weight=before).coef_
            for before, after in zip(parts_of(whole).T + 1e-6, parts_of(gapped).T, strict=True)
        ]
        return cls(coefs=np.column_stack(coefs))

    def factors(self, values: np.ndarray) -> np.ndarray:
        """By how much each sample's gaps multiply each part."""
        return np.exp(_features(values) @ self.coefs)


def _features(values: np.ndarray) -> np.ndarray:
    """Which values are gaps, and their share, scaled up so that the ridge spares it."""
    gaps = np.isnan(values)
    share = gaps.mean(axis=1, keepdims=True).clip(max=_MOST_HIDDEN)
    return np.hstack([gaps, 4 * share, 10 * share**2])
