"""Carry an expensive assay into a large cohort, and test whether it helps.

docs/python.md goes from data frames to a verdict and a figure.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from biobank_assets.errors import BiobankError

if TYPE_CHECKING:
    from biobank_assets.library.cohorts import Cohort
    from biobank_assets.library.models import load_model
    from biobank_assets.library.nhanes import read_nhanes, search_nhanes
    from biobank_assets.library.projects import open_project
    from biobank_assets.library.studies import run_study

__all__ = [
    "BiobankError",
    "Cohort",
    "load_model",
    "open_project",
    "read_nhanes",
    "run_study",
    "search_nhanes",
]

_MODULES = {
    "Cohort": "cohorts",
    "load_model": "models",
    "open_project": "projects",
    "read_nhanes": "nhanes",
    "run_study": "studies",
    "search_nhanes": "nhanes",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the command line starts quickly."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.library.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
