"""What a model predicts, in the three forms that can be checked against a cohort."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from biobank_assets.stats.scale import LogZScore


@dataclass(frozen=True)
class Analytes:
    """Each array has a row for each person, with NaN for those who get no result."""

    scales: Mapping[str, LogZScore]
    values: np.ndarray
    """A column of z-scores for each of the scales."""
    errors: np.ndarray
    """For each, the lower and upper limit of the 90% interval, less the value."""


@dataclass(frozen=True)
class Classes:
    label: str
    members: Mapping[str, tuple[str, ...]]
    """Each class, the reference first, with the label's values that belong to it."""
    probabilities: np.ndarray
    predicted: np.ndarray
    """The position of the class that each person is given."""


@dataclass(frozen=True)
class Score:
    """Ranks people: the higher, the likelier or sooner the outcome."""

    values: np.ndarray
    outcome: str | None = None
    """None if it was not fitted to one."""
    name: str | None = None
    """Tells it from the model's other scores of that outcome."""
    risks: Mapping[float, np.ndarray] = field(default_factory=dict)
    """By the horizon in years."""
    has_competing: bool = False
    """The risks allow for dying first."""


Prediction = Analytes | Classes | Score
