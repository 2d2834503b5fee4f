"""The step that defines the user's variables and reads their tables, and what it hands on."""

from functools import partial

import polars as pl

from biobank_assets.engine import Need, Outputs, Step, StepContext
from biobank_assets.errors import BiobankError, some
from biobank_assets.sources.files.watch import watcher
from biobank_assets.sources.nhanes.ingest import watch
from biobank_assets.sources.nhanes.ingest.names import DEMOGRAPHICS
from biobank_assets.sources.nhanes.mapping import ID, TABLE, Variable, load_mapping, refuse_taken
from biobank_assets.sources.nhanes.releases import release_of
from biobank_assets.sources.nhanes.settings import NhanesCohort
from biobank_assets.tables.meta import FILES

DEFINITIONS = "definitions"
"""The output with a row for each variable and release. The others are the tables' rows."""

_IS_READABLE = pl.col("sha256").is_not_null() & ~pl.col("name").str.contains(watch.MORTALITY_MARK)


def added_steps(name: str, settings: NhanesCohort) -> list[Step]:
    """The last one has the outputs. There are none if nothing is added."""
    if not (settings.variables or settings.tables):
        return []
    paths = [path for table in settings.tables.values() for path in table.paths]
    own = [watcher(f"cohorts/{name}/tables", paths)] if paths else []
    files = watch.nhanes_files_name(name)
    defining = Step(
        f"cohorts/{name}/variables",
        "The variables and tables of biobank.yaml, as CDC's files and codebooks define them. One "
        "row is a variable in a release.",
        partial(_define, files, settings),
        needs=(Need(files), *(Need(step.name) for step in own)),
        settings=(settings.variables, settings.tables),
    )
    return [*own, defining]


def definitions(rows: pl.DataFrame) -> list[Variable]:
    return [Variable.model_validate_json(text) for text in rows["definition"]]


def _define(files: str, settings: NhanesCohort, context: StepContext) -> Outputs:
    from biobank_assets.sources.nhanes.added.defining import define
    from biobank_assets.sources.nhanes.added.source_files import SourceFiles

    by_release = {}
    for (name,), rows in context.frame(files, FILES).filter(_IS_READABLE).group_by("release"):
        paths = watch.nhanes_paths(context.project, rows)
        if demographics := next(filter(DEMOGRAPHICS.fullmatch, paths), None):
            by_release[release_of(name, demographics)] = paths
    source, defined, problems = SourceFiles(by_release), list[tuple[str, Variable]](), []
    for name, variable in settings.variables.items():
        try:
            defined += define(name, variable, source).items()
        except BiobankError as error:
            problems.append(str(error))
    if problems:
        more = f" {len(problems) - 3} more variables have faults." * (len(problems) > 3)
        raise BiobankError(" ".join(problems[:3]) + more)
    _tell(context, defined, settings)
    outputs = {}
    if settings.tables:
        from biobank_assets.sources.nhanes.added.own_tables import read_table
        from biobank_assets.sources.xpt import read_xpt

        ids = pl.concat(
            read_xpt(paths[release.demographics], lambda name: name.upper() == ID).select(
                pl.first().cast(pl.Int64).alias(ID), release=pl.lit(release.name)
            )
            for release, paths in by_release.items()
        )
        known = load_mapping(settings.variables)
        for name, table in settings.tables.items():
            rows, columns = read_table(context.project.folder, name, table, ids, context.notice)
            own = {variable.name: variable for variable in next(iter(columns.values()))}
            refuse_taken(own, known, f"Give it a `rename` in the table {name!r}.")
            outputs[TABLE + name], known = rows, known | own
            defined += [(release, v) for release, each in columns.items() for v in each]
    texts = [(r, v.model_dump_json(by_alias=True, exclude_defaults=True)) for r, v in defined]
    frame = pl.DataFrame(texts, {"release": pl.String, "definition": pl.String}, orient="row")
    return {DEFINITIONS: frame.sort("release", maintain_order=True), **outputs}


def _tell(
    context: StepContext, defined: list[tuple[str, Variable]], settings: NhanesCohort
) -> None:
    def names(is_so: list[Variable]) -> str:
        return some(dict.fromkeys(variable.name for variable in is_so))

    variables = [variable for _, variable in defined]
    coded = [v for v in variables if v.is_category and v.labels and v.holds == "number"]
    if coded := [variable for variable in coded if not variable.levels]:
        context.notice(
            f"The categories of {names(coded)} keep CDC's numbers, which a model reads as an "
            "amount. For text, give each `values: labels`."
        )
    unchecked = [v for v in variables if v.may_hide_codes and not v.labels]
    if unchecked := [v for v in unchecked if settings.variables[v.name].missing is None]:
        context.notice(
            f"The source has no codebook for {names(unchecked)} in some releases, so codes for a "
            "missing answer are recognised there only by standing apart from the values."
        )
    if elsewhere := [variable for variable in variables if variable.other_files]:
        context.notice(
            f"In some releases, other files than the one named have {names(elsewhere)}, and are "
            "not read. See nhanes.dictionary."
        )
