"""The steps of a `profile` study."""

from biobank_assets.engine import Project, Step
from biobank_assets.studies.profile.settings import ProfileStudy
from biobank_assets.studies.profile.steps import clustering, learning, scoring


def steps(project: Project, name: str, study: ProfileStudy) -> list[Step]:
    return [s for part in (learning, scoring, clustering) for s in part.steps(project, name, study)]
