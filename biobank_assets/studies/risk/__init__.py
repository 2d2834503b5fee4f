"""Absolute risk at fixed horizons, with censoring and competing events."""

from biobank_assets.studies.kind import StudyKind

KIND = StudyKind(
    __name__,
    ".settings:RiskStudy",
    position=4,
    model=".risk_model:RiskModel",
    example="cohort: clinic, inputs: clinical, horizons: [1, 3, 5]",
    training=("samples", "rows", "inputs"),
)
