"""Clusters the embedding in a step that cannot read a label, and describes the clusters after."""

from functools import partial

import polars as pl

from biobank_assets.engine import Need, Outputs, Project, Step, StepContext
from biobank_assets.engine.parallel import fit_all
from biobank_assets.studies.profile import tables
from biobank_assets.studies.profile.settings import ProfileStudy
from biobank_assets.studies.profile.steps import stored

_UNLABELLED = ("rows", "inputs", "controls")


def steps(project: Project, name: str, study: ProfileStudy) -> list[Step]:
    clusters = Step(
        f"studies/{name}/clusters",
        "The search for clusters, on everyone and on the complete cases.",
        partial(_cluster, name, study.seed),
        needs=(Need(stored.samples_step(name), _UNLABELLED), Need(stored.encoder_step(name))),
        settings=study.seed,
        tables=tables.CLUSTERING,
    )
    described = Step(
        f"studies/{name}/cluster_labels",
        "How common each label is in each cluster.",
        partial(_describe, name, clusters.name),
        needs=(Need(stored.samples_step(name)), Need(clusters.name, (tables.MEMBERS,))),
        tables=(tables.CLUSTER_LABELS,),
    )
    return [clusters, described]


def _cluster(name: str, seed: int, context: StepContext) -> Outputs:
    from biobank_assets.studies.profile.clustering.results import Clustering

    frames = {output: context.frame(stored.samples_step(name), output) for output in _UNLABELLED}
    clustering = Clustering(stored.read_profiler(context, name), **frames, seed=seed)
    analyses = clustering.analyses()
    results = fit_all(context, clustering.run, list(dict.fromkeys(analyses.values())))
    return {
        table: pl.concat(
            table.from_frame(results[rows].get(table, table.empty()), analysis=analysis)
            for analysis, rows in analyses.items()
        )
        for table in tables.CLUSTERING
    }


def _describe(name: str, clusters_step: str, context: StepContext) -> Outputs:
    from biobank_assets.studies.profile.clustering.results import describe_by_labels

    members = context.frame(clusters_step, tables.MEMBERS)
    described = describe_by_labels(members, stored.read_samples(context, name))
    return {tables.CLUSTER_LABELS: described}
