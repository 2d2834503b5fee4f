"""What resampling the scored people cannot see: other training people would give other models."""

import numpy as np
from scipy.special import ndtr, ndtri

_OVERLOOKED = 5.0
"""The gain in log likelihood that an estimate of zero cannot rule out. It would be 1.96^2 for a
gain whose variance equals its mean, and is rounded up from simulations."""


def fold_inflation(probes: np.ndarray, baseline: np.ndarray | None = None) -> float:
    """The factor by which training raises the variance of a cross-fitted metric, or of its gain.

    `probes` has a row for each fold's model, of the same people's risks.

    Each person both scores a model and trains the others, and the two influences agree. For normal
    means under shrinkage, the factor is (1 + r)^2 (1 - r / 2), where r is the share of the score
    that is training noise. Here r comes from a jackknife over the folds.
    """
    scores = _standardised(probes) - (0 if baseline is None else _standardised(baseline))
    total = np.square(scores).mean()
    if len(scores) < 2 or not total:
        return 1.0
    noise = min(len(scores) * float(scores.var(axis=0).mean() / total), 1)
    return (1 + noise) ** 2 * (1 - noise / 2)


def score_limit(half_width: float, c_index: float, training_events: int) -> float:
    """How far a gain in C may lie above its estimate, given the Wald interval's half width.

    A block in which training finds nothing is shrunk away, so the estimate has almost no variance,
    although a real gain would have much. So, as in Wilson's score interval, the limit takes the
    variance that it would have if it were the truth.
    """
    probit = ndtri(np.clip(c_index, 0.5, 1))
    # For a normal log hazard, the log likelihood is about the events times the squared probit of C.
    overlooked = ndtr(np.sqrt(probit**2 + _OVERLOOKED / training_events)) - ndtr(probit)
    return float(overlooked / 2 + np.hypot(overlooked / 2, half_width))


def _standardised(probes: np.ndarray) -> np.ndarray:
    centred = probes - probes.mean(axis=1, keepdims=True, dtype=np.float64)
    sd = centred.std(axis=1, keepdims=True)
    return np.divide(centred, sd, out=np.zeros_like(centred), where=sd > 0)
