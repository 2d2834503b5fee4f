"""Finds the wrong names in a project's studies without running them, for `--dry-run`."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.expressions import check_expression
from biobank_assets.cohort.history import histories
from biobank_assets.cohort.population import check_where, outcome_names
from biobank_assets.cohort.stored import cohort_step, read_cohort
from biobank_assets.cohort.terms import Terms
from biobank_assets.engine.observer import Observer
from biobank_assets.errors import BiobankError
from biobank_assets.project.build import Build, writing
from biobank_assets.settings.study import Study
from biobank_assets.studies.kind import STUDIES


def wrong_names(preview: Build, selected: Collection[str]) -> dict[str, str]:
    """For each selected study that has one, its first mistake. The project is not changed."""
    named = {step.study for step in preview.graph if step.name in selected}
    studies = {n: study for n, study in preview.project.config.studies.items() if n in named}
    found = {}
    with TemporaryDirectory() as scratch:
        cohort = cache(lambda name: _cohort(preview, name, Path(scratch)))
        for name, study in studies.items():
            try:
                source, target = (cohort(study.cohort_names[end]) for end in (0, -1))
                if source is not None and target is not None:
                    own = STUDIES[study.kind].optional("names", "check")
                    (own or _check)(study, source, target)
            except BiobankError as error:
                found[name] = str(error)
    return found


def _cohort(preview: Build, name: str, scratch: Path) -> Cohort | None:
    """As stored, if that is current, or else read afresh. None if that would need a download."""
    needed = preview.graph.with_ancestors([cohort_step(name)])
    with suppress(BiobankError):  # it is not up to date
        return read_cohort(preview.cohort_reader(name), name)
    if any(preview.graph[step].asks_service for step in needed):
        return None
    with writing(replace(preview.project, elsewhere=scratch), Observer()) as trial:
        trial.update(needed)
        trial.raise_failures()
        return read_cohort(trial.cohort_reader(name), name)


def _check(study: Study, source: Cohort, target: Cohort) -> None:
    terms = getattr(study, "terms", {})
    Terms(terms).check(target)
    for cohort, where in ((source, study.training_where), (target, study.where)):
        if where:
            check_expression(cohort, where)
            check_where(cohort, where)
    for field, named in study.named_columns.items():
        names = [name for name in named if name not in terms]
        (target if field == "covariates" else source).locate(names)
    outcome_names(target, study)
    histories(target, study.endpoint_rules)
