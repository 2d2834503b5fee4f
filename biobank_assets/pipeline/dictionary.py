"""Prints the data dictionary: the built-in project's tables, and every other that is declared."""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from tempfile import TemporaryDirectory

from biobank_assets import tables
from biobank_assets.pipeline.assembly import build_graph
from biobank_assets.pipeline.gather import as_published
from biobank_assets.pipeline.marts import declaration
from biobank_assets.project import load_project
from biobank_assets.project.sql_files import built_in_folder, read_sql_files
from biobank_assets.tables.dictionary import data_dictionary


def all_tables() -> list[tables.Table]:
    """Of the tables that each study has its own of, the first study's stands for the rest."""
    modules = [import_module(f"{tables.__name__}.{m.name}") for m in iter_modules(tables.__path__)]
    declared = [
        v for module in modules for v in vars(module).values() if isinstance(v, tables.Table)
    ]
    found = {table.name: as_published(table) for table in declared}
    with TemporaryDirectory() as folder:
        project = load_project(Path(folder))
        graph = build_graph(project)
    examples = {"fatty_acids", "metabolic_profile"}
    for step in graph:
        for table in step.tables:
            is_repeat = table.name.partition(".")[2] in project.config.studies.keys() - examples
            if not is_repeat:
                found.setdefault(table.name, table)
    for file in read_sql_files(built_in_folder()):
        found[file.table] = declaration(file, [found[name] for name in file.reads if name in found])
    return list(found.values())


if __name__ == "__main__":
    print(data_dictionary(all_tables()), end="")
