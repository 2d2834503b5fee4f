"""Counts and relative abundances: counts per million, log-ratios, and how sparse they are."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.storable import Storable

MIN_OCCURRENCES = 5
"""A taxon found in fewer training samples counts towards library sizes, and no further."""

_TYPICAL_LOG_COUNT = 3.0


class CountTransform(Storable):
    """Gives each taxon two features: its log CPM, then its centred log-ratio."""

    taxa: tuple[str, ...]
    is_common: np.ndarray
    is_whole: bool
    """Whether the values are reads. If not, only their proportions are used."""
    depth: float
    """The median library size, in reads or in their nearest equivalent."""
    mean: np.ndarray = np.zeros(1)
    sd: np.ndarray = np.ones(1)
    is_depth_free: bool = False
    """False only in older stored models, whose log-ratios are of a sample's own reads."""

    @classmethod
    def fit(cls, training: pl.DataFrame, taxa: Sequence[str]) -> Self:
        values = count_matrix(training, taxa)
        is_whole, totals = _is_whole(values), np.nansum(values, axis=1)
        one_read = 1 if is_whole else np.percentile(values[values > 0], 1)
        unscaled = cls(
            taxa=tuple(taxa),
            is_common=(values > 0).sum(axis=0) >= MIN_OCCURRENCES,
            is_whole=is_whole,
            is_depth_free=True,
            depth=float(np.median(totals[totals > 0]) / one_read) if totals.any() else 1,
        )
        logs = unscaled._logs(values)
        sd = np.nanstd(logs, axis=0)
        scale = {"mean": np.nanmean(logs, axis=0), "sd": np.where(sd > 1e-9, sd, np.inf)}
        return unscaled.model_copy(update=scale)

    def exported(self, smallest: int) -> Self:
        """The median library is one sample's."""
        return self.model_copy(update={"depth": float(f"{self.depth:.2g}")})

    @property
    def common(self) -> list[str]:
        return [taxon for taxon, kept in zip(self.taxa, self.is_common, strict=True) if kept]

    def transform(self, frame: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The two views of `features.Matrix`. A gap is the mean in one, and zero in the other."""
        logs = self._logs(count_matrix(frame, self.taxa))
        return np.nan_to_num((logs - self.mean) / self.sd), np.nan_to_num(logs / _TYPICAL_LOG_COUNT)

    def reads(self, values: np.ndarray) -> np.ndarray:
        """Reads as they are, and relative abundances as the reads of a median library."""
        if not self.is_whole:
            return _shares(values) * self.depth
        if not _is_whole(values):
            raise BiobankError(
                f"The model was fitted on whole read counts of {self.taxa[0]!r} and the other "
                "taxa, but these values have fractions. Give raw counts, not proportions."
            )
        return values

    def _logs(self, values: np.ndarray) -> np.ndarray:
        # The prior count is one read in a median library.
        log_cpm = np.log1p(_shares(values)[:, self.is_common] * self.depth)
        log_reads = (
            log_cpm if self.is_depth_free else np.log1p(self.reads(values)[:, self.is_common])
        )
        measured = np.maximum(np.isfinite(log_reads).sum(axis=1, keepdims=True), 1)
        centre = np.nansum(log_reads, axis=1, keepdims=True) / measured
        return np.hstack([log_cpm, log_reads - centre])


def count_matrix(frame: pl.DataFrame, taxa: Sequence[str]) -> np.ndarray:
    """Samples by taxa, with NaN for a gap."""
    values = pl.DataFrame([frame[taxon].cast(pl.Float64) for taxon in taxa]).to_numpy()
    if (is_wrong := ((values < 0) | np.isinf(values)).any(axis=0)).any():
        raise BiobankError(
            f"{taxa[is_wrong.argmax()]!r} has a negative or infinite count. Give raw counts or "
            "relative abundances, or remove `values: counts` from the modality."
        )
    return values


def sparsity(values: np.ndarray) -> dict[str, float]:
    """The figures of a row of `classify.sparsity`."""
    measured = values[np.isfinite(values).any(axis=1)]
    is_found = measured > 0
    return {
        "samples": len(measured),
        "empty_samples": int((~is_found.any(axis=1)).sum()),
        "taxa": values.shape[1],
        "rare_taxa": int((is_found.sum(axis=0) < 10).sum()),
        "zero_share": float((measured == 0).sum() / np.isfinite(measured).sum()),
        "median_taxa": float(np.median(is_found.sum(axis=1))),
        "median_library_size": float(np.median(np.nansum(measured, axis=1))),
    }


def depth_auroc(values: np.ndarray, target: np.ndarray) -> float | None:
    """How well library size alone tells some class from the rest, if it clearly does."""
    from scipy.stats import mannwhitneyu

    if not _is_whole(values):
        return None
    depths, found = np.nansum(values, axis=1), []
    for is_in_class in (target == each for each in np.unique(target)):
        test = mannwhitneyu(depths[is_in_class], depths[~is_in_class])
        area = test.statistic / is_in_class.sum() / (~is_in_class).sum()
        if test.pvalue < 0.001 and abs(area - 0.5) >= 0.1:
            found.append(max(area, 1 - area))
    return max(found, default=None)


def _is_whole(values: np.ndarray) -> bool:
    return not (values - np.floor(values) > 0).any()


def _shares(values: np.ndarray) -> np.ndarray:
    totals = np.nansum(values, axis=1, keepdims=True)
    return values / np.where(totals > 0, totals, 1)
