"""Cohorts from users' own files."""

from biobank_assets.sources.kind import SourceKind

KIND = SourceKind(__name__, ".settings:FilesCohort", position=1000)
