"""The steps of each cohort's reliability report. Whatever reads a cohort waits for the first."""

from collections.abc import Iterator, Mapping
from functools import partial

import polars as pl

from biobank_assets.cohort.stored import cohort_need, cohort_step, read_cohort
from biobank_assets.engine import Need, Outputs, Step, StepContext
from biobank_assets.errors import BiobankError
from biobank_assets.quality import tables
from biobank_assets.quality.columns import describe
from biobank_assets.quality.drift import drift
from biobank_assets.quality.findings import across_releases, of_a_release
from biobank_assets.quality.grades import grade
from biobank_assets.quality.labels import count_labels, describe_outcomes
from biobank_assets.quality.tables import CHECKS, COLUMNS, DRIFT, INPUTS, LABELS, MISSINGNESS
from biobank_assets.quality.violations import violations

_LISTED = 5


def steps(name: str) -> Iterator[Step]:
    reviewed = f"cohorts/{name}/reliability"
    yield Step(
        reviewed,
        "Reviews each release. A hard violation stops everything that reads it.",
        partial(_review, name),
        needs=(cohort_need(name, outcomes=True),),
        tables=(COLUMNS, MISSINGNESS, LABELS, CHECKS),
        over=cohort_step(name),
        checks=tables.CHECKS_OF_A_RELEASE,
    )
    yield Step(
        f"cohorts/{name}/grades",
        "Drift between releases, and a grade for each column as an input.",
        partial(_grade, name, reviewed),
        needs=(Need(reviewed), Need(cohort_step(name), ("samples", "info"))),
        tables=(DRIFT, INPUTS, tables.OUTCOMES, tables.NAMES, CHECKS),
        checks=tables.CHECKS_ACROSS_RELEASES,
    )


def _review(name: str, context: StepContext) -> Outputs:
    release = read_cohort(context, name)
    described = describe(release)
    if found := violations(release, described.columns):
        raise BiobankError(f"Cohort {name!r} is not reliable. {_listed(found, ' ')}")
    frames = {
        COLUMNS: described.columns,
        MISSINGNESS: described.missingness,
        LABELS: count_labels(release),
        CHECKS: _checked(context, of_a_release(release, described)),
    }
    of = pl.lit(name).alias("cohort"), pl.lit(context.partition).alias("release")
    outputs: Outputs = {table: frame.with_columns(of) for table, frame in frames.items()}
    return {**outputs, "shares": described.shares.with_columns(of[1])}


def _grade(name: str, reviewed: str, context: StepContext) -> Outputs:
    info = read_cohort(context, name).info
    columns = context.frame(reviewed, COLUMNS)
    inputs = columns.filter(~pl.col("column_name").is_in(list(info.barred)))
    moves = drift(inputs, context.frame(reviewed, "shares"))
    frames = {
        DRIFT: moves,
        tables.NAMES: tables.NAMES.from_rows(info.labels()),
        tables.OUTCOMES: describe_outcomes(context.frame(reviewed, LABELS), info),
        INPUTS: grade(columns, context.frame(reviewed, MISSINGNESS), moves, info),
        CHECKS: _checked(
            context, across_releases(columns, context.frame(reviewed, LABELS), moves, info)
        ),
    }
    return {table: frame.with_columns(cohort=pl.lit(name)) for table, frame in frames.items()}


def _checked(context: StepContext, findings: Mapping[str, list[str]]) -> pl.DataFrame:
    """Reports each check, and gives the same as rows."""
    details = {name: _listed(found, "; ") for name, found in findings.items()}
    for name, detail in details.items():
        context.check(name, not detail, detail)
    return CHECKS.from_rows(
        {"name": name, "has_passed": not detail, "detail": detail or None}
        for name, detail in details.items()
    )


def _listed(findings: list[str], separator: str) -> str:
    more = [f"({len(findings) - _LISTED:,} more)"] if len(findings) > _LISTED else []
    return separator.join(findings[:_LISTED] + more)
