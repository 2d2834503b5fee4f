"""Reads a project's biobank.yaml, or the built-in NHANES project where there is none."""

from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from biobank_assets.project.project import Configuration, Project


def load_project(folder: Path) -> Project:
    """The project in a folder."""
    path = folder / "biobank.yaml"
    document = yaml.safe_load(path.read_bytes()) if path.exists() else _built_in()
    return Project(folder.absolute(), Configuration.model_validate(document))


def _built_in() -> dict[str, Any]:
    """NHANES, with one study for each file in `builtin/`."""
    paths = sorted(files("biobank_assets.project").joinpath("builtin").iterdir(), key=str)
    studies = {p.name.removesuffix(".yaml"): yaml.safe_load(p.read_bytes()) for p in paths}
    return {"cohorts": {"nhanes": {"kind": "nhanes"}}, "studies": studies}
