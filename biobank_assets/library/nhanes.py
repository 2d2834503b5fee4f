"""CDC's variables and tables, as they are published."""

import warnings
from pathlib import Path

import polars as pl

from biobank_assets.project.loading import load_project
from biobank_assets.sources.nhanes import browsing


def read_nhanes(file: str, project: str | Path = ".") -> pl.DataFrame:
    """One of CDC's tables, with its codes for refusals still in it.

    Parameters
    ----------
    file : str
        Its full name, such as `DEMO_J` or `P_BMX`. Those of 1999-2000 have no letter.
    project : str or Path
        The folder of the project whose source and cache to use.
    """
    return browsing.table(load_project(Path(project)), file, warnings.warn)


def search_nhanes(*words: str, project: str | Path = ".") -> pl.DataFrame:
    """CDC's variables that have all the words in their name or description, or in their file's.

    Returns
    -------
    polars.DataFrame
        A row for each `variable`, with its `description`, `files` and `releases`.
    """
    return browsing.search(load_project(Path(project)), words, warnings.warn)
