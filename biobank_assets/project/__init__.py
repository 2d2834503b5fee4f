"""The typed biobank.yaml."""

from biobank_assets.project.loading import load_project
from biobank_assets.project.project import Project

__all__ = ["Project", "load_project"]
