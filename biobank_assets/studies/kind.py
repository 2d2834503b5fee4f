"""The interface of a kind of study. docs/architecture.md shows how to add one."""

from dataclasses import dataclass

from biobank_assets.kinds import Kind, Registry
from biobank_assets.settings.study import Study


@dataclass(frozen=True)
class StudyKind(Kind):
    """A folder with its `Study` settings and these modules, of which the first is required.

    - `steps`: `steps(project, name, study)` gives the study's steps.
    - `tables`: the declarations of its tables.
    - `report`: `SECTION`, its part of the report.
    - `names`: `check(study, source, target)`, for a dry run, if its names are more than columns.
    - `demo`: `PARTS`, for each size of the demo, functions that write files and give settings.
    """

    model: str | None = None
    """The `StudyModel` that its step `studies/NAME/model` stores, as `.module:Class`."""
    example: str = ""
    """Typical settings, which `biobank init` writes as a comment."""
    training: tuple[str, str, str] | None = None
    """The step that holds the model's training samples, then its outputs with their ids and with
    their inputs."""


STUDIES = Registry[StudyKind]("biobank_assets.studies")


def has_model(study: Study) -> bool:
    return STUDIES[study.kind].model is not None and study.keeps_model
