"""The steps from CDC's files to the NHANES tables and cohort."""

from collections.abc import Mapping
from functools import partial, reduce
from textwrap import shorten

import polars as pl

from biobank_assets.cohort.design import SurveyDesign
from biobank_assets.cohort.stored import cohort_outputs, cohort_step, linkage_step
from biobank_assets.engine import Need, Outputs, Project, Step, StepContext, table_step
from biobank_assets.errors import BiobankError
from biobank_assets.merging import deep_merge
from biobank_assets.sources.nhanes import dictionary, mortality, pooling, tables
from biobank_assets.sources.nhanes.added.locating import further_files
from biobank_assets.sources.nhanes.added.step import DEFINITIONS, added_steps, definitions
from biobank_assets.sources.nhanes.cohort import to_cohort
from biobank_assets.sources.nhanes.estimate_step import estimate_step
from biobank_assets.sources.nhanes.harmonise import explained, harmonise
from biobank_assets.sources.nhanes.ingest import watch
from biobank_assets.sources.nhanes.ingest.names import DEMOGRAPHICS
from biobank_assets.sources.nhanes.mapping import (
    TABLE,
    Variable,
    harmonised_columns,
    load_mapping,
    wanted_files,
    with_added,
)
from biobank_assets.sources.nhanes.releases import (
    FIRST_YEAR_AFTER_GAP,
    RELEASES,
    SAME_PEOPLE,
    release_of,
)
from biobank_assets.sources.nhanes.settings import NhanesCohort
from biobank_assets.tables import Table
from biobank_assets.tables.meta import FILES
from biobank_assets.tables.view import View

_Mapping = Mapping[str, Variable]

_HARMONISED = "nhanes/harmonised"
_PEOPLE = "nhanes.harmonised"
_IS_MORTALITY = pl.col("name").str.contains("_MORT_")
_EXPLAINED_JUMPS = "jumps_are_explained"


def steps(project: Project, name: str, settings: NhanesCohort) -> list[Step]:
    cohorts = [n for n, c in project.config.cohorts.items() if isinstance(c, NhanesCohort)]
    if len(cohorts) > 1:
        raise BiobankError(f"Cohorts {' and '.join(cohorts)} are all NHANES. Keep one of them.")
    variables = settings.variables
    mapping, added = load_mapping(variables), added_steps(name, settings)
    defining = added[-1].name if added else None
    further = partial(further_files, variables) if variables else None
    files = watch.nhanes_files_name(name)
    survey_files, linkage = f"cohorts/{name}/survey_files", linkage_step(name)

    columns = harmonised_columns(mapping)
    weighted = columns + pooling.pooled_weight_columns(mapping)
    harmonised, why_missing = tables.harmonised(columns), tables.why_missing(explained(mapping))
    pooled, followed = tables.pooled(weighted), tables.mortality_cohort(weighted)
    people = Need(_HARMONISED, read := (harmonised, "design"))
    in_pooled = tuple(release.name for release in RELEASES.values() if release.is_in_pooled)
    return [
        watch.nhanes_files_step(project, name, wanted_files, further),
        *added,
        Step(
            survey_files,
            "What a release is harmonised from, so that a new mortality vintage or a change in "
            "another release harmonises nothing again. One row is a file.",
            partial(_survey_files, files, defining),
            needs=(Need(files), *(Need(step.name) for step in added[-1:])),
            over=files,
        ),
        Step(
            _HARMONISED,
            harmonised.description,
            partial(_harmonise, survey_files, harmonised, why_missing),
            needs=(Need(survey_files),),
            settings=(variables, settings.tables),
            tables=(harmonised, why_missing),
            over=survey_files,
            is_source=True,
            is_optional=_is_recent,
        ),
        Step(
            linkage,
            "The linked mortality file of each release that has one. One row is a person.",
            partial(_read_linkage, files),
            needs=(Need(files), Need(_HARMONISED, (harmonised,))),
            over=files,
            is_source=True,
            is_optional=_is_recent,
        ),
        Step(
            cohort_step(name),
            "NHANES as a cohort: modalities, labels and causes of death. One row is a person.",
            partial(_cohort, name, linkage),
            needs=(Need(_HARMONISED, (*read, DEFINITIONS)), Need(linkage, keeps_stale=True)),
            settings=variables,
            over=_HARMONISED,
        ),
        Step(
            table_step(pooled),
            pooled.description,
            partial(_pool, mapping, pooled),
            needs=(Need(_HARMONISED, people.outputs, partitions=in_pooled),),
            settings=variables,
            tables=(pooled,),
        ),
        Step(
            table_step(tables.MORTALITY),
            tables.MORTALITY.description,
            partial(_deaths, linkage),
            needs=(Need(linkage),),
            tables=(tables.MORTALITY,),
        ),
        Step(
            table_step(followed),
            followed.description,
            partial(_follow, mapping, followed),
            needs=(people, Need(table_step(tables.MORTALITY))),
            settings=variables,
            tables=(followed,),
        ),
        Step(
            table_step(tables.DICTIONARY),
            tables.DICTIONARY.description,
            partial(_describe, mapping),
            needs=(Need(_HARMONISED, ("dictionary",), is_partial=True),),
            settings=variables,
            tables=(tables.DICTIONARY,),
            checks=(_EXPLAINED_JUMPS,),
        ),
        estimate_step(name, settings.estimates),
    ]


def _is_recent(release: str) -> bool:
    """Nothing pooled rests on such a release, so the rest goes on if it cannot be read."""
    return int(release[:4]) >= FIRST_YEAR_AFTER_GAP


