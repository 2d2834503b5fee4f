"""NHANES, from the files that CDC publishes to harmonised tables and a cohort."""

from biobank_assets.sources.kind import SourceKind

KIND = SourceKind(__name__, ".settings:NhanesCohort")
