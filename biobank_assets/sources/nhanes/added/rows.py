"""Brings a file to one row a person, with the columns that the user's variables read."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl

from biobank_assets.cohort.syntax import parse, sandbox, unreadable
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.sources.nhanes import checks, recode
from biobank_assets.sources.nhanes.added import prescriptions
from biobank_assets.sources.nhanes.mapping import ID, Variable
from biobank_assets.sources.nhanes.releases import Release, stem_of

_IN_CLASSES = re.compile(r"(?i)drug_classes\s*,\s*'([^']*)'|'([^']*)'\s+in\s+drug_classes")


def one_row_each(
    file: str,
    rows: pl.DataFrame,
    variables: Sequence[Variable],
    release: Release,
    drug_table: Path | None,
) -> pl.DataFrame:
    """With a column for each summary. A variable that a person's rows all share needs none."""
    people = rows.unique(ID, keep="first", maintain_order=True)
    is_joined = prescriptions.is_prescriptions(file) and any(v.summary for v in variables)
    drugs = prescriptions.read_drugs(drug_table) if is_joined else None
    for variable in variables:
        if variable.summary:
            summary = _summarised(file, rows, variable, release, drugs)
            people = people.join(summary, ID, "left", maintain_order="left")
        elif people.height < rows.height and not variable.parent:
            _refuse_differing(file, rows, variable, recode.inputs(variable, release))
    return people.with_columns(pl.col(pl.String).replace("", None))


def summary_column(name: str) -> str:
    return f"{name} of rows"


def names_in_summary(sql: str) -> list[str]:
    return list(dict.fromkeys(name.upper() for name in parse(sql).names))


def summarise(sql: str, rows: pl.DataFrame) -> pl.DataFrame:
    """The id, and `value`: an aggregate of each person's rows, which DuckDB computes."""
    import duckdb

    parse(sql)  # refuses all but one expression
    try:
        with sandbox() as connection:
            connection.register("records", rows.to_arrow())
            found = connection.sql(f"SELECT {ID}, {sql}\nFROM records GROUP BY {ID}").pl()
    except duckdb.Error as error:
        cause = str(error).splitlines()[0].partition(": ")[2]
        if "GROUP BY" in cause:
            cause = "it must summarise a person's rows, as sum(...) and bool_or(...) do"
        raise unreadable(sql, cause) from error
    if found[ID].is_duplicated().any():
        raise unreadable(sql, "it must give one value for each person")
    return pl.DataFrame({ID: found[ID], "value": found.to_series(1)})


def _summarised(
    file: str, rows: pl.DataFrame, variable: Variable, release: Release, drugs: pl.DataFrame | None
) -> pl.DataFrame:
    sql = variable.summary or ""
    if drugs is not None:
        _refuse_unknown_classes(sql, drugs)
        rows = prescriptions.joined(rows, drugs)
    read = [name for name in names_in_summary(sql) if name in rows and name != ID]
    rows = rows.with_columns(recode.uncoded(variable, release, read))
    for name in read:
        if name in variable.codes and rows[name].dtype.is_numeric():
            checks.check_undocumented(rows[name], variable, file)
    value = pl.col("value").cast(variable.dtype).alias(summary_column(variable.name))
    found = summarise(sql, rows.select(ID, *read))
    if drugs is not None:  # the one row of someone who takes nothing counts as no drug
        nobody = rows.filter(prescriptions.TAKES_NOTHING)[ID]
        if (of_no_rows := _of_no_rows(sql, rows.select(ID, *read))) is not None:
            takes_nothing = pl.col(ID).is_in(nobody.implode())
            found = found.with_columns(
                value=pl.when(takes_nothing).then(pl.lit(of_no_rows)).otherwise("value")
            )
    return found.select(ID, value)


def _of_no_rows(sql: str, rows: pl.DataFrame) -> object:
    with sandbox() as connection:
        connection.register("records", rows.clear().to_arrow())
        return connection.sql(f"SELECT {sql}\nFROM records").fetchall()[0][0]


def _refuse_unknown_classes(sql: str, drugs: pl.DataFrame) -> None:
    """A misspelt drug or class would be taken by nobody."""
    listed = [(prescriptions.CLASSES, "".join(found)) for found in _IN_CLASSES.findall(sql)]
    for name, level in [*parse(sql).levels, *listed]:
        if (column := name.upper()) in drugs:
            known = drugs[column]
            known = (known.explode() if known.dtype.is_nested() else known).drop_nulls()
            if known.dtype == pl.String and level not in known:
                advice = did_you_mean(level, known.unique().sort())
                raise BiobankError(f"In {sql!r}, no drug has {level!r} in {name}. {advice}")


def _refuse_differing(
    file: str, rows: pl.DataFrame, variable: Variable, names: Iterable[str]
) -> None:
    for name in names:
        if name != ID and name in rows and rows.select(ID, name).n_unique() > rows[ID].n_unique():
            raise BiobankError(
                f"{file} has several rows for a person, which differ in {name}. Say how to combine "
                f"them, as in `{variable.name}: {{file: {stem_of(file)}, summary: max({name})}}`."
            )
