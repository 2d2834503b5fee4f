"""The steps of a `profile` study."""

from biobank_assets.engine.project import Project
from biobank_assets.engine.step import Step
from biobank_assets.studies.profile.settings import ProfileStudy
from biobank_assets.studies.profile.steps import clustering, learning, scoring


def steps(project: Project, name: str, study: ProfileStudy) -> list[Step]:
    return [s for part in (learning, scoring, clustering) for s in part.steps(project, name, study)]