def _survey_files(files: str, defining: str | None, context: StepContext) -> Outputs:
    outputs = {"files": context.frame(files, FILES).filter(~_IS_MORTALITY)}
    for output in context.outputs_of(defining) if defining else ():
        rows = context.frame(defining or "", output).filter(release=context.partition)
        outputs |= {output: rows.drop("release")} if rows.height else {}
    return outputs


def _mapping(context: StepContext, step: str) -> _Mapping:
    """With the user's variables as they are defined in this release."""
    has_added = DEFINITIONS in context.outputs_of(step)
    return with_added(definitions(context.frame(step, DEFINITIONS)) if has_added else ())


def _harmonise(files: str, people: Table, why: Table, context: StepContext) -> Outputs:
    paths = watch.nhanes_paths(context.project, context.frame(files, "files"))
    release = release_of(context.partition, next(filter(DEMOGRAPHICS.fullmatch, paths), "DEMO"))
    mapping, handed = _mapping(context, files), context.outputs_of(files)
    own = {o: context.frame(files, o) for o in handed if o.startswith(TABLE)}
    read = harmonise(release, paths, mapping, own)
    if release.name not in RELEASES:
        context.notice(f"NHANES {release.name} is new, and was read with the newest mapping.")
    if lacking := [name for name in explained(mapping) if read.status[name] == "not_in_file"]:
        context.notice(
            f"The files of NHANES {release.name} lack the variables of {', '.join(lacking)}, which "
            "are null there. See nhanes.dictionary."
        )
    return {
        people: read.people,
        why: read.why_missing,
        "design": read.design,
        "dictionary": dictionary.describe(release, read, mapping),
        **{output: context.frame(files, output) for output in handed if output == DEFINITIONS},
        **read.in_file,  # so that one file that vanishes or shrinks holds the release back
    }


def _read_linkage(files: str, context: StepContext) -> Outputs:
    paths = watch.nhanes_paths(context.project, context.frame(files, FILES).filter(_IS_MORTALITY))
    if not paths:
        return {}
    people = context.scan(_HARMONISED, _PEOPLE).select("participant_id").collect()
    linkage = mortality.read_mortality(paths["mortality"])
    return {"linkage": mortality.link(people, linkage, context.partition)}


def _cohort(name: str, linkage: str, context: StepContext) -> Outputs:
    mapping = _mapping(context, _HARMONISED)
    linked = context.frame(linkage, "linkage") if context.outputs_of(linkage) else None
    design = context.model(_HARMONISED, SurveyDesign, "design")
    return cohort_outputs(
        to_cohort(name, context.frame(_HARMONISED, _PEOPLE), design, linked, mapping)
    )


def _pool(mapping: _Mapping, table: Table, context: StepContext) -> Outputs:
    return {table: _stacked(context, context.partitions_of(_HARMONISED), mapping, table)}


def _deaths(linkage: str, context: StepContext) -> Outputs:
    releases = [
        release
        for release in context.partitions_of(linkage)
        if context.outputs_of(linkage, release)
    ]
    if set(SAME_PEOPLE) <= set(releases):
        releases.remove(SAME_PEOPLE[0])
    linked = [context.frame(linkage, "linkage", r).with_columns(cycle=pl.lit(r)) for r in releases]
    return {tables.MORTALITY: pl.concat(linked) if linked else tables.MORTALITY.empty()}


def _follow(mapping: _Mapping, table: Table, context: StepContext) -> Outputs:
    cycles = context.frame(table_step(tables.MORTALITY), tables.MORTALITY)["cycle"]
    releases = cycles.unique(maintain_order=True).to_list()
    return {table: _stacked(context, releases, mapping, table, tables.MORTALITY)}


def _stacked(
    context: StepContext, releases: list[str], mapping: _Mapping, table: Table, *joined: Table
) -> View | pl.DataFrame:
    """A view of these releases of nhanes.harmonised, with their pooled weights."""
    from biobank_assets.engine.queries import identifier, literal, names_in_sql, selecting

    if not releases:
        return table.empty()
    people = pl.concat([context.frame(_HARMONISED, _PEOPLE, r) for r in releases], how="diagonal")
    designs = (context.model(_HARMONISED, SurveyDesign, "design", r).model_dump() for r in releases)
    design = SurveyDesign.model_validate(reduce(deep_merge, designs))
    columns = {column.name: identifier(column.name) for column in table.columns}
    columns |= {name: identifier(in_sql) for name, in_sql in names_in_sql(people.columns).items()}
    columns |= pooling.pooled_weights(people, design, mapping)
    joins = "".join(f" JOIN {other.name} USING ({', '.join(other.key)})" for other in joined)
    rest = f"FROM {_PEOPLE}{joins} WHERE cycle IN ({', '.join(map(literal, releases))})"
    return selecting(columns, rest, _PEOPLE, *(other.name for other in joined))


def _describe(mapping: _Mapping, context: StepContext) -> Outputs:
    rows = dictionary.with_jumps(context.frame(_HARMONISED, "dictionary"), mapping)
    unexplained = rows.filter(pl.col("jump").is_not_null(), pl.col("jump_explanation").is_null())
    detail = "; ".join(f"{n} in {r}" for n, r in unexplained.select("column_name", "cycle").rows())
    context.check(_EXPLAINED_JUMPS, not detail, detail)
    if detail:
        listed = shorten(detail, 300, placeholder=" and more")
        context.notice(f"NHANES columns jump between releases: {listed}. See nhanes.dictionary.")
    return {tables.DICTIONARY: rows}
