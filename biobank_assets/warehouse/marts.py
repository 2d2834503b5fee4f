"""A step for each SQL file: the product's own, and those in the project's `dbt_like_sql/`."""

from collections.abc import Sequence
from functools import partial

from biobank_assets.engine import Need, Outputs, Project, Step, StepContext, table_step
from biobank_assets.engine.parts import Part
from biobank_assets.engine.rows import Rows, connect_to
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.tables import Column, Table
from biobank_assets.tables.view import View
from biobank_assets.warehouse.sql_files import (
    FOLDER,
    SqlFile,
    built_in_files,
    built_in_folder,
    read_sql_files,
)

_RESERVED_SCHEMAS = "meta warehouse memory system temp information_schema pg_catalog"


def mart_steps(project: Project, steps: Sequence[Step]) -> list[Step]:
    """A built-in file is left out of a project that lacks a table that it reads."""
    tables = {t.name.lower(): t for s in steps for t in s.tables if table_step(t) == s.name}
    built_in = {file.table: file for file in built_in_files()}
    own_folder = project.folder / FOLDER
    own = [] if own_folder == built_in_folder() else read_sql_files(own_folder)
    for file in own:
        if file.table in tables or file.table.partition(".")[0] in _RESERVED_SCHEMAS.split():
            raise BiobankError(
                f"{file.location} would make {file.table}, a name that is taken or reserved. "
                "Move the file to another folder."
            )
    sources = [step.name for step in steps if step.is_source]
    pending = built_in | {file.table: file for file in own}
    marts = []
    while ready := [file for file in pending.values() if set(file.reads) <= set(tables)]:
        for file in ready:
            marts.append(_step(file, [tables[name] for name in file.reads], sources))
            tables[pending.pop(file.table).table] = marts[-1].tables[0]
    for file in own:
        if file.table in pending:
            marts.append(_step(_with_unknown_table(file, tables, pending), [], sources))
    return marts


def declaration(file: SqlFile, reads: Sequence[Table]) -> Table:
    """The file's comments describe it. A column without one keeps the description that it had."""
    inherited = {c.name: c.description for table in reads for c in table.columns}
    computed = f"Computed in {file.location}."
    columns = tuple(
        Column(name, None, comment or inherited.get(name, computed), nullable=True)
        for name, comment in file.columns.items()
    )
    return Table(
        file.table,
        file.description or f"One row of {file.location}.",
        columns,
        key=file.key,
        other_columns=computed,
        is_person_level=bool(file.problem) or any(table.is_person_level for table in reads),
        headline=file.headline,
        sql=file.text,
        reads=tuple(table.name for table in reads),
    )


def _step(file: SqlFile, reads: Sequence[Table], sources: Sequence[str]) -> Step:
    table = declaration(file, reads)
    needs = [Need(table_step(read), (read,)) for read in reads]
    if file.problem:
        # Its last good rows may come from any cohort, so any withdrawal must reach them.
        needs += [Need(source, outputs=(), keeps_stale=True) for source in sources]
    return Step(
        name=table_step(table),
        description=f"{table.description}\n\n```sql\n{file.text}\n```",
        compute=partial(_query, file, table, reads),
        needs=tuple(needs),
        settings=(file.text, file.problem),
        tables=(table,),
        is_shared=True,
    )


def _with_unknown_table(
    file: SqlFile, tables: dict[str, Table], pending: dict[str, SqlFile]
) -> SqlFile:
    name = next(name for name in file.reads if name not in tables)
    problem = (
        f"it reads {name}, which cannot be built or depends on it in turn."
        if name in pending
        else f"this project has no table {name}. {did_you_mean(name, tables)}"
    )
    return file.model_copy(update={"problem": problem})


def _query(file: SqlFile, table: Table, reads: Sequence[Table], context: StepContext) -> Outputs:
    import duckdb

    if file.problem:
        raise BiobankError(f"{file.location}: {file.problem}")
    held = {read.name: context.rows(table_step(read), read) for read in reads}
    is_view = file.is_view and all(held.values())
    for read in (read for read in reads if not held[read.name]):
        read.empty().write_parquet(path := context.scratch / f"{read.name}.parquet")
        held[read.name] = Rows([Part(path)])
    with connect_to(held) as connection:
        try:
            query = connection.sql(file.text)
            if any("INTERVAL" in str(dtype) for dtype in query.types):
                raise BiobankError(
                    f"{file.location}: an INTERVAL cannot be stored. Use date_diff for a number."
                )
            if is_view:
                return {table: View(query=file.text, reads=tuple(held))}
            rows = query.pl()
        except duckdb.Error as error:
            raise BiobankError(f"{file.location}: {str(error).splitlines()[0]}") from error
    # DuckDB spells a column as its table does, in whatever case the file has it.
    spelled = {name.lower(): name for name in file.columns}
    return {table: rows.rename(lambda name: spelled.get(name.lower(), name))}
