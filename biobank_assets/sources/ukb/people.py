"""New people in a table of UK Biobank's fields, read as the cohort's own export is."""

from collections.abc import Collection, Sequence
from pathlib import Path

import polars as pl

from biobank_assets.settings.file import File
from biobank_assets.sources.files.people import NewPeople, read_people
from biobank_assets.sources.files.roster import Roster
from biobank_assets.sources.files.settings import FilesCohort
from biobank_assets.sources.files.table import Folder
from biobank_assets.sources.files.withdrawals.withdrawn import Withdrawals
from biobank_assets.sources.ukb import fields
from biobank_assets.sources.ukb.columns import (
    expect_columns,
    modality_fields,
    read_columns,
    source_of,
)
from biobank_assets.sources.ukb.participants import Participants
from biobank_assets.sources.ukb.settings import UkbCohort

_ID = "sample_id"


def read_participants(
    path: Path, columns: Sequence[str], settings: UkbCohort, categories: Collection[str]
) -> NewPeople:
    """Columns from their fields at the first of the cohort's instances, or else by their names."""
    folder = Folder(path.parent)
    table = File(path=path.name, missing=settings.participants[0].missing)
    file = folder.open(table, fields.ID_COLUMNS)
    key = next((column for column in fields.ID_COLUMNS if column in file), None)
    if key is None or not any(map(fields.slot_of, file.columns)):
        return read_people(path, columns, None, categories)
    from_fields = _from_fields(folder, table, columns, settings)
    others = [column for column in columns if column not in from_fields and column in file]
    as_files = FilesCohort.model_validate({"id": key, "modalities": {"people": path.name}})
    named = read_people(path, others, as_files, categories)
    aligned = named.ids.to_frame(_ID).join(from_fields, _ID, "left", maintain_order="left")
    found = aligned.to_dict() | named.values.to_dict()
    return NewPeople(
        named.ids,
        pl.DataFrame({column: found[column] for column in columns if column in found}),
        [column for column in columns if column not in found],
        folder.notices + named.notices,
    )


def _from_fields(
    folder: Folder, table: File, columns: Sequence[str], settings: UkbCohort
) -> pl.DataFrame:
    known = {c: f for named in modality_fields(settings).values() for c, f in named.items()}
    sources = {column: name for column in columns if (name := source_of(column, known))}
    wanted = {name: known[name] for name in sources.values()}
    participants = Participants(folder, [table], [min(settings.instances)])
    expect_columns(participants, wanted, settings)
    roster = Roster(folder, participants.samples(), Withdrawals.of())
    participants.join(roster)
    read = read_columns(participants, roster, wanted, settings.model_copy(update={"codings": None}))
    for column, name in sources.items():  # an answer that none of these people gave
        if column not in read and (
            other := next((c for c in read if source_of(c, known) == name), None)
        ):
            read[column] = read[other] * 0
    return roster.samples.select(_ID, **read)
