"""Cohorts from UK Biobank exports."""

from biobank_assets.sources.kind import SourceKind

KIND = SourceKind(
    __name__, ".settings:UkbCohort", position=1, read_people=".people:read_participants"
)
