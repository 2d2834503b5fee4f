"""The analyses that a `transfer` study gains when it has an alignment method."""

from biobank_assets.engine import Project, Step
from biobank_assets.errors import BiobankError
from biobank_assets.studies.transfer.alignment.steps import (
    ablations,
    agreement,
    diseases,
    external,
    shap,
)
from biobank_assets.studies.transfer.settings import TransferStudy
from biobank_assets.studies.transfer.steps import stored


def steps(project: Project, name: str, study: TransferStudy) -> list[Step]:
    if not stored.aligners(study):
        return []
    found = agreement.steps(name, study)
    if project.has_scan(study):
        found += [*diseases.steps(name, study), shap.step(name, study)]
        found += ablations.steps(name, study)
    elif study.analyses.ablations:
        raise BiobankError(
            f"Study {name!r} has `ablations`, which compare survival models, but no outcomes. "
            f"Give cohort {study.target!r} `outcomes`, or remove `ablations`."
        )
    if study.analyses.external:
        found.append(external.step(project, name, study, study.analyses.external))
    return found
