"""Reads `dbt_like_sql/`: one SELECT a file, with its dependencies and descriptions in the SQL."""

import re
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, TypeAdapter

from biobank_assets.engine.code_version import code_version
from biobank_assets.engine.fingerprints import digest
from biobank_assets.engine.store.user_cache import remembered
from biobank_assets.errors import BiobankError

if TYPE_CHECKING:
    from sqlglot import exp

FOLDER = "dbt_like_sql"
DEFAULT_SCHEMA = "marts"

_DIRECTIVE = re.compile(r"(key|headline|materialized):(.*)", re.IGNORECASE)


class SqlFile(BaseModel):
    location: str
    table: str
    text: str = ""
    description: str = ""
    columns: dict[str, str] = {}
    """The columns that the SELECT names, each with its comment."""
    key: tuple[str, ...] = ()
    headline: str | None = None
    is_view: bool = False
    """Its rows are computed whenever they are read, and not stored."""
    reads: tuple[str, ...] = ()
    problem: str | None = None
    """Why it cannot run. That fails its own asset, and leaves the rest of the project alone."""


def built_in_folder() -> Path:
    """Inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / FOLDER if (package / FOLDER).is_dir() else package.parent / FOLDER


def built_in_files() -> list[SqlFile]:
    """Their parse is kept, so that a project without SQL of its own never imports the parser."""
    folder, files = built_in_folder(), TypeAdapter(list[SqlFile])
    paths = sorted(folder.rglob("*.sql"))
    contents = {str(p.relative_to(folder)): sha256(p.read_bytes()).hexdigest() for p in paths}
    name = f"marts-{digest([contents, code_version(_parse)])[:16]}.json"
    return files.validate_json(
        remembered(name, lambda: files.dump_json(read_sql_files(folder)).decode())
    )


def read_sql_files(folder: Path) -> list[SqlFile]:
    """`schema/table.sql` makes `schema.table`; a file in the folder itself goes into `marts`."""
    files: list[SqlFile] = []
    for path in sorted(folder.rglob("*.sql")):
        parts = path.relative_to(folder).parts
        if any(part.startswith(".") for part in parts):
            continue
        schema = parts[0] if len(parts) > 1 else DEFAULT_SCHEMA
        table = ".".join(re.sub(r"[^a-z0-9_]", "_", name.lower()) for name in (schema, path.stem))
        file = SqlFile(location="/".join((FOLDER, *parts)), table=table)
        try:
            file.text = path.read_text(encoding="utf-8-sig").strip()
            _parse(file)
        except (BiobankError, UnicodeDecodeError) as error:
            file.problem = str(error)
        if twin := next((other for other in files if other.table == table), None):
            raise BiobankError(f"{twin.location} and {file.location} would both make {table}.")
        files.append(file)
    return files


def _parse(file: SqlFile) -> None:
    import sqlglot
    from sqlglot import exp

    try:
        parsed = sqlglot.parse(file.text, dialect="duckdb")
    except sqlglot.errors.SqlglotError as error:
        raise BiobankError(str(error).splitlines()[0]) from error
    statements = [s for s in parsed if s and not isinstance(s, exp.Semicolon)]
    if len(statements) != 1 or not isinstance(statements[0], exp.Query | exp.Pivot):
        raise BiobankError("a SQL file must hold exactly one SELECT.")
    query = statements[0]
    file.reads = tuple(sorted(_tables_read(query)))
    for selected in query.selects if isinstance(query, exp.Query) else ():
        if selected.output_name not in ("", "*") and isinstance(selected, exp.Alias | exp.Column):
            file.columns[selected.output_name] = " ".join(map(str.strip, selected.comments or ()))
    _read_heading(file)


def _read_heading(file: SqlFile) -> None:
    """The first comment describes the table. Directives, such as `key:`, may follow."""
    heading = re.match(r"(?:\s*--.*\n)*", file.text)
    sentences = []
    for line in re.findall(r"--(.*)", heading[0] if heading else ""):
        directive = _DIRECTIVE.fullmatch(line.strip())
        if directive is None:
            sentences.append(line.strip())
        elif directive[1].lower() == "key":
            file.key = tuple(re.findall(r"\w+", directive[2]))
        elif directive[1].lower() == "headline":
            file.headline = directive[2].strip()
        elif (kind := directive[2].strip().lower()) in ("table", "view"):
            file.is_view = kind == "view"
        else:
            raise BiobankError(f"its `materialized` is {kind!r}, and must be `table` or `view`.")
    file.description = " ".join(filter(None, sentences))
    if file.headline and not file.key:
        file.headline = None
        raise BiobankError("its `headline` needs a `key`, by which to match rows.")
    if unknown := {*file.key, file.headline} - {*file.columns, None}:
        file.key, file.headline = (), None
        raise BiobankError(
            f"its `key` or `headline` names {unknown.pop()}, which it does not select."
        )


def _tables_read(query: "exp.Expr") -> set[str]:
    from sqlglot import exp

    own = {cte.alias.lower() for cte in query.find_all(exp.CTE)}
    names = set()
    for table in query.find_all(exp.Table, exp.Lateral):
        if isinstance(table.this, exp.GenerateSeries | exp.Subquery | exp.Unnest):
            continue
        schema = table.text("db")
        if not isinstance(table.this, exp.Identifier) or not (schema or table.name.lower() in own):
            raise BiobankError(
                f"it reads {table.this.sql('duckdb')}. Read tables only, as schema.table, so that "
                "the file is rebuilt when they change."
            )
        if schema:
            names.add(f"{schema}.{table.name}".lower())
    return names
