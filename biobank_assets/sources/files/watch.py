"""The step that watches a few of the user's files that do not come in releases."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from biobank_assets.cohort import ONLY_RELEASE
from biobank_assets.engine import Outputs, Step, StepContext
from biobank_assets.errors import BiobankError
from biobank_assets.tables.meta import FILES

_Expand = Callable[[Path], Iterable[str]]


def watcher(name: str, paths: Sequence[str], expand: _Expand | None = None) -> Step:
    """A step `<name>/files`. `expand` finds, in the project folder, all that `paths` stand for."""
    return Step(
        name=f"{name}/files",
        description="The user's files, with their checksums.",
        compute=partial(_watch, name, paths, expand),
        settings=list(paths),
        tables=(FILES,),
        is_watcher=True,
    )


def file_row(context: StepContext, source: str, release: str, file: str) -> dict[str, str]:
    """A user's file, as a row of meta.files."""
    place = {"source": source, "release": release, "name": file, "location": file}
    if (path := context.project.path(file)).is_file():
        return {**place, "status": "ok", "sha256": context.checksum(path)}
    return {**place, "status": "failed", "detail": "There is no such file."}


def _watch(
    source: str, paths: Sequence[str], expand: _Expand | None, context: StepContext
) -> Outputs:
    files = dict.fromkeys(expand(context.project.folder) if expand else paths)
    rows = [file_row(context, source, ONLY_RELEASE, file) for file in files]
    if absent := [row["name"] for row in rows if row["status"] != "ok"]:
        raise BiobankError(f"There is no file {absent[0]}. Paths start at the project folder.")
    return {FILES: FILES.from_rows(rows)}
