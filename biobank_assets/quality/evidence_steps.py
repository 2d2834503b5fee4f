"""Reads and checks the project's optional table of published evidence."""

from functools import partial

import polars as pl

from biobank_assets.engine import Need, Outputs, Project, Step, StepContext, table_step
from biobank_assets.quality.evidence import is_causal_design, objections
from biobank_assets.quality.tables import EVIDENCE
from biobank_assets.settings.file import File
from biobank_assets.sources.files.reference import read_evidence
from biobank_assets.sources.files.watch import watcher


def steps(project: Project) -> list[Step]:
    if (file := project.config.evidence) is None:
        return []
    files = watcher("sources/evidence", [file.path])
    markers = Step(
        table_step(EVIDENCE),
        EVIDENCE.description,
        partial(_read, file),
        needs=(Need(files.name),),
        settings=file,
        tables=(EVIDENCE,),
    )
    return [files, markers]


def _read(file: File, context: StepContext) -> Outputs:
    cells = read_evidence(context.project.folder, file)
    columns = {f: c.numbers() if f == "lead_time_years" else c.text() for f, c in cells.items()}
    design = columns["study_design"]
    if "finding" in cells:
        for objection, is_faulty in objections(columns["finding"], design).items():
            cells["finding"].refuse(is_faulty.fill_null(False), objection)
    rows = pl.DataFrame(columns | {"is_causal_design": is_causal_design(design)})
    return {EVIDENCE: pl.concat([EVIDENCE.empty(), rows], how="diagonal_relaxed")}
