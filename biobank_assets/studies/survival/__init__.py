"""Compares sets of features as predictors of each disease, or reports exposures' hazard ratios."""

from biobank_assets.studies.kind import StudyKind

KIND = StudyKind(
    __name__,
    ".settings:SurvivalStudy",
    position=2,
    example="cohort: clinic, arms: {base: [clinical], full: [clinical, nmr]}",
    model=".signature_model:SignatureModel",
    training=("model", "rows", "inputs"),
)
