"""External validation: a frozen model or a published score, judged in another cohort."""

from biobank_assets.studies.kind import StudyKind

KIND = StudyKind(
    __name__,
    ".settings:ValidateStudy",
    position=7,
    example="model: diagnosis.model, cohort: other, label: diagnosis",
)
