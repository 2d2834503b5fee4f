"""The training samples' scores, against which any other is ranked."""

from typing import Self

import numpy as np

from biobank_assets.stats.aggregates import quantiles
from biobank_assets.storable import Storable

UNUSUAL_PERCENTILE = 95

_PERCENTILES = np.linspace(0, 100, 1001)


class Reference(Storable):
    """Percentiles of a score.

    An overfitted model finds its training samples less unusual than others, and
    against them every newcomer would be flagged. So unless the validation samples rank as they
    should, to within a point or so, each training quantile is raised to theirs.
    """

    seen: np.ndarray
    """The quantiles of the training samples' scores. None is one sample's own."""
    unseen: np.ndarray
    """What they would be, had the model not been trained on them."""

    @classmethod
    def fit(cls, training: np.ndarray, validation: np.ndarray) -> Self:
        seen = quantiles(training, _PERCENTILES / 100)
        ranks = _ranked(validation, seen)
        if ranks.mean() <= 51.5 and (ranks >= UNUSUAL_PERCENTILE).mean() <= 0.06:
            return cls(seen=seen, unseen=seen)
        theirs = quantiles(validation, _PERCENTILES / 100)
        return cls(seen=seen, unseen=np.maximum(seen, theirs))

    def as_if_unseen(self, training: np.ndarray) -> np.ndarray:
        return training + np.interp(training, self.seen, self.unseen - self.seen)

    def percentile(self, scores: np.ndarray, is_trained: np.ndarray | bool = False) -> np.ndarray:
        return np.where(is_trained, _ranked(scores, self.seen), _ranked(scores, self.unseen))


def _ranked(scores: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Tied scores get the middle of their range."""
    distinct, tie = np.unique(quantiles, return_inverse=True)
    middles = np.bincount(tie, _PERCENTILES) / np.bincount(tie)
    return np.interp(scores, distinct, middles, left=0, right=100)
