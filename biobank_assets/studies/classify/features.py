"""The matrix that the classifiers read."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.storable import Storable
from biobank_assets.studies.classify.counts import MIN_OCCURRENCES, CountTransform
from biobank_assets.studies.classify.samples import LabelledSamples


@dataclass(frozen=True)
class Matrix:
    """Two views of the same samples and features. They differ only for counts."""

    standardised: np.ndarray
    levels: np.ndarray
    """Neither centred nor scaled, so that a read weighs no more in a rare taxon than in another."""
    input_of: np.ndarray
    """For each feature, a number that stands for its input."""
    log_cpm: tuple[int, ...] = ()
    """The features that are a taxon's log CPM. Their level is zero where it was not found."""

    def __getitem__(self, rows: np.ndarray) -> "Matrix":
        return replace(self, standardised=self.standardised[rows], levels=self.levels[rows])


class FeatureEncoder(Storable):
    """The shared preprocessing of ordinary inputs, followed by each modality of counts."""

    ordinary: Preprocessor
    counts: tuple[CountTransform, ...]

    @classmethod
    def fit(cls, training: LabelledSamples) -> Self:
        inputs, taxa = training.inputs, set(training.taxa)
        features = cls(
            ordinary=Preprocessor.fit(
                pl.DataFrame([c for c in inputs if c.name not in taxa]), shareable=True
            ),
            counts=tuple(CountTransform.fit(inputs, t) for t in training.layout.counts.values()),
        )
        if not features.sources:
            raise BiobankError(
                "No input varies among the training samples, and no taxon occurs in "
                f"{MIN_OCCURRENCES} of them. Choose other `inputs`."
            )
        return features

    @property
    def sources(self) -> list[str]:
        """The input behind each of the matrix's columns."""
        return self.ordinary.sources + [t for counts in self.counts for t in counts.common * 2]

    @property
    def is_log_ratio(self) -> np.ndarray:
        widths = [len(self.ordinary.features), 0]
        widths += [len(counts.common) for counts in self.counts for _ in range(2)]
        return np.repeat(np.arange(len(widths)) % 2 == 1, widths)

    def transform(self, inputs: pl.DataFrame) -> Matrix:
        ordinary = self.ordinary.transform(inputs)
        blocks = [(ordinary, ordinary), *(counts.transform(inputs) for counts in self.counts)]
        standardised, levels = (
            np.hstack(view, dtype=np.float32) for view in zip(*blocks, strict=True)
        )
        input_of = np.unique(self.sources, return_inverse=True)[1]
        log_cpm = np.flatnonzero(~self.is_log_ratio)[ordinary.shape[1] :]
        return Matrix(standardised, levels, input_of, tuple(log_cpm.tolist()))
