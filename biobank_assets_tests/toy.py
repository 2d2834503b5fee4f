"""A small graph with a step of each sort, for testing the machinery without the science.

exports/RELEASE.csv -> files -> rows [release] -> events -> sums [disease] -> toy.sums
                                               -> model (release `a` only)
"""

import polars as pl

from biobank_assets.engine import Need, Slices, Step
from biobank_assets.engine.step import WITHDRAWN, id_checksum
from biobank_assets.errors import BiobankError
from biobank_assets.project import assembly
from biobank_assets.storable import Storable
from biobank_assets.tables import Column, Table, meta
from biobank_assets.tables.common import DISEASE, STUDY

FILES, ROWS = "cohorts/toy/files", "toy/rows"
MODEL, EVENTS, SUMS = "studies/toy/model", "studies/toy/events", "studies/toy/sums"
UNLUCKY = 13

PEOPLE = Table(
    "toy.rows",
    "One row is a person.",
    (
        Column("id", pl.String, "Who."),
        DISEASE,
        Column("value", pl.Int64, "How much.", low=0),
    ),
    key=("id",),
    other_columns="Another measurement.",
    is_person_level=True,
)
TOTALS = Table(
    "toy.sums",
    "One row is a disease.",
    (STUDY, DISEASE, Column("total", pl.Int64, "The sum of its values.")),
    key=("study", "disease"),
    headline="total",
)


class Mean(Storable):
    value: float


def write_release(folder, release, rows):
    """Rows are (id, disease, value)."""
    path = folder / "exports" / f"{release}.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    pl.DataFrame(rows, ["id", "disease", "value"], orient="row").write_csv(path)
    return path


def install(monkeypatch, folder):
    """Makes every project's graph the toy one, and writes two releases."""
    monkeypatch.setattr(assembly, "configured_steps", lambda *_: _steps())
    write_release(folder, "a", [("p1", "gout", 1), ("p2", "gout", 2), ("p3", "asthma", 3)])
    write_release(folder, "b", [("p4", "gout", 4), ("p5", "asthma", 5)])


def _steps():
    return [
        Step(
            FILES,
            "The exports.",
            _files,
            tables=(meta.FILES,),
            slices=Slices(meta.FILES, "release"),
            is_watcher=True,
        ),
        Step(
            ROWS,
            "People.",
            _rows,
            (Need(FILES),),
            tables=(PEOPLE,),
            over=FILES,
            is_source=True,
            redact=_redact,
        ),
        Step(MODEL, "A mean.", _model, (Need(ROWS, (PEOPLE,), partitions=("a",)),)),
        Step(EVENTS, "All.", _events, (Need(ROWS, (PEOPLE,)),), slices=Slices("all", "disease")),
        Step(SUMS, "Sums.", _sums, (Need(EVENTS),), tables=(TOTALS,), over=EVENTS),
    ]


def _files(job):
    folder = job.project.folder
    rows = [
        {"source": "toy", "release": export.stem, "name": path.name, "status": "ok"}
        | {"sha256": job.checksum(path)}
        for export in sorted(folder.glob("exports/*.csv"))
        for path in [export, *folder.glob("withdrawn.txt")]
    ]
    return {meta.FILES: meta.FILES.from_rows(rows)}


def _without_withdrawn(job, rows):
    lists = job.project.folder.glob("withdrawn.txt")
    withdrawn = [id for path in lists for id in path.read_text().split()]
    checksums = pl.DataFrame({"sha256": list(map(id_checksum, withdrawn))}, {"sha256": pl.String})
    return {PEOPLE.name: rows.filter(~pl.col("id").is_in(withdrawn)), WITHDRAWN: checksums}


def _rows(job):
    path = job.project.folder / "exports" / f"{job.partition}.csv"
    return _without_withdrawn(job, pl.read_csv(path, glob=False))


def _redact(job):
    stored = {name: rows.collect() for name, rows in job.last_good().items()}
    outputs = _without_withdrawn(job, stored[PEOPLE.name])
    return {} if outputs[WITHDRAWN].equals(stored[WITHDRAWN]) else outputs


def _model(job):
    return {"model": Mean(value=job.frame(ROWS, PEOPLE)["value"].mean())}


def _events(job):
    return {"all": job.frame(ROWS, PEOPLE).select("id", "disease", "value")}


def _sums(job):
    for disease in job.partitions:
        rows = job.frame(EVENTS, "all", disease)
        if UNLUCKY in rows["value"]:
            yield disease, BiobankError(f"{disease} has an unlucky value.")
        else:
            row = {"study": "toy", "disease": disease, "total": rows["value"].sum()}
            yield disease, {TOTALS: TOTALS.from_rows([row]), "ids": rows.select("id")}
