"""The step of a `validate` study, and the watcher of its model's file."""

from functools import partial

from biobank_assets.cohort.stored import cohort_need, read_cohort
from biobank_assets.cohort.tables import ANALYSES
from biobank_assets.engine import Need, Outputs, Project, Step, StepContext
from biobank_assets.engine.store.pins import MANIFEST, manifest_step
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.settings.study import Study
from biobank_assets.sources.files.watch import watcher
from biobank_assets.studies.card_step import model_needs, read_model, read_training
from biobank_assets.studies.kind import has_model
from biobank_assets.studies.manifest import Manifest
from biobank_assets.studies.model_file import ModelFile, names_a_file
from biobank_assets.studies.validate import tables
from biobank_assets.studies.validate.settings import ValidateStudy


def steps(project: Project, name: str, study: ValidateStudy) -> list[Step]:
    model, files, trainer = str(study.model), [], None
    needs = [cohort_need(study.cohort, outcomes=True, releases=study.releases)]
    if not study.score_name and names_a_file(model):
        files.append(watcher(f"studies/{name}/model_file", [model]))
        needs.append(Need(files[0].name))
    elif not study.score_name:
        trainer = _trainer(project, name, model)
        needs += [*model_needs(model, trainer), Need(manifest_step(model), (MANIFEST,))]
    shares_ids = trainer is not None and _share_ids(project, trainer.cohort_names[0], study.cohort)
    validation = Step(
        f"studies/{name}/validation",
        f"A frozen model's accuracy and calibration in {study.cohort}.",
        partial(_validate, study, trainer, shares_ids),
        needs=tuple(needs),
        settings=(study, shares_ids),
        tables=(*tables.ALL, ANALYSES),
    )
    return [*files, validation]


def _trainer(project: Project, name: str, model: str) -> Study:
    known = {n: study for n, study in project.config.studies.items() if has_model(study)}
    if model not in known:
        raise BiobankError(
            f"Study {name!r} validates {model!r}, which is no study with a model. "
            f"{did_you_mean(model, known)} Name a file with its ending, and a column under `score`."
        )
    return known[model]


def _share_ids(project: Project, first: str, second: str) -> bool:
    """A public survey's ids are its own, however often it is listed."""
    one, other = project.config.cohorts[first], project.config.cohorts[second]
    return first == second or (one.is_public and one.kind == other.kind)


def _validate(
    study: ValidateStudy, trainer: Study | None, shares_ids: bool, context: StepContext
) -> Outputs:
    from biobank_assets.studies.validate.validation import Validator

    validator = Validator(read_cohort(context, study.cohort), study, context.notice)
    if study.score_name:
        return validator.of_score(study.score_name)
    model = str(study.model)
    if trainer is None:
        return validator.of_model(
            ModelFile.read(context.project.path(model)), None, shares_ids=False
        )
    manifest = context.model(manifest_step(model), Manifest, MANIFEST)
    file = ModelFile(manifest, read_model(context, model, trainer))
    return validator.of_model(file, read_training(context, model, trainer), shares_ids=shares_ids)
