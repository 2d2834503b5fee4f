"""Classification: class labels from any modality, with a reduced panel for counts."""

from biobank_assets.studies.kind import StudyKind

KIND = StudyKind(
    __name__,
    ".settings:ClassifyStudy",
    position=3,
    model=".classifier:Classifier",
    example="cohort: clinic, inputs: nmr, label: diagnosis",
    training=("samples", "rows", "inputs"),
)
