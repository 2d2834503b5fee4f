"""Whether a transfer held in its target, where that measured the panel too."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from biobank_assets.studies.transfer.tables import TARGET, VALIDATION


@dataclass(frozen=True)
class TargetAccuracy:
    """Medians over the kept analytes, each averaged over the target's releases by their size."""

    cohort: str
    r2: float
    correlation: float | None
    samples: int
    failed_releases: tuple[str, ...]

    @classmethod
    def of(cls, scores: pl.DataFrame, method: str, target: str) -> Self | None:
        """From a study's rows of `imputation.scores`. None if the target cannot tell."""
        own = scores.filter(
            "is_kept", pl.col("split") != VALIDATION, method=method, cohort=target, sex="all"
        ).drop_nulls("r2")
        if own.is_empty():
            return None
        figures = pl.col("r2", "correlation")
        pooled = own.group_by("analyte").agg(
            (figures * pl.col("n")).sum() / pl.sum("n"), pl.sum("n")
        )
        r2, correlation, samples = pooled.select(figures.median(), pl.max("n")).row(0)
        releases = own.group_by("split").agg(pl.median("r2")).filter(pl.col("r2") <= 0)["split"]
        return cls(target, r2, correlation, samples, tuple(sorted(set(releases) - {TARGET})))

    @property
    def has_failed(self) -> bool:
        """The imputed values are no nearer the measured ones than their mean is."""
        return self.r2 <= 0

    @property
    def sentence(self) -> str:
        found = f"median R² is {self.r2:.2f} against its {self.samples:,} measured samples"
        if self.has_failed:
            return f"The transfer failed in {self.cohort}: the {found}."
        if self.failed_releases:
            failed = ", ".join(self.failed_releases)
            return f"The transfer failed in release {failed} of {self.cohort}. In all, the {found}."
        return f"In {self.cohort}, the {found}."
