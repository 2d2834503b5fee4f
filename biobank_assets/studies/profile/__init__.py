"""Label-free profiles: an embedding, a deviation score, probes and clusters."""

from biobank_assets.studies.kind import StudyKind

KIND = StudyKind(
    __name__,
    ".settings:ProfileStudy",
    position=5,
    model=".profile_model:ProfileModel",
    example="cohort: clinic, inputs: nmr",
    training=("samples", "rows", "inputs"),
)
