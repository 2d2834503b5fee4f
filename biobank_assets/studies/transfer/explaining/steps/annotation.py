"""Ranks candidate identities for a study's unknown features."""

from functools import partial

from biobank_assets.engine import Need, Outputs, Step, StepContext
from biobank_assets.sources.files.reference import read_features, read_known_ions
from biobank_assets.sources.files.watch import watcher
from biobank_assets.studies.transfer.explaining.annotation import annotate
from biobank_assets.studies.transfer.explaining.settings import Annotation
from biobank_assets.studies.transfer.explaining.tables import ANNOTATIONS


def steps(name: str, settings: Annotation) -> list[Step]:
    paths = settings.features.path, settings.reference.path
    files = watcher(f"studies/{name}/annotation", paths)
    candidates = Step(
        name=f"studies/{name}/annotation/candidates",
        description="The known ions that match each feature's m/z and cross section.",
        compute=partial(_annotate, settings),
        needs=(Need(files.name),),
        settings=settings,
        tables=(ANNOTATIONS,),
    )
    return [files, candidates]


def _annotate(settings: Annotation, context: StepContext) -> Outputs:
    features = read_features(context.project.folder, settings.features)
    reference = read_known_ions(context.project.folder, settings.reference)
    candidates = annotate(features, reference, settings.ppm, settings.ccs_percent)
    return {ANNOTATIONS: ANNOTATIONS.from_frame(candidates)}
