"""With `model`, these stand in for the steps that read the source: they store the same outputs."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.guard import check_inputs, check_panel, refuse_outcome_names
from biobank_assets.cohort.matching import Pairing
from biobank_assets.cohort.population import check_where, eligible
from biobank_assets.cohort.stored import cohort_need, read_cohort
from biobank_assets.engine import Need, Outputs, Project, Step, StepContext
from biobank_assets.engine.store.npz import read_tree
from biobank_assets.engine.store.pins import MANIFEST, MODEL, model_step
from biobank_assets.errors import BiobankError, some
from biobank_assets.sources.files.watch import watcher
from biobank_assets.stats.preprocess import count_measured
from biobank_assets.studies import frozen
from biobank_assets.studies.manifest import Manifest
from biobank_assets.studies.model_file import ModelFile
from biobank_assets.studies.transfer import tables
from biobank_assets.studies.transfer.method import FOLDS
from biobank_assets.studies.transfer.settings import TransferStudy
from biobank_assets.studies.transfer.steps import stored

if TYPE_CHECKING:
    from biobank_assets.studies.transfer.transfer_model import TransferModel

_OF_TRAINING = "scale", "objective", "alignment", "train_where", "train_releases", "test_releases"
_SETTINGS = {"target", "inputs", "panel", "accept_shift", "where", "outcomes", *_OF_TRAINING}


def with_its_methods(project: Project, study: TransferStudy) -> TransferStudy:
    """Unless the study chooses among a file's methods, it has them all."""
    if study.model and "methods" not in study.model_fields_set:
        with suppress(Exception):  # the step that reads the file says what is wrong with it
            fits = read_tree(project.path(study.model), with_arrays=False)["model"]["fits"]
            chosen = TransferStudy.model_validate(
                {"kind": study.kind, "target": study.target, "model": study.model}
                | {"methods": [fit["method"] for fit in fits]}
            )
            return study.model_copy(update={"methods": chosen.methods})
    return study


def steps(project: Project, name: str, study: TransferStudy) -> list[Step]:
    path = str(study.model)
    files = watcher(f"studies/{name}/model_file", [path])
    model = Step(
        name=model_step(name),
        description="The model that was trained elsewhere.",
        compute=partial(_read, path, study.methods),
        needs=(Need(files.name),),
        settings=(path, study.methods),
    )
    pairs = Step(
        name=stored.pairs_step(name),
        description=f"The model's inputs and analytes, among the columns of {study.target}.",
        compute=partial(_pair, name, study),
        needs=(Need(model.name), cohort_need(study.target, outcomes=False)),
        settings=study.model_dump(include=_SETTINGS),
    )
    found = [files, model, pairs]
    for method in study.methods:
        found += [
            Step(
                name=stored.imputer_need(name, method, shuffled=is_control).step,
                description=f"The method {method}{', trained on mismatched pairs' * is_control}.",
                compute=partial(_unpack, name, method, is_control),
                needs=(Need(model.name, (MODEL,)),),
                tables=() if is_control else (tables.SCORES,),
            )
            for is_control in (False, True)
        ]
    return found


def _read(path: str, methods: tuple[str, ...], context: StepContext) -> Outputs:
    from biobank_assets.studies.transfer.transfer_model import TransferModel

    file = ModelFile.read(context.project.path(path))
    if not isinstance(file.model, TransferModel):
        raise BiobankError(
            f"{path} is a {file.manifest.card.kind} model, which imputes no panel. A study of the "
            "kind `validate` can test it."
        )
    manifest, model = file.exported()
    assert isinstance(model, TransferModel)
    held = [fit.method for fit in model.fits]
    if methods[0] != held[0] or not set(methods) <= set(held):
        raise BiobankError(
            f"{path} holds the methods {some(held)}. Remove the study's `methods`, or choose "
            f"among those, with {held[0]!r} first."
        )
    return {MODEL: model, MANIFEST: manifest}


