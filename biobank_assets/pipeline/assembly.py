"""Assembles a project's graph from the steps of its cohorts, studies and SQL files."""

from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module

from biobank_assets.pipeline import evidence, genetics, models, reliability, survey
from biobank_assets.pipeline.cohorts import cohort_step, linkage_step, reads_outcomes
from biobank_assets.pipeline.gather import gather_steps
from biobank_assets.pipeline.graph import Graph
from biobank_assets.pipeline.marts import mart_steps
from biobank_assets.pipeline.step import Need, Step
from biobank_assets.project import Project


def build_graph(project: Project) -> Graph:
    """The same graph serves the command line, the daemon and the tests."""
    steps = list(configured_steps(project))
    checked = Graph(steps)
    steps = [_after_checks(step, project, checked) for step in steps]
    steps += gather_steps(project, steps)
    return Graph(steps + mart_steps(project, steps))


def configured_steps(project: Project) -> Iterator[Step]:
    for name, cohort in project.config.cohorts.items():
        yield from import_module(f"{__package__}.sources.{cohort.kind}").steps(project, name)
    for name, study in project.config.studies.items():
        yield from import_module(f"{__package__}.studies.{study.kind}").steps(project, name)
    for part in (reliability, survey, genetics, models, evidence):
        yield from part.steps(project)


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
