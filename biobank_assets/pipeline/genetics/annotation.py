"""Ranks candidate identities for a study's unknown features."""

from functools import partial

from biobank_assets.pipeline.job import Job
from biobank_assets.pipeline.sources.watch_files import watcher
from biobank_assets.pipeline.step import Need, Outputs, Step
from biobank_assets.project.studies.explaining import Annotation
from biobank_assets.tables.explaining import ANNOTATIONS


def steps(name: str, settings: Annotation) -> list[Step]:
    paths = settings.features.path, settings.reference.path
    files = watcher(f"studies/{name}/annotation", paths)
    candidates = Step(
        name=f"studies/{name}/annotation/candidates",
        description="The known ions that match each feature's m/z and cross section.",
        compute=partial(_annotate, name, settings),
        needs=(Need(files.name),),
        settings=settings,
        tables=(ANNOTATIONS,),
    )
    return [files, candidates]


def _annotate(name: str, settings: Annotation, job: Job) -> Outputs:
    from biobank_assets.sources.reference import read_features, read_known_ions
    from biobank_assets.transfer.explaining.annotation import annotate

    features = read_features(job.project.folder, settings.features)
    reference = read_known_ions(job.project.folder, settings.reference)
    candidates = annotate(features, reference, settings.ppm, settings.ccs_percent)
    return {ANNOTATIONS: ANNOTATIONS.from_frame(candidates, study=name)}
