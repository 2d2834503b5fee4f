"""The training samples' scores, against which any other is ranked."""

from typing import Self

import numpy as np

from biobank_assets.fitted import Fitted

UNUSUAL_PERCENTILE = 95

_PERCENTILES = np.linspace(0, 100, 1001)
_STANDARD_ERRORS = 2


class Reference(Fitted):
    """Percentiles of a positive score.

    A model that has learnt its training samples by heart finds them less unusual than others, and
    against them every newcomer would be flagged. Where the validation samples show this, the
    training scores are moved to their mean and spread, on the log scale.
    """

    quantiles: np.ndarray
    factor: float = 1.0
    power: float = 1.0

    @classmethod
    def fit(cls, training: np.ndarray, validation: np.ndarray) -> Self:
        plain = cls(quantiles=np.percentile(training, _PERCENTILES))
        seen, unseen = (np.log(scores.clip(min=1e-6)) for scores in (training, validation))
        error = np.sqrt(seen.var() / len(seen) + unseen.var() / len(unseen))
        if unseen.mean() - seen.mean() <= _STANDARD_ERRORS * error:
            return plain
        power = float(max(1, unseen.std(ddof=1) / max(seen.std(ddof=1), 1e-6)))
        factor = float(np.exp(unseen.mean() - power * seen.mean()))
        return cls(quantiles=factor * plain.quantiles**power, factor=factor, power=power)

    def as_if_unseen(self, training: np.ndarray) -> np.ndarray:
        return self.factor * training**self.power

    def percentile(self, scores: np.ndarray) -> np.ndarray:
        """Tied scores get the middle of their range."""
        distinct, tie = np.unique(self.quantiles, return_inverse=True)
        middles = np.bincount(tie, _PERCENTILES) / np.bincount(tie)
        return np.interp(scores, distinct, middles, left=0, right=100)
