"""Logistic, linear and Cox models of responses on exposures, with a paper's tables."""

from biobank_assets.studies.kind import StudyKind

KIND = StudyKind(
    __name__,
    ".settings:RegressionStudy",
    position=6,
    example="cohort: clinic, responses: diagnosis, exposures: [bmi], quantiles: 4",
)
