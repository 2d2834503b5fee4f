"""The steps of a cohort that is read from the user's files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl

from biobank_assets.cohort.cohort import ROW
from biobank_assets.cohort.stored import cohort_need, cohort_outputs, cohort_step, read_cohort
from biobank_assets.engine import Need, Outputs, Project, Slices, Step, StepContext
from biobank_assets.engine.step import WITHDRAWN
from biobank_assets.errors import BiobankError
from biobank_assets.sources.files import tables
from biobank_assets.sources.files.cohort import CohortRelease, read_release
from biobank_assets.sources.files.releases import files_of, find_releases, in_release
from biobank_assets.sources.files.settings import FilesCohort, UserCohort
from biobank_assets.sources.files.watch import file_row
from biobank_assets.sources.files.withdrawals.withdrawn import Withdrawals
from biobank_assets.tables import Table
from biobank_assets.tables.meta import FILES

MOST_PUBLISHED_CELLS = 20_000_000
"""A larger modality would make every publication of the warehouse slow."""


def steps(project: Project, name: str, settings: FilesCohort) -> list[Step]:
    return cohort_steps(
        name,
        settings,
        read_release,
        list(dict.fromkeys([*settings.modalities, *["age"] * bool(settings.birth_date)])),
    )


def cohort_steps(
    name: str, settings: UserCohort, read: Callable[..., CohortRelease], modalities: list[str]
) -> list[Step]:
    """Watches the files, reads each release with `read`, and publishes it."""
    # The withdrawal list is left out: the checksum of a short one would give its ids away.
    files = (file for file in settings.files if file is not settings.withdrawn)
    paths = tuple(sorted({path for file in files for path in file.paths}))
    watcher, measured = f"cohorts/{name}/files", {m: tables.measured(name, m) for m in modalities}
    listing = [_withdrawals_step(name, settings)] if settings.withdrawn else []
    return [
        *listing,
        Step(
            watcher,
            "The cohort's files, with their checksums, by release.",
            partial(_watch_releases, name, paths),
            settings=paths,
            tables=(FILES,),
            slices=Slices(FILES, "release"),
            is_watcher=True,
        ),
        Step(
            cohort_step(name),
            "The cohort's samples, modalities, labels and outcomes, joined on the id.",
            partial(_read, read, name, settings),
            needs=(Need(watcher), *(Need(step.name) for step in listing)),
            settings=settings,
            tables=(tables.IDS, tables.ID_PROBLEMS),
            over=watcher,
            is_source=True,
            redact=partial(_redact, name) if listing else None,
        ),
        Step(
            f"cohorts/{name}/tables",
            "The cohort as tables of the warehouse.",
            partial(_publish, name, measured),
            needs=(cohort_need(name, outcomes=True),),
            tables=(tables.SAMPLES, tables.LABELS, tables.OUTCOMES, *measured.values()),
            over=cohort_step(name),
        ),
    ]


def _read(
    read: Callable[..., CohortRelease], name: str, settings: UserCohort, context: StepContext
) -> Outputs:
    """What a cohort step stores, after it has told the user what the reading left out."""
    listed = _withdrawals(name, context) if settings.withdrawn else None
    release = read(name, settings, context.project.folder, context.partition, listed)
    earlier = context.last_good().get(WITHDRAWN) if listed and not settings.reinstated else None
    cohort, roster = release.cohort, release.roster
    for notice in release.notices:
        context.notice(f"Cohort {cohort.name}: {notice}")
    place = {"cohort": cohort.name, "release": context.partition}
    problems = pl.concat(roster.problems).with_columns(**{k: pl.lit(v) for k, v in place.items()})
    return {
        **cohort_outputs(cohort),
        WITHDRAWN: roster.withdrawals.checksums(roster.gone, earlier),
        tables.IDS: tables.IDS.from_rows(place | counts for counts in roster.counts),
        tables.ID_PROBLEMS: problems.select(tables.ID_PROBLEMS.empty().columns),
    }


def _listing_step(name: str) -> str:
    return f"cohorts/{name}/withdrawals"


def _withdrawals_step(name: str, settings: UserCohort) -> Step:
    """Apart from the cohort's other files, so that no fault in those can hold it up."""
    return Step(
        _listing_step(name),
        "Everyone who has ever been on the withdrawal list, as checksums.",
        partial(_watch_withdrawals, settings),
        settings=settings.model_dump(mode="json", include={"withdrawn", "reinstated"}),
        is_watcher=True,
        is_urgent=True,
    )


def _watch_withdrawals(settings: UserCohort, context: StepContext) -> Outputs:
    assert settings.withdrawn
    root, paths = context.project.folder, settings.withdrawn.paths
    releases = find_releases(root, paths)
    files = (context.project.path(f) for r in releases for f in files_of(root, paths, r))
    for path in filter(Path.is_file, files):
        context.checksum(path)  # raises while it is being written
    listed = Withdrawals.read(settings, root, releases)
    if (before := context.last_good().get("entries")) is not None:
        earlier = Withdrawals(before.collect())
        listed = listed.remembering(earlier, settings.reinstated)
        if (more := listed.taken_off - earlier.taken_off) > 0:
            context.notice(
                f"{more:,} lines have left {paths[0]}, and anyone whom they named stays withdrawn. "
                "To undo a withdrawal, list the id under the cohort's `reinstated`."
            )
    return {"entries": listed.entries}


def _withdrawals(name: str, context: StepContext) -> Withdrawals:
    return Withdrawals(context.frame(_listing_step(name), "entries"))


def _redact(name: str, context: StepContext) -> dict[str, pl.DataFrame]:
    if not context.outputs_of(_listing_step(name)):
        return {}
    return _withdrawals(name, context).removed_from(context.last_good())


def _watch_releases(name: str, paths: tuple[str, ...], context: StepContext) -> Outputs:
    releases = find_releases(context.project.folder, paths)
    if not releases:
        pattern = next(path for path in paths if in_release(path, "") != path)
        raise BiobankError(f"No file matches {pattern}. Paths start at the project folder.")
    rows = [
        file_row(context, name, release, file)
        for release in releases
        for file in files_of(context.project.folder, paths, release)
    ]
    return {FILES: FILES.from_rows(rows)}


def _publish(name: str, measured: dict[str, Table], context: StepContext) -> Outputs:
    cohort = read_cohort(context, name)
    named = cohort.samples.select(
        ROW, cohort=pl.lit(name), release="release", participant_id="sample_id"
    )

    def published(table: Table, rows: pl.LazyFrame) -> pl.DataFrame:
        joined = named.lazy().join(rows, on=ROW, suffix=" (file)", maintain_order="right")
        own = pl.exclude(ROW, "cohort") if table.other_columns else table.empty().columns
        return joined.select(own).collect()

    samples = cohort.samples.with_columns(cohort.follow_up_years())
    labels = cohort.labels.cast(dict.fromkeys(cohort.label_names, pl.String))
    long = labels.unpivot(index=ROW, variable_name="label").cast({"value": pl.String})
    outputs = {
        tables.SAMPLES: published(tables.SAMPLES, samples.lazy()),
        tables.LABELS: published(tables.LABELS, long.drop_nulls()),
        tables.OUTCOMES: published(tables.OUTCOMES, cohort.outcomes),
    }
    for modality, table in measured.items():
        if len(cohort) * len(cohort.columns.get(modality, ())) > MOST_PUBLISHED_CELLS:
            context.notice(f"Cohort {name}: {modality} is too large to copy into {table.name}.")
        elif modality in cohort.modalities:
            outputs[table] = published(table, cohort.modalities[modality])
    return outputs
