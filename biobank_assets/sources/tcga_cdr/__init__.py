"""The TCGA Pan-Cancer Clinical Data Resource."""

from biobank_assets.sources.kind import SourceKind

KIND = SourceKind(__name__, ".settings:TcgaCdrCohort")
