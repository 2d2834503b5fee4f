"""Carries a panel from the cohort that measured it into one that did not."""

from biobank_assets.studies.kind import StudyKind

KIND = StudyKind(
    __name__,
    ".settings:TransferStudy",
    position=1,
    model=".transfer_model:TransferModel",
    example="source: clinic, target: other, inputs: clinical, panel: nmr",
    training=("pairs", "samples", "inputs"),
)