def _model(context: StepContext, name: str) -> "TransferModel":
    from biobank_assets.studies.transfer.transfer_model import TransferModel

    return context.model(model_step(name), TransferModel)


def _unpack(name: str, method: str, is_control: bool, context: StepContext) -> Outputs:
    model = _model(context, name)
    fit = next(fit for fit in model.fits if fit.method == method)
    imputer = fit.imputer or model.imputer
    if is_control:
        return {"imputer": imputer.model_copy(update={"model": fit.control})}
    labels = {"method": method, "cohort": model.card.cohort, "split": tables.VALIDATION}
    scores = tables.SCORES.from_frame(pl.DataFrame(fit.accuracy), sex="all", **labels)
    return {"imputer": imputer, tables.SCORES: scores.drop("study")}


def _pair(name: str, study: TransferStudy, context: StepContext) -> Outputs:
    model, cohort = _model(context, name), read_cohort(context, study.target)
    manifest = context.model(model_step(name), Manifest, MANIFEST)
    check_where(cohort, study.where)
    people, libraries = eligible(cohort, study.where), model.card.libraries
    pairing = frozen.pair_model_inputs(manifest, libraries, people, study.inputs)
    analytes = frozen.pair_columns(model.imputer.analytes, people, study.panel, {})
    panel = Pairing(in_source={analyte: analyte for analyte in analytes}, in_target=analytes)
    check_inputs(cohort, pairing.in_target.values(), predicts=cohort.locate(analytes.values()))
    check_panel(cohort, analytes.values())
    refuse_outcome_names(cohort, pairing.in_target.values(), study.outcomes)

    inputs, measured = pairing.from_target(people), panel.from_target(people)
    counts = tuple(tuple(cohort.columns.get(m, ())) for m in cohort.info.counts)
    accept = [n for n in study.accept_shift if n not in panel.in_target]
    shifted = frozen.input_shifts(manifest, pairing, inputs, libraries, people)
    frozen.refuse_shifts(shifted, pairing, people, accept)
    accept = [n for n in study.accept_shift if n not in pairing.in_target]
    shifted = frozen.shifts(model.panel, measured, counts)
    shifted |= frozen.other_units(model.panel, panel, people)
    frozen.refuse_shifts(shifted, panel, people, accept)
    for remark in frozen.remarks(manifest, pairing, study.target):
        context.notice(remark)
    if ignored := [setting for setting in _OF_TRAINING if setting in study.model_fields_set]:
        context.notice(f"the model is already trained, so {some(ignored)} change nothing.")

    has_panel = count_measured(measured, len(people)) > 0
    trained = _trained(
        manifest, people, inputs, has_panel, model.imputer.columns.has_enough(inputs)
    )
    if trained.height:
        context.notice(
            f"{study.target} holds people who trained the model, so the {trained.height:,} samples "
            f"with the panel in release {some(trained['release'].unique().sort())} are not imputed."
        )
    return {"pairing": pairing, "panel_pairing": panel, "trained_in_target": trained}


def _trained(
    manifest: Manifest,
    people: Cohort,
    inputs: pl.DataFrame,
    has_panel: pl.Series,
    has_inputs: pl.Series,
) -> pl.DataFrame:
    """Those who may have trained the model, in a fold that it cannot hold out."""
    samples, is_pair = people.samples, has_panel & has_inputs

    def releases_among(rows: pl.Series) -> set[str]:
        is_found = frozen.training_samples(manifest, people.filter(rows), inputs.filter(rows))
        return set(samples["release"].filter(rows).filter(is_found))

    releases = releases_among(is_pair)
    if releases_among(has_inputs) - releases:
        raise BiobankError(
            f"Cohort {people.name!r} holds people who trained the model, and without their panel "
            "they cannot be told from the others. Leave them out with `where`."
        )
    trained = samples.filter(is_pair & samples["release"].is_in(sorted(releases)))
    return trained.select("sample_id", "person_id", "release", fold=pl.lit(FOLDS, pl.Int64))
