"""The bias that missing values give a score, estimated by masking the most complete samples."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from biobank_assets.storable import Storable

FULLEST = 30
"""The fewest samples that an effect is learnt from, unless there are no more."""

PART_WEIGHTS = np.array([0.7, 0.3])
"""The reconstruction error spans more dimensions than the latent distance, and counts for more."""

_TRIALS = 4000
_MOST_HIDDEN = 0.55
_HALF_BELIEVED = 60
"""The number of samples at which the variance correction is shrunk by half."""
_TINY = 1e-12


class _Trials(NamedTuple):
    """Draws of the most complete samples, as they are and with values masked."""

    whole: np.ndarray
    gapped: np.ndarray
    samples: int
    """How many there were to draw from."""

    @classmethod
    def of(cls, samples: np.ndarray) -> Self:
        rng, is_full = np.random.default_rng(0), is_fullest(samples)
        whole = rng.choice(samples[is_full], _TRIALS)
        is_hidden = rng.random(whole.shape) < rng.uniform(0, _MOST_HIDDEN, (_TRIALS, 1))
        if not is_full.all():
            is_hidden[::2] = np.isnan(rng.choice(samples[~is_full], _TRIALS // 2))
        return cls(whole, np.where(is_hidden, np.nan, whole), is_full.sum())


class GapVariance(Storable):
    """Corrects the variance that missingness adds, on the Wilson-Hilferty (cube root) scale."""

    moments: np.ndarray = np.ones(2)
    """The mean and mean absolute deviation of that root, in the fullest samples."""
    origin: np.ndarray = np.zeros(2)
    """Their mean `_share_terms`."""
    coefs: np.ndarray = np.zeros((2, 2))
    """What those terms add to each moment."""

    @classmethod
    def fit(cls, trials: _Trials, before: np.ndarray, after: np.ndarray) -> Self:
        """From the trials' scores, before and after their values were hidden."""
        hidden = _share_terms(trials.gapped) - _share_terms(trials.whole)
        whole, gapped = np.cbrt(before), np.cbrt(after)
        shift = np.linalg.lstsq(hidden, gapped - whole)[0]
        widths = np.abs(whole - whole.mean())
        widening = np.abs(gapped - hidden @ shift - whole.mean()) - widths
        coefs = np.column_stack([shift, np.linalg.lstsq(hidden, widening)[0]])
        return cls(
            moments=np.array([whole.mean(), widths.mean() + _TINY]),
            origin=_share_terms(trials.whole).mean(axis=0),
            coefs=coefs * trials.samples / (trials.samples + _HALF_BELIEVED),
        )

    def factors(self, scores: np.ndarray, values: np.ndarray) -> np.ndarray:
        """By how much the noise of each sample's gaps multiplies its score."""
        mean, width = self.moments
        shift, added = ((_share_terms(values) - self.origin) @ self.coefs).T
        roots = np.cbrt(scores.clip(min=_TINY))
        steady = mean + (roots - shift - mean) / (1 + added.clip(min=0) / width)
        return (roots / np.maximum(steady, roots / 2)) ** 3  # a shift must not take a root to zero


class GapEffect(Storable):
    """Corrects the mean of each part of a score for missingness, by Poisson regression.

    A sample with fewer values is reconstructed more closely, and would otherwise rank lower.
    """

    coefs: np.ndarray
    """Of shape (features of the gaps, parts of the score), on the log scale."""
    levels: np.ndarray = np.ones(2)
    """What each part of a sample without gaps is divided by."""
    spread: GapVariance = GapVariance()

    @classmethod
    def fit(
        cls,
        parts_of: Callable[[np.ndarray], np.ndarray],
        samples: np.ndarray,
        like: "GapEffect | None" = None,
    ) -> Self:
        """The fullest samples are scored whole, and again with the others' gaps or random ones.
        So it keeps any real difference of the people who have gaps. The samples' parts then average
        1, or what they do under the effect that this is to be `like`."""
        from sklearn.linear_model import PoissonRegressor

        trials = _Trials.of(samples)
        before, after = parts_of(trials.whole) + 1e-6, parts_of(trials.gapped)
        features = _features(trials.gapped) - _features(trials.whole)
        regression = PoissonRegressor(alpha=1e-3, fit_intercept=False, max_iter=1000)
        coefs = np.column_stack(
            [
                regression.fit(features, a / b, sample_weight=b).coef_
                for b, a in zip(before.T, after.T, strict=True)
            ]
        )
        parts = parts_of(samples).clip(min=_TINY)
        wanted = (parts / like._on_average(samples)).mean(axis=0) if like else 1
        found = (parts / cls(coefs=coefs)._on_average(samples)).mean(axis=0)
        effect = cls(coefs=coefs, levels=found / wanted)
        spread = GapVariance.fit(
            trials,
            before / effect._on_average(trials.whole) @ PART_WEIGHTS,
            after / effect._on_average(trials.gapped) @ PART_WEIGHTS,
        )
        return effect.model_copy(update={"spread": spread})

    def factors(self, parts: np.ndarray, values: np.ndarray) -> np.ndarray:
        """What each sample's parts are divided by."""
        average = self._on_average(values)
        return average * self.spread.factors(parts / average @ PART_WEIGHTS, values)[:, None]

    def _on_average(self, values: np.ndarray) -> np.ndarray:
        return self.levels * np.exp(_features(values) @ self.coefs)


def is_fullest(values: np.ndarray) -> np.ndarray:
    """Marks the `FULLEST` samples with the fewest gaps, and any that tie with them."""
    lacking = np.isnan(values).sum(axis=1)
    return lacking <= np.sort(lacking)[:FULLEST].max()


def _features(values: np.ndarray) -> np.ndarray:
    """Which values are gaps, and their share, scaled up so that the ridge spares it."""
    return np.hstack([np.isnan(values), _share_terms(values) * [4, 10]])


def _share_terms(values: np.ndarray) -> np.ndarray:
    share = np.isnan(values).mean(axis=1, keepdims=True).clip(max=_MOST_HIDDEN)
    return np.hstack([share, share**2])
