"""Loads each open cohort of the reference data from its files as they are."""

from pathlib import Path

import yaml

from biobank_assets.sources.files.cohort import read_release
from biobank_assets.sources.files.settings import FilesCohort

COHORTS = yaml.load(Path(__file__).with_suffix(".yaml").read_bytes(), yaml.CSafeLoader)


def open_cohort(name, shared_data):
    """A cohort's entry in biobank.yaml. Its name is its folder's, then any part after a slash."""
    folder = shared_data / "cohorts" / name.partition("/")[0]

    def located(value):
        if not isinstance(value, dict):
            return value
        return {k: str(folder / v) if k == "path" else located(v) for k, v in value.items()}

    return located(COHORTS[name])


def read_open_cohort(name, shared_data):
    settings = FilesCohort.model_validate(open_cohort(name, shared_data))
    return read_release(name, settings, shared_data)


def load_open_cohort(name, shared_data):
    return read_open_cohort(name, shared_data).cohort
