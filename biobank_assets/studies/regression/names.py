"""What a dry run checks."""

from biobank_assets.cohort import Cohort
from biobank_assets.regression.names import check_names
from biobank_assets.studies.regression.settings import RegressionStudy


def check(study: RegressionStudy, source: Cohort, target: Cohort) -> None:
    check_names(target, study)
