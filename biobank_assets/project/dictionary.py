"""The tables of the data dictionary: the built-in project's, and every other that is declared."""

from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from biobank_assets.engine.gather import as_published
from biobank_assets.project.assembly import build_graph
from biobank_assets.project.loading import load_project
from biobank_assets.tables import Table, meta
from biobank_assets.warehouse.marts import declaration
from biobank_assets.warehouse.sql_files import built_in_files


def declared_tables() -> dict[str, Table]:
    """Those in every module named `tables`, as they are published."""
    package = Path(meta.__file__).parents[1]
    paths = (path.relative_to(package.parent) for path in sorted(package.rglob("tables.py")))
    modules = [meta, *(import_module(".".join(path.with_suffix("").parts)) for path in paths)]
    values = (value for module in modules for value in vars(module).values())
    return {table.name: as_published(table) for table in values if isinstance(table, Table)}


def all_tables() -> list[Table]:
    """Of the tables that each study has its own of, the first study's stands for the rest."""
    found = declared_tables()
    with TemporaryDirectory() as folder:
        project = load_project(Path(folder))
        graph = build_graph(project)
    examples = {"fatty_acids", "metabolic_profile"}
    for step in graph:
        for table in step.tables:
            is_repeat = table.name.partition(".")[2] in project.config.studies.keys() - examples
            if not is_repeat:
                found.setdefault(table.name, table)
    for file in built_in_files():
        found[file.table] = declaration(file, [found[name] for name in file.reads if name in found])
    return list(found.values())
