"""Reads a project's biobank.yaml, or the built-in NHANES project where there is none."""

from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.project.document import Document, Place, read_document
from biobank_assets.project.mistakes import first_mistake
from biobank_assets.project.project import Configuration, Project

FILE_NAME = "biobank.yaml"


def load_project(folder: Path) -> Project:
    """The project in a folder. Any mistake in its file is reported with its line."""
    if not folder.is_dir():
        raise BiobankError(f"There is no folder {folder}. `biobank init` starts a project.")
    path = folder / FILE_NAME
    if path.exists():
        return Project(
            folder.absolute(), _configuration(read_document(str(path), path.read_bytes()))
        )
    for other in folder.iterdir():
        if other.name.lower() in (FILE_NAME, "biobank.yml", f"{FILE_NAME}.txt"):
            raise BiobankError(f"{other} is not read. Name it {FILE_NAME}.")
    return Project(folder.absolute(), Configuration.model_validate(_built_in()))


def _built_in() -> dict[str, Any]:
    """NHANES, with one study for each file in `builtin/`."""
    paths = sorted(files("biobank_assets.project").joinpath("builtin").iterdir(), key=str)
    studies = {
        path.name.removesuffix(".yaml"): read_document(path.name, path.read_bytes()).content
        for path in paths
    }
    return {"cohorts": {"nhanes": {"kind": "nhanes"}}, "studies": studies}


def _configuration(document: Document) -> Configuration:
    content = document.content
    if not isinstance(content, dict):
        raise document.error((), "expected `cohorts:` and `studies:`. `biobank init` writes them.")
    content = {key: value for key, value in content.items() if value is not None}
    if not content.keys() & {"cohorts", "studies"}:
        content = _built_in() | content
    try:
        config = Configuration.model_validate(content)
    except ValidationError as error:
        raise document.error(*first_mistake(error, Configuration)) from None
    _check_names(document, config)
    return config


def _check_names(document: Document, config: Configuration) -> None:
    _check_distinct(document, ["cohorts"], config.cohorts)
    _check_distinct(document, ["studies"], config.studies)
    for name, cohort in config.cohorts.items():
        _check_distinct(
            document, ["cohorts", name, "modalities"], getattr(cohort, "modalities", ())
        )
    for name, study in config.studies.items():
        for setting in ("cohort", "source", "target"):
            if (cohort_name := getattr(study, setting, None)) not in (None, *config.cohorts):
                advice = did_you_mean(str(cohort_name), config.cohorts)
                if cohort_name == "nhanes":
                    advice = "Add `nhanes: {kind: nhanes}` under `cohorts`."
                problem = f"there is no cohort {cohort_name!r}. {advice}"
                raise document.error(["studies", name, setting], problem)


def _check_distinct(document: Document, place: Place, names: Iterable[str]) -> None:
    """These names become tables and folders, in which letter case may not count."""
    seen: dict[str, str] = {}
    for name in names:
        if (first := seen.setdefault(name.casefold(), name)) != name:
            problem = f"this name differs from {first!r} only in letter case. Rename one of them."
            raise document.error([*place, name], problem)
