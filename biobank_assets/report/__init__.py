"""The results as one HTML file that opens offline, and as one workbook."""

from collections.abc import Collection
from pathlib import Path

from biobank_assets.errors import BiobankError
from biobank_assets.project import Project


def write_report(project: Project, path: Path, behind: Collection[str] = ()) -> Path:
    """Writes the page at `path`, and the workbook beside it. Returns the workbook's path.

    `behind` names the cohorts and studies that have changed since the warehouse was published.
    """
    from biobank_assets.report.page import page
    from biobank_assets.report.results import read_results
    from biobank_assets.report.workbook import workbook
    from biobank_assets.store.atomic import replacing, write_text

    if path.suffix.lower() not in (".html", ".htm"):
        raise BiobankError(f"The report is a web page: give {path} a name that ends in .html.")
    beside = path.with_name(f"{path.stem}-tables.xlsx")
    with read_results(project, behind) as results:
        tables = workbook(results)
        text = page(results, tables, beside.name)
    with replacing(beside) as temporary:
        temporary.write_bytes(tables)
    write_text(path, text)
    return beside
