"""The one shape that every source ends in."""

from biobank_assets.cohort.cohort import ONLY_RELEASE, Cohort
from biobank_assets.cohort.info import CohortInfo

__all__ = ["ONLY_RELEASE", "Cohort", "CohortInfo"]
