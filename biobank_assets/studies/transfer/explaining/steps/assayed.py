"""What the explaining steps read: the people who have the panel, and the user's own files."""

from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.counts import normalised
from biobank_assets.cohort.covariates import named_covariates
from biobank_assets.cohort.population import eligible, is_earliest
from biobank_assets.cohort.stored import cohort_need, read_cohort
from biobank_assets.engine import Need, StepContext
from biobank_assets.errors import BiobankError
from biobank_assets.stats.preprocess import is_gap
from biobank_assets.studies.transfer.settings import TransferStudy


@dataclass(frozen=True)
class Assayed:
    """Every sample of the people in a study's source cohort who have the panel at some visit."""

    cohort: Cohort
    panel: pl.DataFrame
    has_panel: pl.Series
    covariates: pl.DataFrame
    """The study's, and the release, because assays drift."""

    def filter(self, keep: pl.Series) -> "Assayed":
        return Assayed(**{name: rows.filter(keep) for name, rows in vars(self).items()})

    def once_each(self) -> "Assayed":
        """Each person's earliest sample that has the panel."""
        return self.filter(is_earliest(self.cohort.samples, self.has_panel))


def assayed_need(study: TransferStudy) -> Need:
    """For `read_assayed`."""
    return replace(cohort_need(study.source, outcomes=False), is_partial=True)


def assayed_settings(study: TransferStudy) -> tuple[Any, ...]:
    """What `read_assayed` depends on."""
    return study.panel, study.covariates, study.training_where


def read_assayed(context: StepContext, study: TransferStudy) -> Assayed:
    """From every release, but for one that only repeats another's people."""
    cohort = eligible(read_cohort(context, study.source), study.training_where)
    panel = normalised(cohort, study.panel).select(~pl.selectors.string())
    has_panel = (
        ~pl.DataFrame([is_gap(c) for c in panel]).select(pl.all_horizontal(pl.all())).to_series()
    )
    person, release = cohort.samples["person_id"], cohort.samples["release"]
    present = set(release.filter(has_panel))
    repeats = cohort.info.design.repeats if cohort.info.design else {}
    is_repeat = release.is_in([later for later, first in repeats.items() if first in present])
    keep = person.is_in(person.filter(has_panel).implode()) & ~is_repeat
    if not keep.any():
        raise BiobankError(f"Nobody in cohort {study.source!r} has the panel. Check `panel`.")
    covariates = normalised(cohort, cohort.with_companions(named_covariates(cohort, study)))
    adjusted = pl.DataFrame(
        [*(c for c in covariates if c.name not in panel), release.alias("(release)")]
    )
    return Assayed(cohort, panel, has_panel, adjusted).filter(keep)
