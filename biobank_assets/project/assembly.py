"""Assembles a project's graph from the steps of its cohorts, studies and SQL files."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from biobank_assets.cohort.stored import cohort_step, linkage_step, reads_outcomes
from biobank_assets.engine import Need, Project, Step
from biobank_assets.engine.gather import gather_steps
from biobank_assets.engine.graph import Graph
from biobank_assets.quality import evidence_steps as evidence
from biobank_assets.quality import steps as quality
from biobank_assets.sources.kind import SOURCES
from biobank_assets.studies.assay_scale import on_one_scale
from biobank_assets.studies.card_step import card_step
from biobank_assets.studies.kind import STUDIES, has_model
from biobank_assets.warehouse.marts import mart_steps


def build_graph(project: Project, held: Mapping[str, list[Step]] | None = None) -> Graph:
    """`held` has the steps of cohorts that are in memory, in place of those of their sources."""
    checked = Graph(configured_steps(project, held or {}))
    steps = [_after_checks(step, project, checked) for step in checked.in_given_order]
    steps += gather_steps(project, steps)
    return Graph(steps + mart_steps(project, steps))


def configured_steps(project: Project, held: Mapping[str, list[Step]]) -> Iterator[Step]:
    for name, cohort in project.config.cohorts.items():
        yield from held.get(name) or SOURCES[cohort.kind].load(".steps:steps")(
            project, name, cohort
        )
        yield from quality.steps(name)
    for name, study in project.config.studies.items():
        kind = STUDIES[study.kind]
        own = kind.load(".steps:steps")(project, name, study)
        own = [*own, *([card_step(project, name, study)] if has_model(study) else [])]
        for step in on_one_scale(project, name, study, own):
            yield step if step.name.startswith("sources/") else replace(step, study=name)
    yield from evidence.steps(project)


def _after_checks(step: Step, project: Project, graph: Graph) -> Step:
    """The step, made to wait for the reliability check of each cohort that it reads.

    A cohort goes on without a linkage that has failed, so a reader of outcomes waits for that too.
    """
    waits = [
        Need(awaited, outputs=(), partitions=None if step.over == need.step else need.partitions)
        for name in project.config.cohorts
        if (check := f"cohorts/{name}/reliability") in graph
        and step.name not in graph.with_ancestors([check])
        for need in step.needs
        if need.step == cohort_step(name) and need.outputs != ()
        for awaited in ([check, linkage_step(name)] if reads_outcomes(need) else [check])
        if awaited in graph
    ]
    return replace(step, needs=(*step.needs, *waits)) if waits else step
