"""The steps of a `profile` study."""

from biobank_assets.pipeline.step import Step
from biobank_assets.pipeline.studies.profile import clustering, learning, scoring
from biobank_assets.project import Project
from biobank_assets.project.studies.profile import ProfileStudy


def steps(project: Project, name: str) -> list[Step]:
    study = project.config.studies[name]
    assert isinstance(study, ProfileStudy)
    return [s for part in (learning, scoring, clustering) for s in part.steps(project, name, study)]
