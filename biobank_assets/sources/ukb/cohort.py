"""One release of a UK Biobank export, as a cohort."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl

from biobank_assets.cohort import ONLY_RELEASE, CohortInfo
from biobank_assets.cohort.cohort import ROW
from biobank_assets.errors import BiobankError
from biobank_assets.settings.file import File
from biobank_assets.sources.files.cells import CellOrigin, Cells
from biobank_assets.sources.files.cohort import CohortRelease, assemble
from biobank_assets.sources.files.roles import find_roles, usual_covariates
from biobank_assets.sources.files.roster import Roster
from biobank_assets.sources.files.table import Folder
from biobank_assets.sources.files.withdrawals.withdrawn import Withdrawals
from biobank_assets.sources.ukb.columns import (
    expect_columns,
    modality_fields,
    read_columns,
    source_of,
)
from biobank_assets.sources.ukb.olink import read_olink
from biobank_assets.sources.ukb.participants import Participants
from biobank_assets.sources.ukb.records import Records
from biobank_assets.sources.ukb.settings import UkbCohort

_OUTCOME_FIELDS = range(40000, 43000), range(130000, 133000), range(191, 192)


def read_ukb(
    name: str,
    settings: UkbCohort,
    root: Path,
    release: str = ONLY_RELEASE,
    withdrawals: Withdrawals | None = None,
) -> CohortRelease:
    """Reads the fields that have names here, and the records, in one pass over each table."""
    folder = Folder(root, release)
    participants = Participants(
        folder, settings.participants, settings.instances, settings.design_columns
    )
    wanted = modality_fields(settings)
    _check_own_fields(participants, settings)
    for columns in wanted.values():
        expect_columns(participants, columns, settings)
    records = Records(folder, settings, participants)
    withdrawals = withdrawals or Withdrawals.read(settings, root, [release])
    roster = Roster(folder, participants.samples(), withdrawals)
    participants.join(roster)
    modalities = {}
    for modality, columns in wanted.items():
        if found := read_columns(participants, roster, columns, settings):
            modalities[modality] = roster.samples.select(pl.first(), **found)
    if (proteins := read_olink(folder, settings, roster)) is not None:
        modalities["olink"] = proteins
    present = dict.fromkeys(column for frame in modalities.values() for column in frame.columns)
    roles = find_roles(present, {})
    known = {name: field for columns in wanted.values() for name, field in columns.items()}
    named = {column: known[own] for column in present if (own := source_of(column, known))}
    info = CohortInfo(
        covariates=usual_covariates(roles, modalities),
        roles=roles,
        units={column: field.unit for column, field in named.items() if field.unit},
        barred={
            column: "it comes from the records that outcomes are made from"
            for column, field in named.items()
            if any(field.id in span for span in _OUTCOME_FIELDS)
        },
    )
    column_of = partial(_design_column, participants, modalities, roster)
    followed = records.read(roster)
    return assemble(name, settings, folder, roster, modalities, (), followed, info, column_of)


def _design_column(
    participants: Participants,
    modalities: dict[str, pl.DataFrame],
    roster: Roster,
    column: str,
    read: Callable[[Cells], pl.Series],
) -> pl.Series:
    """A column that has a name here, such as `centre`, or else one of a participant table."""
    for frame in modalities.values():
        if column in frame.columns:
            origin = CellOrigin("The export", File(path=""), "point", lambda *_: None)
            return roster.spread(
                frame[ROW], read(Cells(column, frame[column], frame[ROW] + 1, origin))
            )
    row, cells = participants.other(column)
    return roster.spread(row, read(cells))


def _check_own_fields(participants: Participants, settings: UkbCohort) -> None:
    for ids in settings.fields.values():
        for column, field in ids.items():
            if not any(participants.slots(field, at) for at in participants.instances):
                raise BiobankError(
                    f"The export has no field {field} ({column}) at these `instances`."
                )
